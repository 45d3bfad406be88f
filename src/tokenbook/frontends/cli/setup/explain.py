"""`explain`: how a status line input becomes each segment."""

from typing import BinaryIO

import click

from tokenbook.core.errors import TokenbookError
from tokenbook.frontends.cli.console import echo
from tokenbook.frontends.cli.setup.explain_view import explain_data, explain_lines
from tokenbook.present.data import json_text
from tokenbook.statusline.main import MAX_INPUT_BYTES, moment_of


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--json", "as_json", is_flag=True, help="Print the explanation as JSON.")
def explain(file: BinaryIO, as_json: bool) -> None:
    """Show how the status line works out each of its parts, called segments.

    Reads Claude Code's JSON from FILE or stdin, and records nothing.
    """
    try:
        now = moment_of(b"" if file.isatty() else file.read(MAX_INPUT_BYTES + 1))
    except ValueError as error:
        raise TokenbookError(str(error)) from error
    echo(json_text(explain_data(now)) if as_json else "\n".join(explain_lines(now)) + "\n")
