"""What the client's own cost shows of a request, where its event does not say.

An event names the speed that was asked for, and has no attribute for web searches or for the US
surcharge. Older ones do not say how long a cache write lives. Its cost follows what was served.
"""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from math import inf
from operator import mul
from typing import NamedTuple

from tokenbook.pricing.load import load_prices

STANDARD, FAST = "standard", "fast"
DAY_MS = 86_400_000
_ROUNDING_USD = 2e-9  # of the client's floats
_MOST_SEARCHES = 100


class Served(NamedTuple):
    speed: str
    geo: str
    cache_write_1h: int
    web_searches: int


class _Way(NamedTuple):
    speed: str
    geo: str
    rates: list[float]  # dollars for one token of each kind


class _Terms(NamedTuple):
    threshold: float  # the prompt size above which `long` applies
    ways: list[_Way]
    long: list[_Way]
    search_usd: float


def served(
    model: str,
    day: int,
    counts: Sequence[int],
    speed: str,
    cost_usd: float,
    knows_lifetime: bool = True,
) -> Served | None:
    """The first way of serving it whose list price is exactly that cost. None if none is.

    `day` counts UTC days from 1970, and `counts` are in the order of `Rates`.
    """
    threshold, ways, long, fee = _terms(model, day, speed)
    fresh, short, hour, read, _ = counts
    for speed, geo, rates in long if fresh + short + hour + read > threshold else ways:
        rest = cost_usd - sum(map(mul, counts, rates))
        if abs(rest) <= _ROUNDING_USD:  # as nearly always
            return Served(speed, geo, hour, 0)
        for longer in (0,) if knows_lifetime else (0, short):
            fees = rest - longer * (rates[2] - rates[1])
            searches = round(fees / fee)
            if 0 <= searches <= _MOST_SEARCHES and abs(fees - searches * fee) <= _ROUNDING_USD:
                return Served(speed, geo, hour + longer, searches)
    return None


@lru_cache(1024)
def _terms(model: str, day: int, asked: str) -> _Terms:
    """The client has only the list prices, and guesses those of other makers' models."""
    prices, when = load_prices(), date(1970, 1, 1) + timedelta(day)

    def ways(prompt: int) -> list[_Way]:
        return [
            _Way(speed, geo, [float(rate) / 1e6 for rate in rates])
            for speed in dict.fromkeys((asked, STANDARD, FAST))
            for geo in ("", "us")
            if not prices.is_foreign(model)
            and (rates := prices.rates(model, when, prompt, speed, geo))
        ]

    over, fee = prices.threshold(model, when), float(prices.web_search(when).per_thousand) / 1000
    return _Terms(over or inf, ways(0), ways(over + 1) if over else [], fee)
