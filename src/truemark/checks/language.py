"""The `language` check: the reply is written in a given language."""

from textwrap import shorten

from pydantic import field_validator

from truemark.checks.base import Check, CheckContext
from truemark.records import Case, Grade
from truemark.text.language import code_problem, judge_language


class Language(Check):
    """Passes when the reply's own words, without names, prices and links, are in this ISO 639-1 language."""

    value: str

    @field_validator("value")
    @classmethod
    def _is_a_known_code(cls, value: str) -> str:
        code = value.strip().lower()
        if problem := code_problem(code):
            raise ValueError(problem)
        return code

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        verdict = judge_language(reply, self.value)
        words = shorten(verdict.words, 60, placeholder=" ...")
        if verdict.found is None:
            return Grade(None, "The reply holds only names, numbers or links, which show no language.")
        if verdict.matches is None:
            return Grade(None, f'"{words}" fits both {verdict.found} and {verdict.rival}.')
        if verdict.matches:
            return Grade(True, f"The reply is in {self.value}.")
        return Grade(False, f'The reply is in {verdict.found}, not {self.value}: "{words}".')
