"""The gate's own work on passages, history, streams and guards, which must grow no faster than they do."""

import re
from statistics import median

from benchmarks.inputs import chat_answers, simulated_answers, texts_of
from benchmarks.measuring import Measured, Result, cpu_seconds_for
from truemark import Gate, Passage
from truemark.text.sentences import sentences

SIZES = (3, 20, 200)
UNIT = "passages, turns or sentences; CPU time with `nli=False`"
ROUNDS = 3


def tokens_of(response):
    return re.findall(r"(?s).{1,4}", response)


def steps(job):
    gate = Gate(nli=False)
    rows = list(simulated_answers(job.size))
    passages = [Passage(row["context"], f"d{n}", f"Catalogue {n}") for n, row in enumerate(rows, 1)]
    facts = [sentences(row["context"])[n % 10] for n, row in enumerate(rows)]
    asked = {"query": "What do they cost?", "context": passages}
    talk = [
        turn
        for row in chat_answers(job.size, job.data)
        for turn in (("user", row["query"]), ("assistant", row["response"]))
    ]

    def citing(count, shift):
        return " ".join(f"{fact} [{(n + shift) % job.size + 1}]" for n, fact in enumerate(facts[:count]))

    def stream(response, **given):
        assert "".join(gate.stream(tokens_of(response), **given)) == response

    def guard():
        replies = iter([f"{facts[0]} Shipping costs 77 EUR."] * 2 + facts[:1])
        gate.guard(lambda *_: next(replies), **asked, history=talk)

    short = {"query": "What do they cost?", "context": rows[0]["context"]}
    long_answer = " ".join(sentences(rows[0]["context"])[n % 10] for n in range(job.size))
    return {
        "passages, 3 of them cited": lambda: gate.check(**asked, response=citing(3, 0)),
        "passages, all cited": lambda: gate.check(**asked, response=citing(job.size, 0)),
        "passages, all miscited": lambda: gate.check(**asked, response=citing(job.size, 1), history=talk),
        "turns of history": lambda: gate.check(**texts_of(rows[0]), history=talk),
        "sentences, checked whole": lambda: gate.check(**short, response=long_answer),
        "sentences, streamed": lambda: stream(long_answer, **short),
        "3 sentences streamed, on passages and history": lambda: stream(citing(3, 0), **asked, history=talk),
        "`guard`, 3 attempts on passages and history": guard,
    }


def measure(job):
    for name, step in steps(job).items():
        step()
        yield Result(name, "Python", Measured(median(cpu_seconds_for(step) for _ in range(ROUNDS))))
