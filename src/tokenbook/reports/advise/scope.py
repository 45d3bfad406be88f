"""The history that advice is drawn from, and how the user works today."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import cached_property

from msgspec.structs import replace

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import total
from tokenbook.engine.book.periods import DAY_MS, future_start, midnight
from tokenbook.engine.book.threads import NamedThread
from tokenbook.engine.totals.pieces import Piece, priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.model.records import REPLY

DEFAULT_DAYS = 30
LEAST_SHARE = 0.01  # of the cost, for advice to be worth the user's time

_USUALLY_ACTIVE_MS = 5 * DAY_MS
_NAMES_ITS_TIME = {"session", "prompt", "day", "week", "month"}
_PLACES = {"project", "directory", "repo", "group", "machine"}


def time_of(piece: Piece) -> int:
    return piece.sums.last_time or 0


def with_default_period(book: Book) -> Book:
    """The days up to the newest response, unless the query says which time it is about."""
    if book.span or book.query.where.keys() & _NAMES_ITS_TIME:
        return book
    return _last_days(book)


def _last_days(book: Book) -> Book:
    end = future_start(book.now)
    for start in (end - _USUALLY_ACTIVE_MS, 0):  # the first is much quicker
        pieces = priced_pieces(book.within(Span(start, end)), ["session"])
        if newest := max(map(time_of, pieces), default=0):
            break
    else:
        return book
    first_day = book.moment(newest).date() - timedelta(DEFAULT_DAYS - 1)
    span = Span(max(midnight(first_day, book.zone), 0), end)
    return replace(book, query=replace(book.query, span=span, ends_now=True))


class Scope:
    def __init__(self, book: Book, knows_settings: bool = True) -> None:
        self.book, self.knows_settings = book, knows_settings
        self.pieces = priced_pieces(book, ["agent"])
        self.totals = total(piece.measures for piece in self.pieces)

    def is_worthwhile(self, usd: float) -> bool:
        return usd > 0 and usd >= LEAST_SHARE * float(self.totals.priced_usd)

    def thread(self, piece: Piece) -> NamedThread:
        return self.book.threads[piece.sums.thread]

    def replies(self, role: str) -> list[Piece]:
        return self._of_role(self.pieces, role)

    def latest(self, role: str, shows: Callable[[Piece], object] = bool) -> Piece | None:
        """The newest responses that show something, even if they are after the scope's period."""
        return next(filter(shows, self.lately(role)), None)

    def lately(self, role: str) -> list[Piece]:
        """Newest first."""
        return self._of_role(self._recent, role)

    @cached_property
    def _recent(self) -> list[Piece]:
        """In the same places, since settings differ between projects and machines."""
        query = self.book.query
        places = {key: values for key, values in query.where.items() if key in _PLACES}
        pieces = self.pieces
        if places != query.where or not (query.span and query.ends_now):
            book = replace(self.book, query=replace(query, where=places))
            pieces = priced_pieces(_last_days(book.within(None)), ["agent"])
        return sorted(pieces, key=time_of, reverse=True)

    def _of_role(self, pieces: Iterable[Piece], role: str) -> list[Piece]:
        return [one for one in pieces if (t := self.thread(one)).role == role and t.kind == REPLY]
