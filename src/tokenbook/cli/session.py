"""`session`: the default command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from tokenbook.analysis.book import Book, Selection
from tokenbook.analysis.lookup import (
    NotFound,
    enclosing_project,
    find_project,
    find_session,
    newest_session,
)
from tokenbook.analysis.session import session_report
from tokenbook.analysis.usage import usage_report
from tokenbook.cli.console import warn
from tokenbook.cli.options import ReportOptions, report_options
from tokenbook.cli.reports import Problems, own_settings, show_report, synced_book
from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.ledger.database import Root, open_ledger
from tokenbook.ledger.sync import sync_files
from tokenbook.ledger.view import open_view
from tokenbook.pricing.load import load_prices
from tokenbook.render.session import session_env, session_output
from tokenbook.sources.claude import files
from tokenbook.sources.claude.parser import CLAUDE

# The book, the session in it, remarks on that choice, and what could not be read.
Chosen = tuple[Book, str, list[str], Problems]


@click.command()
@click.argument("session_id", metavar="[ID]", required=False)
@click.option(
    "--file",
    type=click.Path(readable=False),
    help="Read this transcript and its subagents', storing nothing.",
)
@report_options("env")
def session(options: ReportOptions, session_id: str | None, file: str | None) -> None:
    """What one session used.

    By default, the newest session of the current project, or else the newest of all.
    """
    given = [value for value in (session_id, options.session, file) if value is not None]
    if len(given) > 1 or (given and options.project is not None):
        raise click.UsageError("Give only one of ID, --session, --file and --project.")
    typed = options.session if session_id is None else session_id
    opened = _from_ledger(options, typed) if file is None else _from_file(options, file)
    with opened as (book, chosen, remarks, problems):
        report = session_report(book, chosen, options.span)
    if options.span:
        remarks.append("Only responses within --since and --until are counted.")
    if options.form in ("env", "csv") and report.sampled:
        raise TokenbookError(f"session {chosen} has no transcript, only samples: see --json")
    if options.form == "env":
        click.echo(session_env(report), nl=False)
        problems.warn()
    else:
        show_report(session_output(report, remarks), problems, options.form)
    if options.form in ("env", "csv"):
        for remark in remarks:
            warn(remark)


@contextmanager
def _from_ledger(options: ReportOptions, typed: str | None) -> Iterator[Chosen]:
    with synced_book(options) as (book, problems):
        if typed is not None:
            yield book, find_session(book.view, typed), [], problems
            return
        if options.project is None:
            project = enclosing_project(book.view, os.getcwd())
        else:
            project = find_project(book.view, options.project)
        newest = newest_session(book.view, project)
        if newest is None:
            problems.warn()
            raise NotFound("found no sessions")
        remarks = [] if project else ["This directory has no sessions: this is the newest of all."]
        yield book, newest, remarks, problems


@contextmanager
def _from_file(options: ReportOptions, typed: str) -> Iterator[Chosen]:
    path = os.path.abspath(os.path.expanduser(typed))
    if not os.path.isfile(path):
        raise TokenbookError(f"{path}: {'not a file' if os.path.exists(path) else 'no such file'}")
    prices, root = load_prices(paths.prices_file()), Root(CLAUDE.name, path)
    with open_ledger(None) as ledger:
        # The file alone first: the subagent files beside it may be other sessions'.
        synced = sync_files(ledger, root, [path])
        with open_view(ledger, [root]) as view:
            named = [seen.session for seen in view.sessions()]
            if not named and (found := Problems.of(view, synced).located):
                raise TokenbookError(f"cannot read a transcript in {path}: {found[0].reason}")
            by_name = files.session_of(path)
            chosen = by_name if by_name in named or not named else named[-1]
            book = Book(view, prices, options.zone, options.now, own_settings())
            rows = usage_report(book, Selection(), ["session"]).rows
        copied = sum(row.measures.responses for row in rows if row.key != (chosen,))
        remarks = [f"Left out: {counted(copied, 'response')} of other sessions."] if copied else []
        synced = sync_files(ledger, root, [path, *files.companions(path)])
        with open_view(ledger, [root]) as view:
            yield (
                Book(view, prices, options.zone, options.now, own_settings()),
                chosen,
                remarks,
                Problems.of(view, synced),
            )
