"""`truemark board` and its commands, and `truemark prune`."""

import sys
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click

from truemark.cli.env_files import follow_last_run, load_env, load_env_to_run
from truemark.cli.options import json_option
from truemark.cli.output import print_json, stdout_for_data
from truemark.errors import FELL_SHORT, InputError, NotMeasured


def _with_env(context: click.Context, _parameter: click.Parameter, location: Path) -> Path:
    """Every command reads the `.env` beside the board, and its suite's, so that all use the same store."""
    from truemark.board import load_board

    places = [location]
    with suppress(InputError):  # The command says what is wrong with the board.
        places.append(load_board(location).run or location)
    if context.info_name == "weekly":
        load_env_to_run(*places)
    for place in places:
        load_env(place)
    return location


_PATH = click.Path(path_type=Path)
_board = click.argument("location", metavar="BOARD", type=_PATH, callback=_with_env)
_out = click.option("--out", type=_PATH, metavar="FOLDER", help="By default, `site` beside the board file.")
_trust_clock = click.option(
    "--trust-clock", is_flag=True, help="The date is right, though months have no run."
)
_reason = click.option("--reason", required=True, help="It is published under known issues.")
_only = click.option("--only", multiple=True, metavar="COLUMN=VALUE", help="Only this part of the month.")


@click.group()
def board() -> None:
    """Publish a suite's scores monthly, and never rewrite them.

    BOARD is a YAML file, or a folder that holds board.yaml.

    \b
    Example:
      truemark board weekly board.yaml
    """


@board.command()
@_board
@_out
@_trust_clock
@json_option
def build(location: Path, out: Path | None, trust_clock: bool, as_json: bool) -> None:
    """Seal the months that are due, and write the site.

    \b
    Example:
      truemark board build board.yaml --out site
    """
    from truemark.board import build, load_board
    from truemark.board.terminal import print_built
    from truemark.report.screen import Screen
    from truemark.store import Store

    settings = load_board(location)
    with Store() as store:
        built = build(store, settings, out, now=datetime.now(UTC), trust_clock=trust_clock)
    if as_json:
        print_json(built)
    else:
        print_built(Screen(), built)


@board.command("import")
@_board
@click.argument("file", type=_PATH)
@click.option("--target", metavar="NAME", help="For rows that name none; by default the suite's only target.")
@json_option
def import_(location: Path, file: Path, target: str | None, as_json: bool) -> None:
    """Bring in an earlier system's scores: all of them, or none.

    FILE has a score a row, with the columns run, finished_at, scope (full or preview), the board's `by`
    columns, score (0 to 100) and judge, and optionally target, segment and error.

    \b
    Example:
      truemark board import board.yaml history.csv
    """
    from truemark.board import import_scores, load_board
    from truemark.board.terminal import print_imported
    from truemark.report.screen import Screen
    from truemark.store import Store

    settings = load_board(location)
    with stdout_for_data(), Store() as store:
        imported = import_scores(store, settings, file, now=datetime.now(UTC), target=target)
    if as_json:
        print_json(imported)
    else:
        print_imported(Screen(), imported)


@board.command()
@_board
@click.argument("month")
@_reason
@_only
def hide(location: Path, month: str, reason: str, only: tuple[str, ...]) -> None:
    """Hide a month from search engines, with a published reason.

    Its figures and pages stay.

    \b
    Example:
      truemark board hide board.yaml 2026-03 --only mode=chat --reason "The runner cut long texts."
    """
    _set_hidden(location, month, True, reason, only)


@board.command()
@_board
@click.argument("month")
@_reason
@_only
def show(location: Path, month: str, reason: str, only: tuple[str, ...]) -> None:
    """Show a hidden month again, with a published reason.

    \b
    Example:
      truemark board show board.yaml 2026-03 --reason "No score was affected."
    """
    _set_hidden(location, month, False, reason, only)


@board.command()
@_board
@click.argument("folder", required=False, type=_PATH)
@json_option
def verify(location: Path, folder: Path | None, as_json: bool) -> None:
    """Detect tampering in the store, and in any file of a published FOLDER.

    Exits with 1 if there is any, and with 3 if a file could not be checked. A reader needs no board file or
    store: give the folder alone, or the site's archive.

    \b
    Example:
      truemark board verify board.yaml site
      truemark board verify site.zip
    """
    from truemark.board import load_board, verify_site, verify_store
    from truemark.board.site.files import is_site
    from truemark.board.terminal import print_verified
    from truemark.report.screen import Screen
    from truemark.store import NoStore, Store

    checked = {}
    if folder is None and is_site(location):
        folder = location
    else:
        settings = load_board(location)
        try:
            with Store(create=False) as store:
                checked["store"] = verify_store(store, settings, folder)
        except NoStore:
            if folder is None:
                raise
            click.echo("There is no store here, so only the folder is checked.", err=True)
    if folder:
        checked["site"] = verify_site(folder)
    if as_json:
        print_json({place: vars(each) | {"intact": each.intact} for place, each in checked.items()})
    else:
        print_verified(Screen(), checked)
    codes = [verified.exit_code for verified in checked.values()]
    sys.exit(FELL_SHORT if FELL_SHORT in codes else max(codes))


@board.command()
@_board
@_out
@_trust_clock
@json_option
def weekly(location: Path, out: Path | None, trust_clock: bool, as_json: bool) -> None:
    """Run the suite once a week; then seal, build and prune.

    Nothing is run if this week has a counted run. An unfinished run is resumed, and one over max_errors is
    made anew. It is safe to run twice, or twice at once. If the week still has no counted run, the site shows
    a gap and the exit code is 3.

    \b
    Example:
      truemark board weekly board.yaml --out site
    """
    from truemark.board import load_board, run_weekly
    from truemark.board.terminal import print_weekly
    from truemark.cli.results import run_watched
    from truemark.report.screen import Screen
    from truemark.store import Store

    settings = load_board(location)
    with stdout_for_data() as stdout, Store() as store:
        done = run_weekly(
            store, settings, run_watched, now=datetime.now(UTC), out=out, trust_clock=trust_clock
        )
        if as_json:
            print_json(done, stream=stdout)
        else:
            print_weekly(Screen(stdout), store, done)
    if done.cause:
        raise NotMeasured(
            f"{done.week} has no counted run: {done.cause}\nMend that, and give this command again."
        )


def _set_hidden(location: Path, month: str, hidden: bool, reason: str, only: tuple[str, ...]) -> None:
    from truemark.board import load_board, set_hidden
    from truemark.report.screen import Screen, counted
    from truemark.store import Store

    settings = load_board(location)
    with Store(create=False) as store:
        changed = set_hidden(store, settings, month, hidden, reason=reason, only=only, now=datetime.now(UTC))
    if changed:
        verb = "Hid" if hidden else "Showed"
        Screen().line(f"{verb} {counted(changed, 'row')} of {month}. The next build publishes the reason.")
    else:
        Screen().line(f"Those rows of {month} are {'already' if hidden else 'not'} hidden.")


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
    from truemark.board import Pruned, prune, to_duration
    from truemark.board.terminal import print_pruned
    from truemark.report.screen import Screen
    from truemark.store import NoStore, Store

    try:
        older_than = to_duration(age)
    except ValueError as error:
        raise InputError(f"--older-than: {error}") from None
    follow_last_run()
    try:
        with Store(create=False) as store:
            pruned = prune(store, older_than, now=datetime.now(UTC), suite=suite, dry_run=dry_run)
    except NoStore:
        pruned = Pruned()
    if as_json:
        print_json(pruned)
    else:
        print_pruned(Screen(), pruned, dry_run=dry_run)
