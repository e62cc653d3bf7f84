"""The `answer` check: the reply's final answer is the expected one."""

import re
from functools import lru_cache
from typing import Any

from pydantic import ValidationInfo, field_validator

from truemark.checks.base import Check, CheckContext
from truemark.checks.matching import given_texts
from truemark.checks.number import expected_text, wanted_value
from truemark.errors import quote
from truemark.records import Case, Grade
from truemark.tables import with_decimal_mark
from truemark.text.answers.choices import (
    POLARITY,
    ChoiceReader,
    LabelReader,
    YesNoReader,
    labels_in,
    options_in,
)
from truemark.text.answers.finding import Reader, Taken, own_answer
from truemark.text.answers.lists import BRACKETS, BracketsReader, ListReader, items_of
from truemark.text.answers.moments import MomentReader, moment_of
from truemark.text.answers.texts import TextReader, plain_words
from truemark.text.answers.tidying import tidy
from truemark.text.answers.values import FormulaReader, NumberReader
from truemark.text.maths import StatedValue, evaluate, find_values

MAX_EXPECTED_CHARS = 1000
MAX_QUESTION_CHARS = 10_000
MAX_EXACT_DIGITS = 15

_CHOICE = re.compile(r"[(\[]?([A-Za-zА-Е])[)\].]?|\(([A-Z])\) .+|([A-Z])\) .+")
_AROUND_A_NUMBER = re.compile(
    r"(?:[a-z] ?= ?|[A-Z]{3} ?)?\W{0,2}\0(?: ?[^\w\s]{1,2}\w?|(?: [a-z²³^\d/]+){1,2})?\.?"
)
_FORMULA = re.compile(r"[\\^√π∞=+]|\d[a-z]\b|[a-z]-\d|\d ?, ?-?\d|[a-z]/\d|\d/[a-z]")


class Answer(Check):
    """The reply's final answer is this number, choice, yes or no, or text; or one of these."""

    value: Any

    @field_validator("value")
    @classmethod
    def _are_answers(cls, value: Any, info: ValidationInfo) -> tuple[str, ...]:
        given_texts(value)
        texts = [expected_text(cell, info) for cell in (value if isinstance(value, list) else [value])]
        for text in texts:
            if len(_short(text)) > MAX_EXPECTED_CHARS:
                raise ValueError(
                    f"An expected answer is over {MAX_EXPECTED_CHARS:,} characters. Use `judge` for it."
                )
            _number(text)
        return tuple(texts)

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        wanted = " or ".join(quote(_short(text)) for text in self.value)
        question = f"{context.request.system or ''}\n\n{context.request.prompt}"
        if answer := final_answer(self.value, reply, question):
            return Grade(answer.is_right, answer.reason(wanted))
        return Grade(False, f"No answer was found in {quote(reply)}, and {wanted} was expected.")


def final_answer(expected: tuple[str, ...], reply: str, question: str) -> Taken | None:
    """What the reply answers, read as each expected answer calls for. A right reading wins."""
    reply, question = own_answer(reply), tidy(question[-MAX_QUESTION_CHARS:])
    found = []
    for text in expected:
        readings = (reader.final_answer(reply) for reader in _readers(text, expected, question))
        if answer := next(filter(None, readings), None):
            found.append(answer)
    return max(found, key=lambda answer: answer.is_right, default=None)


@lru_cache(maxsize=256)
def _short(expected: str) -> str:
    """The answer itself, where a data set gives a worked solution that ends in `#### 72` or holds a box."""
    text = tidy(expected)
    boxes = re.findall("⟦([^⟦⟧]+)⟧", text)
    return (boxes[-1] if boxes else text.rpartition("####")[2]).strip() or text


@lru_cache(maxsize=256, typed=True)  # A cell's type holds its decimal mark.
def _number(expected: str) -> StatedValue | None:
    """The expected value, if it is a number with at most a unit: not "Apollo 11" or "12 Angry Men"."""
    text = _short(expected)
    if re.search(rf"\d{{{MAX_EXACT_DIGITS + 1}}}", text) and "." not in text:
        return None
    values = find_values(text)
    if len(values) != 1 or moment_of(text):
        return None
    rest = f"{text[: values[0].start]}\0{text[values[0].end :]}"
    if not (_AROUND_A_NUMBER.fullmatch(rest) or (values[0].unit and re.fullmatch(r"\0 ?\w+\.?", rest))):
        return None
    return wanted_value(expected if text == expected.strip() else with_decimal_mark(text, "."))


def _readers(expected: str, every: tuple[str, ...], question: str) -> list[Reader]:
    """The ways to read the reply for this answer. The first that finds an answer decides."""
    text = _short(expected)
    if choice := _CHOICE.fullmatch(text):
        return [ChoiceReader(choice[choice.lastindex or 0], question)]
    plain, options = plain_words(text), options_in(question)
    letters = [
        letter for letter, option in options.items() if option.casefold() == text.casefold().rstrip(".")
    ]
    readers: list[Reader] = [ChoiceReader(letter, question) for letter in letters[:1]]
    if plain in POLARITY:
        return [*readers, YesNoReader(plain, question)]
    if number := _number(expected):
        return [*readers, NumberReader(number, question)]
    if moment := moment_of(text):
        return [*readers, MomentReader(moment, question), TextReader([text], question)]
    if BRACKETS.fullmatch(text):
        return [BracketsReader(text, question)]
    if items := items_of(text, question):
        return [*readers, ListReader(items, question)]
    if _FORMULA.search(text) and (
        evaluate(text) is not None or not re.search(r"(?<![\\{\w])[^\W\dπ]{3}|[A-Z]", text)
    ):
        return [*readers, FormulaReader(text, question)]
    if labels_in(question, text):
        readers.append(LabelReader(text, question))
    return [*readers, TextReader([_short(each) for each in every], question)]
