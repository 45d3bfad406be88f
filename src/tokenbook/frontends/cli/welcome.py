"""`tokenbook` alone: the current session, the cost of today and this month, and what to run."""

import os
import shlex
from collections.abc import Iterator

import click

from tokenbook.core import zones
from tokenbook.core.errors import NotFound, TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import current_span, period_label
from tokenbook.engine.book.query import Span
from tokenbook.engine.book.workspace import Workspace
from tokenbook.engine.keys.lookup import knows_session
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.grouping import Grouped, grouped
from tokenbook.frontends.cli import console
from tokenbook.present.blocks import Block, Column, Finding, Findings, Notes, Table
from tokenbook.present.media import drawn
from tokenbook.reports.answer import ask
from tokenbook.reports.parts import measures
from tokenbook.reports.registry import report_named
from tokenbook.reports.session.compute import SessionReport
from tokenbook.setup import hooks
from tokenbook.sources.source import INPUTS

_NO_SESSIONS = """\
tokenbook reads your coding agent's logs, so try again after your next prompt.

  tokenbook demo     See what it shows, on a made-up history
  tokenbook doctor   Check the set-up
  tokenbook help     List the commands"""

_FULL_ZONES = (zones.DUMP, zones.EXDUMP, zones.DEAD)
# A day stands out if it costs this many times the average, of at least this many other days.
_TIMES_USUAL, _LEAST_DAYS = 2, 3


def welcome() -> None:
    workspace, width = console.workspace(), console.terminal_width()
    try:
        answer = ask(workspace, report_named("session"), {})
    except NotFound as error:
        raise click.ClickException(f"{printable(str(error))}\n\n{_NO_SESSIONS}") from error
    console.echo(answer.text("table", width))
    console.warn(*(said := answer.warnings("table")))
    try:
        with open_book(workspace) as book:
            console.warn(*(one for one in book.problems.warnings() if one not in said))
            console.echo("\n" + drawn(_ending(book, answer.result), "table", width))
    except TokenbookError as error:  # the session was shown, so the command has not failed
        console.warn(f"cannot add up this month: {error}")


def _ending(book: Book, session: SessionReport) -> list[Block]:
    days = grouped(book.within(Span(*current_span("month", book.now, book.zone))), ["day"])
    label = period_label("day", book.moment(book.now).date())
    today = next((row.measures for row in days.rows if row.key == (label,)), Measures())
    steps = [next(_worth_a_look(book, session, days, today)), *_set_up(book.workspace)]
    periods = Column("All sessions", ["Today", "This month"])
    return [
        Table([periods, *measures.cost_columns([today, days.totals])]),
        Notes(list(_left_out(days.totals))),
        Findings([*steps, Finding("To list every command:", "tokenbook help")]),
    ]


def _left_out(month: Measures) -> Iterator[str]:
    if count := month.unpriced_responses:
        yield f"This month's cost leaves out {counted(count, 'response')} with no known price."
    if count := month.unfinished_responses:
        yield f"The logs have no final token count for {counted(count, 'response')} this month."


def _worth_a_look(
    book: Book, session: SessionReport, days: Grouped, today: Measures
) -> Iterator[Finding]:
    """The most useful comes first."""
    if not days.totals.responses:
        yield Finding("To see the earlier months:", "tokenbook monthly")
    if session.context.zone in _FULL_ZONES and knows_session(book.able_to(INPUTS), session.session):
        command = f"tokenbook context {shlex.quote(session.session)}"
        yield Finding("This session has a large context. To see what fills it:", command)
    others = [row.measures for row in days.rows if row.measures is not today]
    if len(others) >= _LEAST_DAYS and not any(one.is_lower_bound for one in others):
        usual = sum(one.priced_usd for one in others) / len(others)
        if today.priced_usd > _TIMES_USUAL * usual:
            statement = "Today cost more than twice this month's average day of work. To see why:"
            yield Finding(statement, "tokenbook prompts --since today --top 5")
    if days.totals.unpriced_responses:
        yield Finding("Some responses have no price. To see which models:", "tokenbook prices")
    yield Finding("To see what you could change:", "tokenbook advise")


def _set_up(workspace: Workspace) -> Iterator[Finding]:
    is_set_up = hooks.are_installed(workspace) or hooks.has_plugin(workspace, "tokenbook")
    if os.path.isdir(workspace.settings_dir) and not is_set_up:
        yield Finding("To see these figures inside Claude Code:", "tokenbook install")
