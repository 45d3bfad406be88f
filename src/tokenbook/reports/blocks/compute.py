"""Usage in 5-hour blocks, by ccusage's rule."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.readings.blocks import (
    FiveHours,
    block_of,
    cut,
    is_wanted,
    largest_ended,
    near_now,
)
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text
from tokenbook.reports.blocks.findings import (
    AgainstLimit,
    block_finding,
    left_out_agents,
    limit_finding,
    no_blocks_finding,
)
from tokenbook.reports.listing import COST, Listed, Sorts, in_order, listed
from tokenbook.reports.parts.ccusage_options import TokenLimit
from tokenbook.reports.parts.measures import (
    LIST_PRICE_NOTE,
    future_notes,
    lower_bound_notes,
    measure_sorts,
)
from tokenbook.reports.parts.no_history import no_history_warnings

_NOTE = (
    "A block begins at the hour of its first response. Blocks are inferred from the logs: they are"
    " not the official windows of a subscription, and have no limit."
)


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
    totals = total(one.totals for one in found)
    return Blocks(
        shown,
        last,
        totals,
        block_finding(last) if found else no_blocks_finding(book, active, recent),
        [
            _NOTE,
            *left_out_agents(book),
            LIST_PRICE_NOTE,
            *lower_bound_notes(totals),
            *future_notes(ahead),
        ],
        no_history_warnings(book),
        against or None,
        [limit_finding(against or None)] if token_limit else [],
        breakdown,
    )


def _against_limit(
    block: FiveHours, limit: TokenLimit, among: Iterable[FiveHours]
) -> AgainstLimit | None:
    """None if the block has no pace, or if `max` finds no block that has ended."""
    tokens = largest_ended(among) if limit == "max" else limit
    if not tokens or block.projected_tokens is None:
        return None
    return AgainstLimit(tokens, block.projected_tokens, block.projected_tokens / tokens)
