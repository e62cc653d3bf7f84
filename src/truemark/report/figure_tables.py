"""The tables below a leaderboard, in the terminal and in Markdown: pairs, retrieval, fields, classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from truemark.report import wording
from truemark.report.screen import clipped, counted
from truemark.runs.figures import Confusion, FieldAccuracy
from truemark.runs.summary import Summary, TargetSummary
from truemark.runs.win_rates import PairwiseSummary, WinRate

MAX_FIELDS_SHOWN = 20
MAX_MATRICES = 4
MAX_MIX_UPS = 5
MAX_NOTE_CHARS = 300
MATRIX_WIDTH = 70


@dataclass(frozen=True)
class FigureTable:
    """Its first column names the rows. A column of empty cells is to be left out."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()


def figure_tables(summary: Summary) -> Iterator[FigureTable]:
    if summary.pairwise:
        yield _pairwise(summary, summary.pairwise)
    if ranked := summary.ranked:
        yield from _retrieval(ranked)
        yield from _fields(ranked)
        yield from _classes(ranked)


def _pairwise(summary: Summary, pairwise: PairwiseSummary) -> FigureTable:
    title = f"Pairwise against {pairwise.against}: {clipped(pairwise.criterion, MAX_NOTE_CHARS)}"
    if not pairwise.targets:
        was_run = any(target.name == pairwise.against for target in summary.targets)
        missing = "every other target" if was_run else pairwise.against
        return FigureTable(title, notes=[f"No pair was judged, because this run leaves out {missing}."])
    rates = sorted(pairwise.targets.items(), key=lambda item: -(item[1].rate or 0))
    rows = [
        [
            name,
            *map(str, (counts.wins, counts.ties, counts.losses)),
            *(str(count or "") for count in (counts.errors, counts.unknown, counts.pending)),
            "none" if counts.rate is None else wording.share(counts.rate),
            wording.interval(counts.interval),
        ]
        for name, counts in rates
    ]
    header = ["target", "wins", "ties", "losses", "errors", "unjudged", "pending", "win rate", "95% interval"]
    return FigureTable(title, header, rows, list(_pairwise_notes(pairwise, [counts for _, counts in rates])))


def _pairwise_notes(pairwise: PairwiseSummary, rates: Sequence[WinRate]) -> Iterator[str]:
    errors = " and an error 0" if any(counts.errors for counts in rates) else ""
    yield f"Of {counted(rates[0].asked, 'pair')} a target. A tie counts a half{errors}, so 0.500 is a draw."
    if any(counts.unknown for counts in rates):
        yield "An unjudged pair counts a half, and the interval allows for its being a win or a loss."
    if rates[0].against_errors:
        yield f"Unjudged because the call to {pairwise.against} failed: {rates[0].against_errors:,} a target."
    if reason := next((counts.undecided for counts in rates if counts.undecided), None):
        yield f"Unjudged (not the target's fault): {clipped(reason, MAX_NOTE_CHARS)}"
    if pairwise.first_share is not None and pairwise.first_interval:
        low, high = pairwise.first_interval
        if low > 0.5:
            bias = "favours the first"
        elif high < 0.5:
            bias = "favours the second"
        else:
            bias = "shows no clear bias"
        yield (
            f"Position: the judge {bias}. Of {counted(pairwise.choices, 'choice')}, "
            f"{pairwise.first_share:.0%} ({low:.0%} to {high:.0%}) were for the first."
        )
    if disagreements := sum(counts.disagreements for counts in rates):
        yield f"Its two orders disagreed on {counted(disagreements, 'pair')}, each counted as a tie."
    for name, counts in pairwise.targets.items():
        if counts.cause and not pairwise.is_score:
            yield f"No win rate for {name}: {counts.cause}."


