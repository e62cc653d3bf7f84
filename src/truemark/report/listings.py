"""Lists in the terminal: runs, replies that did not pass, flips after a regrade, and planned calls."""

from collections.abc import Iterable, Mapping, Sequence

from truemark.records import Case, Trial
from truemark.report import wording
from truemark.report.reasons import reasons
from truemark.report.screen import Part, Screen, clipped, counted
from truemark.runs.regrading import Regraded
from truemark.runs.spending import Estimate
from truemark.runs.summary import Summary
from truemark.templates import as_text

LONGEST_TEXT = 1000
MOST_FLIPS = 30
MOST_TARGETS = 5
STATE_STYLES = {"passed": "green", "failed": "red", "error": "yellow", "ungraded": "magenta"}


def print_runs(screen: Screen, summaries: Iterable[Summary]) -> None:
    def row(summary: Summary) -> list[Part]:
        results = [
            f"{target.name} {f'{target.passed}/{target.asked}' if target.status == 'ok' else target.status}"
            for target in (*summary.ranked, *summary.unscored)
        ]
        suite = f"{summary.suite} (preview)" if summary.only else summary.suite
        status = (summary.status, "green" if summary.status == "ok" else "bold red")
        return [
            summary.run,
            f"{summary.started_at:%Y-%m-%d %H:%M}",
            suite,
            status,
            wording.listed(results, MOST_TARGETS),
        ]

    screen.table(["run", "started (UTC)", "suite", "status", "targets"], map(row, summaries), left=range(5))


def print_trials(screen: Screen, trials: Sequence[Trial], cases: Mapping[str, Case]) -> None:
    """Repeats of a case that came out alike are shown once."""
    alike: dict[tuple[str, ...], list[Trial]] = {}
    for trial in trials:
        alike.setdefault((trial.case, trial.target, trial.outcome.text, *reasons(trial)), []).append(trial)
    for trial, *others in alike.values():
        times = f", {len(others) + 1} times" if others else ""
        screen.line()
        screen.line(
            (trial.state, STATE_STYLES[trial.state]), " ", (trial.case, "bold"), f" on {trial.target}{times}"
        )
        texts = {"input": as_text(cases[trial.case].columns.get("input")), "heard": trial.outcome.transcript}
        for label, text in (texts | {"reply": trial.outcome.text}).items():
            if text:
                screen.line((f"  {label}  ", "dim"), clipped(text, LONGEST_TEXT))
        for reason in reasons(trial):
            screen.line(("  why    ", "dim"), clipped(reason, LONGEST_TEXT))


def print_flips(screen: Screen, regraded: Regraded) -> None:
    flips = regraded.flips
    screen.heading(
        f"Repeated {counted(regraded.grades_repeated, 'grade')}; {counted(len(flips), 'trial')} flipped"
    )
    for flip in flips[:MOST_FLIPS]:
        change = (f"{flip.before} -> {flip.after}", STATE_STYLES[flip.after])
        screen.line(f"  {flip.case} on {flip.target}  ", change, f"  {clipped(flip.reason, 200)}")
    if len(flips) > MOST_FLIPS:
        screen.line(f"  and {len(flips) - MOST_FLIPS:,} more; --json lists them all")


def print_estimates(screen: Screen, estimates: Sequence[Estimate]) -> None:
    screen.line(f"A dry run: nothing was called. {counted(sum(e.calls for e in estimates), 'call')} planned.")
    screen.line()
    screen.table(
        ["name", "role", "calls", "most tokens", "greatest cost"], map(_planned, estimates), left=(0, 1)
    )
    costs = [e.most_cost for e in estimates if e.most_tokens is not None]
    if known := [cost for cost in costs if cost is not None]:
        rest = " for those with a known price" if None in costs else ""
        screen.heading(f"At most {wording.dollars(sum(known))}{rest}, if no call is tried twice.")


def _planned(estimate: Estimate) -> list[str]:
    who = [estimate.name, estimate.role, f"{estimate.calls:,}"]
    if estimate.most_tokens is None:
        return [*who, "", ""]
    return [*who, f"{estimate.most_tokens:,}", wording.dollars(estimate.most_cost)]
