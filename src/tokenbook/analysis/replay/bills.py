"""Adds up tokens at their prices: exactly for the whole, and quickly for each prompt."""

from collections.abc import Iterable
from decimal import Decimal

from tokenbook.analysis.replay.outcome import Kind
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.pricer import Price
from tokenbook.pricing.table import Billed


class Meter:
    """A price, with one object for each so that it is quick to use as a key."""

    def __init__(self, book: Book, price: Price) -> None:
        self.price = price
        search = book.prices.cost(Billed(0, 0, 0, 0, 0, 1), price.rates, price.day)
        output = float(price.rates.output) / 1e6
        self.rates = price.input, price.write_5m, price.write_1h, price.read, output, float(search)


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


class Total:
    """The sum of bills, kept in whole tokens so that its cost is exact."""

    def __init__(self) -> None:
        self._counts: dict[Meter, list[int]] = {}

    def add(self, bill: Bill) -> None:
        for meter, counts in bill.counts.items():
            had = self._counts.get(meter)
            self._counts[meter] = list(map(int.__add__, had, counts) if had else counts)

    def by_kind(self, book: Book) -> list[tuple[int, Decimal]]:
        """The count and the cost of each of `Billed`'s kinds."""
        nothing = Billed(0, 0, 0, 0, 0)

        def of(place: int, kind: str) -> tuple[int, Decimal]:
            counts = [(meter.price, one[place]) for meter, one in self._counts.items()]
            costs = (
                book.prices.cost(nothing._replace(**{kind: count}), price.rates, price.day)
                for price, count in counts
                if count
            )
            return sum(count for _, count in counts), sum(costs, Decimal(0))

        return [of(place, kind) for place, kind in enumerate(Billed._fields)]


def cost_of(kinds: Iterable[tuple[int, Decimal]]) -> float:
    return float(sum(cost for _, cost in kinds))


def compared(*kinds: list[tuple[int, Decimal]]) -> list[Kind]:
    """From `by_kind` of the recorded total and of the two ends of the replayed one."""
    return [
        Kind(name, was[0], (one[0] + other[0]) // 2, float(was[1]), float((one[1] + other[1]) / 2))
        for name, was, one, other in zip(Billed._fields, *kinds, strict=True)
    ]
