"""What a page shows of the audit: the part that needs no call and no suite file."""

from collections.abc import Iterable
from dataclasses import dataclass

from truemark.runs.audit import Agreement, Finding, agreements, hints
from truemark.runs.summary import Summary
from truemark.store import Label, Run, Store


@dataclass(frozen=True)
class Doubts:
    findings: list[Finding]
    agreements: list[Agreement]


def doubts_about(store: Store, run: Run, summary: Summary, labels: Iterable[Label]) -> Doubts:
    return Doubts(hints(store, run, summary), agreements(store, run, labels))
