"""`truemark regrade`."""

import sys
from pathlib import Path

import click

from truemark.cli.environment import load_env
from truemark.cli.output import json_option, run_argument, stdout_for_data, while_read


@click.command()
@run_argument
@json_option
@click.option("--suite", "location", type=click.Path(path_type=Path), help="By default, the run's own file.")
def regrade(run_id: str | None, as_json: bool, location: Path | None) -> None:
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
    from truemark.store import Store
    from truemark.suite import load_suite
    from truemark.waiting import wait_for

    with stdout_for_data() as stdout, Store(create=False) as store:
        run = store.runs.get(run_id)
        location = location or Path(run.path)
        load_env(location)
        regraded = wait_for(regrade_run(load_suite(location, "grade"), store, run))
        changes = {"grades_repeated": regraded.grades_repeated, "flips": regraded.flips}
        with while_read(stdout):
            print_result(stdout, store, regraded.summary, as_json=as_json, **changes)
            if not as_json:
                print_flips(Screen(stdout), regraded)
    sys.exit(regraded.summary.exit_code)
