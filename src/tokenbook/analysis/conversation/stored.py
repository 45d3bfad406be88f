"""Work on a finished session once: its result is stored until something about it changes."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import TypeVar

from tokenbook.analysis.conversation.steps import SessionLog, active_sessions, session_logs
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.filters import chosen_threads
from tokenbook.ledger.read.requests import Extent
from tokenbook.model.records import NEVER

_AT_ONCE = 200  # sessions
_MOST_SHARED = 8  # sessions whose logs stay in memory, for the next result that needs them
_Result = TypeVar("_Result")


def by_session(
    book: Book,
    name: str,
    terms: object,
    compute: Callable[[SessionLog], _Result],
    kind: type[_Result],
) -> Iterator[tuple[str, _Result]]:
    """Each active session, in order of id, with what `compute` gives for its log.

    A result is stored if the query selects all of its session. It may depend on the session's
    responses and facts, on those of the sessions that it goes on from, on prices, and on `terms`.
    It must not depend on the query, the clock, or a name that other sessions decide, such as a
    project's: hold the thread's number instead. msgspec must be able to encode it and `terms`.
    """
    whole = whole_sessions(book)
    sessions = (
        sorted(whole) if whole and len(whole) == len(_extents(book)) else active_sessions(book)
    )
    if not whole:
        yield from ((log.session, compute(log)) for log in session_logs(book, sessions))
        return
    stored = book.view.results.by_session(name, [book.price_terms, terms], kind)
    waiting = iter(sessions)
    lacking = stored.lacking(sessions, whole)
    shared = whole.intersection(lacking) if len(lacking) <= _MOST_SHARED else set()
    logs = session_logs(book, (one for one in lacking if one not in shared))
    while batch := list(islice(waiting, _AT_ONCE)):
        known = stored.get(whole.intersection(batch))
        for session in batch:
            if session not in known:
                log = whole_log(book, session) if session in shared else next(logs)
                assert log.session == session
                known[session] = compute(log)
                if session in whole:
                    stored.put(session, known[session])
            yield session, known[session]


def whole_log(book: Book, session: str) -> SessionLog:
    """With every step selected. It is read once, and stays in memory while the book is open."""
    return book.once((SessionLog, session), lambda: next(session_logs(book.whole(), [session])))


def whole_sessions(book: Book) -> set[str]:
    """Those that the query is known to select in full. Some filters leave that unknown for all."""
    return book.once_for_query(whole_sessions, lambda: _whole_sessions(book))


def _whole_sessions(book: Book) -> set[str]:
    where = book.query.where
    is_by_thread = all(KEYS[key].has or key == "source" for key in where)
    if book.query.redact or "session" in where or not is_by_thread:
        return set()
    extents, chosen = _extents(book), chosen_threads(book)
    roots = {
        number
        for number, root in book.view.roots.items()
        if root.source in where.get("source", (root.source,))
    }
    return {
        one.session
        for one in extents
        if roots.issuperset(one.roots)
        and (chosen is None or chosen.issuperset(one.threads))
        and all(map(book.query.has_time, one.times))
    }


def _extents(book: Book) -> list[Extent]:
    def work_out(sessions: Collection[str] | None) -> dict[str, tuple[Extent, int]]:
        return {one.session: (one, NEVER) for one in book.view.extents(sessions)}

    stored = book.view.results.by_session("extents", None, Extent)
    return book.once("extents", lambda: stored.of_all(work_out))
