"""Adds up tokens at their prices: exactly for the whole, and quickly for each prompt."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from operator import mul

from msgspec import Struct

from tokenbook.analysis.replay.outcome import Kind
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.pricer import Price
from tokenbook.pricing.table import Billed


class Meter:
    """A price, with one object for each so that it is quick to use as a key."""

    def __init__(self, book: Book, price: Price) -> None:
        one_of_each = (Billed(0, 0, 0, 0, 0)._replace(**{kind: 1}) for kind in Billed._fields)
        self.exact = [book.prices.cost(one, price.rates, price.day) for one in one_of_each]
        self.rates = tuple(map(float, self.exact))


class Meters(dict[Price, Meter]):
    def __init__(self, book: Book) -> None:
        self._book = book

    def __missing__(self, price: Price) -> Meter:
        return self.setdefault(price, Meter(self._book, price))


Counts = tuple[int, int, int, int, int, int]  # in the order of `Billed`


class Bill:
    def __init__(self) -> None:
        self.counts: dict[Meter, Counts] = {}
        self.prompts: dict[str, float] = {}

    def charge(self, prompt_id: str, meter: Meter, counts: Counts) -> None:
        # Spelled out, because this is the replay's innermost work.
        plain, short, hour, read, output, searches = counts
        a, b, c, d, e, f = meter.rates
        cost = plain * a + short * b + hour * c + read * d + output * e + searches * f
        self.prompts[prompt_id] = self.prompts.get(prompt_id, 0) + cost
        if (had := self.counts.get(meter)) is not None:
            counts = (
                had[0] + plain,
                had[1] + short,
                had[2] + hour,
                had[3] + read,
                had[4] + output,
                had[5] + searches,
            )
        self.counts[meter] = counts


class Total(Struct, frozen=True, array_like=True, gc=False):
    """The count and the exact cost of each of `Billed`'s kinds, or else one cost for all."""

    counts: Sequence[int]
    costs: Sequence[Decimal]

    @property
    def usd(self) -> float:
        return float(sum(self.costs))


def total_of(bills: Iterable[Bill], by_kind: bool) -> Total:
    whole = added(
        Total(counts, list(map(mul, counts, meter.exact)))
        for bill in bills
        for meter, counts in bill.counts.items()
    )
    return whole if by_kind else Total((), (sum(whole.costs, Decimal(0)),))


def added(totals: Iterable[Total]) -> Total:
    every = [one for one in totals if one is not _NOTHING]
    if len(every) < 2:
        return every[0] if every else _NOTHING
    counts, costs = (one.counts for one in every), (one.costs for one in every)
    return Total(
        list(map(sum, zip(*counts, strict=True))),
        [sum(column, Decimal(0)) for column in zip(*costs, strict=True)],
    )


_NOTHING = Total([0] * len(Billed._fields), [Decimal(0)] * len(Billed._fields))


def compared(recorded: Total, one: Total, other: Total) -> list[Kind]:
    """The recorded total against the middle of the two ends of the replayed one."""
    return [
        Kind(
            name,
            recorded.counts[n],
            (one.counts[n] + other.counts[n]) // 2,
            float(recorded.costs[n]),
            float((one.costs[n] + other.costs[n]) / 2),
        )
        for n, name in enumerate(Billed._fields if recorded.counts else ())
    ]
