"""The gate's commands, `gate` and `calibrate`, and the options that `serve` shares with them."""

import functools
import sys
from collections.abc import Callable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from truemark.cli.options import json_option, scheduler_option
from truemark.cli.output import print_json, stdout_for_data
from truemark.errors import BAD_INPUT, FELL_SHORT, NOT_MEASURED, InputError, Problem

if TYPE_CHECKING:
    from truemark.gate import GateSettings, Policy
    from truemark.gate.calibration import Bounded, Labelled

Command = Callable[..., Any]


class Share(click.ParamType[float]):
    """From 0 to 1, or a percentage."""

    name = "share"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from truemark.tables import to_number

        text = str(value).strip()
        try:
            return to_number(text[:-1], 0, 100) / 100 if text.endswith("%") else to_number(text, 0, 1)
        except ValueError:
            self.fail(f"'{value}' is no share. Write it as in 5% or 0.05.", param, ctx)


_LOCAL_OPTIONS = (
    click.option("--policy", type=click.Path(path_type=Path), metavar="FILE", help="Decide by this policy."),
    click.option(
        "--nli/--no-nli",
        default=True,
        help="Have the local model read each answer, or only compare words and values.  [default: nli]",
    ),
    click.option(
        "--nli-model", metavar="FOLDER", help="Take the models' base weights from here, not the hub."
    ),
)
_JUDGE_OPTIONS = (
    click.option(
        "--judge",
        multiple=True,
        metavar="MODEL",
        help="Send verdicts to this judge, as in anthropic:claude-haiku-4-5. Repeat it for fallbacks.",
    ),
    click.option(
        "--judge-on",
        metavar="DECISIONS",
        help="The decisions that go to the judge, as in review,reject; or none.  [default: review]",
    ),
    click.option("--judge-audit", type=Share(), help="Also send it this random share of ACCEPTs, as in 5%."),
    click.option("--judge-url", metavar="URL", help="The base URL of a judge on a server of your own."),
    click.option("--judge-key-env", metavar="NAME", help="The variable that holds that server's key."),
    click.option("--judge-timeout", type=float, metavar="SECONDS", help="For one response.  [default: 30]"),
)


def local_gate_options(command: Command) -> Command:
    """Adds `--policy` and `--nli`. The command gets them as `settings`, a `GateSettings`."""
    return _with_settings(command, _LOCAL_OPTIONS)


def gate_options(command: Command) -> Command:
    """As `local_gate_options`, with `--judge` too."""
    return _with_settings(command, _LOCAL_OPTIONS + _JUDGE_OPTIONS)


def _with_settings(command: Command, options: tuple[Callable[[Command], Command], ...]) -> Command:
    @functools.wraps(command)
    def with_settings(
        policy: Path | None,
        nli: bool,
        nli_model: str | None,
        judge: tuple[str, ...] = (),
        judge_on: str | None = None,
        judge_audit: float | None = None,
        judge_url: str | None = None,
        judge_key_env: str | None = None,
        judge_timeout: float | None = None,
        **others: Any,
    ) -> Any:
        from truemark.gate import GateSettings, Policy
        from truemark.gate.llm_judge import JUDGE_TIMEOUT

        server = {"base_url": judge_url, "api_key_env": judge_key_env}
        if not judge and (any(server.values()) or {judge_timeout, judge_on, judge_audit} != {None}):
            raise click.UsageError("Name the judge too, as in --judge openai:MODEL.")
        if len(judge) > 1 and any(server.values()):
            raise click.UsageError(
                "--judge-url and --judge-key-env are for one --judge, and not for several."
            )
        settings = GateSettings(
            policy=Policy.load(policy) if policy else None,
            nli=nli and (nli_model or True),
            judges=tuple({"model": model, **server} for model in judge),
            judge_timeout=JUDGE_TIMEOUT if judge_timeout is None else judge_timeout,
            judge_decisions=tuple(set((judge_on or "review").lower().replace(",", " ").split()) - {"none"}),
            judge_audit=judge_audit or 0.0,
        )
        return command(settings=settings, **others)

    decorated: Command = with_settings
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


