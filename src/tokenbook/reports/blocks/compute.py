"""Usage in 5-hour blocks, by ccusage's rule."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.book.periods import DAY_MS, HOUR_MS, future_start
from tokenbook.engine.totals.grouping import Row, grouped
from tokenbook.engine.totals.pieces import Piece, added, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text
from tokenbook.reports.blocks.findings import (
    block_finding,
    left_out_agents,
    limit_finding,
    no_blocks_finding,
)
from tokenbook.reports.listing import COST, Sorts, in_order
from tokenbook.reports.parts.ccusage_options import TokenLimit
from tokenbook.reports.parts.listed import Listed, listed
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE, future_notes, measure_sorts
from tokenbook.reports.parts.no_history import no_history_warnings

_RECENT_MS = 3 * DAY_MS
_NOTE = (
    "A block begins at the hour of its first response. Blocks are inferred from the logs: they are"
    " not the official windows of a subscription, and have no limit."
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
    projected_tokens: int | None
    models: list[Row]  # only with --breakdown


class AgainstLimit(Struct, frozen=True):
    """Where the present block is heading, against a number of tokens that the user chose."""

    limit: int
    projected_tokens: int
    share: float


class Blocks(Struct, frozen=True):
    blocks: Listed[FiveHours]  # oldest first
    last: FiveHours | None  # that is not in the future
    totals: Measures
    finding: Finding
    notes: list[Text]
    warnings: list[str]
    against_limit: AgainstLimit | None
    limit_findings: list[Finding]
    has_models: bool


SORTS: Sorts[FiveHours] = {**measure_sorts("totals"), "time": attrgetter("start")}


def compute(
    book: Book,
    sort: str | None = None,
    top: int | None = None,
    order: str | None = None,
    breakdown: bool = False,
    active: bool = False,
    recent: bool = False,
    token_limit: TokenLimit | None = None,
    session_length: int = 5,
) -> Blocks:
    near = book if token_limit == "max" else near_now(book, active, recent, session_length)
    every = [block_of(book, *one, breakdown) for one in cut(near, session_length)]
    found = [one for one in every if is_wanted(book, one.span, one.is_active, active, recent)]
    last = next((block for block in reversed(every) if not block.is_future), None)
    ahead = sum(one.totals.responses for one in found if one.is_future)
    shown = listed(found, SORTS, sort, top)
    if order:
        by = SORTS[sort or (COST if top else "time")]
        shown = replace(shown, rows=in_order(shown.rows, by, order))
    against = last and token_limit and _against_limit(last, token_limit, every)
    return Blocks(
        shown,
        last,
        total(one.totals for one in found),
        block_finding(last) if found else no_blocks_finding(book, active, recent),
        [_NOTE, *left_out_agents(book), LIST_PRICE_NOTE, *future_notes(ahead)],
        no_history_warnings(book),
        against or None,
        [limit_finding(against or None)] if token_limit else [],
        breakdown,
    )


def cut(book: Book, hours: int) -> Iterator[tuple[Span, list[Piece]]]:
    """Blocks are cut from all responses. The period picks among them, and filters narrow each."""
    wanted, after, length = book.span or Span(), 0, hours * HOUR_MS
    while (first := book.view.first_time(Span(after, wanted.end), None)) is not None:
        start = first - first % HOUR_MS
        span, after = Span(start, start + length), start + length + 1
        if span.end <= wanted.start:
            continue
        # Only pieces that are cut by session have their first and last times.
        if pieces := priced_pieces(book.within(Span(first, after)), ["session"]):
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


def _against_limit(
    block: FiveHours, limit: TokenLimit, among: Iterable[FiveHours]
) -> AgainstLimit | None:
    """None if the block has no pace, or if `max` finds no block that has ended."""
    tokens = largest_ended(among) if limit == "max" else limit
    if not tokens or block.projected_tokens is None:
        return None
    return AgainstLimit(tokens, block.projected_tokens, block.projected_tokens / tokens)


def block_of(book: Book, span: Span, pieces: list[Piece], breakdown: bool = False) -> FiveHours:
    first = min(piece.sums.first_time or span.start for piece in pieces)
    last = max(piece.sums.last_time or span.start for piece in pieces)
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
