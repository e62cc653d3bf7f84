"""What a number is said of, and so whether the context gives it to something else."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts.conflict import Conflict
from truemark.gate.conflicts.equality import is_year
from truemark.gate.conflicts.mentions import Mention, clause_around
from truemark.gate.index import Index
from truemark.text.numbers import Number

# How strongly a word is tied to a number: in its clause, in its sentence, or in the sentence before.
IN_CLAUSE, IN_SENTENCE, JUST_BEFORE = 2.0, 1.0, 0.6
LIST_GAP = 8  # characters
SHORT_STATEMENT = 6  # content words

_LETTERED = re.compile(r"\w+ [AА]\b")  # Latin and Cyrillic


def subject_words(aligned: Alignment) -> set[str]:
    """What a statement speaks of. A bare amount is said of what was asked about."""
    terms = aligned.terms | aligned.index.asked if len(aligned.words) <= 1 else aligned.terms
    return terms - aligned.statement.numerals


def subject_of(number: Number, aligned: Alignment) -> set[str]:
    """The words that the statement ties to its number."""
    subject = clause_around(number, aligned.statement.text, aligned.index)
    return subject | aligned.index.asked if len(aligned.words) <= 1 else subject


def misplaced(
    number: Number, aligned: Alignment, holders: list[Mention], rivals: Iterable[Mention]
) -> Conflict | None:
    """A conflict if a rival number fits the statement's subject better than every place that has its own."""
    index = aligned.index
    terms = subject_words(aligned)
    held = max(len(index.hits[holder.line] & terms) for holder in holders)
    rivals = [
        rival
        for rival in rivals
        if len(index.hits[rival.line] & terms) >= held
        and not any(_are_listed(rival, each) for each in holders)
    ]
    if not rivals:
        return None
    subject = subject_of(number, aligned)
    if len(aligned.statement.numbers) > 1 and len(subject - aligned.statement.numerals) > 2:
        terms = subject  # the other words belong to the other numbers
    places = [_Place.of(holder, subject, terms, index) for holder in holders]
    rival = max(
        (_Place.of(each, subject, terms, index) for each in rivals),
        key=lambda place: sum(place.ties.values()),
    )
    if not all(rival.gain_over(place) - place.gain_over(rival) >= 1 for place in places):
        return None
    fits = sum(rival.ties[word] > 0 for word in subject) >= len(subject) * 0.6
    is_measure = bool(number.unit) or number.kind == "time" or is_year(number) or len(aligned.words) <= 4
    is_in_period = number.kind == "date" and any(place.line == rival.line for place in places)
    clear = (
        fits
        and is_measure
        and not is_in_period
        and all(_is_about_another(place, rival, aligned) for place in places)
    )
    return Conflict("moved_number", number.text, rival.line, clear)


def under_another_letter(aligned: Alignment, holders: list[Mention], rivals: list[Mention]) -> int | None:
    """The sentence that gives "Plan A" another number. As a stem, this "A" is lost among the articles."""
    if not rivals or not (label := _LETTERED.search(aligned.statement.text)):
        return None
    sentence = aligned.index.context.sentence
    if any(label[0][1:] in sentence(each.line) for each in holders):
        return None
    return next((each.line for each in rivals if label[0][1:] in sentence(each.line)), None)


def _are_listed(one: Mention, other: Mention) -> bool:
    """Numbers side by side, as in "2, 3 or 4 payments", are said of the same thing."""
    gap = max(one.number.start - other.number.end, other.number.start - one.number.end)
    return one.line == other.line and gap <= LIST_GAP


class _Place(NamedTuple):
    """Where the context has a number: its clause, and how strongly the statement's words are tied to it."""

    line: int
    clause: set[str]
    ties: dict[str, float]

    @classmethod
    def of(cls, mention: Mention, subject: set[str], terms: set[str], index: Index) -> "_Place":
        line, number = mention
        clause = clause_around(number, index.context.sentence(line), index)
        ties = dict.fromkeys(sorted(subject | terms), 0.0)
        ties.update(dict.fromkeys(subject & index.hits[line - 1] if line else (), JUST_BEFORE))
        ties.update(dict.fromkeys((subject | terms) & index.hits[line], IN_SENTENCE))
        ties.update(dict.fromkeys(subject & clause, IN_CLAUSE))
        return cls(line, clause, ties)

    def gain_over(self, other: "_Place") -> float:
        return sum(max(tie - other.ties[word], 0) for word, tie in self.ties.items())


def _is_about_another(holder: _Place, rival: _Place, aligned: Alignment) -> bool:
    """Whether the number's own place names something else, and nothing in the statement points there."""
    others = holder.clause - rival.clause - aligned.terms
    if holder.line == rival.line:
        return (
            bool(others)
            and not holder.gain_over(rival)
            and len(rival.clause - aligned.terms - subject_words(aligned)) <= 1
        )
    named_elsewhere = any(
        rival.ties.get(name, 0) >= IN_SENTENCE > holder.ties.get(name, 0) for name in aligned.names
    )
    if named_elsewhere and others & aligned.index.names_in(holder.line):
        return holder.gain_over(rival) < rival.gain_over(holder) / 2 + IN_SENTENCE
    is_short = len(aligned.words) <= SHORT_STATEMENT or not aligned.missing
    return (
        is_short and not holder.gain_over(rival) and aligned.overlaps[rival.line] + 1 >= len(aligned.matched)
    )
