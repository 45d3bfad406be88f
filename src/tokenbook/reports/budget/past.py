"""The days that `budget` is asked to look back on."""

from datetime import date

from msgspec import Struct

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import first_day, is_month, typed_span
from tokenbook.ledger.read.view import Span


class Past(Struct, frozen=True):
    span: Span
    days: tuple[date, date]  # the first and the last, cut to the history and to today
    history_begins: date | None  # None if there is no history


def past_asked(book: Book, on: str | None) -> Past | None:
    """From --on, or from --since and --until. None if the question is about the present."""
    if on is not None and book.span:
        raise BadInput("give it without --since and --until.", "--on")
    if not (span := book.span if on is None else _typed(book, str(on))):
        return None
    if span.start > book.now:
        raise BadInput("that is in the future.", "--since" if on is None else "--on")
    first, last = (book.moment(time).date() for time in (span.start, min(span.end - 1, book.now)))
    earliest = book.view.first_time(Span(), None)
    begins = None if earliest is None else book.moment(earliest).date()
    return Past(span, (min(max(first, begins or last), last), last), begins)


def _typed(book: Book, on: str) -> Span | None:
    try:
        day = first_day(on, book.zone, book.now)
    except ValueError as error:
        raise BadInput(str(error), "--on") from error
    whole = on if is_month(on) else day
    return typed_span(whole, whole, book.zone, book.now)
