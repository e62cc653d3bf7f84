"""Lists in the terminal: of runs, replies, pairs, flips and planned calls."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from truemark.errors import listed
from truemark.records import Case, Trial
from truemark.report import wording
from truemark.report.screen import Part, Screen, clipped, counted
from truemark.report.wording import labelled_turns, reasons
from truemark.runs.regrading import Regraded
from truemark.runs.spending import CostEstimate
from truemark.runs.summary import Summary
from truemark.store.pairwise import Pair
from truemark.templates import as_text

MAX_TEXT_CHARS = 1000
MAX_FLIPS = 30
MAX_TARGETS = 5
STATE_STYLES = {"passed": "green", "failed": "red", "error": "yellow", "ungraded": "magenta"}
_OUTCOME_WORDS = {
    "win": ("won", "green"),
    "tie": ("tied", ""),
    "loss": ("lost", "red"),
    None: ("unjudged", "magenta"),
}


def print_runs(screen: Screen, summaries: Iterable[Summary]) -> None:
    def row(summary: Summary) -> list[Part]:
        results = [wording.result(target, summary) for target in (*summary.ranked, *summary.unscored)]
        suite = f"{summary.suite} (preview)" if summary.only else summary.suite
        status = (summary.status, "green" if summary.status == "ok" else "bold red")
        return [
            summary.run,
            f"{summary.started_at:%Y-%m-%d %H:%M}",
            suite,
            status,
            listed(results, MAX_TARGETS),
        ]

    screen.table(["run", "started (UTC)", "suite", "status", "targets"], map(row, summaries), left=range(5))


def print_trials(screen: Screen, trials: Sequence[Trial], cases: Mapping[str, Case]) -> None:
    """Repeats of a case that came out alike are shown once."""
    alike: dict[tuple[str, ...], list[Trial]] = {}
    for trial in trials:
        steps = (text for _, text in labelled_turns(trial.outcome))
        alike.setdefault((trial.case, trial.target, *steps, *reasons(trial)), []).append(trial)
    for trial, *others in alike.values():
        times = f", {len(others) + 1} times" if others else ""
        screen.line()
        screen.line(
            (trial.state, STATE_STYLES[trial.state]), " ", (trial.case, "bold"), f" on {trial.target}{times}"
        )
        texts = {"input": as_text(cases[trial.case].columns.get("input")), "heard": trial.outcome.transcript}
        why = (("why", reason) for reason in reasons(trial))
        _print_labelled(screen, [*texts.items(), *labelled_turns(trial.outcome), *why])


def print_pair(screen: Screen, pair: Pair, case: Case, own: Trial, other: Trial) -> None:
    repeat = f", repeat {pair.repeat + 1}" if case.repeats > 1 else ""
    outcome = _OUTCOME_WORDS[pair.outcome]
    screen.line()
    screen.line(outcome, " ", (pair.case, "bold"), f" on {own.target} against {other.target}{repeat}")
    texts = {
        "input": as_text(case.columns.get("input")),
        "reply": own.outcome.text or "(empty)",
        "other": other.outcome.text or "(empty)",
        "why": pair.grade.reason,
    }
    _print_labelled(screen, texts.items())


def _print_labelled(screen: Screen, texts: Iterable[tuple[str, str | None]]) -> None:
    for label, text in texts:
        if text:
            screen.line((f"  {label:5}  ", "dim"), clipped(text, MAX_TEXT_CHARS))


def print_flips(screen: Screen, regraded: Regraded) -> None:
    flips = regraded.flips
    screen.heading(
        f"Repeated {counted(regraded.grades_repeated, 'grade')}; {counted(len(flips), 'trial')} flipped"
    )
    alike = Counter(replace(flip, repeat=0) for flip in flips)
    for flip, repeats in islice(alike.items(), MAX_FLIPS):
        change = (f"{flip.before} -> {flip.after}", STATE_STYLES[flip.after])
        times = f", {repeats} times" if repeats > 1 else ""
        screen.line(f"  {flip.case} on {flip.target}  ", change, f"{times}  {clipped(flip.reason, 200)}")
    if left := sum(islice(alike.values(), MAX_FLIPS, None)):
        screen.line(f"  and {left:,} more; --json lists them all")


def print_estimates(screen: Screen, estimates: Sequence[CostEstimate], budget: float | None) -> None:
    bound = "Up to " if any(estimate.is_bound for estimate in estimates) else ""
    calls = counted(sum(estimate.calls for estimate in estimates), "call")
    screen.line(f"A dry run: nothing was called. {bound}{calls} planned.")
    screen.line()
    screen.table(
        ["name", "role", "calls", "most tokens", "greatest cost"], map(_planned, estimates), left=(0, 1)
    )
    costs = [e.most_cost for e in estimates if e.most_tokens is not None]
    if known := [cost for cost in costs if cost is not None]:
        rest = " for those with a known price" if None in costs else ""
        if any(estimate.role == "transcriber" for estimate in estimates):
            rest += ", without transcription"
        screen.heading(f"At most {wording.dollars(sum(known))}{rest}, if no call is tried twice.")
        if budget is not None and budget < sum(known):
            screen.line(f"The budget stops the run once it has spent {wording.dollars(budget)}.")


def _planned(estimate: CostEstimate) -> list[str]:
    who = [estimate.name, estimate.role, f"{estimate.calls:,}"]
    if estimate.most_tokens is None:
        return [*who, "", ""]
    return [*who, f"{estimate.most_tokens:,}", wording.dollars(estimate.most_cost)]
