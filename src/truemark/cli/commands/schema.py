"""`truemark schema`."""

import click

from truemark.cli.output import print_json


@click.command()
def schema() -> None:
    """Print a JSON Schema of suite files, for editors.

    Save it, and start a suite file with the line `# yaml-language-server: $schema=suite.schema.json`.

    \b
    Example:
      truemark schema > suite.schema.json
    """
    from truemark.suite.schema import suite_schema

    print_json(suite_schema())
