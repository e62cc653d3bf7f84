"""The command `serve`."""

from typing import TYPE_CHECKING, Any

import click

from truemark.cli.commands.gate import gate_options
from truemark.cli.options import listening_options

if TYPE_CHECKING:
    from truemark.gate import GateSettings
    from truemark.web.hosting import Access

MAX_WORKERS = 256
MAX_ATTEMPTS = 10


@click.command()
@listening_options(default_port=7351)
@click.option("--upstream", metavar="URL", help="Stand in front of the OpenAI API at this base URL.")
@click.option(
    "--mode",
    type=click.Choice(["shadow", "annotate", "block"], case_sensitive=False),
    help="Only count its answers' verdicts, add them, or serve only what is cleared.  [default: shadow]",
)
@click.option(
    "--attempts",
    type=click.IntRange(1, MAX_ATTEMPTS),
    metavar="N",
    help="The most calls that block makes for one answer.  [default: 3]",
)
@click.option("--fallback", metavar="TEXT", help="What block serves when no answer is cleared.")
@click.option(
    "--workers",
    type=click.IntRange(1, MAX_WORKERS),
    metavar="N",
    default=1,
    show_default=True,
    help="Processes to judge in.",
)
@click.option(
    "--queue",
    type=click.IntRange(1),
    metavar="N",
    help="Requests that may wait for a worker's gate.  [default: 256]",
)
@click.option(
    "--record", is_flag=True, help="Store each request's texts and verdict, for review in truemark view."
)
@gate_options
def serve(
    settings: "GateSettings",
    access: "Access",
    upstream: str | None,
    workers: int,
    queue: int | None,
    record: bool,
    **proxying: Any,
) -> None:
    """Serve the gate over HTTP, or in front of a model.

    The routes are POST /v1/gate, POST /v1/gate/batch, /health, /metrics and /openapi.json. With --upstream,
    an application changes only its OpenAI base_url, to this server's /v1. No text is stored unless --record
    is given. Ctrl-C or SIGTERM finishes the requests under way.

    \b
    Example:
      truemark serve --workers 4
      curl localhost:7351/v1/gate --json '{"context": "It costs $5.", "response": "It costs $6."}'
      truemark serve --upstream https://api.openai.com/v1 --mode block
    """
    given = {name: value for name, value in proxying.items() if value is not None}
    if given and upstream is None:
        raise click.UsageError(f"--{min(given)} is for a proxy. Name its server with --upstream URL.")
    if (others := given.keys() - {"mode"}) and given.get("mode") != "block":
        raise click.UsageError(f"--{min(others)} is for --mode block.")

    from truemark.web.service.app import Service
    from truemark.web.service.judging import MAX_WAITING
    from truemark.web.service.proxy import ProxySettings
    from truemark.web.service.upstream import base_url

    proxy = None if upstream is None else ProxySettings(base_url(upstream), **given)

    def announce(url: str) -> None:
        where = f"{url}/v1/gate"
        if proxy:
            where = f"{url}/v1, which is the base_url for {proxy.upstream} in {proxy.mode} mode"
        click.echo(f"The gate is at {where} (Ctrl-C stops it)", err=True)

    Service(settings, access, workers, record, queue or MAX_WAITING, proxy).run(announce)
