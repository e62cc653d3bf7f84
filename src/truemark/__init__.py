"""Judge what language models say, with scores that people can trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from truemark.collecting import seldom_collecting

if TYPE_CHECKING:
    from truemark.api import Result, regrade, run, run_async
    from truemark.checks import Check, CheckContext
    from truemark.errors import InputError, NotMeasured, ToolError, TruemarkError
    from truemark.gate import Gate, Guarded, LlmJudge, Policy, Verdict
    from truemark.pytest_plugin import assert_grounded
    from truemark.records import Case, Grade, Passage, Reply, ToolCall
    from truemark.runs.summary import Summary
    from truemark.web.handover import ReviewQueue

__all__ = [
    "Case",
    "Check",
    "CheckContext",
    "Gate",
    "Grade",
    "Guarded",
    "InputError",
    "LlmJudge",
    "NotMeasured",
    "Passage",
    "Policy",
    "Reply",
    "Result",
    "ReviewQueue",
    "Summary",
    "ToolCall",
    "ToolError",
    "TruemarkError",
    "Verdict",
    "assert_grounded",
    "regrade",
    "run",
    "run_async",
]

# Each name is imported when it is first used, so that the gate loads no database and `--help` loads neither.
_HOMES = {
    "checks": ("Check", "CheckContext"),
    "errors": ("InputError", "NotMeasured", "ToolError", "TruemarkError"),
    "gate": ("Gate", "Guarded", "LlmJudge", "Policy", "Verdict"),
    "pytest_plugin": ("assert_grounded",),
    "records": ("Case", "Grade", "Passage", "Reply", "ToolCall"),
    "api": ("Result", "regrade", "run", "run_async"),
    "runs.summary": ("Summary",),
    "web.handover": ("ReviewQueue",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            with seldom_collecting():
                return getattr(import_module(f"truemark.{module}"), name)
    raise AttributeError(f"module 'truemark' has no attribute '{name}'")
