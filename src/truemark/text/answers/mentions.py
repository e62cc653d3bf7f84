"""What a sentence does with a possible answer: denies it, or offers another beside it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

from truemark.text.answers.asking import Asked
from truemark.text.answers.finding import Taken
from truemark.text.answers.tidying import OR
from truemark.text.words import words

MAX_WORDS_IF_BARE = 3


class _Placed(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


class Mention(NamedTuple):
    start: int
    end: int
    meaning: str


Placed = TypeVar("Placed", bound=_Placed)

DOUBT = r"(?:maybe|perhaps|possibly|(?:it )?(?:could|might|may)(?: also| well)? be)"
_OFFERS_ANOTHER = re.compile(
    rf"[^;.=]{{0,40}}?(?:{OR}|{DOUBT})(?:[ ,]*(?:{DOUBT}|option|choice|even|about))*[\s$€£(\"']*",
    re.IGNORECASE,
)
_LISTS_ANOTHER = re.compile(r"[)%\s]*(?:[,/&–、]|,? ?and|to)[\s$€£(]*")
DENIED_BEFORE = re.compile(
    r"(?:\b(?:not|never|cannot|than|instead of|neither|nor|is no|rules? out|eliminates?|не|nicht|pas|no es"
    r"|không phải)|n't|不是|\w ?[<>≤≥]|±)"
    r"(?: (?:be|really|actually|deductively|logically"
    r"|necessarily|the|an?|in|option))*[\s$€£(\"']*\Z",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"[)\"']? (?:is|are|was|would be)(?: also| clearly)?"
    r"(?:n't| not| no longer| wrong| incorrect| tempting| a trap| a distractor)"
)
SO = re.compile(
    r"[,;，](?: (?:and )?(?:so(?! that)|therefore|thus|hence|leaving|así que|donc|daher"
    r"|поэтому|значит|отже|nên)\b|所以|因此)"
)
_PAUSE = re.compile(r"[,;](?= )(?! \d{4}\b)|[，；]| (?:and|but|und|et|y|и|і) ")


def comes_before(pattern: re.Pattern[str], text: str, at: int) -> bool:
    return bool(pattern.search(text, max(at - 40, 0), at))


def is_denied(text: str, mention: _Placed) -> bool:
    return comes_before(DENIED_BEFORE, text, mention.start) or bool(_DENIED_AFTER.match(text, mention.end))


def concluded(text: str, mentions: list[Placed]) -> list[Placed]:
    """Those that follow the sentence's last "so", if any do. What comes before it is the reason."""
    if len(mentions) < 2:
        return mentions
    start = max((found.end() for found in SO.finditer(text)), default=0)
    return [mention for mention in mentions if mention.start >= start] or mentions


def closest(text: str, mentions: list[Placed], asked: Asked) -> list[Placed]:
    """Those whose clause has the most words of the question."""
    pauses = [0, *(pause.start() for pause in _PAUSE.finditer(text)), len(text)]
    shared = [asked.closeness(text[start:end]) for start, end in pairwise(pauses)]
    scores = [shared[bisect_right(pauses, mention.start) - 1] for mention in mentions]
    most = max(scores)
    return [mention for mention, score in zip(mentions, scores, strict=True) if score == most]


def hedge_at(
    text: str, mentions: Sequence[Placed], taken: Placed, agree: Callable[[Placed, Placed], bool]
) -> Taken | None:
    """The hedge, if a neighbour of the taken mention is offered as another answer."""
    for one, other in pairwise(mentions):
        if taken not in (one, other) or agree(one, other):
            continue
        gap = text[one.end : other.start]
        goes_on = re.match(r"\)? (?:is|was|[a-z]+ (?:[a-z]+ )?\d)", text[other.end : other.end + 30])
        is_change = text[: one.start].rstrip(" $").endswith("from")
        if _OFFERS_ANOTHER.fullmatch(gap) or (_LISTS_ANOTHER.fullmatch(gap) and not (goes_on or is_change)):
            return Taken(text[one.start : other.end], False, is_hedge=True, is_direct=True)
    return None


def same_meaning(one: Mention, other: Mention) -> bool:
    return one.meaning == other.meaning


def is_bare(text: str) -> bool:
    return len(words(text)) <= MAX_WORDS_IF_BARE
