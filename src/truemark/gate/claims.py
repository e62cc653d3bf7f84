"""Weigh each sentence of a response: what it does, whether the context backs it, and which words are wrong.

An exact check that is sure has the last word. Otherwise the NLI model's reading decides or, in a gate without
the model, the share of the sentence's words that the context has.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, log1p, prod
from operator import attrgetter, mul
from typing import TYPE_CHECKING, Literal

from truemark.gate.citations import Citation, without
from truemark.gate.evidence import Index, search_words
from truemark.gate.values import Value
from truemark.gate.verdict import SCORE_PLACES, Claim, quoted
from truemark.gate.wording import is_question, talk_in
from truemark.text.composing import composed
from truemark.text.sentences import Span, split_at_pauses
from truemark.text.words import stem, stems, word_pattern

if TYPE_CHECKING:
    from truemark.gate.nli import Reading

Role = Literal["claims", "declines", "chats", "requests", "defers"]

QUOTED, REFUTED = 0.99, 0.01
BLAMED_BELOW = 0.7  # a claim with more support than this has no words at fault
FALSE_DECLINE_BELOW = 0.4  # "the documents do not say" is far more often true than false
BLAME_MARGIN = 1.5  # in log-odds: tokens this close to a sentence's worst one share the blame
MOSTLY = 0.8  # of a sentence's tokens
# Without the model: the support of a sentence made of one line's words, and the most that any other has.
ALL_FOUND, IN_DOUBT = 0.95, 0.55
MAX_WORDS_DECLINED = 3  # with more new words, "I don't know" goes on to guess

_SEPARATOR = re.compile(r"[,.\s](?=\d{3}(?!\d))")
_REFERENCE_WORDS = frozenset(map(stem, ("see", "references")))
_OWN_VALUES = {("stated", "identifier"), ("asked", "identifier"), ("asked", "address"), ("asked", "amount")}
_YEAR = re.compile(r"\d{4}")
_SMALL_GAP = re.compile(r"\W{0,4}|\W{1,3}\w{1,3}\W{1,3}")


@dataclass(frozen=True, slots=True)
class Weighed:
    """A sentence as a claim. One with another role claims nothing, unless it is doubted."""

    claim: Claim
    role: Role

    @property
    def is_claim(self) -> bool:
        least = FALSE_DECLINE_BELOW if self.role == "declines" else BLAMED_BELOW
        return self.role == "claims" or self.claim.support < least


class Sentence:
    """A sentence of the response, with the values in it and the lines of the context closest to it.

    `bare` is its text with spaces in place of its citations.
    """

    def __init__(self, response: str, span: Span, values: Sequence[Value], index: Index) -> None:
        self.start, self.end = span
        self.text = response[self.start : self.end]
        first, last = (bisect_left(values, place, key=attrgetter("start")) for place in span)
        self.values = values[first:last]
        self.bare = without([each for each in self.values if each.kind == "citation"], self.text, self.start)
        self.errors = [value for value in self.values if value.status == "wrong"]
        self.index = index
        self.words = index.content(search_words(self.bare))
        self.is_reference = self.bare != self.text and self.words <= index.wording.framing | _REFERENCE_WORDS

    def between(self, start: int, end: int) -> str:
        """The bare text between two places of the response."""
        return self.bare[start - self.start : max(end - self.start, 0)]

    @cached_property
    def line(self) -> int | None:
        return next(iter(self.index.closest(self.words or self.index.asked, 1)), None)

    def has(self, status: str) -> bool:
        return any(value.status == status for value in self.values)

    def is_worded_to_decline(self) -> bool:
        index = self.index
        new = self.words - index.known(self.words) - index.asked - index.wording.framing
        said = self.text.lower().replace("’", "'")
        return len(new) <= MAX_WORDS_DECLINED and bool(index.wording.declining.search(said))

    def talk(self) -> set[str]:
        """As `talk_in`. It may name the user's own order or address, but no other value."""
        if any((value.status, value.kind) not in _OWN_VALUES for value in self.values):
            return set()
        return talk_in(without(self.values, self.text, self.start), self.index.language)

    def respellings(self) -> Iterator[tuple[Span, str]]:
        """The context's spelling of each value that it has. The model cannot tell that 5 pm is 17:00.

        A clause such as "let me check" is left out, or the model would take the rest for small talk too.
        """
        clauses = split_at_pauses(self.text)
        for clause in clauses if len(clauses) > 1 and not self.values else ():
            if talk_in(clause, self.index.language) - {"neutral"} == {"defers"}:
                start = self.start + self.text.index(clause)
                yield (start, min(start + len(clause) + 1, self.end)), ""
        for value in self.values:
            if isinstance(value, Citation) and value.is_mark:
                is_spaced = value.start > self.start and self.text[value.start - self.start - 1] == " "
                yield (value.start - is_spaced, min(value.end, self.end)), ""
            elif value.status == "stated" and value.evidence:
                ours = self.text[value.start - self.start : value.end - self.start]
                theirs = self.index.context.text[slice(*value.evidence)]
                if ours != theirs and _says_the_same(value, ours, theirs):
                    yield (value.start, value.end), theirs

    def is_quotation(self) -> bool:
        """Whether it is a whole line of the context, and the only one with all that the query asks about.

        Any other quotation may be about another product. So may one under a heading, or be outdated.
        """
        index, line, topic = self.index, self.line, self.index.topic
        if line is None or line in index.context.headings or len(self.words) < 3:
            return False
        if composed(index.context.evidence(line).text) != composed(self.text):
            return False
        return not topic or [each for each in index.closest(topic, 2) if topic <= index.words_of(each)] == [
            line
        ]

    def claim(self, support: float, spans: Sequence[Span] = (), line: int | None = None) -> Claim:
        line = self.line if line is None else line
        evidence = None if line is None else self.index.context.evidence(line)
        words = tuple(self.text[start - self.start : end - self.start] for start, end in spans)
        support = round(support, SCORE_PLACES)
        return Claim(self.text, self.start, self.end, support, evidence, words, spans=tuple(spans))

    def word_spans(self) -> Iterator[tuple[str, Span]]:
        for word in word_pattern(self.bare).finditer(self.bare):
            yield stem(word[0]), (self.start + word.start(), self.start + word.end())


