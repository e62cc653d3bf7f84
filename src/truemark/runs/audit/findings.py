"""What an audit finds."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from truemark.records import Trial

MOST_REPLIES = 3


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A stored reply that is worth reading, and what was said of it."""

    case: str
    target: str
    repeat: int
    text: str
    reason: str


@dataclass(frozen=True, slots=True)
class Finding:
    """A reason for doubt. `message` is one sentence that can stand alone as a hint."""

    kind: str
    message: str
    advice: str
    check: str | None = None
    replies: tuple[Excerpt, ...] = ()


def excerpts(trials_and_reasons: Iterable[tuple[Trial, str]]) -> tuple[Excerpt, ...]:
    """The first few different replies."""
    different: dict[str, Excerpt] = {}
    for trial, reason in trials_and_reasons:
        text = trial.outcome.text
        different.setdefault(text, Excerpt(trial.case, trial.target, trial.repeat, text, reason))
    return tuple(islice(different.values(), MOST_REPLIES))


def graded_by(check: str, trials: Iterable[Trial]) -> tuple[Excerpt, ...]:
    return excerpts((trial, trial.grades[check].reason) for trial in trials)
