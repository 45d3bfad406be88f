"""ccusage's `blocks`, with the gaps between them."""

from collections.abc import Iterator
from typing import NamedTuple

from tokenbook.analysis.readings.blocks import (
    FiveHours,
    block_of,
    cut,
    is_wanted,
    largest_ended,
    near_now,
)
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import HOUR_MS
from tokenbook.engine.totals.pieces import Piece, added
from tokenbook.ledger.read.view import Span
from tokenbook.present.data import Fields, Record
from tokenbook.reports.ccusage.shapes import (
    Document,
    document,
    first_time,
    models_used,
    timestamp,
)
from tokenbook.reports.listing import DESCENDING
from tokenbook.reports.parts.ccusage_options import TokenLimit
from tokenbook.reports.parts.no_history import no_history_warnings

_WARNING_SHARE = 0.8
_TOKEN_COUNTS = Fields(
    inputTokens="input_tokens",
    outputTokens="output_tokens",
    cacheCreationInputTokens="cache_write_tokens",
    cacheReadInputTokens="cache_read_tokens",
)


class _Stretch(NamedTuple):
    span: Span
    pieces: list[Piece]
    block: FiveHours | None  # None in a gap

    @property
    def is_active(self) -> bool:
        return bool(self.block and self.block.is_active)


def blocks(
    book: Book,
    order: str | None,
    active: bool,
    recent: bool,
    token_limit: TokenLimit | None,
    session_length: int,
    no_cost: bool,
) -> Document:
    shown = [
        one
        for one in _stretches(near_now(book, active, recent, session_length), session_length)
        if book.query.has_time(one.span.start)
        and is_wanted(book, one.span, one.is_active, active, recent)
    ]
    if token_limit == "max":
        token_limit = largest_ended(one.block for one in shown if one.block)
    records = [_record(book, one, token_limit) for one in shown]
    data = {"blocks": records[:: -1 if order == DESCENDING else 1]}
    pieces = [piece for one in shown for piece in one.pieces]
    return document(data, pieces, no_cost, [] if pieces else no_history_warnings(book))


def _stretches(book: Book, hours: int) -> Iterator[_Stretch]:
    """Those that begin in the period, and some around it: a gap depends on both its neighbours."""
    (start, end), length, last = book.span or Span(), hours * HOUR_MS, None
    for span, pieces in cut(book.within(Span(max(start - length - 1, 0))), hours):
        first = min(map(first_time, pieces))
        if last is not None and first - last > length:
            yield _Stretch(Span(last + length, first), [], None)
        if span.start >= end:
            return
        yield _Stretch(span, pieces, block_of(book, span, pieces))
        last = _last_time(pieces)


def _last_time(pieces: list[Piece]) -> int:
    return max(piece.sums.last_time or 0 for piece in pieces)


def _record(book: Book, stretch: _Stretch, token_limit: int | None) -> Record:
    (start, end), pieces, block = stretch
    whole = added(pieces)
    record = {
        "id": timestamp(start) if block else f"gap-{timestamp(start)}",
        "startTime": timestamp(start),
        "endTime": timestamp(end),
        "actualEndTime": timestamp(_last_time(pieces)) if block else None,
        "isActive": stretch.is_active,
        "isGap": block is None,
        "entries": whole.responses,
        "tokenCounts": _TOKEN_COUNTS.of(whole),
        "totalTokens": whole.total_tokens,
        "costUSD": float(whole.priced_usd),
        "models": models_used(pieces),
        "burnRate": None,
        "projection": None,
    }
    if block and block.tokens_per_minute is not None:
        minutes = (block.last_time - block.first_time).total_seconds() / 60
        record |= _pace(whole, minutes, round((end - book.now) / 60_000), token_limit)
    return record


def _pace(so_far: Measures, minutes: float, minutes_left: int, limit: int | None) -> Record:
    """ccusage projects over whole minutes, so this is not quite our own projection."""
    cost, growth = float(so_far.priced_usd), 1 + minutes_left / minutes
    tokens = round(so_far.total_tokens * growth)
    pace: Record = {
        "burnRate": {
            "tokensPerMinute": so_far.total_tokens / minutes,
            "tokensPerMinuteForIndicator": (so_far.input_tokens + so_far.output_tokens) / minutes,
            "costPerHour": cost / minutes * 60,
        },
        "projection": {
            "totalTokens": tokens,
            "totalCost": round(cost * growth, 2),
            "remainingMinutes": minutes_left,
        },
    }
    if limit:
        share = tokens / limit
        pace["tokenLimitStatus"] = {
            "limit": limit,
            "projectedUsage": tokens,
            "percentUsed": share * 100,
            "status": "exceeds" if share > 1 else "warning" if share > _WARNING_SHARE else "ok",
        }
    return pace