def _says_the_same(value: Value, ours: str, theirs: str) -> bool:
    """Whether the context's spelling hides nothing: no other unit, no rounding and no added year."""
    if value.kind == "amount":
        return _SEPARATOR.sub("", ours) == _SEPARATOR.sub("", theirs)
    is_bare = ours.isdigit() or ours.isalpha()  # it may be no time at all
    return (
        value.kind in ("date", "time") and not is_bare and all(year in theirs for year in _YEAR.findall(ours))
    )


def by_exact_checks(sentence: Sentence) -> Weighed | None:
    """For a sentence that needs no reading."""
    if not sentence.errors and sentence.is_reference:
        return Weighed(sentence.claim(1), "chats")
    if not sentence.errors:
        return Weighed(sentence.claim(QUOTED), "claims") if sentence.is_quotation() else None
    error = sentence.errors[0]
    line = sentence.index.context.line_at(error.evidence[0]) if error.evidence else None
    claim = sentence.claim(
        REFUTED, [(each.start, min(each.end, sentence.end)) for each in sentence.errors], line
    )
    return Weighed(replace(claim, conflict=error.fault or _disagreement(claim)), "claims")


def by_wording(window: Sequence[Sentence]) -> list[Weighed | None]:
    """For sentences that only ask for details or put the answer off. The model takes many for claims."""
    roles: list[Role | None] = []
    all_kinds = [sentence.talk() for sentence in window]
    is_all_talk = all(all_kinds) and any(kinds != {"neutral"} for kinds in all_kinds)
    is_listing = False  # after "I will need:"
    for sentence, kinds in zip(window, all_kinds, strict=True):
        requests = "requests" in kinds or (is_listing and bool(kinds))
        is_listing = requests and (is_listing or _leads_in(sentence))
        roles.append(
            "requests" if requests else "defers" if "defers" in kinds else "chats" if is_all_talk else None
        )
    return [Weighed(each.claim(1), role) if role else None for each, role in zip(window, roles, strict=True)]


