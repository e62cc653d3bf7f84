"""A run's summary in the terminal."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from shutil import get_terminal_size

from truemark.errors import FELL_SHORT, NOT_MEASURED, listed
from truemark.report import wording
from truemark.report.screen import Part, Screen, clipped, counted
from truemark.runs.summary import Counts, Summary, TargetSummary, suite_faults
from truemark.store import Run

MAX_LISTED = 6
MAX_MESSAGE_CHARS = 400
LIST_WIDTH = 90
MAX_WIDTH = 100
_COST_AND_TIME = ("cost", "median", "p95")


def print_summary(screen: Screen, run: Run, summary: Summary) -> None:
    size = f"{counted(summary.cases, 'case')}, {counted(summary.targets[0].asked, 'trial')} a target"
    preview = f"; preview of {' '.join(summary.only)}" if summary.only else ""
    screen.line((summary.suite, "bold"), f": {size}{preview}  ", (f"run {summary.run}", "dim"))
    if run.plan.scoring == "mean":
        from truemark.report.translation import print_translation

        print_translation(screen, summary)
    else:
        _leaderboard(screen, summary)
    _unscored(screen, run, summary)
    if summary.pairwise or any(t.retrieval or t.fields or t.confusion for t in summary.targets):
        _figures(screen, summary)
    _errors(screen, run, summary)
    _section(screen, "Ungraded (not the model's fault)", _by_target(summary, _ungraded))
    _section(screen, "Failures", _by_target(summary, _failures))
    _section(screen, "Branches", _branches(summary))
    _section(screen, "Repeats", _by_target(summary, _repeats))
    _section(screen, "Gate decisions", _by_target(summary, _decisions))
    _section(screen, "Tokens and cost", _by_target(summary, _spending))
    _verdict(screen, run, summary)


def _leaderboard(screen: Screen, summary: Summary) -> None:
    """One table. If that would be too wide, cost and time follow in a second, beside the score again."""
    if not summary.ranked:
        return
    rows = [_standing(target, summary) for target in summary.ranked]
    if not any(target.usage.known_cost or target.usage.input_tokens for target in summary.ranked):
        rows = [row | {"cost": ""} for row in rows]
    header = list(rows[0])
    tables = [header]
    is_too_wide = _width(rows) > min(get_terminal_size((MAX_WIDTH, 0)).columns, MAX_WIDTH)
    if is_too_wide and any(row[title] for row in rows for title in _COST_AND_TIME):
        tables = [header[: -len(_COST_AND_TIME)], ["target", wording.score_word(summary), *_COST_AND_TIME]]
    for titles in tables:
        cells = ([row[title] for title in titles] for row in rows)
        screen.line()
        screen.table(titles, cells, left=range(titles.index("target") + 1))
        if "rank" in titles and len({target.rank for target in summary.ranked}) < len(summary.ranked):
            screen.line(("  = a tie: a paired test over the cases cannot tell them apart", "dim"))


def _standing(target: TargetSummary, summary: Summary) -> dict[str, Part]:
    """A leaderboard's row, by its columns' titles."""
    # Recall has its own table, and a mean of it and other scores would mean nothing.
    mean_grade = None if target.retrieval else target.mean_score
    failed = (str(target.failed), "red" if target.failed else "dim")
    return {
        "rank": wording.rank(target, summary),
        "target": (target.name, "bold"),
        wording.passed_word(summary): f"{target.passed}/{target.asked}",
        wording.score_word(summary): (wording.share(target.score or 0), "bold"),
        "95% interval": wording.score_interval(target),
        "failed": "" if summary.scores_are_win_rates else failed,
        "errors": (str(target.errors), "yellow" if target.errors else "dim"),
        "ungraded": str(target.ungraded) if any(each.ungraded for each in summary.ranked) else "",
        "mean grade": "" if mean_grade is None else wording.share(mean_grade),
        **dict(zip(_COST_AND_TIME, wording.cost_and_time(target), strict=True)),
    }


def _width(rows: Sequence[Mapping[str, Part]]) -> int:
    columns = {title: [row[title] for row in rows] for title in rows[0]}
    widths = {t: max(len(c if isinstance(c, str) else c[0]) for c in cells) for t, cells in columns.items()}
    return sum(2 + max(width, len(title)) for title, width in widths.items() if width)


def _figures(screen: Screen, summary: Summary) -> None:
    from truemark.report.figure_tables import figure_tables

    for table in figure_tables(summary):
        screen.heading(table.title)
        if table.rows:
            screen.table(table.header, table.rows)
        for note in table.notes:
            screen.line(f"  {note}")


def _unscored(screen: Screen, run: Run, summary: Summary) -> None:
    if not summary.unscored:
        return
    screen.heading("Not scored", "bold red")
    for target in summary.unscored:
        screen.line("  ", (target.name, "bold"), " is ", (target.status, "red"), f": {target.cause}")
        screen.line(f"    {wording.breakdown(target, wording.passed_word(summary))}")
    if command := wording.way_to_finish(run, summary):
        screen.line("  To carry on: ", (command, "cyan"))


def _errors(screen: Screen, run: Run, summary: Summary) -> None:
    groups: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for target in summary.targets:
        for group in target.error_groups[:MAX_LISTED]:
            groups[group.kind, group.message][target.name] = group.count
    recovered = [f"{target.name} {target.recovered}" for target in summary.targets if target.recovered]
    if groups or recovered:
        screen.heading("Errors")
    for (kind, message), counts in groups.items():
        _error(screen, kind, message, counts)
    for target in summary.targets:
        if others := target.errors - sum(group.count for group in target.error_groups[:MAX_LISTED]):
            screen.line(f"  {target.name}: {others} more, in other words")
    if recovered:
        screen.line(f"  Earlier errors recovered by resuming: {', '.join(recovered)}")
    if not summary.unscored and any(wording.can_retry(run, target) for target in summary.targets):
        screen.line(
            ("  They count against the score. To try them again: ", "dim"), wording.resume_command(run)
        )


def _error(screen: Screen, kind: str, message: str, counts: Mapping[str, int]) -> None:
    """An error that several targets met is printed once, with each target's count below it."""
    shares = [f"{name} {count}" for name, count in counts.items()]
    is_shared = len(shares) > 1
    times = sum(counts.values()) if is_shared else shares[0]
    screen.line(f"  {times} x ", (kind, "yellow"), f": {clipped(message, MAX_MESSAGE_CHARS)}")
    if is_shared:
        for line in _packed(shares):
            screen.line(f"    {line}")


