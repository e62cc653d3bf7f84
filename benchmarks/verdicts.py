"""The gate in process, on one thread, against a plain word-overlap score. Each context is new to it."""

from statistics import median, quantiles

from benchmarks.inputs import answers, texts_of
from benchmarks.measuring import Measured, Result, seconds_for
from scripts.gate_data import word_overlap
from truemark import Gate

SIZES = (20, 200, 2000)
UNIT = "answers; times are for one, ratios to word overlap"


def guarded(gate, query, context, response):
    gate.guard(lambda *_: response, query=query, context=context, attempts=1)


def measure(job):
    gate, rows = Gate(), [texts_of(row) for row in answers(job.size, job.data)]
    overlaps, checks = [], []
    for row in rows:
        overlaps.append(seconds_for(word_overlap, row["context"], row["response"]))
        checks.append(seconds_for(gate.check, **row))
    plain = median(overlaps)
    goals = job.goals_at(2000, {"10x on RAGTruth": median(checks) <= 10 * plain}) if job.data else {}
    yield Result("word overlap, median", "", Measured(plain))
    yield Result("`check`, median", "Python", Measured(median(checks)), median(checks) / plain, goals)
    yield Result("`check`, p90", "Python", Measured(quantiles(checks, n=10)[-1]))
    others = [texts_of(row) for row in answers(job.size + 1, job.data)]
    guard = median(seconds_for(guarded, gate, **row) for row in others)
    yield Result("`guard`, one attempt, median", "Python", Measured(guard), guard / plain)
