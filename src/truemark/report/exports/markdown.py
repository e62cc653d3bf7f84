"""A Markdown summary, short enough for a comment on a pull request."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import TextIO

from truemark.errors import FELL_SHORT, FINE, NOT_MEASURED
from truemark.records import State, Trial
from truemark.report import comparison_wording as words
from truemark.report import wording
from truemark.report.exports.findings import Findings
from truemark.report.reasons import reasons
from truemark.report.screen import clipped, counted, printable
from truemark.runs.compare import Comparison, TargetComparison
from truemark.runs.summary import Summary, TargetSummary

MOST_CHANGES = 10
MOST_EXAMPLES = 5
LONGEST_TEXT = 300
_NOT_PASSED: tuple[State, ...] = ("failed", "error", "ungraded")
_OUTCOMES = {FINE: "nothing fell short", FELL_SHORT: "FELL SHORT", NOT_MEASURED: "NOT MEASURED"}

_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", "@": "@\u2060"})  # The joiner stops a mention.
_MARKUP = re.compile(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=[wW]{3})\.")


def write_markdown(stream: TextIO, findings: Findings) -> None:
    summary = findings.summary
    preview = f", a preview of {_text(' '.join(summary.only))}" if summary.only else ""
    blocks = [
        f"## truemark on {_text(summary.suite)}: {_OUTCOMES[findings.exit_code]}",
        f"Run {summary.run}: {counted(summary.cases, 'case')}{preview}.",
        *_warnings(summary),
        *_translation_means(summary),
        _leaderboard(summary),
        *(_comparison(findings.comparison) if findings.comparison else ()),
        *_not_passed(findings),
    ]
    stream.write("\n\n".join(filter(None, blocks)) + "\n")


def _warnings(summary: Summary) -> Iterator[str]:
    for target in summary.unscored:
        yield f"> **Target {_text(target.name)} is {target.status}**: {_text(target.cause or '')}."
    for target in summary.ranked:
        if code := target.exit_code(summary.min_score):
            below = "is below" if code == FELL_SHORT else "has ungraded trials that could lift it to"
            yield f"> **Target {_text(target.name)} {below} min_score {summary.min_score:g}.**"


def _translation_means(summary: Summary) -> Iterator[str]:
    for target in summary.ranked:
        if scores := target.translation:
            low, high = scores.interval
            yield (
                f"Target {_text(target.name)} translates with a mean of **{scores.mean:.1f}** out of 100 "
                f"(95% interval {low:.1f} to {high:.1f}), scored by {_text(', '.join(scores.scored_by))}."
            )


def _leaderboard(summary: Summary) -> str:
    def row(target: TargetSummary) -> list[str]:
        score = f"**{target.status}**" if target.score is None else wording.share(target.score)
        rank = wording.rank(target, summary) if target.rank else ""
        figures = [score, wording.interval(target.interval), wording.breakdown(target)]
        return [rank, _text(target.name), *figures, wording.dollars(target.usage.cost)]

    header = ["Rank", "Target", "Score", "95% interval", "Trials", "Cost"]
    rows = [header, ["---"] * len(header), *map(row, (*summary.ranked, *summary.unscored))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _comparison(comparison: Comparison) -> Iterator[str]:
    yield f"### Against {_text(comparison.old)}"
    yield f"**{_text(words.verdict(comparison))}**"
    if comparison.differences:
        yield from (_text(sentence) for sentence in (*comparison.differences, comparison.advice or ""))
    else:
        for target in comparison.targets:
            yield from _compared_target(target)


def _compared_target(target: TargetComparison) -> Iterator[str]:
    name = f"Target {_text(words.title(target))}"
    if target.gap is None:
        yield f"{name} was **not compared**: {_text(target.cause or '')}."
        return
    yield f"{name}: {words.gap_sentence(target.gap)}. {words.reading(target.gap)}"
    items = [f"**{change.kind}** {_text(str(change))}" for change in target.changed[:MOST_CHANGES]]
    yield _list(items, len(target.changed))


def _not_passed(findings: Findings) -> Iterator[str]:
    """A few examples for each target, and one for a repeated case."""
    for target in findings.summary.targets:
        trials = findings.store.trials.read(findings.run, target=target.name, states=_NOT_PASSED)
        by_case = islice(groupby(trials, key=lambda trial: trial.case), MOST_EXAMPLES)
        if items := [_example(next(repeats)) for _, repeats in by_case]:
            yield f"### Not passed by {_text(target.name)}"
            yield _list(items, target.failed + target.errors + target.ungraded)


def _example(trial: Trial) -> str:
    reply = f" Reply: “{_text(trial.outcome.text)}”" if trial.outcome.text else ""
    return f"**{trial.state}** {_text(trial.case)}: {_text('; '.join(reasons(trial)))}{reply}"


def _list(items: Sequence[str], total: int) -> str:
    more = [f"and {total - len(items):,} more"] if total > len(items) else []
    return "\n".join(f"- {item}" for item in (*items, *more))


def _text(text: str) -> str:
    """Users' text, on one line, that stays text wherever it is put but at the start of a line."""
    return _MARKUP.sub(r"\\\g<0>", printable(clipped(text, LONGEST_TEXT))).translate(_ENTITIES)
