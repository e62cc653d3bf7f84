"""`truemark show`."""

import sys
from itertools import islice

import click

from truemark.cli.output import json_option, run_argument
from truemark.errors import InputError, did_you_mean


@click.command()
@run_argument
@json_option
@click.option("--target", metavar="NAME", help="List only this target's replies.")
@click.option("--case", "case_id", metavar="ID", help="List this case's replies, passed ones too.")
@click.option(
    "--limit", type=click.IntRange(0), default=50, show_default=True, help="The most replies to list."
)
def show(run_id: str | None, as_json: bool, target: str | None, case_id: str | None, limit: int) -> None:
    """Print a run's summary, and the replies that did not pass.

    RUN is a run's id, or its beginning; by default the latest. The exit code is the run's.

    \b
    Example:
      truemark show --target careful
    """
    from truemark.cli.results import print_result, trial_json
    from truemark.report.listings import print_trials
    from truemark.report.screen import Screen
    from truemark.runs.summarizing import summarize
    from truemark.store import Store

    with Store(create=False) as store:
        run = store.runs.get(run_id)
        names = [planned.name for planned in run.plan.targets]
        if target is not None and target not in names:
            raise InputError(f"Run {run.id} has no target '{target}'.{did_you_mean(target, names)}")
        if case_id is not None and not list(store.runs.cases(run, [case_id])):
            raise InputError(f"Run {run.id} has no case '{case_id}'.")
        summary = summarize(store, run)
        if case_id is None:
            found = store.trials.read(run, target=target, states=("failed", "error", "ungraded"))
        else:
            found = store.trials.read(run, target=target, case_ids=[case_id])
        trials = list(islice(found, limit))
        more = next(found, None) is not None
        listed = {"trials": [trial_json(trial) for trial in trials], "more_trials": more}
        print_result(sys.stdout, store, summary, as_json=as_json, **listed)
        if not as_json:
            shown = {trial.case for trial in trials}
            print_trials(
                Screen(), trials, {c.case.id: c.case for c in store.runs.cases(run) if c.case.id in shown}
            )
            if more:
                click.echo(f"\nThese are the first {limit}; raise --limit, or use: truemark view")
    sys.exit(summary.exit_code)
