"""What the store knows of a run apart from its trials."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self, get_args

from truemark.records import ANSWERED_BADLY, Case, ErrorKind

# Errors of these kinds say nothing of the target: they are for whoever runs the suite to mend.
OUR_FAULTS: tuple[ErrorKind, ...] = ("auth", "quota", "rate_limit")


@dataclass(frozen=True, slots=True)
class PlannedTarget:
    name: str
    fingerprint: str
    settings: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class PlannedCheck:
    """`branch` says in words which cases it is for, and is None when it is for all."""

    name: str
    kind: str
    fingerprint: str
    branch: str | None = None
    fails_an_example: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class PlannedCase:
    """A case, with the names of the slices that it is in and of the checks that apply to it.

    `answer_key` is a fingerprint of the cells that its checks hold a reply to, such as `expected`.
    """

    case: Case
    slices: tuple[str, ...]
    checks: tuple[str, ...]
    answer_key: str


@dataclass(frozen=True, slots=True)
class Plan:
    """A run's signature: what was asked of whom, and how the replies are graded and counted.

    `layout` is a fingerprint of what gives a case its slices, its checks and its answer key.
    """

    system: str | None
    prompt: str
    cases_fingerprint: str
    targets: tuple[PlannedTarget, ...]
    checks: tuple[PlannedCheck, ...]
    judges: tuple[PlannedTarget, ...]
    max_errors: float
    min_score: float | None
    max_drop: float
    regression: Literal["cases", "paired"]
    is_translation: bool = False
    layout: str = ""

    @property
    def retried_errors(self) -> frozenset[str]:
        """What a resume asks again. A translation that failed has scored 0, and gets no second roll."""
        return frozenset(OUR_FAULTS if self.is_translation else set(get_args(ErrorKind)) - ANSWERED_BADLY)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        nested = {
            "targets": tuple(PlannedTarget(**target) for target in data["targets"]),
            "checks": tuple(PlannedCheck(**check) for check in data["checks"]),
            "judges": tuple(PlannedTarget(**judge) for judge in data["judges"]),
        }
        return cls(**{**data, **nested})


@dataclass(frozen=True, slots=True)
class Run:
    """`stopped` holds the kind of refusal for which we stopped calling a target; `halted`, why all stopped.

    `finished_at` is when calling last ended, and is None while it goes on or after the process was killed.
    """

    id: str
    suite: str
    path: str
    plan: Plan
    started_at: datetime
    only: tuple[str, ...] = ()
    finished_at: datetime | None = None
    stopped: Mapping[str, str] = field(default_factory=dict)
    halted: str | None = None
    revision: int = 0

    @property
    def is_preview(self) -> bool:
        return bool(self.only)
