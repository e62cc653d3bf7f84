"""The `judge` check: a model grades the reply against a criterion in words."""

from statistics import median
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints, field_validator

from truemark.checks.base import Check, CheckContext
from truemark.providers.judges import (
    ANSWER_PASS,
    ANSWER_SCORE,
    NoRuling,
    Question,
    Ruling,
    read_pass,
    read_score,
)
from truemark.records import Case, Grade
from truemark.templates import as_text

PROMPT_VERSION = "criterion-1"
MAX_VOTES = 25

_TASK = """You are grading an assistant's reply against one criterion.

Criterion: {criterion}

{scale} Judge by the criterion alone: length, tone and style count only if it says so. \
The other texts are there to help you understand the reply."""
_PASS_OR_FAIL = "Decide whether the reply meets it."
_ZERO_TO_HUNDRED = (
    "Score how well the reply meets it, from 0 (not at all) through 50 (in part) to 100 (fully)."
)
_REFERENCE = " The reference is a good answer; the reply need not use its words."


class Judge(Check):
    """Pass or fail; or, with `min_score`, a score from 0 to 100 that passes at that bar."""

    value: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    reference: Annotated[str, BeforeValidator(as_text)] = ""
    min_score: float | None = Field(None, ge=0, le=100)
    votes: int = Field(1, ge=1, le=MAX_VOTES)

    @field_validator("min_score")
    @classmethod
    def _is_out_of_100(cls, bar: float | None) -> float | None:
        if bar is not None and 0 < bar < 1:
            raise ValueError(f"A judge scores from 0 to 100. Write {bar * 100:g}.")
        return bar

    def needs_judges(self) -> bool:
        return True

    def judge_calls(self) -> int:
        return self.votes

    def fingerprint(self) -> str:
        return PROMPT_VERSION

    async def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        if context.judges is None:
            return Grade(None, "The suite names no `judges`.")
        ruling = await context.judges.ask(self._question(case, reply), case, self.votes)
        if isinstance(ruling, NoRuling):
            detail = {"prompt_version": PROMPT_VERSION, "outage": ruling.outage}
            return Grade(None, ruling.reason, usage=ruling.usage, detail=detail)
        return _by_majority(ruling) if self.min_score is None else _by_median(ruling, self.min_score)

    def _question(self, case: Case, reply: str) -> Question[Any]:
        texts = {
            "conversation": "\n".join(f"{turn.role}: {turn.content}" for turn in case.messages),
            "input": as_text(case.columns.get("input")),
            "reference": self.reference,
        }
        data = {name: text for name, text in texts.items() if text} | {"reply": reply}
        scale = _PASS_OR_FAIL if self.min_score is None else _ZERO_TO_HUNDRED
        task = _TASK.format(criterion=self.value, scale=scale) + (_REFERENCE if self.reference else "")
        if self.min_score is None:
            return Question(PROMPT_VERSION, task, data, ANSWER_PASS, read_pass)
        return Question(PROMPT_VERSION, task, data, ANSWER_SCORE, read_score)


def _by_majority(ruling: Ruling[bool]) -> Grade:
    passes, count = sum(vote.value for vote in ruling.votes), len(ruling.votes)
    spread = min(passes, count - passes) / count
    if 2 * passes == count:
        return _grade(ruling, None, f"The judge's votes are tied, {passes} to {passes}.", None, spread)
    passed = 2 * passes > count
    words = next(vote.reason for vote in ruling.votes if vote.value == passed) or "The judge gave no reason."
    tally = f" ({passes} of {count} votes pass)" if count > 1 else ""
    return _grade(ruling, passed, words + tally, None, spread)


def _by_median(ruling: Ruling[float], bar: float) -> Grade:
    scores = [vote.value for vote in ruling.votes]
    score = median(scores)
    words = min(ruling.votes, key=lambda vote: abs(vote.value - score)).reason
    reason = f"Scored {score:g}, and the bar is {bar:g}. {words}".strip()
    return _grade(ruling, score >= bar, reason, score / 100, max(scores) - min(scores))


def _grade(
    ruling: Ruling[Any], passed: bool | None, reason: str, score: float | None, spread: float
) -> Grade:
    detail = {
        "prompt_version": PROMPT_VERSION,
        "fallback": ruling.fallback,
        "model": ruling.model,
        "votes": [vote.value for vote in ruling.votes],
        "spread": spread,
        "reasons": [vote.reason for vote in ruling.votes],
    }
    return Grade(passed, reason, score, ruling.judge, ruling.usage, detail)
