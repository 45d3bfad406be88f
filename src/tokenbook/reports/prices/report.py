"""`prices`: the rates that apply."""

from collections.abc import Sequence
from datetime import UTC

import click

from tokenbook.core import paths
from tokenbook.engine.periods import moment
from tokenbook.frontends.cli.console import show
from tokenbook.frontends.cli.options import format_options, limit
from tokenbook.pricing.load import load_prices
from tokenbook.reports.prices.compute import price_list
from tokenbook.reports.prices.view import prices_output
from tokenbook.sources.times import now_ms


@click.command()
@click.argument("models", metavar="[MODEL]...", nargs=-1)
@click.option("--date", default="today", metavar="WHEN", help="The prices of this UTC day.")
@format_options()
def prices(models: Sequence[str], date: str, form: str) -> None:
    """The rates that apply, with their sources.

    Lists every model, or the ids given, in any spelling that a transcript may have.
    """
    day = moment(max(limit("--date", date, UTC, now_ms()), 0), UTC).date()
    listed = price_list(load_prices(paths.prices_file()), day, list(models))
    show(prices_output(listed, paths.prices_file()), form)
