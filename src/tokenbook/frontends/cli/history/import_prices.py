"""`prices import`."""

from typing import BinaryIO

import click

from tokenbook.actions.import_prices import Imported, import_prices
from tokenbook.core import paths
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.engine.book.workspace import Workspace
from tokenbook.frontends.cli import console
from tokenbook.reports.prices.compute import unpriced_models
from tokenbook.reports.prices.view import own_price_hint


@click.command()
@click.argument("file", type=click.File("rb"))
def prices_import(file: BinaryIO) -> None:
    """Add the prices of models that have none, from a list that you downloaded.

    FILE is models.dev's api.json or LiteLLM's model_prices_and_context_window.json. For standard
    input, give -.
    """
    workspace = console.workspace()
    before = unpriced_models(workspace)
    name = getattr(file, "name", "<stdin>").replace("<stdin>", "standard input")
    imported = import_prices(workspace, file, name)
    for line in _lines(workspace, imported, before):
        click.echo(printable(line))
    if unreadable := imported.unreadable:
        console.warn(
            f"left out {counted(len(unreadable), 'unusable price')}, such as {unreadable[0]}."
        )


def _lines(workspace: Workspace, imported: Imported, before: list[str]) -> list[str]:
    lines = []
    if imported.differences:
        lines.append(f"tokenbook keeps its own price where {imported.source} differs:")
        lines += [f"  {one.model} at {one.seller}: {one.rates}" for one in imported.differences]
        lines += ["Each pair is ours, then the list's, in US dollars per million tokens.", ""]
    lines.append(
        f"Imported {counted(imported.models, 'model')} from {imported.source}."
        " They are used only where tokenbook has no price."
    )
    still = unpriced_models(workspace)
    if priced := [one for one in before if one not in still]:
        lines.append(f"Now priced in your history: {', '.join(priced)}.")
    if still:
        lines.append(f"Still unpriced: {', '.join(still)}.")
        lines.append(own_price_hint(paths.prices_file(workspace.home), still[0]))
    return [*lines, f"To undo every import, delete {imported.path}"]
