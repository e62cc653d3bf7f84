"""Fit the adapters of one of the gate's NLI models. Needs the `fit` extra, and runs on a CPU.

    python scripts/fit_gate.py DATA_FOLDER english
    python scripts/fit_gate.py DATA_FOLDER multilingual --bfloat16
    python scripts/fit_gate.py DATA_FOLDER english --share 0.1 --layers 8 --out trial.safetensors

Only `train` files are read, in two passes. The first leaves some contexts out, and the second scores their
windows just before it learns from them. So the calibration rests on answers that the model had not seen.
"""

import argparse
import os
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import torch
from gate_data import WRITTEN, Row, read_rows, read_written
from gate_network import Network
from safetensors.torch import save_file
from sklearn.metrics import roc_auc_score
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from truemark.gate import tokens
from truemark.gate.analysis import Analysis, Grounds
from truemark.gate.claims import Sentence, figures_of
from truemark.gate.nli import Reading
from truemark.gate.preparing import LAYERS
from truemark.gate.sentences import response_sentences, windows
from truemark.gate.tokens import Encoder, Tokens
from truemark.gate.weights import MODELS, base_files
from truemark.text.words import stems

# How many windows each model takes from a set, at most. The multilingual one learns from English too.
ALL = 100_000
WINDOWS = {
    "english": {
        **dict.fromkeys(("assistant short", "assistant long"), ALL),
        **dict.fromkeys(("conversation", "records", "rules", "comparisons", "topics"), ALL),
        **dict.fromkeys(("ragtruth qa", "ragtruth summary", "ragtruth data2text"), ALL),
        "summedits": 700,
        "off topic": 400,
        "wrong documents": 200,
    },
    "multilingual": {
        **dict.fromkeys(("assistant other languages", "languages", "topics-languages"), ALL),
        **dict.fromkeys(("conversation", "records", "rules", "comparisons", "topics"), 280),
        "assistant short": 1400,
        "assistant long": 700,
        "ragtruth qa": 500,
        "ragtruth summary": 200,
        "ragtruth data2text": 150,
        "summedits": 300,
        "off topic": 400,
        "wrong documents": 200,
    },
}
TOKENS_PER_BATCH = 900
BATCHES_PER_STEP = 2  # each has a thread
LEARNING_RATES = {"adapter": 4e-4, "head": 1e-3, "marks": 4e-3}
WARM_UP = 0.05
HELD_BACK = 0.25  # the share of the contexts that the first pass leaves out


@dataclass(frozen=True)
class Example:
    """One window of a row's response. `wrong` is None where that is not known."""

    row: Row
    sentences: list[tuple[int, int]]
    wrong: bool | None
    tokens: Tokens


Scored = list[tuple[Example, Reading]]


