"""`truemark runs`."""

import click

from truemark.cli.output import json_option, print_json


@click.command()
@json_option
@click.option("--suite", metavar="NAME", help="Only the runs of this suite.")
def runs(as_json: bool, suite: str | None) -> None:
    """List the stored runs, newest first.

    \b
    Example:
      truemark runs --suite shop
    """
    from truemark.cli.results import summary_json
    from truemark.report.listings import print_runs
    from truemark.report.screen import Screen
    from truemark.runs.summarizing import summarize
    from truemark.store import NoStore, Store

    try:
        with Store(create=False) as store:
            summaries = [summarize(store, run) for run in store.runs.all(suite)]
    except NoStore:
        summaries = []
    if as_json:
        print_json([summary_json(summary) for summary in summaries])
    elif summaries:
        print_runs(Screen(), summaries)
    else:
        click.echo("There are no runs yet. Start one with: truemark run SUITE", err=True)
