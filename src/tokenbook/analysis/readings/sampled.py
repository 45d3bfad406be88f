"""Sessions that only a state file tells of. They are never added to transcript totals."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.readings.plausible import sample_window
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, known_sum, rises
from tokenbook.engine.book.periods import moment
from tokenbook.engine.book.threads import MAIN, NamedThread, ThreadNames
from tokenbook.engine.keys.projects import sessions_in
from tokenbook.engine.totals.filters import keeps_sessions_whole, places_asked
from tokenbook.engine.totals.pieces import Piece
from tokenbook.ledger.read.sums import Span, Sums
from tokenbook.model.records import Reading, Sample, Tariff

Seen = TypeVar("Seen", Sample, Reading)


class SampledSession(Struct, frozen=True):
    """Token sums are lower bounds: a status line misses subagents, and requests between redraws."""

    session: str
    project: str | None
    model: str | None
    first_time: datetime
    last_time: datetime
    samples: int
    tokens: Measures | None  # None if its rows hold only the context size
    client_cost_usd: float | None
    lines_added: int | None
    lines_removed: int | None
    context: int
    window: int | None
    is_client_guess: bool = False  # its cost has a model that the client has no price for


def requests(samples: Sequence[Seen]) -> list[Seen]:
    """The last sample or reading of each run that shows the same request."""
    following = [*(sample.context for sample in samples[1:]), None]
    return [one for one, then in zip(samples, following, strict=False) if one.context != then]


def sampled_session(book: Book, session: str) -> SampledSession | None:
    samples = requests(book.view.facts.samples(session))
    start, end = book.span or Span()
    chosen = [n for n, sample in enumerate(samples) if start <= sample.time < end]
    if not chosen:
        return None

    def risen(field: str) -> float | None:
        added = rises(getattr(sample, field) for sample in samples)
        return known_sum(added[n] for n in chosen)

    within, last = [samples[n] for n in chosen], samples[chosen[-1]]
    added, removed = risen("lines_added"), risen("lines_removed")
    return SampledSession(
        session,
        last.cwd or None,
        last.model or None,
        moment(within[0].time, book.zone),
        moment(last.time, book.zone),
        len(within),
        _tokens([sample for sample in within if sample.input is not None]),
        risen("cost_usd"),
        None if added is None else int(added),
        None if removed is None else int(removed),
        last.context,
        last.window and sample_window(book, last),
        any(book.prices.is_foreign(sample.model) for sample in within if sample.cost_usd),
    )


def sampled_sessions(book: Book) -> list[SampledSession]:
    if not keeps_sessions_whole(book):
        return []
    named = book.query.where.get("session")
    found = (
        sampled_session(book, seen.session)
        for seen in sessions_in(book.view, places_asked(book), book.view.sampled_sessions())
        if named is None or seen.session in named
    )
    return [one for one in found if one]


def sampled_pieces(book: Book, sessions: Sequence[SampledSession]) -> tuple[Book, list[Piece]]:
    """Each request as a piece at the client's cost, and the book with which to group them.

    The ledger has no threads or tariffs for samples, so that book names them itself.
    """
    threads, tariffs, pieces = ThreadNames(book.view), dict[Tariff, int](), []
    for thread, one in enumerate(sessions):
        place = one.project or ""
        threads[thread] = NamedThread(
            thread, one.session, place, place, "", MAIN, MAIN, "", "", place
        )
        samples = requests(book.view.facts.samples(one.session))
        for sample, cost in zip(samples, rises(s.cost_usd for s in samples), strict=True):
            if book.query.has_time(time := sample.time) and sample.input is not None:
                tariff = Tariff(sample.model, "", "")
                number = tariffs.setdefault(tariff, len(tariffs))
                counts = (
                    sample.input,
                    sample.output or 0,
                    sample.cache_write or 0,
                    sample.cache_read or 0,
                )
                sums = Sums(0, number, 0, thread, 0, "", time, time, time, 1, 1, *counts, 0, 0)
                usd = Decimal(f"{cost or 0:.9f}")
                measures = Measures(1, *counts, unpriced_responses=cost is None, priced_usd=usd)
                pieces.append(Piece(sums, tariff, None, measures))
    names = {(book.view, ThreadNames): threads, (book.view, "tariffs"): dict(enumerate(tariffs))}
    return replace(book, memo={**book.memo, **names}), pieces


def _tokens(samples: list[Sample]) -> Measures | None:
    if not samples:
        return None
    return Measures(
        responses=len(samples),
        input_tokens=sum(sample.input or 0 for sample in samples),
        output_tokens=sum(sample.output or 0 for sample in samples),
        cache_write_tokens=sum(sample.cache_write or 0 for sample in samples),
        cache_read_tokens=sum(sample.cache_read or 0 for sample in samples),
    )
