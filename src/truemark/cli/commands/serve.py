"""`truemark serve`."""

from typing import TYPE_CHECKING

import click

from truemark.cli.gate_options import gate_options
from truemark.cli.options import listening_options

if TYPE_CHECKING:
    from truemark.gate import GateSettings
    from truemark.web.hosting import Access

MOST_WORKERS = 256


@click.command()
@listening_options(default_port=7351)
@click.option(
    "--workers",
    type=click.IntRange(1, MOST_WORKERS),
    metavar="N",
    default=1,
    show_default=True,
    help="Processes to judge in.",
)
@click.option(
    "--record", is_flag=True, help="Store each request's texts and verdict, for review in truemark view."
)
@gate_options
def serve(settings: "GateSettings", access: "Access", workers: int, record: bool) -> None:
    """Serve the gate over HTTP.

    The routes are POST /v1/gate, POST /v1/gate/batch, /health, /metrics and /openapi.json. No text is stored
    unless --record is given. Ctrl-C or SIGTERM finishes the requests under way.

    \b
    Example:
      truemark serve --workers 4
      curl localhost:7351/v1/gate --json '{"context": "It costs $5.", "response": "It costs $6."}'
    """
    from truemark.web.service import Service

    service = Service(settings.build, access, workers, record)
    service.run(lambda url: click.echo(f"The gate is at {url}/v1/gate (Ctrl-C stops it)", err=True))
