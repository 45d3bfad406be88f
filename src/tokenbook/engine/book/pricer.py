"""Chooses the rates of a response, or of a sum of them, and looks each set up only once."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from math import lcm
from typing import NamedTuple

from msgspec import Struct

from tokenbook.engine.book.periods import DAY_MS, moment
from tokenbook.ledger.read.requests import Request
from tokenbook.ledger.read.sums import SessionSums, Sums
from tokenbook.model.bounds import NANO
from tokenbook.model.records import BILLED, ResponseUsage, Tariff
from tokenbook.pricing.rates import Rates
from tokenbook.pricing.table import NO_RATES, Billed, PriceTable

Counts = Sums | SessionSums | Request | ResponseUsage
_HOURS_AHEAD_MS = 31 * DAY_MS  # a response from a machine with a wrong clock may be that late


class Price(Struct, frozen=True, gc=False):
    """One set of rates. The floats are for shares of a cost, which need not be exact."""

    rates: Rates
    day: datetime  # a time at which they applied
    input: float  # dollars for one token, like the next three
    write_5m: float
    write_1h: float
    read: float
    seller: str = ""  # whose rates they are, if sellers' prices differ
    units: tuple[int, ...] = ()  # the rates of one token as whole numbers, over `scale`
    scale: int = 1
    is_billed: bool = False  # the cost is what the agent logged, and the rates only list prices


class Tiers(NamedTuple):
    """A tariff's prices between two changes. None is unpriced."""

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


def _units(counts: Counts, price: Price) -> int:
    """The tokens' cost times `price.scale`. Whole numbers are much quicker than decimals."""
    plain, short, hour, read, output = price.units
    return (
        counts.input * plain
        + counts.cache_write * short
        + counts.cache_write_1h * (hour - short)
        + counts.cache_read * read
        + counts.output * output
    )


def _milliseconds(times: Iterable[datetime]) -> list[int]:
    return [time for one in times if (time := int(1000 * one.timestamp())) > 1]


class Pricer:
    def __init__(
        self, prices: PriceTable, now: int, tariffs: Callable[[], Iterable[Tariff]] = tuple
    ) -> None:
        """`tariffs` gives those of the responses that are added up."""
        self._prices, self._now, self._tariffs = prices, now, tariffs
        self._known: dict[Tariff, tuple[list[int], dict[int, Tiers]]] = {}
        self._hourly: dict[tuple[str, str], list[int]] = {}

    def tiers(self, tariff: Tariff, time: int | None) -> Tiers:
        """A response without a time has today's prices."""
        if tariff not in self._known:
            self._known[tariff] = sorted([*self._dated_changes, *self._hourly_changes(tariff)]), {}
        changes, by_era = self._known[tariff]
        passed = bisect_right(changes, time or self._now)
        if (known := by_era.get(passed)) is None:
            when = moment(changes[passed - 1] if passed else 1, UTC)
            over = self._prices.threshold(tariff.model, when, tariff.provider)
            long = self._price(tariff, when, over + 1) if over else None
            known = by_era[passed] = Tiers(over, self._price(tariff, when, 0), long)
        return known

    @cached_property
    def changes(self) -> list[int]:
        """The times at which any price starts or ends."""
        hourly = (time for tariff in self._tariffs() for time in self._hourly_changes(tariff))
        return sorted({*self._dated_changes, *hourly})

    @cached_property
    def _dated_changes(self) -> list[int]:
        return _milliseconds(self._prices.changes())

    def _hourly_changes(self, tariff: Tariff) -> list[int]:
        if (key := (tariff.model, tariff.provider)) not in self._hourly:
            until = moment(self._now + _HOURS_AHEAD_MS, UTC)
            self._hourly[key] = _milliseconds(self._prices.hourly_changes(*key, until))
        return self._hourly[key]

    def era(self, time: int | None) -> int:
        """A time that stands for every time with the same prices."""
        passed = bisect_right(self.changes, time or self._now)
        return self.changes[passed - 1] if passed else 1

    def price(self, counts: Request | ResponseUsage, tariff: Tariff) -> Price | None:
        return self.tiers(tariff, counts.time).at(prompt_tokens(counts))

    def exact_cost(self, counts: Counts, price: Price) -> Decimal:
        if price.is_billed and not isinstance(counts, SessionSums):
            return Decimal(counts.logged_nanousd) / NANO
        if counts.web_searches:
            return self._prices.cost(billed(counts), price.rates, price.day)
        return Decimal(_units(counts, price)) / price.scale

    def cost(self, counts: Counts, price: Price | None) -> float | None:
        """The nearest float to the exact cost."""
        if price is None:
            return None
        if counts.web_searches or price.is_billed:
            return float(self.exact_cost(counts, price))
        return _units(counts, price) / price.scale

    def _price(self, tariff: Tariff, when: datetime, prompt: int) -> Price | None:
        table, model, provider = self._prices, tariff.model, tariff.provider
        is_billed = tariff.geo == BILLED
        rates = table.rates(model, when, prompt, tariff.speed, tariff.geo, provider)
        if not (rates or is_billed):
            return None
        rates = rates or NO_RATES
        each, write_5m, write_1h, read = (float(rate) / 1e6 for rate in rates[:4])
        seller = BILLED if is_billed else table.seller(model, when, provider)
        ratios = [rate.as_integer_ratio() for rate in rates]
        common = lcm(*(below for _, below in ratios))
        units = tuple(above * common // below for above, below in ratios)
        scale = common * 10**6
        return Price(rates, when, each, write_5m, write_1h, read, seller, units, scale, is_billed)
