"""What a check is, and finding one by name. Ours and other packages' register under `truemark.checks`."""

import inspect
import re
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, ValidationInfo

from truemark.records import Case, Grade, Message, Reply, Request, total_usage

if TYPE_CHECKING:
    from truemark.providers.judges import Panel

HoldsIn = Literal["last", "any", "every", "every_decided"]


class Check(BaseModel):
    """A check's settings, and the way it grades.

    In `{contains: Kyiv, match_case: true}`, `Kyiv` becomes the field `value` and every other key a field of
    its own. Templates and `{file: ...}` in the value are resolved first. Validators run before any target is
    called, so a `ValueError` raised there reaches the user with the suite's file and line.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, defer_build=True)

    version: ClassVar[int] = 1
    """Raise it when the same settings would grade a reply differently."""
    takes_path: ClassVar[bool] = False
    """Whether `{file: ...}` should arrive as a `Path` rather than as the file's text."""
    holds_in: ClassVar[HoldsIn] = "last"
    """Which of the assistant's turns must pass, when a reply has several.

    `every` includes what it says beside tool calls, and `every_decided` passes over turns that show nothing.
    A check that reads `context.reply.turns` by itself leaves this at `last`.
    """

    value: Any = None

    @classmethod
    def escape(cls, cell: str) -> str:
        """A cell as a template writes it into the value. A pattern, for one, must escape it."""
        return cell

    @classmethod
    @cache
    def escapes(cls) -> bool:
        """Whether it has its own `escape`. Cells then arrive as text, and not as the data that they hold."""
        return inspect.getattr_static(cls, "escape") is not inspect.getattr_static(Check, "escape")

    def grade(self, case: Case, reply: str, context: "CheckContext") -> Grade | Awaitable[Grade]:
        """Grade a reply. Anything slower than a few milliseconds belongs in an `async def`."""
        raise NotImplementedError

    def problem_with(self, case: Case) -> str | None:
        """Why this check cannot be used on this case (a missing column, say), asked before any call."""
        return None

    def fingerprint(self) -> str:
        """Whatever else decides its grades, such as the text of a file that it reads."""
        return ""

    def columns(self) -> set[str]:
        """The columns that it may read by itself. Runs in which their cells differ are not comparable."""
        return set()

    def needs_judges(self) -> bool | None:
        """True if it cannot work without the suite's judges; None if it uses them when there are any."""
        return False

    def judge_calls(self) -> int:
        """The most calls to a judge that one grade plans, for the estimate of a run's cost."""
        return 0 if self.needs_judges() is False else 1


class WrappingCheck(Check):
    """Grades by way of another `check`, and has that one's needs and fingerprint."""

    check: Check

    def problem_with(self, case: Case) -> str | None:
        return self.check.problem_with(case)

    def fingerprint(self) -> str:
        return self.check.fingerprint()

    def columns(self) -> set[str]:
        return self.check.columns()

    def needs_judges(self) -> bool | None:
        return self.check.needs_judges()

    def judge_calls(self) -> int:
        return self.check.judge_calls()


@dataclass(frozen=True, slots=True)
class CheckContext:
    """What a check may use besides the reply's text. `timeout` is the suite's, in seconds.

    Without `reports_calls`, the target could not have shown a tool call.
    """

    case: Case
    request: Request
    reply: Reply
    judges: "Panel | None"
    timeout: float
    reports_calls: bool = True

    @property
    def conversation(self) -> list[Message]:
        """Every turn up to the reply, with tool calls and results, but without `request.system`."""
        from truemark.providers.conversation import conversation

        return conversation(replace(self.request, system=None, turns=self.reply.whole_turns))


def with_all_usage(grade: Grade, grades: list[Grade]) -> Grade:
    """The grade that stands for several, with what they cost together."""
    usages = [each.usage for each in grades if each.usage]
    return replace(grade, usage=total_usage(usages)) if usages else grade


def suite_folder(info: ValidationInfo) -> Path:
    """In a validator: the folder that the suite's relative paths start from."""
    return Path((info.context or {}).get("folder", "."))


def refuse_file_name(value: object, role: str) -> None:
    """In a validator: a bare file name is a mistake where the value is a text to check against."""
    if isinstance(value, str) and re.fullmatch(r"\S+\.(?:csv|tsv|xlsx|jsonl?|md|txt)", value):
        raise ValueError(f"'{value}' would be read as the {role}'s own text. Write {{file: {value}}}.")


@cache
def _registered() -> EntryPoints:
    return entry_points(group="truemark.checks")


@cache
def check_kinds() -> tuple[str, ...]:
    return tuple(sorted(_registered().names))


@cache
def load_check(kind: str) -> type[Check]:
    """Raises ValueError when the package that registered it is at fault."""
    entry = _registered()[kind]
    try:
        check = entry.load()
    except Exception as error:
        raise ValueError(f"The check '{kind}' ({entry.value}) cannot be loaded: {error!r}") from error
    if not (isinstance(check, type) and issubclass(check, Check)):
        raise ValueError(f"The check '{kind}' ({entry.value}) must be a subclass of truemark.Check.")
    return check
