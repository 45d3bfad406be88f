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
    sessions, whole = _sessions(book)
    if not whole:
        yield from ((log.session, compute(log)) for log in session_logs(book, sessions))
        return
    stored = book.view.results.by_session(name, [book.price_terms, terms], kind)
    waiting = iter(sessions)
    logs = session_logs(book, stored.lacking(sessions, whole))
    while batch := list(islice(waiting, _AT_ONCE)):
        known = stored.get(whole.intersection(batch))
        for session in batch:
            if session not in known:
                log = next(logs)
                assert log.session == session
                known[session] = compute(log)
                if session in whole:
                    stored.put(session, known[session])
            yield session, known[session]


def _sessions(book: Book) -> tuple[list[str], set[str]]:
    """The active sessions, and those of them that the query selects in full."""
    where = book.query.where
    is_by_thread = all(KEYS[key].has or key == "source" for key in where)
    if book.query.redact or "session" in where or not is_by_thread:
        return active_sessions(book), set()
    extents, chosen = _extents(book), chosen_threads(book)
    roots = {
        number
        for number, root in book.view.roots.items()
        if root.source in where.get("source", (root.source,))
    }
    whole = {
        one.session
        for one in extents
        if roots.issuperset(one.roots)
        and (chosen is None or chosen.issuperset(one.threads))
        and all(map(book.query.has_time, one.times))
    }
    return sorted(whole) if len(whole) == len(extents) else active_sessions(book), whole


def _extents(book: Book) -> list[Extent]:
    def work_out(sessions: Collection[str] | None) -> dict[str, tuple[Extent, int]]:
        return {one.session: (one, NEVER) for one in book.view.extents(sessions)}

    stored = book.view.results.by_session("extents", None, Extent)
    return book.once("extents", lambda: stored.of_all(work_out))
