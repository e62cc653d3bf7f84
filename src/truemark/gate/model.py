"""The fitted model: a weight for each feature, which give the chance that a statement is supported."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from math import exp, fsum
from operator import mul

from truemark.errors import TruemarkError
from truemark.gate.conflicts import Conflict
from truemark.gate.features import FEATURES, Features, conflict_features
from truemark.gate.wording import DATA

MODEL_VERSION = 1
MODEL_FILE = DATA / "model.json"

# The most support that a statement keeps with a clear conflict, however well its other words are backed.
# A number that the context lacks is the surest sign; the rest can be a misreading, and leave room for doubt.
WRONG_NUMBER_CEILING = 0.1
MOVED_NUMBER_CEILING = 0.3
CONFLICT_CEILING = 0.5


@dataclass(frozen=True, slots=True)
class Model:
    """A logistic model of the risk that a statement is unsupported.

    `word_risks` tell added facts ("tornado") from added commentary ("emphasis"), by English stem.
    """

    bias: float
    row_weights: tuple[float, ...]
    weights: dict[str, float]
    word_risks: dict[str, float]

    @classmethod
    def of(cls, bias: float, weights: dict[str, float], word_risks: dict[str, float]) -> "Model":
        return cls(bias, tuple(weights[name] for name in FEATURES), weights, word_risks)

    def support(self, features: Features, conflicts: Sequence[Conflict]) -> float:
        risk: float = self.bias + sum(map(mul, self.row_weights, features.row))
        risk += features.word_scale * fsum(map(self.word_risks.get, features.doubted, repeat(0.0)))
        if not conflicts:
            return 1 / (1 + exp(risk))
        risk += sum(self.weights.get(name, 0.0) for name in conflict_features(conflicts))
        return min(1 / (1 + exp(risk)), *map(_ceiling, conflicts))


def _ceiling(conflict: Conflict) -> float:
    if conflict.is_wrong_number:
        return WRONG_NUMBER_CEILING
    if not conflict.clear:
        return 1.0
    return MOVED_NUMBER_CEILING if conflict.kind == "moved_number" else CONFLICT_CEILING


@cache
def shipped_model() -> Model:
    data = json.loads(MODEL_FILE.read_text(encoding="utf-8"))
    if data["version"] != MODEL_VERSION:
        raise TruemarkError(
            f"{MODEL_FILE} has version {data['version']}, not {MODEL_VERSION}. Reinstall truemark."
        )
    return Model.of(data["bias"], data["weights"], data["word_risks"])
