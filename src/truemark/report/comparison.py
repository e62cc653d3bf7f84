"""A comparison in words, as data that the terminal, files and pages all show; and its printing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from statistics import fmean

from truemark.errors import FINE
from truemark.report.screen import Screen, clipped, counted
from truemark.report.wording import dollars, share
from truemark.runs.compare import PASS_RATE, Change, Comparison, Gap, TargetComparison
from truemark.runs.compare.regression import ChangeKind
from truemark.runs.compare.suspects import values_of
from truemark.stats import SIGNIFICANCE

MAX_SLICES = 12
MAX_REPLY_CHARS = 300
_STYLES = {"regressed": "red", "vanished": "red", "undecided": "yellow", "worse": "", "better": "green"}


@dataclass(frozen=True, slots=True)
class Figure:
    """A measure in both runs. `meaning` is what its test says, for someone who does not read p-values."""

    label: str
    cases: int
    old: str
    new: str
    change: str
    interval: str
    p_value: str
    meaning: str

    @property
    def sentence(self) -> str:
        test = f"{self.change} (95% interval {self.interval}), {self.p_value}"
        return f"{self.label} {self.old} -> {self.new} over {counted(self.cases, 'case')}: {test}"

    def __str__(self) -> str:
        return f"{self.sentence}. {self.meaning}"


@dataclass(frozen=True, slots=True)
class ChangeText:
    """`figures` are of `measure`. `confirming` says what asking again showed, or that it was not done."""

    case: str
    kind: ChangeKind
    measure: str
    figures: str | None
    why: str | None
    confirming: str | None
    old_reply: str | None
    new_reply: str | None

    def __str__(self) -> str:
        figures = f" {self.figures}" if self.figures else ""
        why = f": {self.why}" if self.why else ""
        confirming = f" ({self.confirming})" if self.confirming else ""
        return f"{self.case}{figures}{why}{confirming}"


@dataclass(frozen=True, kw_only=True)
class TargetText:
    """It has `figures`, the main one first, unless it has a `cause`. `fall` is set if the whole suite fell.

    `slices` are those that moved, clearest first. `changed` is worst first, with the vanished cases in it.
    """

    title: str
    cause: str | None = None
    fall: str | None = None
    figures: list[Figure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    slices: dict[str, Figure] = field(default_factory=dict)
    changed: list[ChangeText] = field(default_factory=list)
    more_changed: int = 0
    added: list[str] = field(default_factory=list)
    vanished: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ComparisonText:
    """`notes` go with the headline: why the runs are not comparable, and what to do next."""

    headline: str
    notes: list[str]
    targets: list[TargetText]


def describe(comparison: Comparison, limit: int | None = None) -> ComparisonText:
    """`limit` is the most changed cases to word for a target."""
    notes = [*comparison.differences, *filter(None, [comparison.advice])]
    if _cases(comparison, "undecided", unconfirmed=True):
        notes.append("To ask again: truemark run SUITE --resume --baseline FILE")
    targets = [_target_text(comparison, target, limit) for target in comparison.targets]
    return ComparisonText(headline(comparison), notes, targets)


def headline(comparison: Comparison) -> str:
    """One line that gives the reason for the exit code."""
    if comparison.differences:
        return "Not comparable: the two were not graded alike."
    unmeasured = [target.name for target in comparison.targets if target.cause]
    lost = _cases(comparison, "undecided", unconfirmed=False)
    in_doubt = _cases(comparison, "undecided", unconfirmed=True)
    fell = any(target.fallen for target in comparison.targets)
    regressed = {case for target in comparison.targets if not target.fallen for case in target.regressed}
    findings = {
        f"Not measured: {', '.join(unmeasured)}.": unmeasured,
        f"Not measured: {counted(len(lost), 'case')}.": lost,
        f"Undecided: a drop in {counted(len(in_doubt), 'case')} could not be confirmed.": in_doubt,
        "Regression in the suite as a whole.": fell,
        f"Regression in {counted(len(regressed), 'case')}.": regressed,
    }
    if found := " ".join(sentence for sentence, applies in findings.items() if applies):
        return found
    if noise := _cases(comparison, "worse", unconfirmed=True):
        drop = f"A drop in {counted(len(noise), 'case')} was not confirmed"
        return f"No regression. {drop}, and the other cases show that results vary by chance."
    return "No regression."


def _cases(comparison: Comparison, kind: ChangeKind, *, unconfirmed: bool) -> set[str]:
    changes = (change for target in comparison.targets for change in target.changed)
    return {c.case for c in changes if (c.kind, c.confirmation == "unconfirmed") == (kind, unconfirmed)}


def _target_text(comparison: Comparison, target: TargetComparison, limit: int | None) -> TargetText:
    title = target.name if target.name == target.old_name else f"{target.old_name} -> {target.name}"
    if target.gap is None:
        return TargetText(title=title, cause=target.cause)
    gaps = sorted([target.gap, *target.mean_gaps.values()], key=lambda g: g.measure != comparison.mean_check)
    figures = {gap.measure: _figure(comparison, gap, _meaning(comparison, target, gap)) for gap in gaps}
    changed = [change_text(comparison, target, change) for change in target.changed[:limit]]
    return TargetText(
        title=title,
        fall=" ".join(str(figures[measure]) for measure in figures if measure in target.fallen) or None,
        figures=list(figures.values()),
        notes=list(_notes(target)),
        slices={name: _figure(comparison, gap, "") for name, gap in _corrected(target.slices) if gap.delta},
        changed=changed,
        more_changed=len(target.changed) - len(changed),
        added=target.added,
        vanished=[change.case for change in target.changed if change.kind == "vanished"],
    )


def _corrected(slices: Mapping[str, Gap]) -> Iterator[tuple[str, Gap]]:
    """Clearest first, with Holm's correction: of many slices, some would look clear by chance."""
    p_value = 0.0
    for place, (name, gap) in enumerate(sorted(slices.items(), key=lambda each: each[1].p_value)):
        p_value = min(max(p_value, (len(slices) - place) * gap.p_value), 1.0)
        yield name, replace(gap, p_value=p_value)


