"""The amount that counters show beyond the transcripts, quickly enough for every report.

Each session's gaps are kept in the ledger until something about that session changes.
"""

import zlib
from collections.abc import Iterable

import msgspec

from tokenbook.analysis.counter.runs import summed_runs
from tokenbook.analysis.counter.telemetry import charged_run
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import known_sum
from tokenbook.engine.totals.filters import chosen_threads, keeps_sessions_whole, places_asked
from tokenbook.ledger.read.cache import Gap
from tokenbook.ledger.read.sums import Span
from tokenbook.sources.source import COUNTERS

_VERSION = 3  # raise it when `counter_runs` changes its answers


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
        return _added(book, _gaps(book, counted_sessions(book)))
    kept, rules = book.view.kept, _rules(book)
    changed = kept.changed_sessions(rules)
    counted = book.view.facts.counter_states(among=changed)
    gaps = _gaps(book, counted, rules if changed else None)
    if changed or counted:
        kept.keep_gaps(rules, changed or counted, gaps)
    chosen = set(counted_sessions(book)) if places_asked(book) else None
    unchanged = kept.gaps(rules, book.span or Span(), chosen, changed or ())
    return _added(
        book, [one for one in gaps if chosen is None or one.session in chosen], *unchanged
    )


def _rules(book: Book) -> int:
    """A number that changes with the rules and the prices, today's among them."""
    prices = book.prices.fingerprint, book.pricer.era(None)
    return zlib.crc32(msgspec.msgpack.encode([_VERSION, prices]))


def _gaps(book: Book, sessions: Iterable[str], rules: int | None = None) -> list[Gap]:
    gaps = []
    for session in sessions:
        runs = summed_runs(book, session, rules)
        if charged := charged_run(book, session, runs):
            runs.append(charged[0])
        gaps += [Gap(session, run.time, run.gap, run.guessed_usd) for run in runs]
    return gaps


def _added(
    book: Book, gaps: list[Gap], gap: float | None = None, guess: float | None = None
) -> Counted:
    within = [one for one in gaps if book.query.has_time(one.time)]
    return Counted(
        known_sum([gap, *(one.gap for one in within)]),
        known_sum([guess, *(one.guess for one in within)]),
    )
