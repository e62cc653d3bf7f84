"""A comparison in the terminal."""

from itertools import groupby

from truemark.errors import FINE
from truemark.report import wording
from truemark.report.screen import Screen, clipped, counted
from truemark.runs.compare import Change, Comparison, TargetComparison

MAX_SLICES = 12
MAX_REPLY_CHARS = 300
_STYLES = {"regressed": "red", "vanished": "red", "undecided": "yellow", "worse": "", "better": "green"}


def print_comparison(screen: Screen, comparison: Comparison, limit: int) -> None:
    """`limit` is the most changed cases to list for a target."""
    screen.line((f"{comparison.old} -> {comparison.new}", "bold"))
    for difference in comparison.differences:
        screen.line(f"  {difference}")
    if not comparison.differences:
        for target in comparison.targets:
            _target(screen, target, limit)
    if comparison.new_targets:
        screen.heading(f"Only in the new run: {', '.join(comparison.new_targets)}", "dim")
    screen.heading(
        wording.conclusion(comparison), "bold green" if comparison.exit_code == FINE else "bold red"
    )
    if comparison.advice:
        screen.line(comparison.advice)


def _target(screen: Screen, target: TargetComparison, limit: int) -> None:
    screen.heading(wording.compared_names(target))
    if target.gap is None:
        screen.line("  ", ("Not compared", "red"), f": {target.cause}")
        return
    screen.line(f"  {wording.gap_sentence(target.gap)}")
    screen.line(f"  {wording.gap_meaning(target.gap)}")
    for check, (old, new) in target.means.items():
        screen.line(f"  {check}: mean {wording.share(old)} -> {wording.share(new)}")
    if target.added:
        screen.line(
            (f"  Left out, as only the new run has them: {counted(len(target.added), 'case')}", "dim")
        )
    _slices(screen, target)
    for kind, changes in groupby(target.changed[:limit], key=lambda change: change.kind):
        screen.heading(f"  {kind.capitalize()}", f"bold {_STYLES[kind]}")
        for change in changes:
            _change(screen, change)
    if len(target.changed) > limit:
        screen.line(f"    and {len(target.changed) - limit:,} more; --json lists them all")


def _slices(screen: Screen, target: TargetComparison) -> None:
    moved = [(name, gap) for name, gap in target.slices.items() if gap.delta]
    if not moved:
        return
    rows = [
        [
            name,
            f"{gap.cases:,}",
            *map(wording.share, (gap.old_score, gap.new_score)),
            f"{gap.delta:+.3f}",
            wording.signed_interval(gap),
            wording.p_value(gap),
        ]
        for name, gap in sorted(moved, key=lambda item: item[1].p_value)[:MAX_SLICES]
    ]
    screen.line()
    screen.table(["slice", "cases", "old", "new", "change", "95% interval", ""], rows)
    if len(moved) > MAX_SLICES:
        screen.line(f"  and {len(moved) - MAX_SLICES:,} more slices; --json lists them all")


def _change(screen: Screen, change: Change) -> None:
    screen.line("    ", (clipped(str(change), MAX_REPLY_CHARS), _STYLES[change.kind]))
    for label, reply in (("old", change.old_reply), ("new", change.new_reply)):
        if reply is not None:
            screen.line((f"      {label}  ", "dim"), clipped(reply, MAX_REPLY_CHARS))
