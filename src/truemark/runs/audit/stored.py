"""The findings that need no call and no suite file. They are cheap enough to follow every run."""

from truemark.runs.audit.branches import thin_branches, unbranched_exception
from truemark.runs.audit.evidence import Evidence
from truemark.runs.audit.failures import dominant_check, failed_by_all
from truemark.runs.audit.findings import Finding
from truemark.runs.audit.judges import fallback_share, same_grade, unusable_answers
from truemark.runs.summary import Summary
from truemark.store import Run, Store

_SEARCHES = (
    dominant_check,
    failed_by_all,
    same_grade,
    unusable_answers,
    fallback_share,
    unbranched_exception,
    thin_branches,
)


def hints(store: Store, run: Run, summary: Summary) -> list[Finding]:
    return stored_findings(Evidence(store, run, summary))


def stored_findings(evidence: Evidence) -> list[Finding]:
    return [finding for search in _SEARCHES for finding in search(evidence)]