def _leads_in(sentence: Sentence) -> bool:
    return sentence.text.rstrip("*").endswith(":")


def _asks(sentence: Sentence) -> bool:
    return is_question(sentence.text.rstrip("*")[-1:])


def _disagreement(claim: Claim) -> str:
    assert claim.evidence
    return f"{quoted(claim.unsupported[0])} does not agree with {quoted(claim.evidence.text)}"


def figures_of(window: Sequence[Sentence], reading: "Reading") -> list[tuple[float, ...]]:
    """For each sentence, the figures whose weighted sum is its log-odds of being wrong.

    The doubt about the window as a whole goes to its worst sentence, so that the others are not blamed.
    """
    worst = [max((reading.wrong[n] for n in _suspects(each, reading)), default=-9.0) for each in window]
    return [
        (
            own,
            reading.window_wrong if place == worst.index(max(worst)) else min(own, reading.window_wrong),
            log1p(len(sentence.words - sentence.index.known(sentence.words))),
            log1p(len(window)),
            sentence.has("absent"),
            sentence.has("derived"),
            1.0,
        )
        for place, (sentence, own) in enumerate(zip(window, worst, strict=True))
    ]


def by_model(window: Sequence[Sentence], reading: "Reading", calibration: Sequence[float]) -> list[Weighed]:
    weighed = []
    for sentence, figures in zip(window, figures_of(window, reading), strict=True):
        support = 1 - chance(sum(map(mul, figures, calibration)))
        spans = _blamed(sentence, _suspects(sentence, reading), reading) if support < BLAMED_BELOW else []
        # The evidence is what the sentence is about, which its wrong words would lead away from.
        innocent = {word for word, span in sentence.word_spans() if not _overlaps(span, spans)}
        line = next(iter(sentence.index.closest(sentence.words & innocent, 1)), None) if spans else None
        claim, role = sentence.claim(support, spans, line), _role(sentence, reading, support)
        if role == "declines" and spans:
            said = f": {quoted(claim.evidence.text)}" if claim.evidence else ""
            claim = replace(
                claim, conflict=f"the response declines, though the context seems to answer{said}"
            )
        weighed.append(Weighed(claim, role))
    return weighed


def attribution_of(claims: Iterable[Claim]) -> float:
    """The chance that every one of the claims is supported."""
    return round(prod((claim.support for claim in claims), start=1.0), SCORE_PLACES)


def chance(log_odds: float) -> float:
    return 1 / (1 + exp(-max(log_odds, -50)))


def _tokens_of(sentence: Sentence, reading: "Reading") -> list[int]:
    return [n for n, (start, _) in enumerate(reading.spans) if sentence.start <= start < sentence.end]


def _suspects(sentence: Sentence, reading: "Reading") -> list[int]:
    """Its tokens, but for those of a value that was worked out rightly: the model does no arithmetic."""
    derived = [(value.start, value.end) for value in sentence.values if value.status == "derived"]
    own = _tokens_of(sentence, reading)
    return [n for n in own if not _overlaps(reading.spans[n], derived)] or own


