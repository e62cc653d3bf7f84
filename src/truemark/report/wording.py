"""How figures, reasons and turns are worded, alike in the terminal, in files and on pages."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from truemark.records import Failure, Message, Reply, ToolCall, Trial
from truemark.runs.summary import Counts, Spending, Summary, TargetSummary
from truemark.store import Run
from truemark.templates import as_text


def share(value: float) -> str:
    """Three decimals, and never a perfect 1.000 or 0.000 for a figure that is not."""
    return f"{min(max(value, 0.001), 0.999) if 0 < value < 1 else value:.3f}"


def interval(bounds: tuple[float, float] | None) -> str:
    return f"{share(bounds[0])} to {share(bounds[1])}" if bounds else ""


def points(score: float) -> str:
    """A score out of 100."""
    return f"{score:.1f}"


def points_interval(bounds: tuple[float, float]) -> str:
    return " to ".join(map(points, bounds))


def score_interval(target: TargetSummary) -> str:
    """The target that the others are compared with has none."""
    return "" if target.is_against else interval(target.interval)


def rank(target: TargetSummary, summary: Summary) -> str:
    tied = sum(other.rank == target.rank for other in summary.targets) > 1
    return f"{target.rank}{'=' if tied else ''}"


def breakdown(counts: Counts, passed: str = "passed") -> str:
    """As in "5 passed, 47 errors, of 52 asked"."""
    states = {
        passed: counts.passed,
        "failed": counts.failed,
        "error" if counts.errors == 1 else "errors": counts.errors,
    }
    states |= {"ungraded": counts.ungraded, "pending": counts.pending}
    return ", ".join([*(f"{n:,} {state}" for state, n in states.items() if n), f"of {counts.asked:,} asked"])


def dollars(cost: float | None) -> str:
    """A cost above zero is never rounded to $0."""
    if cost is None:
        return "unknown"
    return f"${cost:,.2f}" if cost >= 1 else f"${cost and max(cost, 0.0001):.4f}"


def score_word(summary: Summary) -> str:
    return "win rate" if summary.scores_are_win_rates else "score"


def passed_word(summary: Summary) -> str:
    """Without checks, a trial passes by having a reply."""
    return "replied" if summary.scores_are_win_rates else "passed"


def result(target: TargetSummary, summary: Summary) -> str:
    """Its name, and how it did in a word."""
    if target.score is None:
        return f"{target.name} {target.status}"
    figure = share(target.score) if summary.scores_are_win_rates else f"{target.passed}/{target.asked}"
    return f"{target.name} {figure}"


def cost_and_time(target: TargetSummary) -> list[str]:
    """The cost of all its calls, and their median and 95th percentile in time."""
    return [dollars(target.usage.cost), duration(target.median_seconds), duration(target.p95_seconds)]


def leaderboard_rows(summary: Summary) -> list[list[str]]:
    """The header, then a row for each target."""

    def row(target: TargetSummary) -> list[str]:
        place = rank(target, summary) if target.rank else ""
        score = target.status if target.score is None else share(target.score)
        trials = breakdown(target, passed_word(summary))
        return [place, target.name, score, score_interval(target), trials, *cost_and_time(target)]

    measure = score_word(summary).capitalize()
    header = ["Rank", "Target", measure, "95% interval", "Trials", "Cost", "Median time", "p95 time"]
    return [header, *map(row, (*summary.ranked, *summary.unscored))]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0.9995:
        return "<1 ms" if seconds < 0.001 else f"{1000 * seconds:.0f} ms"
    if seconds < 10:
        return f"{seconds:.2f} s"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:.0f} s"


def spending(spent: Spending) -> str:
    """Its tokens and its cost."""
    is_known = spent.input_tokens is not None and spent.output_tokens is not None
    tokens = f"{spent.input_tokens:,} in, {spent.output_tokens:,} out" if is_known else "unknown"
    return f"{tokens}; cost {dollars(spent.cost)}"


def can_retry(run: Run, target: TargetSummary) -> bool:
    return not run.plan.retried_errors.isdisjoint(target.error_kinds)


def way_to_finish(run: Run, summary: Summary) -> str:
    """The command that could give the run the scores that it lacks, if any could."""
    unfinished = (target.pending or target.ungraded or can_retry(run, target) for target in summary.unscored)
    return resume_command(run) if summary.lacks_win_rates or any(unfinished) else ""


def resume_command(run: Run) -> str:
    """It names the run, since a plain `--resume` takes whichever is the latest when the command is typed."""
    from truemark.suite.loading import NO_FILE

    if Path(run.path).name == NO_FILE:
        return "call truemark.run again, with the same arguments and resume=True"
    path = Path(run.path if Path(run.path).is_file() else run.owner)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return shlex.join(["truemark", "run", os.fspath(shown), "--resume", "--run", run.id])


def reasons(trial: Trial) -> list[str]:
    """Why a trial did not pass."""
    if isinstance(trial.outcome, Failure):
        return [f"{trial.outcome.kind}: {trial.outcome.message}"]
    return [f"{check}: {grade.reason}" for check, grade in trial.grades.items() if not grade.passed]


def labelled_turns(outcome: Reply | Failure) -> Iterator[tuple[str, str]]:
    """All that followed the input, each text with a label: `user`, `reply`, `call`, `gives` or `fails`."""
    turns = outcome.turns
    if not any(turn.tool_calls for turn in turns):
        turns = (*turns, Message("assistant", tool_calls=outcome.tool_calls))
    # These are in the turns' order, and hold each call's result.
    ran = iter(outcome.tool_calls)
    has_results = any(call.result is not None for call in outcome.tool_calls)
    said = None
    for turn in turns:
        if turn.role == "tool" and not has_results:
            yield "fails" if turn.is_error else "gives", turn.content
        elif turn.content and turn.role != "tool":
            yield "reply" if turn.role == "assistant" else turn.role, turn.content
        if turn.content:
            said = turn.content if turn.role == "assistant" else None
        for call in turn.tool_calls:
            yield from _labelled_call(next(ran, call))
    if outcome.text and outcome.text != said:
        yield "reply", outcome.text


def _labelled_call(call: ToolCall) -> Iterator[tuple[str, str]]:
    yield "call", f"{call.name} {as_text(call.arguments)}"
    if call.result is not None:
        yield "fails" if call.is_error else "gives", call.result
