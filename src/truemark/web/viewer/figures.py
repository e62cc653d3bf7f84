"""A run's summary, its audit and its comparisons, each worked out once for all pages."""

from dataclasses import dataclass
from functools import partial

from truemark.report.html.doubts import Doubts, doubts_about
from truemark.runs.compare import Comparison, compare, snapshot_of
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.store import Run, Store
from truemark.web.viewer.memo import Latest, Memo

# A page waits for the figures of a run up to this size. For a larger one they follow when they are ready.
SMALL_RUN_TRIALS = 2000


@dataclass(frozen=True)
class Pairing:
    comparison: Comparison
    case_ids: list[str]


class Figures:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._summaries: Memo[Summary] = Memo(most=200)
        self._doubts: Memo[Doubts] = Memo(most=20)
        self._pairings: Memo[Pairing] = Memo(most=4)

    def summary(self, run: Run) -> Latest[Summary]:
        """The store keeps a finished run's summary, so that one is always worth waiting for."""
        version = (run.revision, self._store.runs.is_running(run))
        make = partial(summarize, self._store, run)
        return self._summaries.get(run.id, version, make, patient=run.finished_at is not None)

    def doubts(self, run: Run) -> Latest[Doubts]:
        labels = tuple(self._store.labels.of(run))

        def make() -> Doubts:
            return doubts_about(self._store, run, summarize(self._store, run), labels)

        return self._doubts.get(run.id, (run.revision, labels), make, patient=self._is_small(run))

    def pairing(self, old: Run, new: Run) -> Latest[Pairing]:
        def make() -> Pairing:
            comparison = compare(snapshot_of(self._store, old), snapshot_of(self._store, new))
            return Pairing(comparison, [case_id for case_id, *_ in self._store.runs.outline(new)])

        patient = self._is_small(old) and self._is_small(new)
        return self._pairings.get((old.id, new.id), (old.revision, new.revision), make, patient=patient)

    def close(self) -> None:
        for memo in (self._summaries, self._doubts, self._pairings):
            memo.close()

    def _is_small(self, run: Run) -> bool:
        summary = self.summary(run).value
        return summary is not None and sum(target.asked for target in summary.targets) <= SMALL_RUN_TRIALS