def _figure(comparison: Comparison, gap: Gap, meaning: str) -> Figure:
    ends = (gap.delta, *gap.interval)
    if gap.measure == comparison.mean_check:
        label = "mean"
        old, new = f"{100 * gap.old_score:.1f}", f"{100 * gap.new_score:.1f}"
        change, low, high = (f"{100 * value:+.1f}" for value in ends)
    else:
        label = PASS_RATE if gap.measure == PASS_RATE else f"{gap.measure}: mean"
        old, new = share(gap.old_score), share(gap.new_score)
        change, low, high = (f"{value:+.3f}" for value in ends)
    return Figure(label, gap.cases, old, new, change, f"{low} to {high}", _p_value(gap.p_value), meaning)


def _p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def _meaning(comparison: Comparison, target: TargetComparison, gap: Gap) -> str:
    if gap.measure in target.fallen:
        test = f"one-sided {_p_value(target.fallen[gap.measure])}"
        return f"The new run is worse, by more than chance explains ({test})."
    if gap.p_value >= SIGNIFICANCE:
        if gap.cases_to_settle is None:
            return f"The {'pass rates' if gap.measure == PASS_RATE else 'means'} are the same."
        if target.regressed:
            return "Chance could explain the suite's gap, but single cases have regressed."
        return f"Chance could explain this gap. It would take about {gap.cases_to_settle:,} cases to settle."
    if gap.delta > 0:
        return "The new run is better, by more than chance explains."
    if round(-gap.delta, 6) <= comparison.max_drop:
        return f"The new run is worse, but by no more than max_drop ({comparison.max_drop:g})."
    return "The new run seems worse, but its graded trials do not show it clearly enough to blame the suite."


