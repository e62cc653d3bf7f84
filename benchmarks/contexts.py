"""One verdict on a long context, whose time should hardly grow with its length."""

from itertools import cycle, islice
from statistics import median

from benchmarks.inputs import answers, texts_of
from benchmarks.measuring import Measured, Result, cpu_seconds_for
from truemark import Gate

SIZES = (1000, 10_000, 100_000)
UNIT = "words of context; CPU time"
ROUNDS = 5


def measure(job):
    prose = [row for row in answers(2000, job.data) if not row["context"].startswith("{")]
    gate, times = Gate(), []
    gate.check(**texts_of(prose[-1]))
    for start, row in enumerate(prose[:ROUNDS]):
        words = (word for each in cycle(prose[start:]) for word in each["context"].split())
        context = " ".join(islice(words, job.size))
        times.append(
            cpu_seconds_for(gate.check, query=row["query"], context=context, response=row["response"])
        )
    yield Result("`check`, median", "Python", Measured(median(times)))
