"""Fit how far the NLI model shifts a claim's support: python scripts/fit_nli_blend.py DATA_FOLDER

Writes `nli.json`. Only `train` files are read. Run it again after `fit_gate.py`.
"""

import json
import sys
from collections.abc import Sequence
from math import log
from pathlib import Path
from typing import NamedTuple

import numpy as np
from gate_data import Row, read_rows
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from truemark.gate import Analysis, Gate, Policy
from truemark.gate.nli import (
    BLEND_FILE,
    BLEND_VERSION,
    DEFAULT_NLI_MODEL,
    SUREST,
    blend_terms,
    claims_in_doubt,
)
from truemark.gate.nli_model import nli_model

# The weight of one row of each set. Their licences allow a shipped model, and none is share-alike.
FITTED = {"ragtruth": 1.5, "summedits": 0.6, "refchecker": 0.5, "mtrag": 0.5, "q2": 0.4}
# These hold far more faults than real answers do. A bias of their own, which is not shipped, absorbs that.
CONTRIVED = ("summedits", "q2")


class Example(NamedTuple):
    """A response: the `terms` of each claim that is asked about, and the log of the others' support."""

    set: str
    weight: float
    good: bool
    terms: list[dict[str, float]]
    rest: float


def example(row: Row, weight: float) -> Example:
    hearing = Gate().hear(Analysis(row["query"], row["context"], row["response"]))
    claims, asked = hearing.measured.claims, claims_in_doubt(hearing)
    inferences = nli_model(DEFAULT_NLI_MODEL).infer(list(asked.values()))
    terms = [blend_terms(claims[place].support, each) for place, each in zip(asked, inferences, strict=True)]
    rest = sum(log(max(claim.support, SUREST)) for place, claim in enumerate(claims) if place not in asked)
    return Example(row["set"], weight, not row["hallucinated"], terms, rest)


def fit(examples: Sequence[Example]) -> dict[str, float]:
    """The likeliest weights, given that a response is good only if all of its claims are."""
    biases = [[each.set == name for name in CONTRIVED] for each in examples for _ in each.terms]
    table = np.hstack([[list(terms.values()) for each in examples for terms in each.terms], biases])
    owner = np.repeat(np.arange(len(examples)), [len(each.terms) for each in examples])
    weight, good, rest = np.array([(each.weight, each.good, each.rest) for each in examples]).T

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = table @ weights
        log_good = (rest + np.bincount(owner, log_expit(odds))).clip(max=-1e-9)
        slope = weight * np.where(good, -1, 1 / np.expm1(-log_good))
        value = -weight @ np.where(good, log_good, np.log(-np.expm1(log_good)))
        return value, table.T @ (slope[owner] * expit(-odds))

    found = minimize(loss, np.zeros(table.shape[1]), jac=True, method="L-BFGS-B").x
    return dict(zip(examples[0].terms[0], found.round(3).tolist(), strict=False))


def hallucinations_accepted(examples: Sequence[Example], weights: dict[str, float]) -> float:
    conditions = [each for rule in Policy.default().rules for each in rule.when]
    bar = max(each.bar or 0 for each in conditions if each.name == "attribution")

    def log_attribution(each: Example) -> float:
        odds = [sum(weight * terms[name] for name, weight in weights.items()) for terms in each.terms]
        return each.rest + float(log_expit(odds).sum())

    return sum(each.weight for each in examples if not each.good and log_attribution(each) >= log(bar))


def no_laxer(examples: Sequence[Example], weights: dict[str, float]) -> dict[str, float]:
    """The policy's bars were set for the fast tier. A second opinion must not let more faults past them."""
    allowed = hallucinations_accepted(examples, {"support": 1})
    while hallucinations_accepted(examples, weights) > allowed:
        weights = weights | {"constant": round(weights["constant"] - 0.05, 3)}
    return weights


def main(folder: Path) -> None:
    rows = ((row, weight) for name, weight in FITTED.items() for row in read_rows(folder, name, "train"))
    examples = [each for row, weight in rows if (each := example(row, weight)).terms]
    weights = no_laxer(examples, fit(examples))
    blend = {"version": BLEND_VERSION, "fitted_with": DEFAULT_NLI_MODEL, "weights": weights}
    BLEND_FILE.write_text(json.dumps(blend, indent=1) + "\n", encoding="utf-8")
    print(f"{len(examples)} responses: {weights}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
