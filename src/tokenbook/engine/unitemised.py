"""The amount that counters show beyond the transcripts, quickly enough for every report.

Auditing walks each response, so each session's gaps are kept in a file until its facts change.
"""

import zlib
from contextlib import suppress

import msgspec

from tokenbook.core import files
from tokenbook.engine.book import Book
from tokenbook.engine.counter_runs import counter_runs
from tokenbook.engine.measures import known_sum
from tokenbook.engine.steps import Scope, session_logs
from tokenbook.engine.threads import named_threads

_VERSION = 2  # raise it when `counter_runs` changes its answers
_MAX_BYTES = 2**28

# Session -> what its gaps were worked out from, and the time, gap and guess of each run.
Kept = dict[str, tuple[str, list[tuple[int, float | None, float | None]]]]


class Counted(msgspec.Struct, frozen=True):
    unitemised_usd: float | None = None  # None if no counter in the scope tells it
    client_guess_usd: float | None = None  # for models that the client has no price for


def unitemised(book: Book, scope: Scope) -> float | None:
    return counted_by_client(book, scope).unitemised_usd


def counted_by_client(book: Book, scope: Scope) -> Counted:
    book = book.of_claude()
    states = book.view.facts.counter_states(scope.session, scope.span.start if scope.span else 0)
    if states and scope.project is not None:
        inside = {t.session for t in named_threads(book.view, states) if t.is_in(scope.project)}
        states = {session: state for session, state in states.items() if session in inside}
    if not states:
        return Counted()
    prices = msgspec.msgpack.encode(
        [book.prices.models, book.prices.web_search_fees], order="sorted"
    )
    basis = f"{_VERSION} {sorted(book.view.roots)} {zlib.crc32(prices)}"
    kept = _load(book.audit_file)
    stale = [one for one, state in states.items() if kept.get(one, ("",))[0] != f"{basis} {state}"]
    for log in session_logs(book, Scope(), stale) if stale else ():
        gaps = [(run.time, run.gap, run.guessed_usd) for run in counter_runs(book, log)]
        kept[log.session] = f"{basis} {states[log.session]}", gaps
    if stale and book.audit_file:
        with suppress(OSError):
            files.replace(book.audit_file, msgspec.msgpack.encode(kept))
    runs = [run for one in states for run in kept[one][1] if scope.has(run[0])]
    return Counted(known_sum(gap for _, gap, _ in runs), known_sum(guess for _, _, guess in runs))


def _load(path: str | None) -> Kept:
    try:
        return (
            msgspec.msgpack.decode(files.read(path, _MAX_BYTES) or b"", type=Kept) if path else {}
        )
    except msgspec.DecodeError:
        return {}