def choose_examples(
    folder: Path, model: str, share: float, encoder: Encoder, rng: random.Random
) -> list[Example]:
    rows = [
        row for name in ("assistant", "ragtruth", "summedits") for row in read_rows(folder, name, "train")
    ]
    rows += [row for file in sorted(WRITTEN.glob("*.jsonl")) for row in read_written(file)]
    rows = [row for row in rows if row["set"] in WINDOWS[model]]
    sets: dict[str, dict[bool | None, list]] = defaultdict(lambda: defaultdict(list))
    for row in rows + mismatched(rows, rng):
        cut = windows(response_sentences(row["response"]))
        for sentences in cut if row["spans"] is not None or len(cut) == 1 else ():
            start, end = sentences[0][0], sentences[-1][1]
            wrong = _overlaps(start, end, row["spans"]) if row["spans"] else row["hallucinated"]
            sets[row["set"]][wrong].append((row, sentences, wrong))
    chosen = []
    for name, most in WINDOWS[model].items():
        left = round(share * min(most, sum(map(len, sets[name].values()))))
        # As many wrong windows as right ones, where there are enough.
        for done, kind in enumerate(sorted(sets[name].values(), key=len)):
            taken = rng.sample(kind, min(len(kind), left // (len(sets[name]) - done)))
            chosen += taken
            left -= len(taken)
    return [
        Example(row, sentences, wrong, _encode(row, sentences, encoder)) for row, sentences, wrong in chosen
    ]


def _analysed(row: Row, sentences: list[tuple[int, int]]) -> tuple[Analysis, list[Sentence]]:
    """The row as the gate sees it before the model reads, and the window that has these sentences."""
    analysis = Analysis(Grounds(row["query"], row["context"], nli=False), row["response"])
    return analysis, next(window for window in analysis.windows if window[0].start == sentences[0][0])


def _encode(row: Row, sentences: list[tuple[int, int]], encoder: Encoder) -> Tokens:
    analysis, window = _analysed(row, sentences)
    return analysis.tokens(window, analysis.evidence_text(window), encoder)


def _overlaps(start: int, end: int, spans: list[dict[str, int]] | None) -> bool:
    return any(start < span["end"] and span["start"] < end for span in spans or ())


def mismatched(rows: list[Row], rng: random.Random) -> list[Row]:
    """Good answers made bad: given to another query on their context, or given another context."""
    groups = defaultdict(list)
    for row in rows:
        is_chat = row["set"].startswith("assistant") or "chat" in row
        is_odd = row["hallucinated"] or row.get("chat") or row.get("decline") or not row.get("on_topic", True)
        if is_chat and not is_odd:
            groups[row["group"]].append(row)
    made = []
    for group in (group for group in groups.values() if len(group) > 1):
        asked, answered = rng.sample(group, 2)
        said = [set(stems(f"{row['query']} {row['response']}")) for row in (asked, answered)]
        if len(said[0] & said[1]) < 0.4 * min(map(len, said)):
            unknown = {"hallucinated": None, "spans": None, "on_topic": False}
            made.append(answered | unknown | {"set": "off topic", "query": asked["query"]})
        other = rng.choice([each for each in groups.values() if each[0]["lang"] == asked["lang"]])
        if other is not group:
            invented = {"hallucinated": True, "spans": None, "answerable": False}
            made.append(asked | invented | {"set": "wrong documents", "context": other[0]["context"]})
    return made


def loss_of(example: Example, output: Tensor) -> Tensor:
    row, whole, words = example.row, output[0], output[1:]

    def within(spans: list[dict[str, int]] | None) -> Tensor:
        return torch.tensor([_overlaps(start, end, spans) for start, end in example.tokens.spans])

    # Only the project's own rows are labelled for chat and declining. The others seldom have either.
    weight = 1.5 if "chat" in row else 0.15
    loss = weight * _loss(words[:, tokens.TOKEN_CHATS], within(row.get("chat")))
    loss += weight * _loss(words[:, tokens.TOKEN_DECLINES], within(row.get("decline")))
    if not within(row.get("chat")).all():
        loss += 0.7 * _loss(whole[tokens.ON_TOPIC], row.get("on_topic", True))
        if row["set"] != "ragtruth qa":  # its passages often lack the answer, and no label says when
            loss += 0.5 * _loss(whole[tokens.ANSWERABLE], row.get("answerable", True))
    if example.wrong is None:
        return loss
    scores = words[:, tokens.TOKEN_WRONG]
    loss += _loss(whole[tokens.WINDOW_WRONG], example.wrong)
    if example.wrong and not row["spans"]:  # one wrong token is enough, wherever it is
        return loss + _loss(scores.max(), True)
    wrong = within(row["spans"])
    masks = [
        mask for start, end in example.sentences if (mask := within([{"start": start, "end": end}])).any()
    ]
    worst = torch.stack([scores[mask].max() for mask in masks])
    by_sentence = _loss(worst, torch.stack([wrong[mask].any() for mask in masks]))
    return loss + 3 * _loss(scores, wrong) + len(masks) ** 0.5 * by_sentence


def _loss(logits: Tensor, labels: Tensor | bool) -> Tensor:
    return binary_cross_entropy_with_logits(logits, torch.as_tensor(labels).float())


def steps_of(examples: list[Example], rng: random.Random) -> list[list[list[Example]]]:
    """Shuffled windows in steps. A step's batches are of like size, since it waits for the slowest."""
    shuffled, steps = rng.sample(examples, len(examples)), []
    while shuffled:
        taken = []
        while shuffled and _size(taken) < BATCHES_PER_STEP * TOKENS_PER_BATCH:
            taken.append(shuffled.pop())
        batches: list[list[Example]] = [[] for _ in range(BATCHES_PER_STEP)]
        for example in sorted(taken, key=lambda each: -_size([each])):
            min(batches, key=_size).append(example)
        steps.append([batch for batch in batches if batch])
    return steps


def _size(batch: list[Example]) -> int:
    return sum(len(example.tokens.ids) for example in batch)


def report(scored: Scored) -> str:
    """The AUROC of each set's windows, before any calibration."""
    parts = []
    for name in sorted({example.row["set"] for example, _ in scored}):
        own = [(example.wrong, reading) for example, reading in scored if example.row["set"] == name]
        if len(set(labels := [wrong for wrong, _ in own])) == 2:
            scores = [reading.window_wrong + max(reading.wrong) for _, reading in own]
            parts.append(f"{name} {roc_auc_score(labels, scores):.2f} ({len(own)})")
    return ", ".join(parts)


def calibrate(scored: Scored) -> Tensor:
    """The weights of `figures_of` by which the product of a window's supports best foretells its label."""
    figures, labels = [], []
    for example, reading in scored:
        _, window = _analysed(example.row, example.sentences)
        if example.wrong is not None and not any(sentence.errors for sentence in window):
            figures.append(torch.tensor(figures_of(window, reading)))
            labels.append(float(example.wrong))
    owners = torch.tensor([n for n, each in enumerate(figures) for _ in each])
    sentences, wrong = torch.cat(figures), torch.tensor(labels)
    weights = torch.zeros(sentences.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        right = (
            torch.zeros(len(wrong)).index_add(0, owners, logsigmoid(-sentences @ weights)).clamp(max=-1e-6)
        )
        total = weights.square().sum() - ((1 - wrong) * right + wrong * (-right.expm1()).log()).sum()
        total.backward()
        return total

    optimizer.step(loss)
    return weights.detach()


def fit(network: Network, steps: list[list[list[Example]]]) -> Scored:
    """Learn from each step in turn, and give every window as it was read before it was first learned from."""
    names, adapters = list(network.adapters), list(network.adapters.values())
    rates = [LEARNING_RATES.get(name.partition(".")[0], LEARNING_RATES["adapter"]) for name in names]
    groups = [{"params": [adapter], "lr": rate} for adapter, rate in zip(adapters, rates, strict=True)]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARM_UP * len(steps)), 1, 1.6 * (1 - step / len(steps)))
    )

    def learn(batch: list[Example]) -> tuple[tuple[Tensor, ...], Scored]:
        outputs = network([example.tokens for example in batch])
        gradients = torch.autograd.grad(sum(map(loss_of, batch, outputs)), adapters)
        pairs = zip(batch, outputs, strict=True)
        return gradients, [
            (each, Reading.from_outputs(each.tokens.spans, out.tolist())) for each, out in pairs
        ]

    first: dict[int, tuple[Example, Reading]] = {}
    started = time.monotonic()
    with ThreadPoolExecutor(BATCHES_PER_STEP) as threads:
        for number, step in enumerate(steps, 1):
            gradients, scored = zip(*threads.map(learn, step), strict=True)
            for adapter, parts in zip(adapters, zip(*gradients, strict=True), strict=True):
                adapter.grad = torch.stack(parts).sum(0)
            torch.nn.utils.clip_grad_norm_(adapters, 10.0)
            optimizer.step()
            schedule.step()
            for example, reading in chain.from_iterable(scored):
                first.setdefault(id(example), (example, reading))
            if number % 100 == 0 or number == len(steps):
                minutes, latest = (time.monotonic() - started) / 60, [*first.values()][-len(first) // 4 :]
                print(f"{number}/{len(steps)}, {minutes:.1f} min: {report(latest)}", flush=True)
    return list(first.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--share", type=float, default=1.0, help="of the windows, for a quick trial")
    parser.add_argument("--layers", type=int, default=LAYERS, help="fewer drops the top ones, for a trial")
    parser.add_argument("--bfloat16", action="store_true", help="several times as fast, if the CPU has it")
    parser.add_argument("--out", type=Path, help="the default replaces the shipped adapters")
    given = parser.parse_args()
    if (given.share != 1 or given.layers != LAYERS) and not given.out:
        parser.error("a trial needs --out, or it would replace the shipped adapters")

    rng = random.Random(0)
    torch.manual_seed(0)
    torch.set_num_threads(max(1, (os.cpu_count() or 1) // BATCHES_PER_STEP))
    model = MODELS[given.model]
    weights_file, tokenizer_file = base_files(model)
    encoder = Encoder(tokenizer_file)
    examples = choose_examples(given.folder, given.model, given.share, encoder, rng)
    print(f"{len(examples):,} windows, {_size(examples):,} tokens", flush=True)
    torch.set_float32_matmul_precision("medium" if given.bfloat16 else "highest")
    network = Network(weights_file, given.layers, torch.bfloat16 if given.bfloat16 else torch.float32)
    groups = sorted({example.row["group"] for example in examples})
    held_back = set(rng.sample(groups, round(HELD_BACK * len(groups))))
    early = [example for example in examples if example.row["group"] not in held_back]
    seen = fit(network, steps_of(early, rng) + steps_of(examples, rng))
    torch.set_float32_matmul_precision("highest")
    calibration = calibrate(seen[len(early) :])
    save_file(network.merged_form() | {"calibration": calibration}, given.out or model.adapters)


if __name__ == "__main__":
    main()
