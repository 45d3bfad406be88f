"""Chooses the rates of a response, or of a sum of them, and looks each set up only once."""

from bisect import bisect_right
from datetime import UTC, date
from decimal import Decimal
from functools import cached_property
from math import lcm
from typing import NamedTuple

from msgspec import Struct

from tokenbook.engine.book.periods import DAY_MS, midnight, moment
from tokenbook.ledger.read.requests import Request
from tokenbook.ledger.read.sums import SessionSums, Sums
from tokenbook.model.records import ResponseUsage, Tariff
from tokenbook.pricing.rates import Rates
from tokenbook.pricing.table import Billed, PriceTable

Counts = Sums | SessionSums | Request | ResponseUsage


class Price(Struct, frozen=True, gc=False):
    """One set of rates. The floats are for shares of a cost, which need not be exact."""

    rates: Rates
    day: date
    input: float  # dollars for one token, like the next three
    write_5m: float
    write_1h: float
    read: float
    seller: str = ""  # whose rates they are, if sellers' prices differ
    units: tuple[int, ...] = ()  # the rates of one token as whole numbers, over `scale`
    scale: int = 1


class Tiers(NamedTuple):
    """A tariff's prices on one day. None is unpriced."""

    threshold: int | None  # the prompt size above which `long` applies
    base: Price | None
    long: Price | None

    def at(self, prompt: int) -> Price | None:
        return self.long if self.threshold and prompt > self.threshold else self.base


def billed(counts: Counts) -> Billed:
    hour = counts.cache_write_1h
    short = counts.cache_write - hour
    return Billed(counts.input, short, hour, counts.cache_read, counts.output, counts.web_searches)


def prompt_tokens(counts: Request | ResponseUsage) -> int:
    return counts.input + counts.cache_write + counts.cache_read


class Pricer:
    def __init__(self, prices: PriceTable, now: int) -> None:
        self._prices, self._now = prices, now
        self._known: dict[tuple[Tariff, int], Tiers] = {}

    def tiers(self, tariff: Tariff, time: int | None) -> Tiers:
        """A response without a time has today's prices."""
        key = (tariff, (time or self._now) // DAY_MS)
        if (known := self._known.get(key)) is None:
            day = moment(key[1] * DAY_MS, UTC).date()
            over = self._prices.threshold(tariff.model, day, tariff.provider)
            long = self._price(tariff, day, over + 1) if over else None
            known = self._known[key] = Tiers(over, self._price(tariff, day, 0), long)
        return known

    @cached_property
    def changes(self) -> list[int]:
        """The times at which any price starts or ends."""
        return [midnight(day, UTC) for day in self._prices.change_days()]

    def era(self, time: int | None) -> int:
        """A time that stands for every time with the same prices."""
        passed = bisect_right(self.changes, time or self._now)
        return self.changes[passed - 1] if passed else 1

    def price(self, counts: Request | ResponseUsage, tariff: Tariff) -> Price | None:
        return self.tiers(tariff, counts.time).at(prompt_tokens(counts))

    def exact_cost(self, counts: Counts, price: Price) -> Decimal:
        return self._prices.cost(billed(counts), price.rates, price.day)

    def cost(self, counts: Counts, price: Price | None) -> float | None:
        """The nearest float to the exact cost. Whole numbers are much quicker than decimals."""
        if price is None:
            return None
        if counts.web_searches:
            return float(self.exact_cost(counts, price))
        plain, short, hour, read, output = price.units
        return (
            counts.input * plain
            + counts.cache_write * short
            + counts.cache_write_1h * (hour - short)
            + counts.cache_read * read
            + counts.output * output
        ) / price.scale

    def _price(self, tariff: Tariff, day: date, prompt: int) -> Price | None:
        table, model, provider = self._prices, tariff.model, tariff.provider
        if not (rates := table.rates(model, day, prompt, tariff.speed, tariff.geo, provider)):
            return None
        each, write_5m, write_1h, read = (float(rate) / 1e6 for rate in rates[:4])
        seller = table.seller(model, day, provider)
        ratios = [rate.as_integer_ratio() for rate in rates]
        common = lcm(*(below for _, below in ratios))
        units = tuple(above * common // below for above, below in ratios)
        return Price(rates, day, each, write_5m, write_1h, read, seller, units, common * 10**6)
