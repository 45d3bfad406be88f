"""Opens the book of a question that is about one session, and decides which."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from tokenbook.core.errors import BadInput, NotFound, TokenbookError
from tokenbook.core.folders import is_within
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import HOUR_MS
from tokenbook.engine.book.query import ONLY_ONE_CHOOSER, Query
from tokenbook.engine.book.workspace import SESSION_VARIABLE, Workspace
from tokenbook.engine.keys.lookup import knows_session, newest_here, newest_session, shell_session
from tokenbook.engine.opening.snapshot import book_of
from tokenbook.engine.totals.filters import chosen_threads, looked_up, places_asked
from tokenbook.ledger.db.database import Root, open_ledger
from tokenbook.ledger.read.view import open_view
from tokenbook.ledger.roots.coverage import with_other_places
from tokenbook.ledger.sync.sync import sync_files
from tokenbook.sources.registry import SOURCES, sources_with
from tokenbook.sources.source import STATUS_LINE

_CHOOSERS = ("session", "project", "directory")


@contextmanager
def open_session(workspace: Workspace, query: Query, roots: Sequence[Root]) -> Iterator[Book]:
    """The book's query then names that session. A project only serves to choose it."""
    where, caller = query.where, workspace.caller
    has_place = "project" in where or "directory" in where
    is_named = "session" in where or query.file is not None
    if len(where.get("session", ())) > 1 or (has_place and is_named):
        raise BadInput(ONLY_ONE_CHOOSER)
    if query.file is not None:
        root = _writer_of(workspace.path(query.file), roots)
        with _from_file(workspace, query, root, query.file, query.session) as book:
            yield book
        return
    every = roots
    if not ("session" in where or "source" in where or query.directories):
        roots = [root for root in roots if root.source in sources_with(STATUS_LINE)]
    is_chosen = is_named or has_place or "source" in where
    if is_chosen or not (caller and (caller.session or caller.transcript)):
        with _open_chosen(workspace, query, roots, every) as book:
            yield book
        return
    with (
        workspace.synced(roots, is_callers_enough=True) as (ledger, synced),
        book_of(workspace, ledger, query, roots, synced) as book,
    ):
        is_stored = workspace.callers_files(roots[0]) and not synced.is_cut_short
        if not os.path.isfile(caller.transcript) or (
            is_stored and knows_session(book, caller.session)
        ):
            yield _about(book, caller.session)
            return
    # The ledger is busy, or the transcript is not in the user's own directory.
    with _from_file(workspace, query, roots[0], caller.transcript, caller.session) as book:
        yield book


@contextmanager
def _open_chosen(
    workspace: Workspace, query: Query, first: Sequence[Root], every: Sequence[Root]
) -> Iterator[Book]:
    """A session of this project comes before any other, and then one of `first` does."""
    others = [root for root in every if root not in first]
    with (
        workspace.synced(first) as (ledger, synced),
        book_of(workspace, ledger, query, first, synced) as book,
    ):
        if not others or _has_session_here(book):
            yield _chosen(looked_up(book))
            return
    with workspace.synced(others) as (ledger, more):
        synced.unreadable |= more.unreadable
        synced.is_cut_short |= more.is_cut_short
        with book_of(workspace, ledger, query, every, synced) as book:
            preferred = book.of_sources(*(root.source for root in first))
            is_elsewhere = not _has_session_here(book) and newest_session(preferred)
            yield _chosen(looked_up(preferred if is_elsewhere else book))


def session_meant(book: Book) -> tuple[str | None, bool]:
    """The session named, else the newest of the project named, else the one whose shell asks.

    Failing those, it is the newest of the project that we are in. The second value is false if
    there is no such project, and the session is the newest of all.
    """
    if session := book.query.session:
        return session, True
    if places := places_asked(book):
        return newest_session(book, places), True
    if session := shell_session(book):
        return session, True
    return newest_here(book)


