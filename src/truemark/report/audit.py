"""An audit in the terminal, and the one-line hints that follow a run."""

from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING

from truemark.report import wording
from truemark.report.screen import Screen, clipped, counted
from truemark.runs.audit.findings import Finding

if TYPE_CHECKING:
    from truemark.runs.audit.auditing import Audit

MAX_TEXT_CHARS = 400


def print_hints(screen: Screen, run_id: str, hints: Sequence[Finding]) -> None:
    if hints:
        screen.heading("Hints", "bold yellow")
        for hint in hints:
            screen.line(f"  {hint.message}")
        screen.line(("  For advice and replies to read: ", "dim"), (f"truemark audit {run_id}", "cyan"))


def print_audit(screen: Screen, audit: "Audit") -> None:
    screen.line((audit.suite, "bold"), f": {_verdict(audit)}  ", (f"run {audit.run}", "dim"))
    for number, finding in enumerate(audit.findings, start=1):
        _finding(screen, number, finding)
    _stability(screen, audit)
    _labels(screen, audit)
    _translation(screen, audit)
    if audit.not_done:
        screen.heading("Not done", "bold yellow")
    for sentence in audit.not_done:
        screen.line(f"  {clipped(sentence, 2 * MAX_TEXT_CHARS)}")
    if audit.judge_calls:
        cost = wording.dollars(audit.judge_usage.cost)
        screen.heading(f"This audit made {counted(audit.judge_calls, 'call')} to judges; cost {cost}.", "dim")


def _verdict(audit: "Audit") -> str:
    found = f"{counted(len(audit.findings), 'reason')} for doubt" if audit.findings else "no reason for doubt"
    return f"{found} so far, but the audit is not complete" if audit.not_done else f"{found} found"


def _finding(screen: Screen, number: int, finding: Finding) -> None:
    screen.heading(f"{number}. {finding.message}")
    screen.line(f"   {finding.advice}")
    for reply in finding.replies:
        repeat = f", repeat {reply.repeat + 1}" if reply.repeat else ""
        screen.line("   ", (f"{reply.case} on {reply.target}{repeat}", "cyan"))
        screen.line(("     reply  ", "dim"), clipped(reply.text, MAX_TEXT_CHARS))
        screen.line(("     why    ", "dim"), clipped(reply.reason, MAX_TEXT_CHARS))


def _stability(screen: Screen, audit: "Audit") -> None:
    flips = (
        [s.check, str(s.asked_again), str(s.flips), "" if s.drift is None else f"{100 * s.drift:.1f}"]
        for s in audit.stability
    )
    _table(screen, "The judge, asked again", ["check", "replies", "flips", "mean change, in points"], flips)
    movements = (
        [s.check, moved.target, wording.share(moved.score), wording.interval((moved.lowest, moved.highest))]
        for s in audit.stability
        for moved in s.movements
        if s.flips
    )
    _table(screen, "How far the scores could move", ["check", "target", "score", "range"], movements, (0, 1))


def _labels(screen: Screen, audit: "Audit") -> None:
    agreement = (
        [a.check, f"{a.agreed}/{a.labels}", _coefficient(a.kappa), str(a.wrong_passes), str(a.wrong_failures)]
        for a in audit.agreement
    )
    header = ["check", "agreed", "kappa", "wrong passes", "wrong failures"]
    _table(screen, "Agreement with people's labels", header, agreement)
    corrected = (
        [
            " + ".join(c.checks),
            c.target,
            str(c.labels),
            *("" if score is None else wording.share(score) for score in (c.score, c.corrected)),
            wording.interval(c.interval),
            c.missing or "",
        ]
        for c in audit.corrected
    )
    header = ["check", "target", "labels", "score", "corrected", "95% interval", "needs"]
    _table(screen, "Scores corrected for a check's errors", header, corrected, (0, 1, 6))


def _translation(screen: Screen, audit: "Audit") -> None:
    bad = (
        [
            b.flaw.replace("_", " "),
            ", ".join(b.judges),
            f"{b.passed}/{b.tried}",
            f"{b.mean:.1f}",
            f"{b.highest:.0f}",
        ]
        for b in audit.bad_output
    )
    header = ["output", "scored by", "passed", "mean", "highest"]
    _table(screen, "Bad output (a run scores it 0 all the same)", header, bad, (0, 1))
    correlations = (
        [
            c.pair,
            f"{c.ratings:,}",
            _coefficient(c.judge_tau) if c.judged else "",
            _coefficient(c.chrf_tau),
            _coefficient(c.judge_pearson) if c.judged else "",
            _coefficient(c.chrf_pearson),
        ]
        for c in audit.correlation
    )
    header = ["pair", "ratings", "judge tau", "chrF tau", "judge r", "chrF r"]
    _table(screen, "Correlation with people's ratings (Kendall's tau, Pearson's r)", header, correlations)


def _coefficient(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"


def _table(
    screen: Screen, title: str, header: list[str], rows: Iterable[list[str]], left: Container[int] = (0,)
) -> None:
    if listed := list(rows):
        screen.heading(title)
        screen.table(header, listed, left=left)
