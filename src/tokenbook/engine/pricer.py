"""Prices responses one at a time, looking each set of rates up once."""

from datetime import UTC, date

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.periods import DAY_MS, moment
from tokenbook.engine.pieces import billed, prompt_tokens
from tokenbook.ledger.view import Request
from tokenbook.model.records import Tariff, Usage
from tokenbook.pricing.rates import Rates


class Price(Struct, frozen=True, gc=False):
    """One set of rates; in floats too, for shares of a cost, where exactness is no object."""

    rates: Rates
    day: date
    input: float  # dollars for one token, like the next three
    write_5m: float
    write_1h: float
    read: float


def cost_at(book: Book, counts: Request | Usage, price: Price | None) -> float | None:
    return float(book.prices.cost(billed(counts), price.rates, price.day)) if price else None


class Pricer:
    def __init__(self, book: Book) -> None:
        self._prices, self._now = book.prices, book.now
        self._known: dict[tuple[Tariff, int], tuple[int | None, Price | None, Price | None]] = {}

    def price(self, counts: Request | Usage, tariff: Tariff) -> Price | None:
        key = (tariff, (counts.time or self._now) // DAY_MS)
        if (known := self._known.get(key)) is None:
            day = moment(key[1] * DAY_MS, UTC).date()
            over = self._prices.threshold(tariff.model, day)
            known = over, self._at(tariff, day, 0), self._at(tariff, day, (over or 0) + 1)
            self._known[key] = known
        over, base, long = known
        return long if over and prompt_tokens(counts) > over else base

    def _at(self, tariff: Tariff, day: date, prompt: int) -> Price | None:
        rates = self._prices.rates(tariff.model, day, prompt, tariff.speed, tariff.geo)
        return Price(rates, day, *(float(rate) / 1e6 for rate in rates[:4])) if rates else None
