"""The gate in process, on one core, against its model run the usual way and against word overlap."""

from functools import cache
from importlib.util import find_spec
from statistics import median, quantiles

from benchmarks.inputs import chat_answers, texts_of
from benchmarks.measuring import Measured, Result, cpu_seconds_for
from benchmarks.turns import tokens_of
from scripts.gate_data import word_overlap
from truemark import Gate
from truemark.gate import context_text, weights

SIZES = (20, 200)
UNIT = "answers of each length; CPU time for one, and its ratio to `check`"
GOALS = {"short": 0.1, "long": 0.3}


@cache
def usual_way():
    """The base model under transformers in float32, on the whole context. Adapters would add no time."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    torch.set_num_threads(1)
    place = {
        "pretrained_model_name_or_path": weights.ENGLISH.repository,
        "revision": weights.ENGLISH.revision,
    }
    tokenizer = AutoTokenizer.from_pretrained(**place)
    model = AutoModelForSequenceClassification.from_pretrained(**place, dtype=torch.float32)

    @torch.inference_mode()
    def read(query, context, response):
        premise = f"{query} {context_text(context)}"
        model(**tokenizer(premise, response, truncation=True, max_length=512, return_tensors="pt"))

    return read


def overlap(query, context, response):
    word_overlap(context_text(context), response)


def streamed(query, context, response):
    list(Gate().stream(tokens_of(response), query=query, context=context))


def measure(job):
    ways = {"`check`": Gate().check, "`stream`": streamed}
    ways |= {"`nli=False`": Gate(nli=False).check, "word overlap": overlap}
    if find_spec("transformers"):
        ways["transformers"] = usual_way()
    for length, goal in GOALS.items():
        warm_up, *rows = map(texts_of, chat_answers(job.size + 1, job.data, length))
        # The ways take turns, so that a slow moment falls on all of them.
        _, *timings = ([cpu_seconds_for(way, **row) for way in ways.values()] for row in (warm_up, *rows))
        times = dict(zip(ways, zip(*timings, strict=True), strict=True))
        ours = median(times["`check`"])
        for name, seconds in times.items():
            ratio = median(seconds) / ours
            goals = {"`check`": {f"{goal} s": ours <= goal}, "transformers": {"2x": ratio >= 2}}.get(name, {})
            yield Result(f"{length}: {name}, median", "Python", Measured(median(seconds)), ratio, goals)
        yield Result(f"{length}: `check`, p90", "Python", Measured(quantiles(times["`check`"], n=10)[-1]))
