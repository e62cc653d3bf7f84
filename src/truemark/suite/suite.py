"""The keys of a suite file, and the suite that it loads as."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from truemark.errors import InputError, did_you_mean
from truemark.providers import Limits, ModelSpec
from truemark.providers.spec import with_own_cap
from truemark.records import Case, Request, column_key
from truemark.suite.agents import MAX_STEPS, Agent
from truemark.suite.cases import MAX_REPEATS, CaseFilter, column_names, read_cases, values_of
from truemark.suite.checks import SuiteCheck
from truemark.suite.paging import Cases
from truemark.suite.pairwise import Pairwise
from truemark.suite.source import CaseListing, Items, SuiteSource, as_list
from truemark.templates import Template

DEFAULT_PROMPT = "{{ input }}"
# For suites that only call functions or read columns, and so may have no `input`.
INPUT_IF_ANY = "{{ input | default('') }}"


class SuiteSettings(BaseModel):
    """The fields typed `Any` or `Items` are read one by one, so that a fault in one hides no other."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str | None = Field(None, min_length=1, description="By default, the file's or its folder's name.")
    system: Any = Field(None, description="The system prompt: a template, or {file: ...}.")
    prompt: Any = Field(DEFAULT_PROMPT, description="The user's turn: a template, or {file: ...}.")
    prompts: Any = Field(
        None, description="Variants of `system` and `prompt`, each crossed with each target."
    )
    cases: Any = Field(None, description="A table file, or a list of cases.")
    translation: Any = Field(None, description="Instead of `cases`: a reference set, its pairs and modes.")
    targets: Items = Field([], description="Who answers the cases.")
    tools: Items = Field([], description="Python functions or canned results that a target may call.")
    max_steps: int = Field(10, ge=1, le=MAX_STEPS, description="The most calls to the model for one reply.")
    user: Any = Field(None, description="A simulated user: any kind of target, with a `goal`.")
    judges: Items = Field([], description="The primary judge, then its fallbacks.")
    checks: Items = Field([], description="All that apply to a case must pass.")
    pairwise: Any = Field(None, description="A judge compares each target's replies with one target's.")
    slices: Annotated[list[str], BeforeValidator(as_list)] | None = Field(
        None, description="Columns to break the results down by; by default, those with a few short values."
    )
    repeats: int = Field(1, ge=1, le=MAX_REPEATS, description="How often each case is asked.")
    timeout: float = Field(300, gt=0, description="Seconds for a whole call, retries included.")
    max_tokens: int | None = Field(None, ge=1, description="The cap on a reply's length.")
    concurrency: int = Field(8, ge=1, le=4096, description="Calls in flight for each endpoint and key.")
    max_errors: float = Field(0.1, ge=0, le=1, description="The share of errors and ungraded that is broken.")
    min_score: float | None = Field(None, ge=0, le=1, description="A lower score exits with 1.")
    budget: float | None = Field(None, gt=0, description="US dollars after which the run stops, incomplete.")
    max_drop: float = Field(0.05, ge=0, le=1, description="How far a score may fall below the baseline's.")
    regression: Literal["cases", "paired"] = Field(
        "cases", description="Test the suite as a whole and each case, or (`paired`) the suite alone."
    )


@dataclass(frozen=True)
class Prompt:
    """The templates that make a case into a request."""

    system: Template | None
    user: Template

    @property
    def templates(self) -> dict[str, Template]:
        """By their keys in a suite file."""
        return ({"system": self.system} if self.system else {}) | {"prompt": self.user}


@dataclass(frozen=True)
class Target:
    """What answers the cases: a model, and the prompt that it is asked with."""

    name: str
    model: ModelSpec
    prompt: Prompt


