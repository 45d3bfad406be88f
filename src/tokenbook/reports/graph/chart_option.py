"""`--type`, for the commands that draw a session."""

from collections.abc import Callable
from typing import Any

import click

from tokenbook.reports.graph.charts import TYPES


def chart_option(default: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--type",
        "kind",
        type=click.Choice(list(TYPES), case_sensitive=False),
        default=default,
        help=f"The chart to show. Default: {default}. `both` is cumulative and delta.",
    )
