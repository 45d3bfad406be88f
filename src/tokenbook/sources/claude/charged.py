"""What the client's own cost shows of a request, where its event does not say.

An event names the speed that was asked for, and has no attribute for web searches or for the US
surcharge. Older ones do not say how long a cache write lives. Its cost follows what was served.
"""

from datetime import date
from functools import lru_cache
from operator import mul
from typing import NamedTuple

from tokenbook.pricing.load import load_prices
from tokenbook.pricing.table import Billed

STANDARD, FAST = "standard", "fast"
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


def served(
    model: str, day: date, counts: Billed, speed: str, cost_usd: float, knows_lifetime: bool = True
) -> Served | None:
    """The first way of serving it whose list price is exactly that cost. None if none is."""
    threshold, fee = _terms(model, day)
    prompt = threshold + 1 if threshold and sum(counts[:4]) > threshold else 0
    splits = [counts]
    if not knows_lifetime and counts.cache_write_5m:
        splits.append(counts._replace(cache_write_5m=0, cache_write_1h=counts.cache_write_5m))
    for way in _ways(model, day, prompt, speed):
        for split in splits:
            rest = cost_usd - sum(map(mul, split, way.rates))
            searches = round(rest / fee)
            if 0 <= searches <= _MOST_SEARCHES and abs(rest - searches * fee) <= _ROUNDING_USD:
                return Served(way.speed, way.geo, split.cache_write_1h, searches)
    return None


@lru_cache(1024)
def _terms(model: str, day: date) -> tuple[int | None, float]:
    prices = load_prices()
    return prices.threshold(model, day), float(prices.web_search(day).per_thousand) / 1000


@lru_cache(1024)
def _ways(model: str, day: date, prompt: int, asked: str) -> list[_Way]:
    """The client has only the list prices, and guesses those of other makers' models."""
    prices = load_prices()
    if prices.is_foreign(model):
        return []
    return [
        _Way(speed, geo, [float(rate) / 1e6 for rate in rates])
        for speed in dict.fromkeys((asked, STANDARD, FAST))
        for geo in ("", "us")
        if (rates := prices.rates(model, day, prompt, speed, geo))
    ]
