"""The options that say where `view` and `serve` listen, and for whom."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., None]


def listening_options(default_port: int) -> Callable[[Command], Command]:
    """The command receives them as `access`."""

    def decorate(command: Command) -> Command:
        @click.option(
            "--port",
            type=click.IntRange(0, 65535),
            metavar="N",
            default=default_port,
            show_default=True,
            help="0 picks a free one.",
        )
        @click.option(
            "--host",
            metavar="ADDRESS",
            default="127.0.0.1",
            show_default=True,
            help="Any address but loopback needs a token.",
        )
        @click.option(
            "--token",
            envvar="TRUEMARK_TOKEN",
            help="What callers must send. Prefer TRUEMARK_TOKEN: other users can see an option.",
        )
        @click.option(
            "--allow-host",
            "names",
            metavar="NAME",
            multiple=True,
            help="Also answer to this name, as behind a proxy.",
        )
        @wraps(command)
        def with_access(
            port: int, host: str, token: str | None, names: tuple[str, ...], **others: Any
        ) -> None:
            from truemark.web.access import Access

            command(access=Access(host, port, token and token.strip(), names), **others)

        return with_access

    return decorate
