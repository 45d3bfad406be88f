"""Which charts of a session are wanted, and from which response on."""

from msgspec import Struct

from tokenbook.engine.book.book import Book
from tokenbook.reports.graph.detail import SessionDetail, session_detail


class Graph(Struct, frozen=True):
    detail: SessionDetail
    type: str  # a key of `charts.TYPES`
    first: int  # the position of the first point that is charted


def compute(book: Book, type: str, minutes: int | None) -> Graph:
    """`minutes` keeps only that much of the session, back from its last response."""
    detail = session_detail(book)
    times = [point.time or 0 for point in detail.points]
    first = sum(time < times[-1] - 60_000 * minutes for time in times) if minutes else 0
    return Graph(detail, type, first)
