"""`truemark show`."""

import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from truemark.cli.ci_options import CiFiles, ci_options
from truemark.cli.output import json_option, run_argument, while_read
from truemark.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from truemark.records import Trial
    from truemark.store import Run, Store


@click.command()
@run_argument
@json_option
@click.option("--target", metavar="NAME", help="List only this target's replies.")
@click.option("--case", "case_id", metavar="ID", help="List this case's replies, passed ones too.")
@click.option(
    "--limit", type=click.IntRange(0), default=50, show_default=True, help="The most replies to list."
)
@ci_options
def show(
    run_id: str | None, as_json: bool, target: str | None, case_id: str | None, limit: int, files: CiFiles
) -> None:
    """Print a run's summary, and the replies that did not pass.

    RUN is a run's id, or its beginning; by default the latest. The exit code is the run's.

    \b
    Example:
      truemark show --target careful
      truemark show --save baseline.json
    """
    from truemark.cli.delivery import Delivery, print_findings
    from truemark.cli.results import trial_json
    from truemark.runs.summarizing import summarize
    from truemark.store import Store

    with Store(create=False) as store:
        run = store.runs.get(run_id)
        found = list(islice(_chosen_trials(store, run, target, case_id), limit + 1))
        trials, more = found[:limit], len(found) > limit
        delivery = Delivery(files, Path(run.path), is_preview=run.is_preview)
        with delivery.of(store, summarize(store, run)) as findings, while_read(sys.stdout):
            listed = {"trials": [trial_json(trial) for trial in trials], "more_trials": more}
            print_findings(sys.stdout, findings, as_json=as_json, **listed)
            if not as_json:
                _print_trials(store, run, trials, more)
    sys.exit(findings.exit_code)


def _chosen_trials(store: "Store", run: "Run", target: str | None, case_id: str | None) -> Iterator["Trial"]:
    names = [planned.name for planned in run.plan.targets]
    if target is not None and target not in names:
        raise InputError(f"Run {run.id} has no target '{target}'.{did_you_mean(target, names)}")
    if case_id is None:
        return store.trials.read(run, target=target, states=("failed", "error", "ungraded"))
    if not list(store.runs.cases(run, [case_id])):
        raise InputError(f"Run {run.id} has no case '{case_id}'.")
    return store.trials.read(run, target=target, case_ids=[case_id])


def _print_trials(store: "Store", run: "Run", trials: list["Trial"], more: bool) -> None:
    from truemark.report.listings import print_trials
    from truemark.report.screen import Screen

    shown = {trial.case for trial in trials}
    print_trials(Screen(), trials, {c.case.id: c.case for c in store.runs.cases(run) if c.case.id in shown})
    if more:
        click.echo(f"\nThese are the first {len(trials)}; raise --limit, or use: truemark view")
