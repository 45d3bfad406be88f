"""Usage in 5-hour blocks, by ccusage's rule."""

from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.measures import Measures, total
from tokenbook.engine.periods import HOUR_MS, future_start
from tokenbook.engine.pieces import Piece, priced_pieces
from tokenbook.ledger.view import Span
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text
from tokenbook.reports.blocks.findings import block_finding
from tokenbook.reports.listing import Sorts
from tokenbook.reports.parts.listed import Listed, listed
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE, future_notes, measure_sorts
from tokenbook.reports.parts.no_history import no_history_warnings

_BLOCK_MS = 5 * HOUR_MS
_NOTE = (
    "Blocks are inferred from the times of responses. They are not the"
    " official windows, and have no quota."
)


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


class Blocks(Struct, frozen=True):
    blocks: Listed[FiveHours]  # oldest first
    last: FiveHours | None  # that is not in the future
    totals: Measures
    finding: Finding
    notes: list[Text]
    warnings: list[str]


SORTS: Sorts[FiveHours] = {**measure_sorts("totals"), "time": attrgetter("start")}


def compute(book: Book, sort: str | None = None, top: int | None = None) -> Blocks:
    found = list(_blocks(book))
    last = next((block for block in reversed(found) if not block.is_future), None)
    ahead = sum(one.totals.responses for one in found if one.is_future)
    return Blocks(
        listed(found, SORTS, sort, top),
        last,
        total(one.totals for one in found),
        block_finding(last) if found else Finding("There are no responses, so no blocks."),
        [_NOTE, LIST_PRICE_NOTE, *future_notes(ahead)],
        no_history_warnings(book),
    )


def _blocks(book: Book) -> Iterator[FiveHours]:
    """They are cut from all responses. The period picks among them, and filters narrow each."""
    wanted, after = book.span or Span(), 0
    while (first := book.view.first_time(Span(after, wanted.end), None)) is not None:
        start = first - first % HOUR_MS
        span, after = Span(start, start + _BLOCK_MS), start + _BLOCK_MS + 1
        if span.end <= wanted.start:
            continue
        # Only pieces that are cut by session have their first and last times.
        if pieces := priced_pieces(book.within(Span(first, after)), ["session"]):
            yield _block(book, span, pieces)


def _block(book: Book, span: Span, pieces: list[Piece]) -> FiveHours:
    first = min(piece.sums.first_time or span.start for piece in pieces)
    last = max(piece.sums.last_time or span.start for piece in pieces)
    totals, future = total(piece.measures for piece in pieces), future_start(book.now)
    is_active, cost = book.now < span.end and first < future, totals.cost_usd
    # A response that is dated in the future says nothing about the pace.
    minutes = (last - first) / 60_000 if is_active and last < future else 0
    hourly = 60 * cost / minutes if minutes and cost is not None else None
    return FiveHours(
        span,
        book.moment(span.start),
        book.moment(span.end),
        book.moment(first),
        book.moment(last),
        is_active,
        first >= future,
        totals,
        totals.total_tokens / minutes if minutes else None,
        hourly,
        None if hourly is None else (cost or 0) + hourly * (span.end - book.now) / HOUR_MS,
    )
