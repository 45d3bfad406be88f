"""Opens a book: syncs, takes a snapshot, looks up what was typed, and redacts if asked to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Final, Literal

from tokenbook.core.errors import NotFound
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.problems import where_we_looked
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import Workspace, not_covered
from tokenbook.engine.opening.snapshot import book_of
from tokenbook.engine.totals.filters import looked_up
from tokenbook.ledger.db.database import Root, open_ledger

Subject = Literal["all sessions", "caller or all", "one session", "no history"]
ALL_SESSIONS: Final = "all sessions"
CALLER_OR_ALL: Final = "caller or all"  # an unfiltered question from a session is about that one
ONE_SESSION: Final = "one session"  # the one named, else the caller's, else the newest here
NO_HISTORY: Final = "no history"


@contextmanager
def open_book(
    workspace: Workspace,
    query: Query | None = None,
    subject: Subject = ALL_SESSIONS,
    needs: str | None = None,
) -> Iterator[Book]:
    """`needs` is an ability: only the sources that have it are covered."""
    query, caller = query or Query(), workspace.caller
    roots = workspace.roots(query, needs)
    if query.has_stand_ins and query.file is None:
        from tokenbook.engine.redaction.book import with_real_names

        with _opened(workspace, Query(), ALL_SESSIONS, roots) as book:
            query = with_real_names(book, query)
    try:
        with _opened(workspace, query, subject, roots) as book:
            if subject == CALLER_OR_ALL and caller and not (query.where or query.span):
                book = book.only("session", caller.session) if caller.session else book
            if query.redact:
                from tokenbook.engine.redaction.book import redacted

                book = redacted(book)
            yield book
    except NotFound as error:
        if needs and (others := _sources_meant(workspace, query) - {one.source for one in roots}):
            raise NotFound(not_covered(min(others), needs)) from error
        raise NotFound(f"{error}. {where_we_looked(roots)}") from error


def _sources_meant(workspace: Workspace, query: Query) -> set[str]:
    """Those that have the session or project of a query, when every source is looked at."""
    from tokenbook.engine.totals.grouping import grouped

    if not query.where or "source" in query.where or query.directories:
        return set()
    with suppress(NotFound), open_book(workspace, Query(where=query.where)) as book:
        return {source for row in grouped(book, ["source"]).rows if (source := row.key[0])}
    return set()


@contextmanager
def _opened(
    workspace: Workspace, query: Query, subject: Subject, roots: Sequence[Root]
) -> Iterator[Book]:
    if subject == ONE_SESSION:
        from tokenbook.engine.opening.one_session import open_session

        with open_session(workspace, query, roots) as book:
            yield book
    elif subject == NO_HISTORY:
        with open_ledger(None) as ledger, book_of(workspace, ledger, query, roots) as book:
            yield book
    else:
        with (
            workspace.synced(roots) as (ledger, synced),
            book_of(workspace, ledger, query, roots, synced) as book,
        ):
            yield looked_up(book)
