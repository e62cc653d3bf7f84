"""The `grounded` check: the gate, over the case's input and context."""

import re
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import PrivateAttr, ValidationInfo, field_validator, model_validator

from truemark.checks.base import Check, CheckContext, suite_folder
from truemark.errors import InputError
from truemark.gate import Assessment, Gate, LlmJudge
from truemark.gate.rulings import PROMPT_VERSION
from truemark.inputs.files import read_text
from truemark.records import Case, Grade
from truemark.tables import USUAL_NAMES, is_table, read_rows
from truemark.templates import as_text

_FILE_NAME = re.compile(r"[\w./-]+\.(?:csv|tsv|xlsx|jsonl?|md|txt)")


class Grounded(Check):
    """Passes when the gate says ACCEPT. Its value, if it has one, is the context in place of the case's.

    `nli` is false, or a folder with the models' base weights.
    With `judge`, REVIEW verdicts go to the suite's judges.
    """

    takes_path: ClassVar[bool] = True

    allow_review: bool = False
    policy: Path | None = None
    nli: bool | str = True
    judge: bool = False

    _context: object = PrivateAttr()
    _gate: Gate = PrivateAttr()

    @model_validator(mode="before")
    @classmethod
    def _unnest(cls, options: Any) -> Any:
        """`grounded: true` and `grounded: {allow_review: true}` are not meant as contexts."""
        value = options.get("value")
        if isinstance(value, dict) and value.keys() <= cls.model_fields.keys():
            return options | {"value": None} | value
        return options | {"value": None} if str(value).lower() in ("true", "yes") else options

    @field_validator("policy", mode="before")
    @classmethod
    def _from_suite_folder(cls, path: Any, info: ValidationInfo) -> Any:
        return suite_folder(info) / path if isinstance(path, str) else path

    @field_validator("nli", mode="before")
    @classmethod
    def _yes_or_folder(cls, nli: Any) -> Any:
        return {"true": True, "yes": True, "false": False, "no": False}.get(str(nli).lower(), nli)

    @model_validator(mode="after")
    def _build(self, info: ValidationInfo) -> Self:
        self._context = _context_of(self.value)
        nli = suite_folder(info) / Path(self.nli).expanduser() if isinstance(self.nli, str) else self.nli
        self._gate = Gate(self.policy, nli=nli)
        return self

    def problem_with(self, case: Case) -> str | None:
        if self.value is not None or "context" in case.columns:
            return None
        names = " or ".join(USUAL_NAMES["context"])
        return f"It needs a context. Add a column named {names}, or write `grounded: {{file: facts.md}}`."

    def needs_judges(self) -> bool:
        return self.judge

    def fingerprint(self) -> str:
        return f"{self._gate.fingerprint()} {PROMPT_VERSION if self.judge else ''}"

    async def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        source = case.columns.get("context") if self.value is None else self._context
        gate = self._gate
        if self.judge and context.judges:
            judge = LlmJudge(panel=context.judges, timeout=context.timeout)
            gate = Gate(gate.policy, second_opinions=[judge], nli=gate.nli)
        try:
            assessment = await gate.assess_async(as_text(case.columns.get("input")), source, reply)
        except InputError as error:
            return Grade(None, str(error))
        [assessment] = await gate.rescore_async([assessment])
        return self._grade(assessment)

    def _grade(self, assessment: Assessment) -> Grade:
        verdict = assessment.verdict
        passed = verdict.decision == "ACCEPT" or (self.allow_review and verdict.decision == "REVIEW")
        undecided = assessment.is_unchecked
        return Grade(
            None if undecided else passed,
            f"{verdict.decision}: {verdict.reason}",
            score=None if undecided else verdict.scores["overall"],
            usage=assessment.usage,
            detail=verdict.to_dict(),
        )


def _context_of(value: object) -> object:
    if isinstance(value, Path):
        has_rows = is_table(value) and value.suffix.lower() != ".json"  # the gate reads any JSON as it is
        return [row.cells for row in read_rows(value)] if has_rows else read_text(value)
    if isinstance(value, str) and _FILE_NAME.fullmatch(value):
        raise ValueError(f"'{value}' would be read as the context's own text. Write {{file: {value}}}.")
    return value
