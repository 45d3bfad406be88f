"""A book's query as it would be typed, for the commands that a report suggests."""

from collections.abc import Iterator

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import HOUR_MS, midnight
from tokenbook.ledger.read.view import Span


def query_words(book: Book) -> Iterator[str]:
    query, whole = book.query, Span()
    span = query.span or whole
    if span.start != whole.start:
        yield from ("--since", _when(book, span.start, span.start))
    if span.end != whole.end and not query.ends_now:
        yield from ("--until", _when(book, span.end, span.end - 1))
    if query.zone:
        yield from ("--timezone", str(query.zone))
    for key, values in query.where.items():
        for value in values:
            has_flag = key in ("project", "source") or (key == "session" and len(values) == 1)
            yield from (f"--{key}", value) if has_flag else ("--where", f"{key}={value}")
    yield from directory_words(book)


def directory_words(book: Book) -> Iterator[str]:
    """Whose logs are read. A path names its owner, so a redacted book gives none."""
    for source, path in () if book.query.redact else book.query.directories:
        yield from ("--claude-dir", path) if source == "claude" else ("--dir", f"{source}={path}")


def _when(book: Book, edge: int, inside: int) -> str:
    """A period's edge is a midnight, or whole hours ago."""
    if edge == midnight(book.moment(edge).date(), book.zone):
        return book.moment(inside).date().isoformat()
    hours = max(round((book.now - edge) / HOUR_MS), 0)
    return f"{hours // 24}d" if hours and hours % 24 == 0 else f"{hours}h"
