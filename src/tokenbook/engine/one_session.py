"""Which session a command is about."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import click
from msgspec.structs import replace

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.engine.book import Book, Selection
from tokenbook.engine.grouping import future_responses, usage_report
from tokenbook.engine.lookup import (
    NotFound,
    find_project,
    find_session,
    newest_here,
    newest_session,
    select,
)
from tokenbook.engine.short_names import future_notes
from tokenbook.frontends.cli.hook_call import HookCall, hook_call
from tokenbook.frontends.cli.options import Command, ReportOptions, source_option
from tokenbook.frontends.cli.reports import Problems, own_settings, synced_book
from tokenbook.ledger.database import open_ledger
from tokenbook.ledger.sync import sync_files
from tokenbook.ledger.view import open_view
from tokenbook.pricing.load import load_prices
from tokenbook.sources.claude import files
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.registry import SOURCES

# The book, the session in it, remarks on that choice, and what could not be read.
Chosen = tuple[Book, str, list[str], Problems]


def session_choice(command: Command) -> Command:
    """Adds the ID argument, --file and --source."""
    file = click.option(
        "--file",
        type=click.Path(readable=False),
        help="Read this transcript and its subagents', storing nothing.",
    )
    source = source_option("claude, or that of ID")
    return click.argument("session_id", metavar="[ID]", required=False)(file(source(command)))


def typed_id(options: ReportOptions, session_id: str | None, file: str | None = None) -> str | None:
    given = [value for value in (session_id, options.session, file) if value is not None]
    if len(given) > 1 or (given and options.project is not None):
        raise click.UsageError("Give only one of ID, --session, --file and --project.")
    return options.session if session_id is None else session_id


def chosen_session(
    options: ReportOptions, session_id: str | None, file: str | None, both: bool = False
) -> AbstractContextManager[Chosen]:
    """With `both`, an id may stand beside a file, to say which of its sessions is meant."""
    if both and file is not None:
        return _from_file(options, file, session_id)
    typed, call = typed_id(options, session_id, file), hook_call()
    if file is not None:
        return _from_file(options, file, None)
    if typed is None and not options.sources:
        options = options._replace(
            roots=[one for one in options.roots if one.source == CLAUDE.name]
        )
    is_current = typed is None and options.project is None and not options.sources
    if call and (call.session or call.transcript) and is_current:
        return _current(options, call)
    return _from_ledger(options, typed)


@contextmanager
def _current(options: ReportOptions, call: HookCall) -> Iterator[Chosen]:
    """The session that a hook is for. If the ledger is busy, its files are read apart."""
    with synced_book(options, is_one_session=True) as (book, problems):
        is_known = call.has_own_files and call.session in book.view.sessions_starting(call.session)
        if is_known or not os.path.isfile(call.transcript):
            yield book, call.session, [], problems
            return
    with _from_file(options, call.transcript, call.session) as chosen:
        yield chosen


@contextmanager
def _from_ledger(options: ReportOptions, typed: str | None) -> Iterator[Chosen]:
    with synced_book(options) as (book, problems):
        if typed is not None:
            session = find_session(book.view, typed)
            yield _chosen(book, session, [], problems)
            return
        if options.project is None:
            newest, is_here = newest_here(book.view, os.getcwd(), book.now)
        else:
            newest, is_here = (
                newest_session(book.view, find_project(book.view, options.project), book.now),
                True,
            )
        if newest is None:
            problems.warn()
            raise NotFound("found no sessions")
        remarks = [] if is_here else ["This directory has no sessions: this is the newest of all."]
        yield _chosen(book, newest, remarks, problems)


def _chosen(book: Book, session: str, remarks: list[str], problems: Problems) -> Chosen:
    book = _of_one_source(book, session)
    ahead = future_responses(book, select(book.view, None, None, session))
    return book, session, remarks + future_notes(ahead), problems


def _of_one_source(book: Book, session: str) -> Book:
    """Another agent's log may use the same id, and must not add to Claude's session."""
    views = [book.view.of_source(name) for name in SOURCES]
    knowing = (view for view in views if session in view.sessions_starting(session))
    return replace(book, view=next(knowing))


@contextmanager
def _from_file(options: ReportOptions, typed: str, wanted: str | None) -> Iterator[Chosen]:
    path = os.path.abspath(os.path.expanduser(typed))
    if not os.path.isfile(path):
        raise TokenbookError(f"{path}: {'not a file' if os.path.exists(path) else 'no such file'}")
    prices, root = load_prices(paths.prices_file()), options.roots[0]
    with open_ledger(None) as ledger:
        # The file alone first: the subagent files beside it may be other sessions'.
        synced = sync_files(ledger, root, [path])
        with open_view(ledger, [root]) as view:
            named = [seen.session for seen in view.sessions()]
            if not named and (found := Problems.of(view, synced).located):
                raise TokenbookError(f"cannot read a transcript in {path}: {found[0].reason}")
            by_name = (
                wanted if wanted and (wanted in named or not named) else files.session_of(path)
            )
            chosen = by_name if by_name in named or not named else named[-1]
            book = Book(view, prices, options.zone, options.now, own_settings())
            rows = usage_report(book, Selection(), ["session"]).rows
        copied = sum(row.measures.responses for row in rows if row.key != (chosen,))
        remarks = [f"Left out: {counted(copied, 'response')} of other sessions."] if copied else []
        beside = files.companions(path) if root.source == CLAUDE.name else []
        synced = sync_files(ledger, root, [path, *beside], side_files=True)
        with open_view(ledger, [root]) as view:
            yield (
                Book(view, prices, options.zone, options.now, own_settings()),
                chosen,
                remarks,
                Problems.of(view, synced),
            )
