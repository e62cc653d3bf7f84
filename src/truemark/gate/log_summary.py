"""What the verdicts of a log add up to. It stays the same size however long the log is."""

from collections import Counter
from dataclasses import dataclass, field

from truemark.errors import FELL_SHORT, FINE, NOT_MEASURED
from truemark.gate.logs import BadRow, ScoredRow


@dataclass(slots=True)
class LogSummary:
    """`unchecked` counts the rows that are REVIEW with a scorer or second opinion that failed."""

    most_worst: int
    outcomes: Counter[tuple[str, str]] = field(default_factory=Counter)
    tiers: Counter[str] = field(default_factory=Counter)
    worst: list[ScoredRow] = field(default_factory=list)
    bad_rows: int = 0
    unchecked: int = 0
    first_failure: str = ""

    def add(self, row: ScoredRow | BadRow) -> None:
        if isinstance(row, BadRow):
            self.bad_rows += 1
            return
        verdict = row.verdict
        self.outcomes[verdict.decision, verdict.failure_type] += 1
        self.tiers[verdict.tier] += 1
        if row.failures and verdict.decision == "REVIEW":
            self.unchecked += 1
            self.first_failure = self.first_failure or " ".join(next(iter(row.failures.items())))
        if verdict.decision != "ACCEPT":
            self._keep_worst([row])

    def merge(self, later: "LogSummary") -> None:
        """The result is the same as if its rows had been added one by one."""
        self.outcomes.update(later.outcomes)
        self.tiers.update(later.tiers)
        self.bad_rows += later.bad_rows
        self.unchecked += later.unchecked
        self.first_failure = self.first_failure or later.first_failure
        self._keep_worst(later.worst)

    def _keep_worst(self, rows: list[ScoredRow]) -> None:
        self.worst = sorted(self.worst + rows, key=_standing)[: self.most_worst]

    @property
    def scored(self) -> int:
        return self.outcomes.total()

    def count(self, decision: str) -> int:
        return sum(count for (each, _), count in self.outcomes.items() if each == decision)

    def exit_code(self, min_accepted: float | None) -> int:
        """A REJECT is a measurement, and falls short only of a bar that the user sets."""
        if min_accepted is None:
            return NOT_MEASURED if self.unchecked else FINE
        if self.count("ACCEPT") / self.scored >= min_accepted:
            return FINE
        could_reach = (self.count("ACCEPT") + self.unchecked) / self.scored >= min_accepted
        return NOT_MEASURED if could_reach else FELL_SHORT


def _standing(row: ScoredRow) -> tuple[bool, float, float]:
    scores = row.verdict.scores
    return row.verdict.decision != "REJECT", scores.get("attribution", 0), scores["overall"]