@dataclass(frozen=True)
class Suite:
    """`only` holds the `COLUMN=VALUE` filters that narrowed `cases`, if any did.

    A kind of suite that makes its own cases, such as translation, is a subclass: see `loading.KINDS`.
    """

    scoring: ClassVar[Literal["pass_rate", "mean"]] = "pass_rate"
    # For a subclass: what is written under its key in a suite file.
    own_settings: ClassVar[type[BaseModel]]

    name: str
    path: Path
    settings: SuiteSettings
    cases: Cases
    targets: Sequence[Target]
    judges: Sequence[ModelSpec]
    checks: Sequence[SuiteCheck]
    slice_columns: Sequence[str]
    only: tuple[str, ...] = ()
    agent: Agent = field(default_factory=Agent)
    pairwise: Pairwise | None = None

    @classmethod
    def with_defaults(cls, settings: SuiteSettings) -> SuiteSettings:
        return settings

    @classmethod
    def read_cases(
        cls, source: SuiteSource, settings: SuiteSettings, asked_columns: Collection[str]
    ) -> CaseListing:
        return read_cases(source, settings.cases, repeats=settings.repeats, asked_columns=asked_columns)

    def validate(self, source: SuiteSource, prompt: Prompt, models: Mapping[int, ModelSpec]) -> None:
        """Add to the source any problems of this kind of suite. `models` are by their place in `targets`."""

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def limits(self) -> Limits:
        return Limits(self.settings.timeout, self.settings.max_tokens, self.settings.concurrency)

    @property
    def models(self) -> list[ModelSpec]:
        """All that a run calls: the targets, the judges and any simulated user."""
        user = [self.agent.user.model] if self.agent.user else []
        return [*(target.model for target in self.targets), *self.judges, *user]

    @property
    def capped_judges(self) -> list[ModelSpec]:
        return [with_own_cap(judge, self.settings.max_tokens) for judge in self.judges]

    def request(self, prompt: Prompt, case: Case, trial_id: str = "") -> Request:
        system = prompt.system.render(case.columns) if prompt.system else None
        tools = tuple(tool.declared for tool in self.agent.tools_for(case)) if self.agent.has_tools else ()
        return Request(case, prompt.user.render(case.columns), system, tools, (), trial_id)

    def unread_by(self, target: Target) -> list[str]:
        """Those of its `system`, `prompt` and `messages` that the target's code or body ignores."""
        # A function is handed them all, and a translation's prompt is for chat models.
        is_watched = target.model.kind == "http" or self.settings.prompts
        if self.scoring == "mean" or not is_watched:
            return []
        has = {
            "system": target.prompt.system is not None,
            "prompt": target.prompt.user.source not in (DEFAULT_PROMPT, INPUT_IF_ANY),
            "messages": self.cases.has_turns,
        }
        ignored = target.model.unread(self.folder) if any(has.values()) else set()
        if target.model.kind == "column":
            ignored = {"system", "prompt"}
        return [part for part in has if has[part] and part in ignored]

    def checks_for(self, case: Case) -> list[SuiteCheck]:
        return [check for check in self.checks if check.applies_to(case)]

    @cached_property
    def first_cases(self) -> dict[str, Case]:
        """By the name of each check that applies to a case, the first such case."""
        found: dict[str, Case] = {}
        for case in self.cases:
            found |= {c.name: case for c in self.checks if c.name not in found and c.applies_to(case)}
            if len(found) == len(self.checks):
                break
        return found

    def narrowed(self, only: Sequence[str]) -> Self:
        """The cases that match these `COLUMN=VALUE` filters: any value of a column, and every column."""
        if not only:
            return self
        condition = self._condition(only)
        cases = self.cases.where(condition.holds)
        if not cases:
            seen = {
                value for case in self.cases for key in condition.wanted for value in values_of(case, key)
            }
            hint = did_you_mean(only[0].partition("=")[2], seen)
            raise InputError(f"No case has {' and '.join(only)}.{hint}")
        filters = (f"{key}={value}" for key, values in condition.wanted.items() for value in values)
        return replace(self, cases=cases, only=tuple(sorted(filters)))

    def with_cases(self, ids: Container[str]) -> Self:
        return replace(self, cases=self.cases.where(lambda case: case.id in ids))

    def _condition(self, only: Sequence[str]) -> CaseFilter:
        known = column_names(self.cases)
        wanted: dict[str, list[str]] = {}
        for text in only:
            column, equals, value = text.partition("=")
            if not equals:
                raise InputError(f"--only takes COLUMN=VALUE, such as tags=delivery, not '{text}'.")
            if column_key(column) not in known:
                raise InputError(f"--only: the cases have no column '{column}'.{did_you_mean(column, known)}")
            wanted.setdefault(column_key(column), []).append(value)
        return CaseFilter.of(wanted)
