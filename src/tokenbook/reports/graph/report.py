"""`graph`: the dashboard's charts, printed once."""

import shutil

import click

from tokenbook.engine.one_session import chosen_session, session_choice
from tokenbook.frontends.cli.console import echo, terminal_width, wants_ascii, warn
from tokenbook.frontends.cli.options import ReportOptions, scope_options
from tokenbook.present.plot import as_ascii
from tokenbook.reports.graph.chart_option import chart_option
from tokenbook.reports.graph.detail import session_detail
from tokenbook.reports.graph.view import graph_parts

_LOWEST, _TALLEST = 11, 20


@click.command()
@session_choice
@chart_option("delta")
@click.option("--minutes", type=click.IntRange(1), help="Chart only the session's last minutes.")
@click.option("--ascii", "is_ascii", is_flag=True, help="Default: only without a UTF-8 locale.")
@click.option("--no-color", is_flag=True, help="Default: colour on a terminal.")
@scope_options
def graph(
    options: ReportOptions,
    session_id: str | None,
    file: str | None,
    kind: str,
    minutes: int | None,
    is_ascii: bool,
    no_color: bool,
) -> None:
    """Print a session's charts once, for pipes and logs."""
    with chosen_session(options, session_id, file) as (book, session, remarks, problems):
        detail = session_detail(book, session)
    height = min(max(shutil.get_terminal_size().lines // 3, _LOWEST), _TALLEST)
    text = "\n".join(graph_parts(detail, kind, minutes, (terminal_width(), height), options.now))
    echo(as_ascii(text) if is_ascii or wants_ascii() else text, no_color)
    problems.warn()
    for remark in remarks:
        warn(remark)
