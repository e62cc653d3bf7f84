"""Find what a response states, and set aside courtesy, headings, citation marks and "I don't know"."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import filterfalse

from truemark.gate.context import numbers_in
from truemark.gate.wording import Wording
from truemark.text.numbers import Number, unit_named
from truemark.text.sentences import Span, sentence_spans
from truemark.text.words import stem, stems, word_pattern, words

_LIST_MARK = re.compile(r"[-*•+#>|\s]*(?:(?:(?i:step|крок|шаг|bước) )?\d{1,2}[.):](?!\d)\**\s*)?")
_CITATION = re.compile(
    r"[\[【]\^?(?:[A-Za-z]{1,9}[ _]?)?\d{1,3}(?:[,–-] ?\d{1,3})*[\]】]"
    r"|\b(?i:passage|source|document|doc)s? #?\d\d?\b(?:(?:,|,? and| &) \d\d?\b)*"
    r"|\b(?:in|within) \d+ words\b"
)
_DIGIT = re.compile(r"\d")
_OUTRIGHT = re.compile(r"\W*(\w+)\s*(?:[,.!，。।—–]|- |$)")
_PAUSE = re.compile(r"[;；—]")


class Statement:
    """One sentence that claims something. `text` is what is checked: for a bare "yes", the question."""

    __slots__ = ("content", "denies", "end", "numbers", "numerals", "start", "stems", "text", "words")

    def __init__(self, span: Span, text: str, wording: Wording) -> None:
        self.start, self.end = span
        self.text = text
        self.denies = False
        self.words = words(text)
        self.stems = list(map(stem, self.words))
        self.content = list(filterfalse(wording.empty.__contains__, self.stems))
        self.numbers = [
            each for each in numbers_in(text, self.stems) if each.kind not in ("marker", "citation")
        ]
        self.numerals = _numerals(self.numbers, self.content) if self.numbers else set()

    def written(self, wanted: set[str]) -> list[str]:
        """The words that have these stems, as the response wrote them."""
        return list(
            dict.fromkeys(word for word, key in zip(self.words, self.stems, strict=True) if key in wanted)
        )


def _numerals(numbers: list[Number], content: list[str]) -> set[str]:
    """The stems that spell numbers and their units. They are checked as numbers, and not as words."""
    units = {number.unit for number in numbers if number.unit}
    spelling = {word for number in numbers if number.kind != "name" for word in stems(number.text)}
    return spelling.union(
        word for word in content if word[0].isdigit() or (units and unit_named(word) in units)
    )


def read_response(response: str, query: str, wording: Wording) -> tuple[list[Statement], bool]:
    """The statements of a response, and whether any part of it declines to answer."""
    statements, declines = [], False
    for span in sentence_spans(response):
        whole = _statement(response, span, wording)
        halves = _halves(response, whole, wording) if _declines(whole, wording) else [whole]
        for part in halves:
            if _declines(part, wording) and not _adds_a_number(part, query):
                declines = True
            elif _claims_something(part, wording):
                statements.append(part)
    if not declines and (answer := _outright_answer(response, query, statements, wording)):
        statements = [answer]
    return statements, declines


def _statement(response: str, span: Span, wording: Wording) -> Statement:
    mark = _LIST_MARK.match(response, *span)
    start = mark.end() if mark and mark.end() < span[1] else span[0]
    if response[start - 1 : start] == "-" and start > span[0]:
        start -= 1  # a minus sign
    text = unicodedata.normalize("NFC", response[start : span[1]]).replace("**", "")
    if _DIGIT.search(text):
        text = _CITATION.sub("", text)
    if (opening := _OUTRIGHT.match(text)) and stem(opening[1]) in wording.no:
        text = text[opening.end() :]  # this "no" answers the question, and denies nothing that follows
    return Statement((start, span[1]), text, wording)


def _declines(statement: Statement, wording: Wording) -> bool:
    used = statement.stems
    if wording.grammar.negation.isdisjoint(used):
        return not wording.unknown.isdisjoint(used) and (
            len(statement.content) <= 3 or not wording.source.isdisjoint(used)
        )
    if not wording.unstated.isdisjoint(used):
        return True
    return not wording.telling.isdisjoint(used) and (
        not wording.source.isdisjoint(used) or wording.telling.issuperset(statement.content)
    )


def _halves(response: str, statement: Statement, wording: Wording) -> Iterator[Statement]:
    """Cut "it does not say, but it is probably red" where it turns."""
    start, end = statement.start, statement.end
    turns = [
        word.start()
        for word in word_pattern(response).finditer(response, start, end)
        if stem(word[0]) in wording.grammar.contrast
    ]
    turns += [pause.end() for pause in _PAUSE.finditer(response, start, end)]
    for turn in sorted({*turns, end} - {start}):
        yield _statement(response, (start, turn), wording)
        start = turn


def _adds_a_number(statement: Statement, query: str) -> bool:
    return any(number.text not in query for number in statement.numbers if number.unit)


def _claims_something(statement: Statement, wording: Wording) -> bool:
    if statement.numbers:
        return True
    if statement.text.rstrip("*_ ").endswith(("?", "？", ":", "：")):
        return False
    polite = sum(map(wording.courtesy.__contains__, statement.content))
    other = len(statement.content) - polite
    return other > 1 or (other == 1 and polite < 3)


def _outright_answer(
    response: str, query: str, statements: list[Statement], wording: Wording
) -> Statement | None:
    """A "yes" or "no" that adds nothing of its own stands for the question, affirmed or denied."""
    opening = _OUTRIGHT.match(response)
    if not opening or any(statement.numbers or len(statement.content) > 1 for statement in statements):
        return None
    word = stem(opening[1])
    if (word not in wording.yes and word not in wording.no) or wording.empty.issuperset(stems(query)):
        return None
    answer = Statement((opening.start(1), len(response.rstrip())), query, wording)
    answer.denies = word in wording.no
    return answer
