"""`truemark completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {shell.name: shell for shell in (BashComplete, ZshComplete, FishComplete)}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a script that completes truemark's commands in a shell.

    \b
    Example:
      truemark completion bash >> ~/.bashrc
    """
    click.echo(_SHELLS[shell](context.find_root().command, {}, "truemark", "_TRUEMARK_COMPLETE").source())
