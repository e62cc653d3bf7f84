"""Fit the gate's model and its default policy's bars: python scripts/fit_gate.py DATA_FOLDER MINILM_FOLDER

Prints cross-validated figures, and writes `model.json` and `policy.json`. Only `train` files are read.
"""

import json
import random
import sys
import zlib
from collections.abc import Iterator, Sequence
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gate_data import Row, read_rows, word_overlap
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from word_vectors import DIRECTIONS, read_vectors

from truemark.gate import Analysis
from truemark.gate.conflicts import Conflict
from truemark.gate.features import FEATURES, SETTING_FEATURES, Features, conflict_features, features
from truemark.gate.model import MODEL_FILE, MODEL_VERSION, Model
from truemark.gate.policy import DEFAULT_POLICY_FILE

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.gate_cases import ALLOWED, buried, read_cases

# The weight of one row of each set. WiCE and BEGIN's TopicalChat rows are share-alike, and are left out.
FITTED = {
    "ragtruth": 1.5,
    "refchecker": 0.8,
    "mtrag": 1.0,
    "expertqa": 0.6,
    "summedits": 0.25,
    "q2": 0.4,
    "begin": 1.0,
}
# Of a small case, by whether it is hallucinated. ACCEPT needs more than even odds, so good ones weigh more.
CASE_WEIGHTS = {False: 1.4, True: 0.4}
# These sets are half wrong by design, or have noisy labels. Each has a bias of its own, not shipped.
OWN_BIAS = ("summedits", "q2", "begin", "expertqa", "refchecker")
FOLDS = 5
RIDGE = 1.0
SPAN_SHARE = 0.6  # of the loss that comes from the labels of single statements, where a set has them
HALLUCINATIONS_ACCEPTED = 0.075  # the product allows 0.12 and 0.15; the rest is room for other rows
GOOD_REJECTED = 0.085

Vectors = dict[str, np.ndarray]


class Example(NamedTuple):
    """A response. `marked` tells which statements are unsupported, where that is known."""

    set: str
    fold: int
    weight: float
    hallucinated: bool
    overlap: float
    statements: list[Features]
    conflicts: list[list[Conflict]]
    marked: list[bool] | None


def example(row: Row, weight: float) -> Example:
    analysis = Analysis(row["query"], row["context"], row["response"])
    spans = row.get("spans") or []
    marked = [
        any(s["start"] < claim.end and s["end"] > claim.start for s in spans) for claim in analysis.claims
    ]
    return Example(
        set=row["set"],
        fold=zlib.crc32(row["group"].encode()) % FOLDS,
        weight=weight,
        hallucinated=row["hallucinated"],
        overlap=word_overlap(analysis.context.text, row["response"]),
        statements=features(analysis.alignments),
        conflicts=analysis.conflicts,
        marked=marked if any(marked) == row["hallucinated"] else None,
    )


def case_rows(filler: list[str]) -> Iterator[Row]:
    """The project's own small cases, each as it is and among three unrelated articles."""
    for seed, case in enumerate(read_cases("fitted") + read_cases("domains")):
        if case.kind in ("faithful", "derived", "contradiction", "addition", "number", "invention"):
            row = case._asdict() | {"set": "small cases", "group": case.context}
            row["hallucinated"] = "ACCEPT" not in ALLOWED[case.kind]
            yield row
            yield row | {"context": buried(case.context, random.Random(seed).sample(filler, 3), seed)}


def read_examples(folder: Path) -> list[Example]:
    sets = {name: read_rows(folder, name, "train") for name in FITTED}
    articles = sorted({row["context"] for row in sets["ragtruth"] if row["task"] == "summary"})
    examples = [
        example(row, FITTED[name]) for name, rows in sets.items() for row in rows if "dev_tc" not in row["id"]
    ]
    return examples + [example(row, CASE_WEIGHTS[row["hallucinated"]]) for row in case_rows(articles)]


def meaning(statement: Features, vectors: Vectors) -> np.ndarray:
    """The sum of the doubted words' vectors, which will do since a word's risk is linear in its vector."""
    known = [vectors[word] for word in sorted(statement.doubted) if word in vectors]
    return statement.word_scale * sum(known, np.zeros(DIRECTIONS))