def shell_remarks(book: Book) -> list[str]:
    """What to say when the variable that names the caller's session looks out of date."""
    query = book.query
    if not book.workspace.shell_session or query.session or places_asked(book):
        return []
    if not (session := shell_session(book)):
        if query.directories or "source" in query.where:
            return []
        return [
            f"{SESSION_VARIABLE} names a session that is not in the ledger, so these figures are"
            " another session's."
        ]
    latest = book.view.latest([thread.id for thread in book.view.threads([session])])
    if not latest or book.now - latest.time < HOUR_MS:
        return []
    return [
        f"{SESSION_VARIABLE} chose this session, which has had no response for over an hour."
        " If it is not the one that you are in, unset the variable."
    ]


def _has_session_here(book: Book) -> bool:
    try:
        session, is_here = session_meant(looked_up(book))
    except NotFound:
        return False
    return is_here and session is not None


def _chosen(book: Book) -> Book:
    session, is_here = session_meant(book)
    if session is None:
        which = " that match" if book.query.where and newest_session(book) else ""
        raise NotFound("; ".join([*book.problems.warnings(), f"found no sessions{which}"]))
    titles = {SOURCES[root.source].title for root in book.view.roots.values()}
    newest = f"the newest {min(titles)} session" if len(titles) == 1 else "the newest session"
    elsewhere = f"This is {newest}, because this directory has no sessions."
    remarks = [] if is_here else [elsewhere]
    return _about(book_of_session(book, session), session, [*shell_remarks(book), *remarks])


def book_of_session(book: Book, session: str) -> Book:
    """With its source alone: another agent's log may use the same id, and must not add to it."""
    books = (book.of_sources(name) for name in SOURCES)
    return next((one for one in books if knows_session(one, session)), book)


def _about(book: Book, session: str, remarks: Sequence[str] = ()) -> Book:
    others = {key: values for key, values in book.query.where.items() if key not in _CHOOSERS}
    filtered = looked_up(replace(book, query=replace(book.query, where=others), remarks=remarks))
    return filtered.only("session", session)


def _writer_of(path: str, roots: Sequence[Root]) -> Root:
    """The source in whose directory the file lies, else the first that can read it."""
    if len(roots) == 1 or not os.path.isfile(path):
        return roots[0]
    real = os.path.realpath(path)
    if around := [root for root in with_other_places(roots) if is_within(real, root.path)]:
        source = max(around, key=lambda root: len(root.path)).source
        return next(root for root in roots if root.source == source)
    silent = []  # those that see a session in it, but no response
    for root in roots:
        with open_ledger(None) as ledger:
            sync_files(ledger, root, [path])
            with open_view(ledger, [root]) as view:
                if view.count():
                    return root
                if view.sessions():
                    silent.append(root)
    return (*silent, *roots)[0]


@contextmanager
def _from_file(
    workspace: Workspace, query: Query, root: Root, typed: str, wanted: str | None
) -> Iterator[Book]:
    path, source = workspace.path(typed), SOURCES[root.source]
    if not os.path.isfile(path):
        raise TokenbookError(f"{path}: {'not a file' if os.path.exists(path) else 'no such file'}")
    with open_ledger(None) as ledger:
        # The file alone first: the subagent files beside it may be other sessions'.
        synced = sync_files(ledger, root, [path])
        with book_of(workspace, ledger, Query(), [root], synced) as book:
            named = [seen.session for seen in book.view.sessions()]
            if not named and (found := book.problems.located):
                raise TokenbookError(f"cannot read a transcript in {path}: {found[0].reason}")
            guess = wanted if wanted and (wanted in named or not named) else source.session_of(path)
            session = guess if guess in named or not named else named[-1]
            own = chosen_threads(book.only("session", session))
            copied = book.view.count() - book.view.count(own)
        remarks = [f"Left out: {counted(copied, 'response')} of other sessions."] if copied else []
        synced = sync_files(ledger, root, [path, *source.companions(path)], side_files=True)
        with book_of(workspace, ledger, query, [root], synced) as book:
            yield _about(book, session, remarks)
