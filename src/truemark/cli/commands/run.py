"""`truemark run`."""

import sys
from pathlib import Path

import click

from truemark.cli.ci_options import CiFiles, ci_options
from truemark.cli.environment import load_env
from truemark.cli.output import json_option, print_json, scheduler_option, stdout_for_data, while_read


@click.command()
@click.argument("location", metavar="SUITE", type=click.Path(path_type=Path))
@json_option
@click.option("--resume", is_flag=True, help="Do what the last run left pending or lost to an outside cause.")
@click.option("--only", multiple=True, metavar="COLUMN=VALUE", help="Only these cases. The run is a preview.")
@click.option("--dry-run", is_flag=True, help="Show the planned calls and their greatest cost; call nothing.")
@scheduler_option
@ci_options
def run(
    location: Path,
    as_json: bool,
    resume: bool,
    only: tuple[str, ...],
    dry_run: bool,
    scheduler: str | None,
    files: CiFiles,
) -> None:
    """Run a suite and print its leaderboard.

    SUITE is a YAML file, or a folder that holds suite.yaml.

    \b
    Example:
      truemark run my-shop --only tags=asks-russian
      truemark run evals --baseline baseline.json --junit junit.xml
    """
    from truemark.cli.delivery import Delivery, print_findings
    from truemark.cli.running import run_watched
    from truemark.runs.planning import run_to_resume
    from truemark.store import Store
    from truemark.suite import load_suite

    load_env(location)
    if dry_run:
        _print_plan(location, only, as_json)
        return
    with stdout_for_data() as stdout:
        suite = load_suite(location, "plan" if scheduler else "run").narrowed(only)
        delivery = Delivery(files, suite.path, is_preview=bool(suite.only))
        with Store() as store:
            summary = run_watched(suite, store, run_to_resume(store, suite) if resume else None, scheduler)
            with delivery.of(store, summary) as findings, while_read(stdout):
                print_findings(stdout, findings, as_json=as_json)
    sys.exit(findings.exit_code)


def _print_plan(location: Path, only: tuple[str, ...], as_json: bool) -> None:
    from truemark.report.listings import print_estimates
    from truemark.report.screen import Screen
    from truemark.runs.spending import estimate
    from truemark.suite import load_suite

    with stdout_for_data():
        estimates = estimate(load_suite(location, "plan").narrowed(only))
    if as_json:
        print_json({"planned": estimates})
    else:
        print_estimates(Screen(), estimates)
