"""The amount that counters show beyond the transcripts, quickly enough for every report.

Each session's gaps are stored in the ledger until something about that session changes.
"""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

import msgspec

from tokenbook.analysis.counter.runs import all_runs
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import known_sum
from tokenbook.engine.totals.filters import chosen_threads, keeps_sessions_whole, places_asked
from tokenbook.sources.source import COUNTERS


class _Gap(NamedTuple):
    """Of one run of a counter."""

    session: str
    time: int
    gap: float | None
    guess: float | None


class Counted(msgspec.Struct, frozen=True):
    unitemised_usd: float | None = None  # None if no counter in the scope tells it
    client_guess_usd: float | None = None  # for models that Claude Code has no price for


def counted_sessions(book: Book) -> list[str]:
    """The book's sessions that have a counter."""
    if not keeps_sessions_whole(book):
        return []
    since, named = book.span.start if book.span else 0, book.query.where.get("session")
    sessions = list(book.view.facts.counter_states(since, list(named) if named else None))
    if sessions and places_asked(book):
        inside = book.view.sessions_of(chosen_threads(book) or ())
        return [session for session in sessions if session in inside]
    return sessions


def counted_by_client(book: Book) -> Counted:
    book = book.able_to(COUNTERS)
    if not keeps_sessions_whole(book):
        return Counted()
    if book.query.redact or "session" in book.query.where:
        gaps = [gap for session in counted_sessions(book) for gap in _gaps(book, session)]
    else:
        gaps = _stored_gaps(book)
    within = [one for one in gaps if book.query.has_time(one.time)]
    return Counted(known_sum(one.gap for one in within), known_sum(one.guess for one in within))


def _stored_gaps(book: Book) -> list[_Gap]:
    def work_out(sessions: Collection[str] | None) -> dict[str, tuple[list[_Gap], int]]:
        found = {one: _gaps(book, one) for one in book.view.facts.counter_states(among=sessions)}
        return {one: (gaps, max((g.time for g in gaps), default=0)) for one, gaps in found.items()}

    stored = book.view.results.by_session("gaps", book.price_terms, list[_Gap])
    gaps = chain.from_iterable(stored.of_all(work_out, book.span.start if book.span else 0))
    chosen = set(counted_sessions(book)) if places_asked(book) else None
    return [one for one in gaps if chosen is None or one.session in chosen]


def _gaps(book: Book, session: str) -> list[_Gap]:
    runs = all_runs(book, session)
    return [_Gap(session, run.time, run.gap, run.guessed_usd) for run in runs]