def _retrieval(targets: Sequence[TargetSummary]) -> Iterator[FigureTable]:
    checks = list(targets[0].retrieval)
    for check in checks:
        found = {target.name: target.retrieval[check] for target in targets}
        rows = [
            [name, wording.share(each.mean_recall), wording.share(each.mean_reciprocal_rank)]
            for name, each in found.items()
        ]
        notes = list(filter(None, map(_sources, targets))) if check == checks[-1] else []
        title = f"Retrieval in {counted(targets[0].retrieval[check].asked, 'trial')}: {check}"
        yield FigureTable(title, ["target", "mean recall", "mean reciprocal rank"], rows, notes)


def _sources(target: TargetSummary) -> str:
    if not (target.failed and (sources := target.failure_sources)):
        return ""
    anyway = f" ({sources.answered_anyway:,} answered well anyway)" if sources.answered_anyway else ""
    parts = [f"{sources.retrieval:,} from retrieval{anyway}", f"{sources.answer:,} from the answer"]
    rest = {"from time or cost": sources.limits, "without known ids": sources.unknown}
    parts += [f"{count:,} {words}" for words, count in rest.items() if count]
    return f"Target {target.name} has {counted(target.failed, 'failure')}: {', '.join(parts)}."


def _fields(targets: Sequence[TargetSummary]) -> Iterator[FigureTable]:
    for check in targets[0].fields:
        worst = by_field(targets, check)
        rows = [
            [path, *(f"{each.right}/{each.asked} {wording.share(each.accuracy)}" for each in accuracies)]
            for path, accuracies in worst[:MAX_FIELDS_SHOWN]
        ]
        more = [f"And {len(worst) - len(rows)} more; --json has them all."] if len(worst) > len(rows) else []
        yield FigureTable(f"Accuracy by field: {check}", ["field", *(t.name for t in targets)], rows, more)


def _classes(targets: Sequence[TargetSummary]) -> Iterator[FigureTable]:
    for check in targets[0].confusion:
        # A perfect matrix says no more than its F1.
        confused = [target for target in targets if target.confusion[check].macro_f1 < 1]
        if len(targets) > 1 or not confused:
            rows = [[t.name, wording.share(t.confusion[check].macro_f1)] for t in targets]
            more = f"The confusion of the first {MAX_MATRICES} that erred follows; --json has that of all."
            notes = [more] if len(confused) > MAX_MATRICES else []
            yield FigureTable(f"Classes: {check}", ["target", "macro F1"], rows, notes)
        yield from (_matrix(check, t.name, t.confusion[check]) for t in confused[:MAX_MATRICES])


def _matrix(check: str, target: str, confusion: Confusion) -> FigureTable:
    """A matrix too wide to read gives way to its most frequent mix-ups."""
    classes = confusion.classes
    fits = max(map(len, classes)) + sum(max(len(name), 3) + 2 for name in classes) <= MATRIX_WIDTH
    has_other = any(row.other for row in classes.values())
    has_errors = any(row.unanswered for row in classes.values())
    rows = [
        [
            name,
            *(map(str, row.given.values()) if fits else [f"{row.given[name]}/{row.asked}"]),
            str(row.other) if has_other else "",
            str(row.unanswered) if has_errors else "",
            wording.share(row.f1),
        ]
        for name, row in classes.items()
    ]
    header = ["expected \\ given" if fits else "expected", *(classes if fits else ["right"])]
    mix_ups = [
        (n, f"{name} as {each}")
        for name, row in classes.items()
        for each, n in row.given.items()
        if each != name
    ]
    worst = [f"{words} ({n})" for n, words in sorted(mix_ups, key=lambda each: -each[0])[:MAX_MIX_UPS] if n]
    return FigureTable(
        f"Confusion of {target} in {check}: macro F1 {wording.share(confusion.macro_f1)}",
        [*header, "(other)", "(error)", "F1"],
        rows,
        [f"Most often taken: {', '.join(worst)}."] if worst and not fits else [],
    )


def by_field(targets: Sequence[TargetSummary], check: str) -> list[tuple[str, list[FieldAccuracy]]]:
    """Each field with every target's accuracy in it, the worst first."""
    rows = ((path, [target.fields[check][path] for target in targets]) for path in targets[0].fields[check])
    return sorted(rows, key=lambda row: sum(each.accuracy for each in row[1]))