@click.command()
@click.argument(
    "files", metavar="FILE...", nargs=-1, type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
@click.option("--json", "as_json", is_flag=True, help="Print a verdict a line, in the order of the rows.")
@click.option("--worst", default=10, type=click.IntRange(0), show_default=True, help="How many rows to show.")
@click.option("--min-accepted", type=Share(), help="Exit 1 if a smaller share is accepted, as in 80%.")
@click.option("--workers", type=click.IntRange(1), help="Processes for a big file.  [default: all cores]")
@click.option("--print-policy", is_flag=True, help="Print the policy, to edit it, and score nothing.")
@click.option(
    "--download", is_flag=True, help="Fetch and prepare both models, so that no later use needs a network."
)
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
    download: bool,
    scheduler: str | None,
) -> None:
    """Decide for each logged answer whether it may be served.

    FILE is a table with the columns query, context and response, or those of Ragas or DeepEval.
    Give - for standard input. A REJECT is a measurement: the exit code is 0 unless you set a bar.

    \b
    Example:
      truemark gate --download
      truemark gate answers.jsonl
      truemark gate --print-policy > policy.yaml
      truemark gate answers.jsonl --policy policy.yaml --json
    """
    from truemark.cli.logs import Complaints, chunks_of, map_chunks, notify, report_chunk
    from truemark.gate import Policy
    from truemark.gate.logs import LogSummary
    from truemark.report.gate import log_warnings, print_log_summary
    from truemark.report.screen import Screen

    if print_policy:
        click.echo((settings.policy or Policy.default()).to_yaml(), nl=False)
        return
    if download:
        if not settings.nli:
            raise click.UsageError("--no-nli uses no model, so there is nothing to --download.")
        settings.build().prepare()
        notify("The gate's models are ready.")
        if not files:
            return
    if not files:
        raise click.UsageError("Name a file of answers, or - for standard input.")
    summary, complaints = LogSummary(worst), Complaints()
    work = functools.partial(
        report_chunk, json_encoding=sys.stdout.encoding if as_json else None, worst=worst
    )
    reports = map_chunks(work, settings, chunks_of(files, settings, complaints), workers, scheduler)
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
    The exit code is 1 if no useful policy keeps to the share, and 3 if the labels are too few or not random.

    \b
    Example:
      truemark calibrate labelled.csv --tolerance 5% --out policy.yaml
    """
    from dataclasses import replace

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
    answers, bias = _labelled(settings, file, policy)
    if bias:
        refusal = f"No bound can be stated. {bias}"
        result = calibration.Calibration(tolerance, of, calibration.load_of(policy, answers), refusal=refusal)
    else:
        result = calibration.calibrate(policy, answers, tolerance, of)
    if result.bar is not None:
        heading = f"# Calibrated on {result.before.answers} answers: {promise_of(result)}.\n"
        calibrated = replace(result.applied_to(policy), calibrated_with_nli=bool(settings.nli))
        out.write_text(heading + calibrated.to_yaml(), encoding="utf-8")
    if as_json:
        print_json(result)
    else:
        print_calibration(Screen(), result)
    if result.bar is None:
        click.echo("No policy was written.", err=True)
        needs_labels = bias or (result.shortfall and result.shortfall.labels_needed)
        sys.exit(NOT_MEASURED if needs_labels else FELL_SHORT)
    click.echo(f"Wrote {out}.", err=True)


def _labelled(settings: "GateSettings", file: str, policy: "Policy") -> tuple[list["Labelled"], str | None]:
    from truemark.cli.logs import Complaints, chunks_of, map_chunks, notify
    from truemark.gate.labels import LABEL_COLUMNS, measure_chunk, random_sample
    from truemark.inputs.files import name_of
    from truemark.report.screen import counted

    rows, complaints = [], Complaints()
    chunks = chunks_of([file], settings, complaints, LABEL_COLUMNS)
    for result in chain.from_iterable(map_chunks(measure_chunk, settings, chunks)):
        if isinstance(result, Problem):
            complaints.add(result)
        else:
            rows.append(result)
    if complaints.count:
        sys.exit(BAD_INPUT)
    if not (labelled := sum(row.answer is not None for row in rows)):
        raise InputError(
            Problem("No row has a label. Add a column `hallucinated` of yes or no.", name_of(file))
        )
    answers, bias = random_sample(rows, policy)
    if unlabelled := len(rows) - labelled:
        notify(f"Left out {counted(unlabelled, 'row')} with no label.")
    if others := labelled - len(answers):
        notify(f"Left out {counted(others, 'labelled row')} that chance did not choose.")
    return answers, bias