def _ungraded(target: TargetSummary) -> Iterable[str]:
    lost = suite_faults(target)
    if target.ungraded or lost:
        line = counted(target.ungraded + lost, "trial")
        if lost:
            line += f" ({lost} among the errors, lost to a tool or the simulated user)"
        if target.ceiling is not None:
            line += f", which could lift the score to {wording.share(target.ceiling)}"
        yield line
    for check, reason in target.undecided.items():
        yield f"{check}: {clipped(reason, MAX_MESSAGE_CHARS)}"


def _failures(target: TargetSummary) -> Iterable[str]:
    for label, groups in (("check", target.checks), ("slice", target.slices)):
        if failing := _failing(groups):
            yield f"by {label}: {failing}"
    silent = [f"{name} (0 of {c.asked})" for name, c in target.slices.items() if not c.answered]
    if silent and target.answered:
        yield f"no answers at all in: {_listed(silent)}"


def _failing(groups: Mapping[str, Counts]) -> str:
    worst = sorted(groups.items(), key=lambda item: -item[1].failed)
    return _listed([f"{name} {counts.failed} of {counts.asked}" for name, counts in worst if counts.failed])


def _branches(summary: Summary) -> Iterable[tuple[str, str]]:
    for check, branch in summary.branches.items():
        if not summary.targets[0].checks[check].asked:
            yield check, f"{branch}: applies to no case"
        elif summary.ranked:
            passed = (f"{t.name} {t.checks[check].passed}/{t.checks[check].asked}" for t in summary.ranked)
            yield check, branch
            yield from ((check, line) for line in _packed(passed))


def _repeats(target: TargetSummary) -> Iterable[str]:
    if target.flaky:
        yield "flaky: " + _listed(
            [f"{case.case} passed {case.passed} of {case.asked}" for case in target.flaky]
        )
        if target.pass_k:
            yield ", ".join(f"pass^{k} = {chance:.2f}" for k, chance in target.pass_k.items())


def _decisions(target: TargetSummary) -> Iterable[str]:
    if target.decisions:
        yield ", ".join(f"{target.decisions.get(word, 0)} {word}" for word in ("ACCEPT", "REVIEW", "REJECT"))


def _spending(target: TargetSummary) -> Iterable[str]:
    parts = {"": target.usage, "its judging: ": target.judge_usage, "its simulated user: ": target.user_usage}
    for label, spending in parts.items():
        if spending.input_tokens or spending.known_cost:
            yield f"{label}tokens {wording.spending(spending)}"


def _verdict(screen: Screen, run: Run, summary: Summary) -> None:
    bar = f"min_score {summary.min_score:g}" if summary.min_score is not None else ""
    meanings = {FELL_SHORT: f"Below {bar}", NOT_MEASURED: f"Ungraded trials leave {bar} undecided for"}
    for code, meaning in meanings.items():
        if names := [target.name for target in summary.ranked if target.exit_code(summary.min_score) == code]:
            screen.heading(f"{meaning}: {', '.join(names)}", "bold red")
    if summary.lacks_win_rates and not summary.unscored:
        screen.heading(f"The pairs are not measured. To carry on: {wording.resume_command(run)}", "bold red")


def _by_target(
    summary: Summary, lines: Callable[[TargetSummary], Iterable[str]]
) -> Iterable[tuple[str, str]]:
    return ((target.name, line) for target in (*summary.ranked, *summary.unscored) for line in lines(target))


def _section(screen: Screen, title: str, lines: Iterable[tuple[str, str]]) -> None:
    """Labelled lines under a title, or nothing. A label is written once for its run of lines."""
    labelled = list(lines)
    if labelled:
        screen.heading(title)
    width = max((len(label) for label, _ in labelled), default=0)
    last = None
    for label, line in labelled:
        screen.line(f"  {'' if label == last else label:{width}}  {line}")
        last = label


def _listed(items: list[str]) -> str:
    return listed(items, MAX_LISTED)


def _packed(items: Iterable[str]) -> list[str]:
    """All the items, on as many lines as they need."""
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < LIST_WIDTH:
            lines[-1] += f", {item}"
        else:
            lines.append(item)
    return lines
