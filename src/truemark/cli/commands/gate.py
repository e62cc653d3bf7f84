"""`truemark gate`."""

import sys
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

import click

from truemark.cli.gate_options import Share, gate_options
from truemark.cli.options import scheduler_option
from truemark.cli.output import stdout_for_data
from truemark.errors import BAD_INPUT

if TYPE_CHECKING:
    from truemark.gate import GateSettings


@click.command()
@click.argument(
    "files", metavar="FILE...", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
@click.option("--json", "as_json", is_flag=True, help="Print a verdict a line, in the order of the rows.")
@click.option("--worst", default=10, type=click.IntRange(0), show_default=True, help="How many rows to show.")
@click.option("--min-accepted", type=Share(), help="Exit 1 if a smaller share is accepted, as in 80%.")
@click.option("--workers", type=click.IntRange(1), help="Processes for a big file.  [default: all cores]")
@click.option("--print-policy", is_flag=True, help="Print the policy, to edit it, and score nothing.")
@scheduler_option
@gate_options
def gate(
    settings: "GateSettings",
    files: tuple[str, ...],
    as_json: bool,
    worst: int,
    min_accepted: float | None,
    workers: int | None,
    print_policy: bool,
    scheduler: str | None,
) -> None:
    """Decide for each logged answer whether it may be served.

    FILE is a table with the columns query, context and response, or those of Ragas or DeepEval.
    Give - for standard input. A REJECT is a measurement: the exit code is 0 unless you set a bar.

    \b
    Example:
      truemark gate answers.jsonl
      truemark gate --print-policy > policy.yaml
      truemark gate answers.jsonl --policy policy.yaml --json
    """
    from truemark.cli.logs import Complaints, chunks_of, map_chunks, notify, report_chunk
    from truemark.gate import Policy
    from truemark.gate.log_summary import LogSummary
    from truemark.report.gate import log_warnings, print_log_summary
    from truemark.report.screen import Screen

    if print_policy:
        click.echo((settings.policy or Policy.default()).to_yaml(), nl=False)
        return
    if not files:
        raise click.UsageError("Name a file of answers, or - for standard input.")
    summary, complaints = LogSummary(worst), Complaints()
    work = partial(report_chunk, json_encoding=sys.stdout.encoding if as_json else None, worst=worst)
    reports = map_chunks(work, settings, chunks_of(files, complaints), workers, scheduler)
    with stdout_for_data() as stdout, closing(reports):
        for report in reports:
            stdout.write(report.json_lines)
            summary.merge(report.summary)
            complaints.add(*report.problems)
    if summary.scored and not as_json:
        print_log_summary(Screen(), summary)
    for warning in log_warnings(summary, min_accepted):
        notify(warning)
    sys.exit(BAD_INPUT if complaints.count else summary.exit_code(min_accepted))
