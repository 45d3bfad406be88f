"""Usage by one key, as `daily` and `sessions` ask for it, with the options that only they have."""

from datetime import timedelta

from msgspec.structs import replace

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import current_span, midnight, period_start
from tokenbook.engine.totals.grouping import Row
from tokenbook.ledger.read.view import Span
from tokenbook.reports.listing import COST, in_order
from tokenbook.reports.parts.measures import measure_sorts
from tokenbook.reports.usage.compute import UsageTable, compute


def usage_by(
    book: Book,
    key: str,
    sort: str | None,
    top: int | None,
    order: str | None = None,
    breakdown: bool = False,
    instances: bool = False,
    last: int | None = None,
) -> UsageTable:
    keys = [key, "project"] if instances else [key]
    if breakdown:
        keys.append("model")
    found = compute(last_periods(book, key, last), keys, sort, top)
    if order:
        rows = _in_order(found.usage.rows, key, sort or (COST if top else None), order)
        found.usage = replace(found.usage, rows=rows)
    return found


def last_periods(book: Book, period: str, count: int | None) -> Book:
    """Within this many days, weeks or months, of which the present one is the last."""
    if count is None:
        return book
    if book.span:
        raise BadInput("Give --last, or --since and --until, but not both.")
    weekday = book.first_weekday
    first = period_start(period, book.moment(book.now).date(), weekday)
    while (count := count - 1) and first.year >= 1970:
        first = period_start(period, first - timedelta(1), weekday)
    end = current_span(period, book.now, book.zone, weekday)[1]
    return book.within(Span(midnight(first, book.zone), end))


def _in_order(rows: list[Row], key: str, sort: str | None, order: str) -> list[Row]:
    if sort and sort != key:
        return in_order(rows, measure_sorts("measures")[sort], order)
    # The rows run upwards already. Those of one day or session stay together, as they are.
    places = {row.key[0]: None if row.key[0] is None else n for n, row in enumerate(rows)}
    return in_order(rows, lambda row: places[row.key[0]], order)