def _notes(target: TargetComparison) -> Iterator[str]:
    if target.confirming_calls:
        cost = f", for {dollars(target.confirming_cost)}" if target.confirming_cost else ""
        calls = counted(target.confirming_calls, "confirming call")
        yield f"Dropped cases were asked again in {calls}{cost}. Those are in no score."
    if target.added:
        yield f"Left out, as only the new run has them: {counted(len(target.added), 'case')}."


def change_text(comparison: Comparison, target: TargetComparison, change: Change) -> ChangeText:
    def shown(value: float) -> str:
        return f"{100 * value:.1f}" if change.measure == comparison.mean_check else f"{value:.2f}"

    parts: list[str] = []
    if change.confirmation:
        parts.append("not confirmed" if change.confirmation == "unconfirmed" else change.confirmation)
    if (tries := change.tries) and tries.calls:
        scores = () if change.measure == PASS_RATE else values_of(tries, change.measure)
        result = f"mean {shown(fmean(scores))}" if scores else f"{tries.passed} passed"
        lost = f", {tries.calls - tries.graded} lost" if tries.calls > tries.graded else ""
        parts.append(f"asked {counted(tries.calls, 'more time')}, {result}{lost}")
    if change.confirmation == "unconfirmed" and not tries:
        parts.append("a collected reply cannot be asked again" if target.is_collected else "not asked again")
    elif change.confirmation == "unconfirmed" and tries and tries.lost_to:
        parts.append(tries.lost_to)
    figures = None
    if change.old is not None and change.new is not None:
        figures = f"{shown(change.old)} -> {shown(change.new)}"
    confirming = "; ".join(parts) or None
    measure = "score" if change.measure == comparison.mean_check else change.measure
    return ChangeText(
        change.case, change.kind, measure, figures, change.why, confirming, change.old_reply, change.new_reply
    )


def print_comparison(screen: Screen, comparison: Comparison, limit: int) -> None:
    """`limit` is the most changed cases to list for a target."""
    text = describe(comparison, limit)
    screen.line((f"{comparison.old} -> {comparison.new}", "bold"))
    for target in () if comparison.differences else text.targets:
        _print_target(screen, target)
    if comparison.new_targets:
        screen.heading(f"Only in the new run: {', '.join(comparison.new_targets)}", "dim")
    screen.heading(text.headline, "bold green" if comparison.exit_code == FINE else "bold red")
    for note in text.notes:
        screen.line(note)


def _print_target(screen: Screen, target: TargetText) -> None:
    screen.heading(target.title)
    if target.cause:
        screen.line("  ", ("Not compared", "red"), f": {target.cause}")
    for figure in target.figures:
        screen.line(f"  {figure.sentence}")
        screen.line(f"    {figure.meaning}")
    for note in target.notes:
        screen.line(f"  {note}")
    _print_slices(screen, target.slices)
    for kind, changes in groupby(target.changed, key=lambda change: change.kind):
        screen.heading(f"  {kind.capitalize()}", f"bold {_STYLES[kind]}")
        for change in changes:
            screen.line("    ", (clipped(str(change), MAX_REPLY_CHARS), _STYLES[kind]))
            for label, reply in (("old", change.old_reply), ("new", change.new_reply)):
                if reply is not None:
                    screen.line((f"      {label}  ", "dim"), clipped(reply, MAX_REPLY_CHARS))
    if target.more_changed:
        screen.line(f"    and {target.more_changed:,} more; --json lists them all")


def _print_slices(screen: Screen, slices: dict[str, Figure]) -> None:
    if not (shown := list(slices.items())[:MAX_SLICES]):
        return
    rows = [[name, f"{f.cases:,}", f.old, f.new, f.change, f.interval, f.p_value] for name, f in shown]
    screen.line()
    screen.table(
        [f"{shown[0][1].label}, by slice", "cases", "old", "new", "change", "95% interval", "corrected p"],
        rows,
    )
    if len(slices) > MAX_SLICES:
        screen.line(f"  and {len(slices) - MAX_SLICES:,} more slices; --json lists them all")
