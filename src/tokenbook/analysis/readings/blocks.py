"""5-hour blocks by ccusage's rule, which stand in for windows where there are no readings."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import DAY_MS, HOUR_MS, future_start
from tokenbook.engine.totals.grouping import Row, grouped
from tokenbook.engine.totals.pieces import Piece, added, priced_pieces
from tokenbook.ledger.read.view import Span

_RECENT_MS = 3 * DAY_MS


class FiveHours(Struct, frozen=True):
    """A block, from the hour of a first response. It is inferred, and has no quota."""

    span: Span
    start: datetime
    end: datetime
    first_time: datetime
    last_time: datetime
    is_active: bool
    is_future: bool  # whether its first response is dated in the future
    totals: Measures
    tokens_per_minute: float | None
    cost_per_hour_usd: float | None
    projected_usd: float | None  # by its end, at this pace
    projected_tokens: int | None
    models: list[Row]  # only with --breakdown


def cut(book: Book, hours: int) -> Iterator[tuple[Span, list[Piece]]]:
    """Blocks are cut from all responses. The period picks among them, and filters narrow each."""
    wanted, after, length = book.span or Span(), 0, hours * HOUR_MS
    while (first := book.view.first_time(Span(after, wanted.end), None)) is not None:
        start = first - first % HOUR_MS
        span, after = Span(start, start + length), start + length + 1
        if span.end <= wanted.start:
            continue
        # Only pieces that are cut by session have their first and last times.
        pieces = priced_pieces(book.within(Span(first, after)), ["session"])
        if any(piece.sums.responses for piece in pieces):
            yield span, pieces


def near_now(book: Book, active: bool, recent: bool, hours: int) -> Book:
    """Without the time that --active and --recent cannot want, so that it is not added up."""
    if not (active or recent):
        return book
    start, end = book.span or Span()
    earliest = book.now - max(hours * HOUR_MS, 0 if active else _RECENT_MS)
    return book.within(Span(max(start, earliest), end))


def is_wanted(book: Book, span: Span, is_active: bool, active: bool, recent: bool) -> bool:
    """Whether --active and --recent keep a block."""
    return is_active or not (active or (recent and span.start < book.now - _RECENT_MS))


def largest_ended(blocks: Iterable[FiveHours]) -> int:
    """In tokens; 0 if none has ended."""
    ended = (one for one in blocks if not (one.is_active or one.is_future))
    return max((one.totals.total_tokens for one in ended), default=0)


def block_of(book: Book, span: Span, pieces: list[Piece], breakdown: bool = False) -> FiveHours:
    first = min(piece.sums.first_time or span.start for piece in pieces if piece.sums.responses)
    last = max(piece.sums.last_time or span.start for piece in pieces if piece.sums.responses)
    totals, future = added(pieces), future_start(book.now)
    is_active, cost = book.now < span.end and first < future, totals.cost_usd
    # A response that is dated in the future says nothing about the pace.
    minutes = (last - first) / 60_000 if is_active and last < future else 0
    hourly = 60 * cost / minutes if minutes and cost is not None else None
    pace = totals.total_tokens / minutes if minutes else None
    minutes_left = (span.end - book.now) / 60_000
    return FiveHours(
        span,
        book.moment(span.start),
        book.moment(span.end),
        book.moment(first),
        book.moment(last),
        is_active,
        first >= future,
        totals,
        pace,
        hourly,
        None if hourly is None else (cost or 0) + hourly * minutes_left / 60,
        None if pace is None else round(totals.total_tokens + pace * minutes_left),
        grouped(book, ["model"], pieces).rows if breakdown else [],
    )