def _role(sentence: Sentence, reading: "Reading", support: float) -> Role:
    index, own = sentence.index, _tokens_of(sentence, reading)
    if (
        sentence.is_worded_to_decline()
        and not sentence.values
        and not index.known(sentence.words - index.asked)
    ):
        return "declines"
    if 2 * len(sentence.words & index.wording.vague) > len(sentence.words):
        return "claims"  # "It depends on many things" is no honest "I don't know"
    declining, chatting = (sum(head[n] > 0 for n in own) for head in (reading.declines, reading.chats))
    is_aside = sum(max(reading.declines[n], reading.chats[n]) > 0 for n in own) > MOSTLY * len(own)
    # What the model does not doubt, though there is no context at all, needs no evidence.
    needs_no_evidence = not index.context.spans and support >= BLAMED_BELOW
    if is_aside or (needs_no_evidence and (4 * chatting >= len(own) or _asks(sentence))):
        return "declines" if 2 * declining > chatting else "chats"
    return "claims"


def _blamed(sentence: Sentence, own: list[int], reading: "Reading") -> list[Span]:
    """The worst tokens, widened to whole words and values."""
    bar = min(max((reading.wrong[n] for n in own), default=0) - BLAME_MARGIN, 0)
    worst = [reading.spans[n] for n in own if reading.wrong[n] >= bar]
    wholes = [span for _, span in sentence.word_spans()] + [
        (each.start, each.end) for each in sentence.values
    ]
    return _joined(sentence, [span for span in wholes if _overlaps(span, worst)])


def _overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def _joined(sentence: Sentence, spans: Sequence[Span]) -> list[Span]:
    """Spans with at most a short word between them become one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and _SMALL_GAP.fullmatch(
            sentence.text[joined[-1][1] - sentence.start : start - sentence.start]
        ):
            start, earlier_end = joined.pop()
            end = max(end, earlier_end)
        joined.append((start, min(end, sentence.end)))
    return joined


def by_words(window: Sequence[Sentence]) -> list[Weighed]:
    """Words cannot tell a paraphrase from an invention, so doubts about several sentences do not add up."""
    weighed = [_by_words(sentence) for sentence in window]
    doubted = sum(each.claim.support < ALL_FOUND for each in weighed)
    return [_shared(each, doubted) if each.claim.support < ALL_FOUND else each for each in weighed]


def sharing_doubt(weighed: Sequence[Weighed]) -> list[Weighed]:
    """Sentences that were found word for word count as one, or a long and faithful copy would be stopped."""
    found = sum(each.claim.support in (QUOTED, ALL_FOUND) for each in weighed)
    return [_shared(each, found) if each.claim.support in (QUOTED, ALL_FOUND) else each for each in weighed]


def _shared(weighed: Weighed, among: int) -> Weighed:
    support = round(weighed.claim.support ** (1 / among), SCORE_PLACES)
    return replace(weighed, claim=replace(weighed.claim, support=support))


def _by_words(sentence: Sentence) -> Weighed:
    index, line, wording = sentence.index, sentence.line, sentence.index.wording
    used = list(sentence.word_spans())
    borne_out = [(each.start, each.end) for each in sentence.values if each.status in ("stated", "derived")]
    content = [
        (word, span)
        for word, span in used
        if word in sentence.words and word not in wording.framing and not _overlaps(span, borne_out)
    ]
    words = {word for word, _ in content}
    missing = words - index.known(words)
    if sentence.is_worded_to_decline() and not sentence.has("absent"):
        return Weighed(sentence.claim(1), "declines")
    clauses = (words.intersection(stems(clause)) for clause in split_at_pauses(sentence.bare))
    is_polite = bool(missing) and all(2 * len(each & wording.courtesy) >= len(each) for each in clauses)
    if not sentence.values and (is_polite or _asks(sentence) or _leads_in(sentence)):
        return Weighed(sentence.claim(1), "chats")
    if line is not None and words <= index.words_of(line):
        ours, theirs = (wording.negation.isdisjoint(each) for each in (dict(used), index.context.stems[line]))
        if ours == theirs:
            return Weighed(sentence.claim(ALL_FOUND), "claims")
    support = IN_DOUBT * (1 - (len(missing) / (len(words) + 1)) ** 2)
    spans = _joined(sentence, [span for word, span in content if word in missing])
    return Weighed(sentence.claim(support, spans), "claims")
