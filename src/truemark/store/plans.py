"""A run's plan, as it is stored: its targets, checks, judges and cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, TypeVar, get_args

from truemark.providers import ModelSpec
from truemark.providers.secrets import hidden
from truemark.records import ANSWERED_BADLY, Case, ErrorKind, record

# Errors of these kinds say nothing of the target: they are for whoever runs the suite to mend.
OUR_FAULTS: tuple[ErrorKind, ...] = ("auth", "quota", "rate_limit")

Value = TypeVar("Value")

# What a run's headline figure is. In a `mean` of scores, a failed call counts as 0 unless the fault is ours.
Scoring = Literal["pass_rate", "mean"]


@dataclass(frozen=True, slots=True)
class PlannedTarget:
    """A model, and the templates of its prompt. A judge has no prompt of its own.

    `files` holds a digest of each data file that its Python code was seen to read. `unread` names what
    the suite has for it and it never mentions: `system`, `prompt` or `messages`.
    """

    name: str
    fingerprint: str
    settings: Mapping[str, Any]
    system: str | None = None
    prompt: str = ""
    files: Mapping[str, str] = field(default_factory=dict, compare=False)
    unread: Sequence[str] = field(default=(), compare=False)

    @property
    def is_collected(self) -> bool:
        """Whether its replies come from a column."""
        return ModelSpec.model_construct(model=self.settings.get("model", "")).kind == "column"


@dataclass(frozen=True, slots=True)
class PlannedCheck:
    """`branch` says in words which cases it is for, and is None when it is for all.

    `files` are as a target's. `generation` rises when its grades are dropped though its settings stand.
    `classes` and `fields` count the trials that expect each class, or each field of an object.
    """

    name: str
    kind: str
    fingerprint: str
    branch: str | None = None
    fails_an_example: bool = field(default=False, compare=False)
    files: Mapping[str, str] = field(default_factory=dict, compare=False)
    generation: int = 0
    classes: Mapping[str, int] = field(default_factory=dict)
    fields: Mapping[str, int] = field(default_factory=dict)

    @property
    def basis(self) -> str:
        """Its part of a grade's `basis`."""
        return f"{self.fingerprint}{self.generation or ''}"


@dataclass(frozen=True, slots=True)
class PlannedPairwise:
    """With `is_score`, the suite has no checks, so a target's score is its win rate."""

    against: str
    criterion: str
    fingerprint: str
    is_score: bool


@record
class PlannedCase:
    """A case, with the names of the slices that it is in and of the checks that apply to it.

    `answer_key` is a fingerprint of the cells that its checks hold a reply to, such as `expected`.
    """

    case: Case
    slices: tuple[str, ...]
    checks: tuple[str, ...]
    answer_key: str


class CaseOutline(NamedTuple):
    """A planned case without its texts."""

    id: str
    repeats: int
    slices: tuple[str, ...]
    checks: tuple[str, ...]
    answer_key: str


@dataclass(frozen=True, slots=True)
class Plan:
    """A run's signature: what was asked of whom, and how the replies are graded and counted.

    `layout` is a fingerprint of what gives a case its slices, its checks and its answer key.
    """

    cases_fingerprint: str
    targets: tuple[PlannedTarget, ...]
    checks: tuple[PlannedCheck, ...]
    judges: tuple[PlannedTarget, ...]
    max_errors: float
    min_score: float | None
    max_drop: float
    regression: Literal["cases", "paired"]
    scoring: Scoring = "pass_rate"
    layout: str = ""
    pairwise: PlannedPairwise | None = None

    @property
    def compared(self) -> list[str]:
        """The targets whose replies are judged against another's: none, if the run leaves that one out."""
        names = [target.name for target in self.targets]
        against = self.pairwise and self.pairwise.against
        return [name for name in names if name != against] if against in names else []

    @property
    def prompts(self) -> list[tuple[str | None, str]]:
        """The different pairs of system and user templates that the targets have."""
        return list(dict.fromkeys((target.system, target.prompt) for target in self.targets))

    def hidden(self, value: Value) -> Value:
        """The value as it may be stored: without its models' keys, or any other secret of the environment."""
        named = (model.settings.get("api_key_env") for model in (*self.targets, *self.judges))
        return hidden(value, filter(None, named))

    def target(self, name: str) -> PlannedTarget:
        return next(target for target in self.targets if target.name == name)

    def check_of_kind(self, kind: str) -> str | None:
        """The name of the first such check."""
        return next((check.name for check in self.checks if check.kind == kind), None)

    @property
    def retried_errors(self) -> frozenset[str]:
        """What a resume asks again. An error that has scored 0 in a mean is final."""
        return frozenset(OUR_FAULTS if self.scoring == "mean" else set(get_args(ErrorKind)) - ANSWERED_BADLY)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        if "scoring" not in data:  # From an earlier release that opened the store before it was migrated.
            data = plan_from_1(data)
        nested = {
            "targets": tuple(PlannedTarget(**target) for target in data["targets"]),
            "checks": tuple(PlannedCheck(**check) for check in data["checks"]),
            "judges": tuple(PlannedTarget(**judge) for judge in data["judges"]),
            "pairwise": PlannedPairwise(**data["pairwise"]) if data.get("pairwise") else None,
        }
        return cls(**{**data, **nested})


def plan_from_1(stored: Mapping[str, Any]) -> dict[str, Any]:
    """In format 1, all targets shared one prompt, and a flag marked a translation run."""
    plan = dict(stored)
    prompt = {key: plan.pop(key) for key in ("system", "prompt")}
    scoring = "mean" if plan.pop("is_translation") else "pass_rate"
    return plan | {"targets": [target | prompt for target in plan["targets"]], "scoring": scoring}
