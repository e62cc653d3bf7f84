"""`truemark prune`."""

from datetime import UTC, datetime

import click

from truemark.cli.output import json_option, print_json
from truemark.errors import InputError


@click.command()
@click.option("--older-than", "age", required=True, metavar="AGE", help="Such as 90d, 12w or 36h.")
@click.option("--suite", metavar="NAME", help="Only the runs of this suite.")
@click.option("--dry-run", is_flag=True, help="Say what would be deleted; delete nothing.")
@json_option
def prune(age: str, suite: str | None, dry_run: bool, as_json: bool) -> None:
    """Delete old raw runs and old verdicts of the review queue.

    It spares runs that a board has yet to seal, and whatever people labelled. No published figure changes.

    \b
    Example:
      truemark prune --older-than 90d
    """
    from truemark import board
    from truemark.board.terminal import print_pruned
    from truemark.report.screen import Screen
    from truemark.store import NoStore, Store

    try:
        older_than = board.to_duration(age)
    except ValueError as error:
        raise InputError(f"--older-than: {error}") from None
    try:
        with Store(create=False) as store:
            pruned = board.prune(store, older_than, now=datetime.now(UTC), suite=suite, dry_run=dry_run)
    except NoStore:
        pruned = board.Pruned()
    if as_json:
        print_json(pruned)
    else:
        print_pruned(Screen(), pruned, dry_run=dry_run)
