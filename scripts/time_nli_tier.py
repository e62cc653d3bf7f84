"""The NLI tier against sending every claim one at a time: python scripts/time_nli_tier.py DATA_FOLDER

One thread, CPU time. The plain way is timed in float32, as transformers loads the model, and in the tier's
own precision, which shows what choosing and batching the claims gain by themselves.
"""

import gzip
import json
import random
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from truemark.gate import Analysis, Gate, LocalNli
from truemark.gate.nli import DEFAULT_NLI_MODEL, claims_in_doubt, pair_for
from truemark.gate.nli_model import nli_model

ROWS = {"ragtruth": 60, "summedits": 120}


def seconds(function, *arguments):
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


@torch.inference_mode()
def one_at_a_time(network, tokenizer, pairs):
    for pair in pairs:
        network(**tokenizer(*pair, truncation=True, return_tensors="pt").to(network.device)).logits.cpu()


def main(folder):
    torch.set_num_threads(1)
    gate, own = Gate(second_opinions=[LocalNli()]), nli_model(DEFAULT_NLI_MODEL).network
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_NLI_MODEL)
    plain = AutoModelForSequenceClassification.from_pretrained(DEFAULT_NLI_MODEL).to(own.device)
    for name, count in ROWS.items():
        lines = gzip.decompress((folder / f"{name}.dev.jsonl.gz").read_bytes()).splitlines()
        rows = map(json.loads, random.Random(0).sample(lines, count))
        hearings = [gate.hear(Analysis(row["query"], row["context"], row["response"])) for row in rows]
        pairs = [pair_for(each, place) for each in hearings for place in range(len(each.measured.claims))]
        tier = seconds(gate.reconsider, hearings)
        sent = sum(len(claims_in_doubt(each)) for each in hearings)
        print(f"{name}: {sent} of {len(pairs)} claims sent, {1000 * tier / count:.0f} ms an answer")
        for network in (plain, own):
            every = seconds(one_at_a_time, network, tokenizer, pairs)
            print(
                f"  every claim alone in {network.dtype}: {1000 * every / count:.0f} ms, {every / tier:.1f}x"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
