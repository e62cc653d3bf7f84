"""A translation run's mean scores in the terminal: for each target, then by pair and mode."""

from collections import defaultdict
from collections.abc import Mapping

from truemark.report.screen import Part, Screen, counted
from truemark.report.wording import points, points_interval
from truemark.runs.summary import Summary, TargetSummary
from truemark.translation.scores import PairScore, TranslationScores

_HEADER = ("target", "mean", "95% interval", "scored by", "n", "errors", "passed", "no translation")


def print_translation(screen: Screen, summary: Summary) -> None:
    scored = [(target, target.translation) for target in summary.ranked if target.translation]
    if not scored:
        return
    scored.sort(key=lambda pair: -pair[1].mean)
    screen.heading("Mean score out of 100, with errors as zeros")
    screen.table(_HEADER, [_row(target, scores) for target, scores in scored], left=(0, 3, 7))
    for target, scores in scored:
        if target.errors and target.answered:
            own = scores.mean * target.asked / target.answered
            lost = f"{target.errors} of {target.asked} calls failed"
            screen.line((f"  {target.name}: {lost}. The others have a mean of {own:.1f}.", "yellow"))
    for target, scores in scored:
        screen.heading(f"{target.name} by pair")
        _pairs(screen, scores)


def _row(target: TargetSummary, scores: TranslationScores) -> list[Part]:
    return [
        (target.name, "bold"),
        (points(scores.mean), "bold"),
        points_interval(scores.interval),
        _scorers(scores.scored_by),
        str(target.asked),
        (str(target.errors), "yellow" if target.errors else "dim"),
        str(target.passed),
        (", ".join(f"{count} {flaw.replace('_', ' ')}" for flaw, count in scores.flaws.items()), "red"),
    ]


def _scorers(counts: Mapping[str, int]) -> str:
    return ", ".join(counts if len(counts) == 1 else (f"{name} ({n})" for name, n in counts.items()))


def _pairs(screen: Screen, scores: TranslationScores) -> None:
    modes = sorted({score.mode for score in scores.pairs})
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for score in scores.pairs:
        rows[f"{score.source_language} > {score.target_language}"][score.mode] = _cell(score)
    cells = ([pair, *(row.get(mode, "-") for mode in modes)] for pair, row in rows.items())
    screen.table(["pair", *modes], cells, left=range(len(modes) + 1))


def _cell(score: PairScore) -> str:
    if score.errors == score.n:
        return f"no output ({counted(score.errors, 'error')})"
    errors = f", {counted(score.errors, 'error')}" if score.errors else ""
    return f"{score.mean:5.1f} (n {score.n}{errors})"
