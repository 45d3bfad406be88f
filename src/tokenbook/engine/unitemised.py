"""The amount that counters show beyond the transcripts, quickly enough for every report.

Auditing walks each response, so each session's gaps are kept in a file until its facts change.
"""

import zlib
from contextlib import suppress

import msgspec

from tokenbook.core import files, paths
from tokenbook.engine.book import Book
from tokenbook.engine.counter_runs import counter_runs
from tokenbook.engine.filters import chosen_threads, keeps_sessions_whole, places_asked
from tokenbook.engine.measures import known_sum
from tokenbook.engine.steps import session_logs
from tokenbook.sources.source import COUNTERS

_VERSION = 2  # raise it when `counter_runs` changes its answers
_MAX_BYTES = 2**28

# Session -> what its gaps were worked out from, and the time, gap and guess of each run.
Kept = dict[str, tuple[str, list[tuple[int, float | None, float | None]]]]


class Counted(msgspec.Struct, frozen=True):
    unitemised_usd: float | None = None  # None if no counter in the scope tells it
    client_guess_usd: float | None = None  # for models that the client has no price for


def counted_sessions(book: Book) -> dict[str, str]:
    """The book's sessions that have a counter, each with a text that changes with its audit."""
    if not keeps_sessions_whole(book):
        return {}
    states = book.view.facts.counter_states(book.query.session, book.span.start if book.span else 0)
    if named := book.query.where.get("session"):
        states = {session: states[session] for session in named if session in states}
    if states and places_asked(book):
        inside = book.view.sessions_of(chosen_threads(book) or ())
        states = {session: state for session, state in states.items() if session in inside}
    return states


def counted_by_client(book: Book) -> Counted:
    book = book.able_to(COUNTERS)
    if not (states := counted_sessions(book)):
        return Counted()
    prices = msgspec.msgpack.encode(
        [book.prices.models, book.prices.web_search_fees], order="sorted"
    )
    basis = f"{_VERSION} {sorted(book.view.roots)} {zlib.crc32(prices)}"
    is_stored = book.query.file is None and not book.query.redact
    path = paths.audit_file(book.workspace.home) if is_stored else None
    kept = _load(path)
    stale = [one for one, state in states.items() if kept.get(one, ("",))[0] != f"{basis} {state}"]
    for log in session_logs(book.whole(), stale) if stale else ():
        gaps = [(run.time, run.gap, run.guessed_usd) for run in counter_runs(book, log)]
        kept[log.session] = f"{basis} {states[log.session]}", gaps
    if stale and path:
        with suppress(OSError):
            files.replace(path, msgspec.msgpack.encode(kept))
    runs = [run for one in states for run in kept[one][1] if book.query.has_time(run[0])]
    return Counted(known_sum(gap for _, gap, _ in runs), known_sum(guess for _, _, guess in runs))


def _load(path: str | None) -> Kept:
    try:
        return (
            msgspec.msgpack.decode(files.read(path, _MAX_BYTES) or b"", type=Kept) if path else {}
        )
    except msgspec.DecodeError:
        return {}
