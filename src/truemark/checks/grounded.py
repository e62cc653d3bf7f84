"""The `grounded` check: the gate, over what the target retrieved, or else the case's context."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import PrivateAttr, ValidationInfo, field_validator, model_validator

from truemark.checks.base import Check, CheckContext, refuse_file_name, suite_folder, with_all_usage
from truemark.errors import InputError
from truemark.gate import Assessment, Gate, LlmJudge
from truemark.gate.llm_judge import PROMPT_VERSION
from truemark.inputs.files import read_text
from truemark.records import Case, Grade, Message, Passage, Reply
from truemark.tables import USUAL_NAMES, is_table, read_rows
from truemark.templates import as_text

NO_CONTEXT = (
    "It needs a context, and the target reports no passages or tool results. Report them, add a column "
    f"named {' or '.join(USUAL_NAMES['context'])}, or write `grounded: {{file: facts.md}}`."
)


class AnsweredTurn(NamedTuple):
    """One answer of a conversation, with the turns before it and the tools' results by then."""

    text: str
    history: tuple[Message, ...]
    results: tuple[str, ...]


class Grounded(Check):
    """Passes when the gate says ACCEPT to every answer in the reply.

    The evidence is the reply's passages and its tools' results, or else the case's context. A value takes the
    place of both the passages and the case's context.

    `nli` is false, or a folder with the models' base weights.
    With `judge`, REVIEW verdicts go to the suite's judges.
    """

    version: ClassVar[int] = 2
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

    def needs_judges(self) -> bool:
        return self.judge

    def fingerprint(self) -> str:
        return f"{self._gate.fingerprint()} {PROMPT_VERSION if self.judge else ''}"

    async def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        gate = self._gate
        if self.judge and context.judges:
            judge = LlmJudge(panel=context.judges, timeout=context.timeout)
            gate = Gate(gate.policy, second_opinions=[judge], nli=gate.nli)
        answers, assessments = list(answers_of(case, replace(context.reply, text=reply))), []
        try:
            for text, history, results in answers:
                evidence = self.evidence(case, context.reply, results)
                assessments.append(await gate.assess_async(None, evidence, text, history=history))
        except InputError as error:
            return Grade(None, str(error))
        assessments = list(await gate.rescore_async(assessments))
        grade = _worst([self._grade(each) for each in assessments])
        if self.value is not None or context.reply.reports_passages or answers[-1].results:
            return grade
        if "context" in case.columns:
            return replace(grade, reason=f"{grade.reason} (Checked against the case's context.)")
        # A model that had tools and used none is at fault. Any other target may just lack a setting.
        is_set_up = context.request.tools or context.reply.tool_calls
        return grade if grade.passed is not False or is_set_up else Grade(None, NO_CONTEXT)

    def evidence(self, case: Case, reply: Reply, results: tuple[str, ...]) -> object:
        """What an answer is checked against. Results that the case's own turns hold are always part of it."""
        earlier = [turn.content for turn in case.messages if turn.role == "tool"]
        given: object = case.columns.get("context") if self.value is None else self._context
        if self.value is None and (reply.reports_passages or results):
            given = reply.passages
        return [given, *map(Passage, (*earlier, *results))] if earlier or results else given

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


def answers_of(case: Case, reply: Reply) -> Iterator[AnsweredTurn]:
    """A turn that calls a tool is no answer. Each history ends with the user's turn that is answered."""
    history = [*case.messages, Message("user", as_text(case.columns.get("input")))]
    results: dict[str, None] = {}
    last_asked = max((place for place, turn in enumerate(reply.turns) if turn.role == "user"), default=-1)
    for place, turn in enumerate(reply.turns):
        results |= dict.fromkeys(call.result for call in turn.tool_calls if call.result is not None)
        if turn.role == "tool":
            results[turn.content] = None
        elif turn.role == "user":
            history.append(turn)
        elif turn.role == "assistant" and not turn.tool_calls and turn.content.strip() and place < last_asked:
            yield AnsweredTurn(turn.content, tuple(history), tuple(results))
            history.append(turn)
    results |= dict.fromkeys(call.result for call in reply.tool_calls if call.result is not None)
    yield AnsweredTurn(reply.text, tuple(history), tuple(results))


def _worst(grades: list[Grade]) -> Grade:
    """A failure comes before a grade that is undecided, and of equals the last one."""
    if len(grades) == 1:
        return grades[0]
    number, grade = min(
        enumerate(grades, 1),
        key=lambda each: ((False, None, True).index(each[1].passed), each[1].score or 0, -each[0]),
    )
    # Reports mark claims in the reply's text, which is the last answer.
    detail = grade.detail if number == len(grades) else {**(grade.detail or {}), "claims": []}
    reason = f"Answer {number} of {len(grades)}: {grade.reason}"
    return with_all_usage(replace(grade, reason=reason, detail=detail), grades)


def _context_of(value: object) -> object:
    if isinstance(value, Path):
        has_rows = is_table(value) and value.suffix.lower() != ".json"  # the gate reads any JSON as it is
        return [row.cells for row in read_rows(value)] if has_rows else read_text(value)
    refuse_file_name(value, "context")
    return value
