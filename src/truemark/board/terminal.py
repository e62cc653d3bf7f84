"""What the board's commands print."""

from collections.abc import Mapping, Sequence

from truemark.board.building import Built
from truemark.board.importing import Imported
from truemark.board.pruning import Pruned
from truemark.board.verifying import Verification
from truemark.board.weekly import Weekly
from truemark.errors import listed
from truemark.report.screen import Screen, counted
from truemark.report.terminal import print_summary
from truemark.store import Store

MAX_GAPS_SHOWN = 3
MAX_FAULTS_SHOWN = 20
MAX_NAMES_SHOWN = 5


def print_built(screen: Screen, built: Built) -> None:
    if built.sealed:
        screen.line(f"Sealed {', '.join(built.sealed)}.")
    screen.line(f"Built {built.out / 'index.html'}: {counted(built.rows, 'row')}, {built.indexed:,} indexed.")
    if built.provisional:
        screen.line(f"Provisional: {', '.join(built.provisional)}.")
    if len(built.gaps) > MAX_GAPS_SHOWN:
        screen.line(f"{len(built.gaps):,} weeks have no counted run. The latest:")
    for week, cause in list(built.gaps.items())[-MAX_GAPS_SHOWN:]:
        screen.line(("Gap", "yellow"), f" in {week}: {cause}.")
    for run in built.too_late:
        screen.line(("Too late", "yellow"), f": run {run} was made after its month was sealed. It is kept.")
    for owner, runs in built.left_out.items():
        screen.line(f"Left out {counted(runs, 'run')} of {owner}, another suite. See: truemark adopt --help")
    if built.scale_unused:
        screen.line("The board's `scale` was not used: it never describes chrF, which is all there is.")
    if not built.rows and not built.gaps:
        screen.line("The store has no run of the board's suite. List its runs with: truemark runs")


def print_imported(screen: Screen, imported: Imported) -> None:
    of_whom = f" of {', '.join(imported.targets)}" if imported.targets else ""
    screen.line(
        f"Imported {counted(len(imported.runs), 'run')} with {counted(imported.scores, 'score')}{of_whom}."
    )
    if imported.known:
        screen.line(f"Skipped {counted(len(imported.known), 'run')} imported before.")
    for run, cause in imported.uncounted.items():
        screen.line(f"Run '{run}' does not count: {cause}.")
    if imported.runs:
        screen.line("The next build seals past months for good, so import all of their runs before it.")


def print_verified(screen: Screen, checked: Mapping[str, Verification]) -> None:
    for place, verified in checked.items():
        if verified.faults:
            screen.line((f"The {place} fails verification.", "bold red"))
            for fault in verified.faults[:MAX_FAULTS_SHOWN]:
                screen.line(f"  {fault}")
            if more := verified.faults[MAX_FAULTS_SHOWN:]:
                screen.line(f"  And {len(more):,} more, which --json lists.")
        elif verified.unchecked and place == "store":
            screen.line(("The site is not the one that the store built last.", "yellow"))
            screen.line(f"  Its editions and notices are the store's: {_checked(verified)}.")
            _print_names(screen, "These pages are older, or were changed", verified.unchecked)
        elif not verified.editions and not verified.rows and not verified.files:
            screen.line(f"The {place} holds no edition of this board, so there was nothing to check.")
        else:
            _print_faultless(screen, place, verified)


def _print_faultless(screen: Screen, place: str, verified: Verification) -> None:
    if verified.intact:
        screen.line((f"The {place} is intact:", "green"), f" {_checked(verified)}.")
    else:
        screen.line((f"The {place} could be checked only in part:", "yellow"), f" {_checked(verified)}.")
        screen.line(f"  It says that {verified.built_by} wrote its pages, and this truemark writes others.")
        screen.line("  On them, only each result's headline figures, median and mean were checked.")
        screen.line(
            "  For a whole check, build the site again, or verify it with the truemark that built it."
        )
    _print_names(screen, "Not checked in full", verified.unchecked)
    _print_names(screen, "Listed by the site, but not here", verified.absent)
    _print_names(screen, "No part of the site, so not checked", verified.others)
    if verified.head:
        screen.line(f"  The newest edition's hash is {verified.head}")


def _checked(verified: Verification) -> str:
    chain = f"{counted(verified.editions, 'edition')} in the chain"
    files = f", {counted(verified.files, 'file')} checked" if verified.files else ""
    return f"{chain}, {counted(verified.rows, 'row')} recomputed{files}"


def _print_names(screen: Screen, heading: str, names: Sequence[str]) -> None:
    if names:
        screen.line(f"  {heading}: {listed(names, MAX_NAMES_SHOWN)}.")


def print_pruned(screen: Screen, pruned: Pruned, *, dry_run: bool = False) -> None:
    trials = counted(sum(run.trials for run in pruned.deleted), "trial")
    verb = "Would delete" if dry_run else "Deleted"
    screen.line(f"{verb} {counted(len(pruned.deleted), 'run')} with {trials}.")
    for deleted in pruned.deleted:
        screen.line(f"  {deleted.run} of {deleted.suite}: {counted(deleted.trials, 'trial')}")
    if pruned.verdicts:
        screen.line(f"{verb} {counted(pruned.verdicts, 'unlabelled verdict')} of the review queue.")
    for spared in pruned.spared:
        screen.line(f"Spared {spared.run} of {spared.suite}: {spared.why}.")


def print_weekly(screen: Screen, store: Store, done: Weekly) -> None:
    if done.summary:
        print_summary(screen, store.runs.get(done.summary.run), done.summary)
        screen.line()
    elif not done.cause:
        screen.line(f"{done.week} already has a counted run.")
    print_built(screen, done.built)
    if done.pruned.deleted:
        print_pruned(screen, done.pruned)
