"""A run as files for CI. Each format has a module, and is written from a `RunReport`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from truemark.records import Trial
from truemark.runs.summary import Summary
from truemark.store import PlannedCase, Run, Store

if TYPE_CHECKING:
    from truemark.runs.compare import Comparison


@dataclass(frozen=True)
class RunReport:
    """A stored run, its summary, and its comparison with a baseline if there is one."""

    store: Store
    run: Run
    summary: Summary
    comparison: "Comparison | None" = None

    @property
    def exit_code(self) -> int:
        return max(part.exit_code for part in (self.summary, self.comparison) if part)

    def planned_trials(self, target: str) -> Iterator[tuple[PlannedCase, int, Trial | None]]:
        """Each case and repeat that was planned for a target, with its trial unless that is pending."""
        finished = self.store.trials.read(self.run, target=target)
        upcoming = next(finished, None)
        for planned in self.store.runs.cases(self.run):
            for repeat in range(planned.case.repeats):
                if upcoming and (upcoming.case, upcoming.repeat) == (planned.case.id, repeat):
                    yield planned, repeat, upcoming
                    upcoming = next(finished, None)
                else:
                    yield planned, repeat, None
