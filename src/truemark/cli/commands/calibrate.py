"""`truemark calibrate`."""

import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from truemark.cli.gate_options import Share, local_gate_options
from truemark.cli.options import json_option
from truemark.cli.output import print_json
from truemark.errors import BAD_INPUT, FELL_SHORT, NOT_MEASURED, InputError, Problem

if TYPE_CHECKING:
    from truemark.gate import GateSettings
    from truemark.gate.calibration import Bounded, Labelled


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--tolerance", type=Share(), default="5%", show_default=True, help="The share to keep to.")
@click.option(
    "--of",
    type=click.Choice(["served", "hallucinations"], case_sensitive=False),
    default="served",
    show_default=True,
    help="Bound the share of served answers that are hallucinated, or of hallucinations that are served.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    default="policy.yaml",
    show_default=True,
    help="Where to write the policy.",
)
@click.option("--force", is_flag=True, help="Replace that file if it exists.")
@json_option
@local_gate_options
def calibrate(
    settings: "GateSettings",
    file: str,
    tolerance: float,
    of: "Bounded",
    out: Path,
    force: bool,
    as_json: bool,
) -> None:
    """Write a policy that limits the hallucinations served.

    FILE is a random sample of answers, as for `truemark gate`, with a column `hallucinated` of yes or no.
    The exit code is 1 if no policy can keep to the share, and 3 if the labels are too few to tell.

    \b
    Example:
      truemark calibrate labelled.csv --tolerance 5% --out policy.yaml
    """
    from truemark.gate import Policy, calibration
    from truemark.report.gate import print_calibration, promise_of
    from truemark.report.screen import Screen

    if not 0 < tolerance < 1:
        raise InputError("No sample can show a tolerance of 0%, and 100% needs none. Give one in between.")
    if out.exists() and not force:
        raise InputError(f"{out} exists. Replace it with --force, or choose another --out.")
    if not out.parent.is_dir():
        raise InputError(f"There is no folder {out.parent} to write the policy in.")
    policy = settings.policy or Policy.default()
    result = calibration.calibrate(policy, _labelled(settings, file), tolerance, of)
    if result.bar is not None:
        heading = f"# Calibrated on {result.before.answers} answers: {promise_of(result)}.\n"
        out.write_text(heading + policy.accepting_from(result.bar).to_yaml(), encoding="utf-8")
    if as_json:
        print_json(result)
    else:
        print_calibration(Screen(), result)
    if result.shortfall:
        click.echo("No policy was written.", err=True)
        sys.exit(FELL_SHORT if result.shortfall.labels_needed is None else NOT_MEASURED)
    click.echo(f"Wrote {out}.", err=True)


def _labelled(settings: "GateSettings", file: str) -> list["Labelled"]:
    from truemark.cli.logs import Complaints, chunks_of, map_chunks, notify
    from truemark.gate.labels import LABEL_COLUMNS, measure_chunk
    from truemark.inputs.files import name_of
    from truemark.report.screen import counted

    answers, unlabelled, complaints = [], 0, Complaints()
    chunks = chunks_of([file], complaints, LABEL_COLUMNS)
    for result in chain.from_iterable(map_chunks(measure_chunk, settings, chunks)):
        if result is None:
            unlabelled += 1
        elif isinstance(result, Problem):
            complaints.add(result)
        else:
            answers.append(result)
    if complaints.count:
        sys.exit(BAD_INPUT)
    if not answers:
        raise InputError(
            Problem("No row has a label. Add a column `hallucinated` of yes or no.", name_of(file))
        )
    if unlabelled:
        notify(f"Left out {counted(unlabelled, 'row')} with no label.")
    return answers
