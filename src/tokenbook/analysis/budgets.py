"""What has been spent against the budgets for a day, a week or a month."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache

from msgspec import Struct

from tokenbook.core import globs
from tokenbook.core.budgets import CALENDAR, is_crossed
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.book.periods import midnight, next_period, period_start
from tokenbook.engine.config.records import Config, SpendingLimit
from tokenbook.engine.keys.key import is_same
from tokenbook.engine.keys.people import people_by_root
from tokenbook.engine.keys.registry import KEYS, Keyed
from tokenbook.engine.totals.pieces import Piece, priced_pieces
from tokenbook.ledger.read.view import Span

_MOST_SESSIONS = 100  # in an audience, which every status line reads


class Spending(Struct, frozen=True):
    """Against one budget, in one of its periods."""

    limit: SpendingLimit
    first_day: date
    span: Span
    pieces: list[Piece]

    @property
    def spent(self) -> Measures:
        return total(piece.measures for piece in self.pieces)

    @property
    def is_crossed(self) -> bool:
        return is_crossed(self.spent.cost_usd, float(self.limit.usd))


def set_aside_bad_config(book: Book) -> str:
    """Lets the book go on without a config.toml that has a mistake. Gives that mistake, if any."""
    try:
        book.memo[Config] = book.config
    except TokenbookError as mistake:
        book.memo[Config] = Config()
        return str(mistake)
    return ""


def spending_limits(book: Book) -> list[SpendingLimit]:
    """Those of statusline.conf, then those of config.toml."""
    return [*_in_settings(book), *in_config_alone(book)]


def _in_settings(book: Book) -> list[SpendingLimit]:
    amounts = ((period, book.settings[f"budget_{period}"]) for period in CALENDAR)
    return [SpendingLimit(period, Decimal(str(usd))) for period, usd in amounts if usd]


def in_config_alone(book: Book) -> list[SpendingLimit]:
    known = _in_settings(book)
    repeated = len(known)
    for limit in book.config.budgets:
        if limit not in known:
            known.append(limit)
    return known[repeated:]


def whose(where: Mapping[str, str]) -> str:
    return ", ".join(f"{key} {value}" for key, value in where.items())


def is_named_by(key: str, value: str | None, wanted: str) -> bool:
    """A budget's repo may be a pattern, such as `owner/*`."""
    if key == "repo" and value:
        return globs.matches(f"/{value}".lower(), f"/{wanted}/**")
    return is_same(value, wanted)


def spendings(
    book: Book, limits: Sequence[SpendingLimit], days: tuple[date, date] | None = None
) -> list[list[Spending]]:
    """For each limit, each of its periods from the first day through the last, or the current one.

    Periods are taken whole, and the book's filters do not apply.
    """
    today, weekday = book.moment(book.now).date(), book.first_weekday
    first, last = days or (today, today)

    @cache
    def by_period(period: str, keys: frozenset[str]) -> list[tuple[date, Span, list[Piece]]]:
        spans = dict(_periods(book, period, first, last))
        around = Span(spans[min(spans)].start, spans[max(spans)].end)
        found = defaultdict(list)
        for piece in priced_pieces(book.whole().at_list_price().within(around), [period, *keys]):
            day = book.moment(piece.sums.time or 0).date()
            found[period_start(period, day, weekday)].append(piece)
        return [(day, span, found[day]) for day, span in spans.items()]

    def of(limit: SpendingLimit) -> list[Spending]:
        counts = _counts(book, limit.where)
        return [
            Spending(limit, day, span, [piece for piece in pieces if counts(piece.sums)])
            for day, span, pieces in by_period(limit.period, frozenset(limit.where))
        ]

    return list(map(of, limits))


def has_ever_matched(book: Book, where: Mapping[str, str]) -> bool:
    keys, counts = tuple(where), _counts(book, where)
    pieces = book.once(
        ("all pieces", keys), lambda: priced_pieces(book.whole().at_list_price(), keys)
    )
    return any(counts(piece.sums) for piece in pieces)


def audience(book: Book, spending: Spending) -> list[str] | None:
    """The sessions and folders of this machine in which to warn of it; None for all of them."""
    where, roots = spending.limit.where, book.view.roots
    if not where:
        return None
    if where.keys() == {"person"}:
        own = (name for root, name in people_by_root(book).items() if not roots[root].machine)
        return None if any(is_same(name, where["person"]) for name in own) else []
    here = (one.sums for one in spending.pieces if not roots[one.sums.root].machine)
    latest = dict.fromkeys(
        one.thread for one in sorted(here, key=lambda one: -(one.last_time or 0))
    )
    threads = (book.threads[number] for number in latest)
    pairs = list(dict.fromkeys((one.session, one.cwd) for one in threads))[:_MOST_SESSIONS]
    return list(dict.fromkeys(name for pair in pairs for name in pair if name))


def _periods(book: Book, period: str, first: date, last: date) -> Iterator[tuple[date, Span]]:
    day = period_start(period, first, book.first_weekday)
    while day <= last:
        after = next_period(period, day, book.first_weekday)
        yield day, Span(midnight(day, book.zone), midnight(after, book.zone))
        day = after


def _counts(book: Book, where: Mapping[str, str]) -> Callable[[Keyed], bool]:
    tests = [(key, KEYS[key].reader(book), wanted) for key, wanted in where.items()]
    return lambda row: all(is_named_by(key, read(row), wanted) for key, read, wanted in tests)
