"""The one grouping engine: the responses that a book covers, added up by any keys."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.book.periods import future_start
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.filters import sessions_with_other_work
from tokenbook.engine.totals.pieces import Piece, beside_pieces, no_responses, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.model.records import NEVER

Values = tuple[str | None, ...]


class Activity(Struct, frozen=True):
    """Who and when, for rows that are grouped by session or place."""

    sessions: int
    project: str | None  # that of the first response
    branch: str | None  # that of the last
    title: str | None  # if the row is one session's
    first_time: datetime | None
    last_time: datetime | None
    is_future: bool = False  # whether `last_time` is


class Row(Struct, frozen=True):
    key: Values  # one value for each of the keys; None where there is none
    measures: Measures
    activity: Activity | None = None


class Grouped(Struct, frozen=True):
    keys: tuple[str, ...]
    rows: list[Row]
    totals: Measures
    unpriced_models: list[str]


def grouped(
    book: Book, keys: Sequence[str], pieces: list[Piece] | None = None, with_activity: bool = False
) -> Grouped:
    """Any `pieces` that are given were cut for these keys and, `with_activity`, by session."""
    with_activity = with_activity or any(KEYS[key].spans_sessions for key in keys)
    if pieces is None:
        pieces = priced_pieces(book, [*keys, "session"] if with_activity else keys)
    readers = [KEYS[key].reader(book) for key in keys]
    groups: dict[Values, list[Piece]] = defaultdict(list)
    by_time_alone = all(KEYS[key].period for key in keys)
    values: Values | None = None
    time = None
    for piece in pieces:
        if values is None or not by_time_alone or piece.sums.time != time:
            values, time = tuple([read(piece.sums) or None for read in readers]), piece.sums.time
        groups[values].append(piece)
    titles = {}
    if "session" in keys:
        sessions = {book.threads[piece.sums.thread].session for piece in pieces}
        titles = book.view.titles(sessions - sessions_with_other_work(book))
    rows = [
        Row(
            values,
            total(piece.measures for piece in group),
            _activity(book, group, titles) if with_activity else None,
        )
        for values, group in groups.items()
    ]
    return Grouped(
        tuple(keys),
        _ordered([row for row in rows if row.measures.responses], keys),
        _whole(book, [row.measures for row in rows]),
        sorted({piece.tariff.model for piece in pieces if piece.measures.unpriced_responses}),
    )


def totals(book: Book) -> Measures:
    return _whole(book, [piece.measures for piece in priced_pieces(book)])


def _whole(book: Book, parts: list[Measures]) -> Measures:
    return total([*(parts or [no_responses(book)]), *beside_pieces(book)])


def future_responses(book: Book) -> int:
    """How many of the book's responses are dated in the future."""
    start, end = book.span or Span()
    return totals(
        book.at_list_price().within(Span(max(start, future_start(book.now)), end))
    ).responses


def _activity(book: Book, group: list[Piece], titles: dict[str, str]) -> Activity:
    threads, sessions = book.threads, set()
    first, project, last, branch = NEVER + 1, "", -1, ""
    for piece in group:  # in one pass, since a document groups all of its pieces many times
        sums = piece.sums
        thread, start, end = threads[sums.thread], sums.first_time or NEVER, sums.last_time or 0
        sessions.add(thread.session)
        if start < first or (start == first and thread.project < project):
            first, project = start, thread.project
        if end > last or (end == last and thread.branch > branch):
            last, branch = end, thread.branch
    return Activity(
        len(sessions),
        project or None,
        branch or None,
        titles.get(min(sessions)),
        book.moment(first) if last else None,
        book.moment(last) if last else None,
        last >= future_start(book.now),
    )


def _ordered(rows: list[Row], keys: Sequence[str]) -> list[Row]:
    """Periods and sessions run oldest first, and all else most expensive first, key within key."""
    sharing: dict[Values, list[Row]] = defaultdict(list)
    for row in rows:
        for depth in range(len(keys)):
            sharing[row.key[: depth + 1]].append(row)

    def rank(prefix: Values, group: list[Row]) -> tuple[bool, float, float, str]:
        key, value = keys[len(prefix) - 1], prefix[-1]
        if KEYS[key].period or value is None:
            return value is None, 0, 0, value or ""
        if key == "session":
            times = [row.activity.last_time for row in group if row.activity]
            return False, max((time.timestamp() for time in times if time), default=0), 0, value
        measures = total(row.measures for row in group)
        return False, -float(measures.priced_usd), -measures.total_tokens, value

    ranks = {prefix: rank(prefix, group) for prefix, group in sharing.items()}
    return sorted(rows, key=lambda row: [ranks[row.key[: n + 1]] for n in range(len(keys))])
