"""A run as a Markdown summary."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import TextIO

from truemark.errors import FELL_SHORT, FINE, NOT_MEASURED
from truemark.records import Trial
from truemark.report.comparison import TargetText, describe
from truemark.report.exports import RunReport
from truemark.report.figure_tables import figure_tables
from truemark.report.screen import clipped, counted, printable
from truemark.report.wording import leaderboard_rows, points, points_interval, reasons
from truemark.runs.compare import Comparison
from truemark.runs.summary import Summary
from truemark.store.trials import NOT_PASSED

MAX_CHANGES = 10
MAX_EXAMPLES = 5
MAX_MARKDOWN_CHARS = 300
_OUTCOMES = {FINE: "nothing fell short", FELL_SHORT: "FELL SHORT", NOT_MEASURED: "NOT MEASURED"}

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", "@": "@\u2060"})  # The joiner stops a mention.
_MARKUP = re.compile(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=[wW]{3})\.")


def write_markdown(stream: TextIO, report: RunReport) -> None:
    """A summary that is short enough for a comment on a pull request."""
    summary = report.summary
    preview = f", a preview of {_markdown(' '.join(summary.only))}" if summary.only else ""
    blocks = [
        f"## truemark on {_markdown(summary.suite)}: {_OUTCOMES[report.exit_code]}",
        f"Run {summary.run}: {counted(summary.cases, 'case')}{preview}.",
        *_warnings(summary),
        *_translation_means(summary),
        _leaderboard(summary),
        *_figures(summary),
        *(_comparison(report.comparison) if report.comparison else ()),
        *_not_passed(report),
    ]
    stream.write("\n\n".join(filter(None, blocks)) + "\n")


def _warnings(summary: Summary) -> Iterator[str]:
    for target in summary.unscored:
        yield f"> **Target {_markdown(target.name)} is {target.status}**: {_markdown(target.cause or '')}."
    for target in summary.ranked:
        if code := target.exit_code(summary.min_score):
            below = "is below" if code == FELL_SHORT else "has ungraded trials that could lift it to"
            yield f"> **Target {_markdown(target.name)} {below} min_score {summary.min_score:g}.**"


def _translation_means(summary: Summary) -> Iterator[str]:
    for target in summary.ranked:
        if scores := target.translation:
            counts = "counts" if target.errors == 1 else "count"
            zeros = f" {counted(target.errors, 'failed call')} {counts} as 0." if target.errors else ""
            yield (
                f"Target {_markdown(target.name)} translates with a mean of **{points(scores.mean)}** "
                f"out of 100 (95% interval {points_interval(scores.interval)}), "
                f"scored by {_markdown(', '.join(scores.scored_by))}.{zeros}"
            )


def _leaderboard(summary: Summary) -> str:
    header, *rows = leaderboard_rows(summary)
    for row in rows:
        row[1:3] = _markdown(row[1]), f"**{row[2]}**" if row[2].isalpha() else row[2]
    return _table(header, rows)


def _figures(summary: Summary) -> Iterator[str]:
    for table in figure_tables(summary):
        yield f"### {_markdown(table.title)}"
        if table.rows:
            header, *rows = ([_markdown(cell) for cell in row] for row in (table.header, *table.rows))
            yield _table(header, rows)
        yield " ".join(map(_markdown, table.notes))


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Without its empty columns."""
    shown = [place for place in range(len(header)) if any(row[place] for row in rows)]
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(cells[place] for place in shown)} |" for cells in lines)


def _comparison(comparison: Comparison) -> Iterator[str]:
    text = describe(comparison, MAX_CHANGES)
    yield f"### Against {_markdown(comparison.old)}"
    yield f"**{_markdown(text.headline)}**"
    yield from map(_markdown, text.notes)
    for target in () if comparison.differences else text.targets:
        yield from _compared_target(target)


def _compared_target(target: TargetText) -> Iterator[str]:
    name = f"Target {_markdown(target.title)}"
    if target.cause:
        yield f"{name} was **not compared**: {_markdown(target.cause)}."
        return
    yield from (f"{name}: {_markdown(str(figure))}" for figure in target.figures)
    yield from map(_markdown, target.notes)
    items = [f"**{change.kind}** {_markdown(str(change))}" for change in target.changed]
    yield _list(items, len(items) + target.more_changed)


def _not_passed(report: RunReport) -> Iterator[str]:
    """A few examples for each target, and one for a repeated case."""
    for target in report.summary.targets:
        trials = report.store.trials.read(report.run, target=target.name, states=NOT_PASSED)
        by_case = islice(groupby(trials, key=lambda trial: trial.case), MAX_EXAMPLES)
        if items := [_example(next(repeats)) for _, repeats in by_case]:
            yield f"### Not passed by {_markdown(target.name)}"
            yield _list(items, target.failed + target.errors + target.ungraded)


def _example(trial: Trial) -> str:
    reply = f" Reply: “{_markdown(trial.outcome.text)}”" if trial.outcome.text else ""
    return f"**{trial.state}** {_markdown(trial.case)}: {_markdown('; '.join(reasons(trial)))}{reply}"


def _list(items: Sequence[str], total: int) -> str:
    more = [f"and {total - len(items):,} more"] if total > len(items) else []
    return "\n".join(f"- {item}" for item in (*items, *more))


def _markdown(text: str) -> str:
    """Users' text on one line, with Markdown escaped. It must not be put at the start of a line."""
    return _MARKUP.sub(r"\\\g<0>", printable(clipped(text, MAX_MARKDOWN_CHARS))).translate(_ENTITIES)