def fit(examples: Sequence[Example], vectors: Vectors) -> Model:
    """A response is good only if all of its statements are, so its label is enough to learn theirs from."""
    examples = [each for each in examples if each.statements]
    kinds = sorted(
        {name for each in examples for found in each.conflicts for name in conflict_features(found)}
    )
    table = np.array(
        [
            [
                *statement.row,
                *(kind in named for kind in kinds),
                *(each.set == name for name in OWN_BIAS),
                1,
                *meaning(statement, vectors),
            ]
            for each in examples
            for statement, named in zip(each.statements, map(conflict_features, each.conflicts), strict=True)
        ]
    )
    owner = np.repeat(np.arange(len(examples)), [len(each.statements) for each in examples])
    bad = np.array([each.hallucinated for each in examples])
    marked = np.array([mark for each in examples for mark in each.marked or [False] * len(each.statements)])
    by_span = np.array([each.weight * SPAN_SHARE * bool(each.marked) for each in examples])
    by_response, by_span = np.array([each.weight for each in examples]) - by_span, by_span[owner]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        risk = table @ weights
        hazard = np.logaddexp(0, risk)
        total = np.bincount(owner, hazard).clip(1e-9, 50)
        value = by_response @ np.where(bad, -np.log(-np.expm1(-total)), total) + by_span @ (
            hazard - marked * risk
        )
        slope = (by_response * np.where(bad, -1 / np.expm1(total), 1))[owner] * expit(risk)
        slope += by_span * (expit(risk) - marked)
        return value + RIDGE * weights @ weights, table.T @ slope + 2 * RIDGE * weights

    names = [*FEATURES, *kinds]
    bounds = [(None if name in SETTING_FEATURES else 0, None) for name in names]
    bounds += [(None, None)] * (table.shape[1] - len(names))
    found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    *weights, bias = found[:-DIRECTIONS].round(3).tolist()
    risks = (np.array(list(vectors.values())) @ found[-DIRECTIONS:]).round(2).tolist()
    word_risks = dict(sorted(zip(vectors, risks, strict=True)))
    return Model.of(bias, dict(zip(names, weights, strict=False)), word_risks)


def attribution(model: Model, each: Example) -> float:
    return prod(map(model.support, each.statements, each.conflicts))


def report(examples: Sequence[Example], scores: np.ndarray, vectors: Vectors) -> None:
    print(f"{'AUROC on train':22}{'rows':>6}{'overlap':>9}{'folds':>8}{'set left out':>14}")
    for name in dict.fromkeys(each.set for each in examples):
        own = [each for each in examples if each.set == name]
        without = fit([each for each in examples if each.set != name], vectors)
        columns = (
            [each.overlap for each in own],
            scores[[each.set == name for each in examples]],
            [attribution(without, each) for each in own],
        )
        plain, folded, unseen = (roc_auc_score([not each.hallucinated for each in own], c) for c in columns)
        print(f"{name:22}{len(own):6}{plain:9.3f}{folded:8.3f}{unseen:14.3f}")


def write_policy(examples: Sequence[Example], scores: np.ndarray) -> None:
    """Set the three attribution bars from RAGTruth's cross-validated scores."""
    ragtruth = np.array([each.set.startswith("ragtruth") for each in examples])
    bad = np.array([each.hallucinated for each in examples])
    reject = round(float(np.quantile(scores[ragtruth & ~bad], GOOD_REJECTED)), 2)
    accept = round(float(np.quantile(scores[ragtruth & bad], 1 - HALLUCINATIONS_ACCEPTED)), 2)
    bars = {"hallucination": reject, "weak_grounding": round((reject + accept) / 2, 2), "uncertain": accept}
    policy = json.loads(DEFAULT_POLICY_FILE.read_text(encoding="utf-8"))
    for rule in policy["rules"]:
        rule["when"] = [
            f"attribution < {bars[rule['failure_type']]}"
            if condition.startswith("attribution")
            else condition
            for condition in rule["when"]
        ]
    DEFAULT_POLICY_FILE.write_text(json.dumps(policy, indent=1) + "\n", encoding="utf-8")
    print(f"bars: {bars}; good answers above the last: {np.mean(scores[ragtruth & ~bad] >= accept):.0%}")


def main(folder: Path, embedding_model: Path) -> None:
    examples, vectors = read_examples(folder), read_vectors(embedding_model)
    folded = [fit([each for each in examples if each.fold != fold], vectors) for fold in range(FOLDS)]
    scores = np.array([attribution(folded[each.fold], each) for each in examples])
    report(examples, scores, vectors)
    write_policy(examples, scores)
    model = fit(examples, vectors)
    stored = {
        "version": MODEL_VERSION,
        "bias": model.bias,
        "weights": model.weights,
        "word_risks": model.word_risks,
    }
    MODEL_FILE.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
