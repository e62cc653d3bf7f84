"""The gate in process, on one thread, against a plain word-overlap score."""

from statistics import median, quantiles

from benchmarks.inputs import answers, texts_of
from benchmarks.measuring import Measured, Result, cpu_seconds_for
from scripts.gate_data import word_overlap
from truemark import Gate

SIZES = (20, 200, 2000)
UNIT = "answers; CPU time for one, ratios to word overlap"


def guarded(gate, query, context, response):
    gate.guard(lambda *_: response, query=query, context=context, attempts=1)


def measure(job):
    gate, rows = Gate(), [texts_of(row) for row in answers(job.size, job.data)]
    overlaps, checks = [], []
    for row in rows:
        overlaps.append(cpu_seconds_for(word_overlap, row["context"], row["response"]))
        checks.append(cpu_seconds_for(gate.check, **row))
    plain = median(overlaps)
    # At the large size, contexts come again.
    goals = job.goals_at(200, {"10x on RAGTruth": median(checks) <= 10 * plain}) if job.data else {}
    yield Result("word overlap, median", "", Measured(plain))
    yield Result("`check`, median", "Python", Measured(median(checks)), median(checks) / plain, goals)
    yield Result("`check`, p90", "Python", Measured(quantiles(checks, n=10)[-1]))
    guard = median(cpu_seconds_for(guarded, gate, **row) for row in rows)
    yield Result("`guard`, one attempt, median", "Python", Measured(guard), guard / plain)
