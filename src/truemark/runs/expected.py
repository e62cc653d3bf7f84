"""The classes or the fields that a check expects over all its cases, and the class that a reply gave."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from truemark.checks import Check, CheckContext
from truemark.inputs.fields import path_of
from truemark.providers.secrets import hidden
from truemark.records import Case, Grade
from truemark.suite import Suite, SuiteCheck
from truemark.suite.cases import plain
from truemark.tables import USUAL_NAMES

MAX_CLASSES = 30
MAX_CLASS_CHARS = 60
MAX_FIELDS = 200
# Answers that seldom recur are not classes.
MIN_CASES_PER_CLASS = 1.5
CASES_LOOKED_AT = 20


class Classes:
    """By name, each class's planned trials, and the check as the cases of that class fill it in."""

    def __init__(self) -> None:
        self.asked: Counter[str] = Counter()
        self.checks: dict[str, Check] = {}
        self._by_spelling: dict[str, str] = {}
        self._by_meaning: dict[str, str] = {}
        self._cases = 0

    @property
    def recur(self) -> bool:
        return 2 <= len(self._by_meaning) <= self._cases / MIN_CASES_PER_CLASS

    def add(self, case: Case, filled: Check) -> bool:
        """False once the answers are too many or too long to be classes."""
        spelling = _spelling(filled)
        if spelling not in self._by_spelling:
            meaning = spelling if getattr(_inner(filled), "match_case", False) else plain(spelling)
            name = self._by_spelling[spelling] = self._by_meaning.setdefault(meaning, hidden(spelling))
            self.checks.setdefault(name, filled)
        self.asked[self._by_spelling[spelling]] += case.repeats
        self._cases += 1
        return 0 < len(spelling) <= MAX_CLASS_CHARS and len(self._by_meaning) <= MAX_CLASSES

    def labelled(self, check: SuiteCheck, context: CheckContext, grade: Grade) -> Grade:
        """The grade with the class that was `expected`, and the one `given`, which is None for no class."""
        if grade.passed is None:
            return grade
        expected = self._by_spelling[_spelling(check.for_case(context.case))]
        given = expected if grade.passed else self._other_class(expected, context)
        detail = {"expected": expected, "given": given}
        return grade if grade.detail == detail else replace(grade, detail=detail)

    def _other_class(self, expected: str, context: CheckContext) -> str | None:
        """The one other class whose check passes the reply. "Very good" is not also "good"."""
        others = ((name, check) for name, check in self.checks.items() if name != expected)
        grades = ((name, check.grade(context.case, context.reply.text, context)) for name, check in others)
        passed = [name for name, grade in grades if isinstance(grade, Grade) and grade.passed]
        longest = max(passed, key=len, default="")
        return longest if passed and all(plain(name) in plain(longest) for name in passed) else None


class _Fields:
    """By path, the planned trials that expect each field of an object."""

    def __init__(self) -> None:
        self.asked: Counter[str] = Counter()
        self._cases = 0

    def add(self, case: Case, filled: Check) -> bool:
        """False if the first cases expect no object."""
        paths = map(path_of, getattr(_inner(filled), "fields", ()))
        self.asked.update(dict.fromkeys(paths, case.repeats))
        self._cases += 1
        return bool(self.asked) or self._cases < CASES_LOOKED_AT

    def usual(self) -> dict[str, int]:
        most_asked = dict(self.asked.most_common(MAX_FIELDS))
        return {hidden(path): count for path, count in self.asked.items() if path in most_asked}


_Tally = TypeVar("_Tally", Classes, _Fields)


def classes_of(suite: Suite) -> dict[str, Classes]:
    """By the name of each check whose cases all expect one of a few short answers."""
    tallies = _tallied(suite, filter(_expects_an_answer, suite.checks), Classes)
    return {name: classes for name, classes in tallies.items() if classes.recur}


def fields_of(suite: Suite) -> dict[str, dict[str, int]]:
    """By the name of a check, the planned trials that expect each field of an object."""
    tallies = _tallied(suite, (check for check in suite.checks if check.kind == "equals"), _Fields)
    return {name: fields.usual() for name, fields in tallies.items()}


def _tallied(suite: Suite, checks: Iterable[SuiteCheck], make: type[_Tally]) -> dict[str, _Tally]:
    """One pass for all the checks, which ends when every tally has given up."""
    going = [(check, make()) for check in checks]
    for case in suite.cases:
        going = [
            (check, tally)
            for check, tally in going
            if not check.applies_to(case) or tally.add(case, check.for_case(case))
        ]
        if not going:
            break
    return {check.name: tally for check, tally in going}


def _expects_an_answer(check: SuiteCheck) -> bool:
    # Any other column that `contains` reads may hold mere keywords.
    seeks_expected = check.kind == "contains" and not check.variables.isdisjoint(USUAL_NAMES["expected"])
    return bool(check.templates) and (check.kind in ("answer", "equals") or seeks_expected)


def _spelling(filled: Check) -> str:
    """The one answer that it expects; empty if that is JSON data, or if several are right."""
    if len(vars(filled).get("checks", ())) > 1 or not filled.value:
        return ""
    first, *rest = filled.value
    is_list_of_one = len(rest) == 1 and rest[0].startswith("[")  # `equals` adds the list as JSON.
    return "" if (rest and not is_list_of_one) or first.lstrip()[0] in "{[" else " ".join(first.split())


def _inner(filled: Check) -> Check:
    """The check that a `path` points at a field."""
    return getattr(filled, "check", filled)
