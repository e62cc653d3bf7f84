"""A comparison: what every report of two runs, and its exit code, is made from."""

from dataclasses import dataclass, field
from typing import Literal

from truemark.errors import FELL_SHORT, FINE, NOT_MEASURED

PASS_RATE = "pass rate"

# From worst to best. An `undecided` case lost so many trials that it may have regressed unseen.
Kind = Literal["regressed", "vanished", "undecided", "worse", "better"]


@dataclass(slots=True)
class Change:
    """A case that came out differently. `measure` is the pass rate, or the name of a check that scores."""

    case: str
    kind: Kind
    measure: str = PASS_RATE
    old: float | None = None
    new: float | None = None
    why: str | None = None
    old_reply: str | None = None
    new_reply: str | None = None

    def __str__(self) -> str:
        figures = "" if self.old is None or self.new is None else f" {self.old:.2f} -> {self.new:.2f}"
        return f"{self.case}{figures}{f': {self.why}' if self.why else ''}"


@dataclass(frozen=True, slots=True)
class Gap:
    """The score over the cases that both runs have, and a paired test of its change."""

    cases: int
    old_score: float
    new_score: float
    delta: float
    interval: tuple[float, float]
    p_value: float
    cases_to_settle: int | None


@dataclass(kw_only=True)
class TargetComparison:
    """A target has a `gap` unless it has a `cause`. `changed` is worst first; `added` are the new cases.

    `means` holds the old and the new mean of each check that gives scores.
    """

    name: str
    old_name: str
    cause: str | None = None
    gap: Gap | None = None
    slices: dict[str, Gap] = field(default_factory=dict)
    means: dict[str, tuple[float, float]] = field(default_factory=dict)
    changed: list[Change] = field(default_factory=list)
    added: list[str] = field(default_factory=list)

    @property
    def regressed(self) -> list[str]:
        return [change.case for change in self.changed if change.kind in ("regressed", "vanished")]

    @property
    def undecided(self) -> list[str]:
        return [change.case for change in self.changed if change.kind == "undecided"]

    @property
    def exit_code(self) -> int:
        if self.cause or self.undecided:
            return NOT_MEASURED
        return FELL_SHORT if self.regressed else FINE


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """`old` and `new` are run ids or file names. `new_targets` had nothing to be paired with.

    `differences` are the reasons why the two are not comparable, and `advice` says what to do about them.
    """

    old: str
    new: str
    regression: str
    differences: list[str]
    advice: str | None
    targets: list[TargetComparison]
    new_targets: list[str]

    @property
    def exit_code(self) -> int:
        return max(target.exit_code for target in self.targets)
