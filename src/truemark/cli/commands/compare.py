"""`truemark compare`."""

import gc
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from truemark.cli.ci_options import MOST_CHANGES_LISTED
from truemark.cli.output import json_option, print_json, while_read


@click.command()
@click.argument("old")
@click.argument("new")
@json_option
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=MOST_CHANGES_LISTED,
    show_default=True,
    help="For each target, the most changed cases to show with their replies.",
)
def compare(old: str, new: str, as_json: bool, limit: int) -> None:
    """Compare two runs case by case.

    OLD and NEW are run ids, or files written by --save. The exit code is 1 if a case has regressed, and 3 if
    a run was not measured or the two were not graded alike.

    \b
    Example:
      truemark compare baseline.json 20270102-0930
    """
    from truemark.cli.delivery import comparison_json
    from truemark.report.comparison import print_comparison
    from truemark.report.screen import Screen
    from truemark.runs import compare as comparing
    from truemark.store import Store

    with ExitStack() as stack:
        # Snapshots are many small objects and no garbage: looking for some takes a third of the time.
        gc.disable()
        stack.callback(gc.enable)
        # Two files can be compared where there is no store.
        store = None if _is_file(old) and _is_file(new) else stack.enter_context(Store(create=False))
        before, after = (
            comparing.snapshot_of(store, store.runs.get(name))
            if store and not _is_file(name)
            else comparing.read_baseline(Path(name))
            for name in (old, new)
        )
        comparison = comparing.compare(before, after)
        if store:
            comparing.add_replies(store, comparison, before, after, limit)
    with while_read(sys.stdout):
        if as_json:
            print_json(comparison_json(comparison))
        else:
            print_comparison(Screen(), comparison, limit)
    sys.exit(comparison.exit_code)


def _is_file(name: str) -> bool:
    """A run's id has no dot or slash, so a mistyped file's name is not mistaken for one."""
    return Path(name).is_file() or not name.replace("-", "").isalnum()
