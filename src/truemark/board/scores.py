"""Individual scores, whether they come from a stored run or an imported one."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

from truemark.board.weeks import week_of
from truemark.checks.translation import CHRF
from truemark.suite.conditions import plain
from truemark.text.language.tags import language_tag

LANGUAGE_COLUMNS = ("source_language", "target_language")
MODES = ("chat", "voice")
# What gave a score that no judge had a part in.
CHECKS = "the suite's checks"
PREVIEW = "the run was a preview of some cases only"

Metric = Literal["score", "chrF"]


class Series(NamedTuple):
    """What one row a month is about. `values` are those of the board's `by` columns."""

    target: str
    values: tuple[str, ...]
    metric: Metric


class Score(NamedTuple):
    """From 0 to 100. A failed call has the value 0, the kind of its `error`, and no judge."""

    segment: str
    value: float
    judge: str | None
    error: str | None


@dataclass(frozen=True, slots=True)
class Sample:
    """The scores that one run gave one series."""

    run: str
    series: Series
    scores: list[Score]


@dataclass(frozen=True, slots=True)
class RunRecord:
    """What is published of a run. `cause` says why it does not count, and is None when it does.

    `prompt`, `references` and `instructions` are the versions of the grading, of the cases and of what the
    targets were told. An imported run has none of them.
    """

    id: str
    at: datetime
    cause: str | None = None
    imported: bool = False
    judges: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    prompt: str | None = None
    references: str | None = None
    instructions: str | None = None
    max_errors: float | None = None

    @property
    def week(self) -> str:
        return week_of(self.at)


@dataclass(frozen=True, slots=True)
class ScoredRun:
    """A run that does not count has no samples."""

    record: RunRecord
    samples: list[Sample]

    @staticmethod
    def from_text(text: str) -> "ScoredRun":
        return _JSON.validate_json(text)

    def text(self) -> str:
        """Without defaults, so that a run still has its digest after a later release adds a field."""
        return _JSON.dump_json(self, exclude_defaults=True).decode()


_JSON = TypeAdapter(ScoredRun)


def samples_of(
    run: str, scores: Mapping[tuple[str, tuple[str, ...]], Sequence[Score]], *, judged: bool
) -> list[Sample]:
    """Scores by target and row, with chrF kept apart from judges' scores.

    A failed call's zero goes with its row's other scores or, without any, by whether the run is `judged`.
    """
    samples: dict[Series, list[Score]] = defaultdict(list)
    for (target, values), group in scores.items():
        by_chrf = {judge: is_chrf(judge) for judge in {score.judge for score in group} if judge}
        errors_are_chrf = all(by_chrf.values()) if by_chrf else not judged
        of_chrf, of_others = Series(target, values, "chrF"), Series(target, values, "score")
        for score in group:
            chrf = by_chrf[score.judge] if score.judge else errors_are_chrf
            samples[of_chrf if chrf else of_others].append(score)
    return [Sample(run, series, samples[series]) for series in sorted(samples)]


def is_chrf(judge: str) -> bool:
    """An earlier system may call it `chrF2`, `chrF++` or `sacrebleu-chrf`."""
    return CHRF.lower() in judge.lower()


def unfinished(faults: str) -> str:
    """The cause for a run that met these faults on the publisher's side."""
    return f"the run was left unfinished by a fault on our side ({faults.replace('_', ' ')})"


@lru_cache(maxsize=4096)
def one_spelling(column: str, value: str) -> str:
    """`Chat` is `chat` and `PT_br` is `pt-BR`, so that one series never splits in two."""
    value = unicodedata.normalize("NFC", value.strip())
    if column in LANGUAGE_COLUMNS:
        return language_tag(unicodedata.normalize("NFKC", value).rstrip(".")) or value
    return value if column == "target" else plain(value)
