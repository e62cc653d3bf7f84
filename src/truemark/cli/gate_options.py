"""The options that every command with a gate shares."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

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
    click.option("--nli", is_flag=True, help="Have a local entailment model read the claims in doubt."),
    click.option("--nli-model", metavar="NAME", help="As --nli, with this Hugging Face model or folder."),
)
_JUDGE_OPTIONS = (
    click.option(
        "--judge",
        multiple=True,
        metavar="MODEL",
        help="Send REVIEW verdicts to this judge, as in anthropic:claude-haiku-4-5. Repeat it for fallbacks.",
    ),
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
        judge_url: str | None = None,
        judge_key_env: str | None = None,
        judge_timeout: float | None = None,
        **others: Any,
    ) -> Any:
        from truemark.gate import GateSettings, Policy
        from truemark.gate.llm_judge import JUDGE_TIMEOUT
        from truemark.gate.nli import DEFAULT_NLI_MODEL

        server = {"base_url": judge_url, "api_key_env": judge_key_env}
        if not judge and (any(server.values()) or judge_timeout is not None):
            raise click.UsageError("Name the judge too, as in --judge openai:MODEL.")
        if len(judge) > 1 and any(server.values()):
            raise click.UsageError(
                "--judge-url and --judge-key-env are for one --judge, and not for several."
            )
        settings = GateSettings(
            policy=Policy.load(policy) if policy else None,
            nli=nli_model or (DEFAULT_NLI_MODEL if nli else None),
            judges=tuple({"model": model, **server} for model in judge),
            judge_timeout=JUDGE_TIMEOUT if judge_timeout is None else judge_timeout,
        )
        return command(settings=settings, **others)

    decorated: Command = with_settings
    for option in reversed(options):
        decorated = option(decorated)
    return decorated
