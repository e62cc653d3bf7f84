"""`truemark view`."""

from typing import TYPE_CHECKING

import click

from truemark.cli.listening import listening_options

if TYPE_CHECKING:
    from truemark.web.access import Access


@click.command()
@listening_options(default_port=7350)
def view(access: "Access") -> None:
    """Read and label runs and gate verdicts in a browser.

    \b
    Example:
      truemark view --port 8000
    """
    import asyncio

    from truemark.store import Store
    from truemark.web.hosting import host_until_stopped, listen
    from truemark.web.viewer import viewer_app

    def announce(url: str) -> None:
        click.echo(f"The viewer is at {url} (Ctrl-C stops it)", err=True)

    with listen(access) as listener, Store() as store:
        asyncio.run(host_until_stopped(viewer_app(store, access), listener, announce))
