"""From what a user types, or where they are, to the session that they mean."""

from collections.abc import Sequence

from tokenbook.core.errors import NotFound
from tokenbook.core.text import encodable
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import future_start
from tokenbook.engine.book.threads import HIDDEN, MAIN
from tokenbook.engine.keys.key import the_only
from tokenbook.engine.keys.projects import enclosing_project, sessions_in
from tokenbook.ledger.read.view import View
from tokenbook.model.records import NEVER


def find_session(view: View, typed: str) -> str:
    """The session with this id, or the only one whose id starts so."""
    prefix = encodable(typed.strip())
    found = prefix and (view.sessions_starting(prefix) or view.sessions_starting(prefix.lower()))
    if not found:
        raise NotFound(f"no session's id starts with {typed!r}")
    return prefix if prefix in found else the_only(found, typed, "sessions", "Type more of its id")


def typed_session(book: Book, typed: str) -> str:
    return find_session(book.view, typed)


def shell_session(book: Book) -> str | None:
    """The session whose shell ran this command, if the book has it."""
    session = book.workspace.shell_session
    return session if session and knows_session(book, session) else None


def knows_session(book: Book, session: str) -> bool:
    return session in book.view.sessions_starting(session)


def newest_here(book: Book, directory: str | None = None) -> tuple[str | None, bool]:
    """The newest session of the project around `directory`, else of all; and whether it is here."""
    project = enclosing_project(book, directory or book.workspace.cwd)
    return newest_session(book, [project] if project else ()), project is not None


def newest_session(book: Book, within: Sequence[str] = ()) -> str | None:
    """The session that replied last, in any of these projects or worktrees, or anywhere.

    One without a main thread, or dated in the future, counts only if there is no other.
    """
    view = book.view
    threads = book.threads.of_sessions()
    if within:
        threads = [thread for thread in threads if any(map(thread.is_chosen_by, within))]
    main, every = (
        [t.id for t in threads if t.role == MAIN],
        [t.id for t in threads if t.role != HIDDEN],
    )
    sampled = sessions_in(view, within, view.sampled_sessions())
    for end in (future_start(book.now), NEVER + 1):
        latest = view.latest(main, end) or view.latest(every, end)
        active = [(latest.time, latest.session)] if latest else []
        active += [(s.started, s.session) for s in sampled if s.started < end]
        if active:
            return max(active)[1]
        seen = sessions_in(view, within, view.sessions())
        if silent := [(s.started, s.session) for s in seen if s.started < end]:
            return max(silent)[1]
    latest = view.latest([t.id for t in threads])
    return latest.session if latest else None
