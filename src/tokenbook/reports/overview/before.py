"""The period that another is fairly compared with."""

from datetime import timedelta

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import midnight, next_period
from tokenbook.engine.keys.registry import KEYS
from tokenbook.ledger.read.view import Span


def span_before(book: Book) -> Span | None:
    """A day or a month that is still running is compared with as much of the one before."""
    span = book.span
    if not (span and 0 < span.start < book.now) or any(KEYS[k].period for k in book.query.where):
        return None
    start, end = span.start, min(span.end, book.now)
    first, last = book.moment(start).date(), book.moment(end - 1).date()
    if start != midnight(first, book.zone):
        return Span(2 * start - end, start)
    earlier = first - (last - first) - timedelta(1)
    if first.day == 1 and end <= midnight(next_period("month", first), book.zone) <= span.end:
        earlier = (first - timedelta(1)).replace(day=1)
    begins = midnight(earlier, book.zone)
    return Span(begins, start if end == span.end else min(begins + end - start, start))
