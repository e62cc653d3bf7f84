"""`truemark audit`."""

from pathlib import Path

import click

from truemark.cli.environment import load_env
from truemark.cli.output import json_option, print_json, run_argument, stdout_for_data

_FILE = click.Path(path_type=Path)


@click.command()
@run_argument
@json_option
@click.option("--labels", type=_FILE, metavar="FILE", help="People's labels: case, target, check, label.")
@click.option("--ratings", type=_FILE, metavar="FILE", help="People's ratings of translations.")
def audit(run_id: str | None, as_json: bool, labels: Path | None, ratings: Path | None) -> None:
    """Say why a run might not be trusted, with replies to read.

    No target is called and no grade is changed. A judge is asked again about at most 40 replies for each
    check. Findings are advice: the exit code is 0 unless the input is bad.

    \b
    Example:
      truemark audit --labels labels.csv
    """
    from truemark.report.audit import print_audit
    from truemark.report.screen import Screen
    from truemark.runs.audit.auditing import audit_run
    from truemark.store import Store
    from truemark.waiting import wait_for

    with stdout_for_data() as stdout, Store(create=False) as store:
        run = store.runs.get(run_id)
        load_env(Path(run.path))
        result = wait_for(audit_run(store, run, labels=labels, ratings=ratings))
        if as_json:
            print_json(result, stream=stdout)
        else:
            print_audit(Screen(stdout), result)
