"""Prometheus metrics in shared memory, so that whichever worker is asked reports them all."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import accumulate
from multiprocessing import RawArray
from typing import get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from truemark.gate import Decision, FailureType, Verdict

_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, float("inf"))
_FIGURES = (*get_args(Decision), *get_args(FailureType), *_BOUNDS, "seconds", "refused", "unrecorded")
_PLACES = {figure: place for place, figure in enumerate(_FIGURES)}


class Metrics(Collector):
    """Each worker adds to a row of its own, from one thread, so no lock is needed."""

    def __init__(self, workers: int) -> None:
        self.worker = 0
        self._rows = [RawArray("d", len(_FIGURES)) for _ in range(workers)]

    def answered(self, verdicts: Iterable[Verdict], seconds: float) -> None:
        for verdict in verdicts:
            self.add(verdict.decision)
            self.add(verdict.failure_type)
        self.add(_BOUNDS[bisect_left(_BOUNDS, seconds)])
        self.add("seconds", seconds)

    def add(self, figure: str | float, amount: float = 1) -> None:
        self._rows[self.worker][_PLACES[figure]] += amount

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        total = {figure: sum(row[place] for row in self._rows) for figure, place in _PLACES.items()}
        for label, values in (("decision", Decision), ("failure_type", FailureType)):
            counter = CounterMetricFamily(f"truemark_{label}s", f"Verdicts by {label}.", labels=[label])
            for value in get_args(values):
                counter.add_metric([value], total[value])
            yield counter
        at_most = accumulate(total[bound] for bound in _BOUNDS)
        yield HistogramMetricFamily(
            "truemark_latency_seconds",
            "Time taken to judge a request, and to record it.",
            buckets=list(zip(map(floatToGoString, _BOUNDS), at_most, strict=True)),
            sum_value=total["seconds"],
        )
        yield CounterMetricFamily(
            "truemark_refused_requests", "Requests that got an error.", total["refused"]
        )
        yield CounterMetricFamily(
            "truemark_unrecorded_verdicts", "Verdicts that the store failed to take.", total["unrecorded"]
        )
