"""The commands that make and change runs."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from truemark.cli.commands.reading import stored_run
from truemark.cli.env_files import load_env, load_env_to_run
from truemark.cli.options import CiFiles, ci_options, json_option, run_argument, scheduler_option
from truemark.cli.output import print_json, stdout_for_data, while_read

if TYPE_CHECKING:
    from truemark.runs.previews import Selection


@click.command()
@click.argument("location", metavar="SUITE", type=click.Path(path_type=Path))
@json_option
@click.option("--resume", is_flag=True, help="Do what the last run left pending or lost to an outside cause.")
@click.option("--run", "run_id", metavar="ID", help="Resume this run, and not the latest.")
@click.option("--failed", is_flag=True, help="Only the cases that did not pass. The run is a preview.")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Only N cases, across slices. A preview.")
@click.option("--target", "targets", multiple=True, metavar="NAME", help="Only this target. A preview.")
@click.option("--only", multiple=True, metavar="COLUMN=VALUE", help="Only these cases. The run is a preview.")
@click.option("--dry-run", is_flag=True, help="Show the planned calls and their greatest cost; call nothing.")
@scheduler_option
@ci_options
def run(
    location: Path,
    as_json: bool,
    resume: bool,
    run_id: str | None,
    failed: bool,
    sample: int | None,
    targets: tuple[str, ...],
    only: tuple[str, ...],
    dry_run: bool,
    scheduler: str | None,
    files: CiFiles,
) -> None:
    """Run a suite and print its leaderboard.

    SUITE is a YAML file, or a folder that holds suite.yaml. With --baseline, a case that dropped is asked
    again before it is blamed; those calls change no score.

    \b
    Example:
      truemark run my-shop --only tags=asks-russian
      truemark run evals --baseline baseline.json --junit junit.xml
    """
    from truemark.cli.results import ci_writer, print_report, reporting, run_watched
    from truemark.runs.previews import Selection, selected, to_resume
    from truemark.store import Store
    from truemark.suite import load_suite

    selection = Selection(only, targets, sample, failed)
    if dry_run:
        load_env(location)
        _print_plan(location, selection, as_json)
        return
    load_env_to_run(location)
    with stdout_for_data() as stdout:
        suite = load_suite(location, "plan" if scheduler else "run")
        with Store() as store:
            if resume or run_id:
                suite, earlier = to_resume(suite, selection, store, run_id)
            else:
                suite, earlier = selected(suite, selection, store), None
            writer = ci_writer(files, suite.path, is_preview=bool(suite.only))
            summary = run_watched(suite, store, earlier, scheduler)
            if writer:
                writer.confirm_drops(suite, store, summary, scheduler)
            with reporting(store, summary, writer) as report, while_read(stdout):
                print_report(stdout, report, as_json=as_json)
    sys.exit(report.exit_code)


def _print_plan(location: Path, selection: "Selection", as_json: bool) -> None:
    from truemark.report.listings import print_estimates
    from truemark.report.screen import Screen
    from truemark.runs.previews import selected
    from truemark.runs.spending import estimate
    from truemark.store import Store
    from truemark.suite import load_suite

    with stdout_for_data(), Store(create=False) if selection.failed else nullcontext() as store:
        suite = selected(load_suite(location, "plan"), selection, store)
        estimates = estimate(suite)
    if as_json:
        print_json({"planned": estimates})
    else:
        print_estimates(Screen(), estimates, suite.settings.budget)


@click.command()
@run_argument
@json_option
@click.option("--suite", "location", type=click.Path(path_type=Path), help="By default, the run's own file.")
@click.option("--all", "everything", is_flag=True, help="Repeat every grade, changed or not.")
def regrade(run_id: str | None, as_json: bool, location: Path | None, everything: bool) -> None:
    """Grade a stored run again with the suite's present checks.

    No target is called. Only grades that changed or were ungraded are repeated; the earlier ones are kept.

    \b
    Example:
      truemark regrade
    """
    from truemark.cli.results import print_result
    from truemark.report.listings import print_flips
    from truemark.report.screen import Screen
    from truemark.runs.regrading import regrade_run
    from truemark.suite import load_suite
    from truemark.waiting import wait_for

    with stdout_for_data() as stdout, stored_run(run_id, location) as (store, run):
        location = location or Path(run.path)
        load_env(location)
        regraded = wait_for(regrade_run(load_suite(location, "grade"), store, run, everything=everything))
        changes = {"grades_repeated": regraded.grades_repeated, "flips": regraded.flips}
        with while_read(stdout):
            print_result(stdout, store, regraded.summary, as_json=as_json, **changes)
            if not as_json:
                print_flips(Screen(stdout), regraded)
    sys.exit(regraded.summary.exit_code)


@click.command()
@click.argument("location", metavar="SUITE", type=click.Path(path_type=Path))
@click.argument("other", type=click.Path(path_type=Path))
def adopt(location: Path, other: Path) -> None:
    """Count another folder's runs, and its boards, as this suite's.

    OTHER is the file or folder of a suite of the same name, such as an earlier checkout. It need not exist.

    \b
    Example:
      truemark adopt evals ../old-checkout/evals
    """
    from truemark.report.screen import Screen, counted
    from truemark.runs import ownership
    from truemark.store import Store
    from truemark.suite import load_suite

    load_env(location)
    with stdout_for_data() as stdout, Store(create=False) as store:
        suite = load_suite(location, "plan")
        adopted = ownership.adopt(store, suite, other)
        Screen(stdout).line(f"{suite.path} has adopted {counted(adopted, 'run')}.")
