"""What every report adds up."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from tokenbook.engine.book.bill import Bill, total_bill

_SETS = 3  # the fields of `Measures` before its bill are joined, not added


class Measures(Struct, frozen=True, gc=False):
    responses: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_1h_tokens: int = 0
    web_searches: int = 0
    unpriced_responses: int = 0
    unfinished_responses: int = 0
    priced_usd: Decimal = Decimal(0)
    logged_usd: Decimal = Decimal(0)  # the agent's own cost of the unpriced responses
    # Kinds of token, such as "cache_write", that the logs of some of the responses do not count.
    not_logged: frozenset[str] = frozenset()
    # Models that have a price, each with why some of its responses have none.
    price_gaps: frozenset[tuple[str, str]] = frozenset()
    # Models that several providers sell, each with the one whose price was used.
    sellers: frozenset[tuple[str, str]] = frozenset()
    bill: Bill | None = None  # if config.toml has money settings

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_write_tokens + self.cache_read_tokens

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens

    @property
    def cache_hit_rate(self) -> float | None:
        return self.cache_read_tokens / self.prompt_tokens if self.prompt_tokens else None

    @property
    def priced_responses(self) -> int:
        return self.responses - self.unpriced_responses

    @property
    def is_lower_bound(self) -> bool:
        """Whether the cost leaves something out."""
        return bool(self.unpriced_responses or self.unfinished_responses)

    @property
    def cost_usd(self) -> float | None:
        """The list price of the priced responses; unknown if there are only unpriced ones."""
        return float(self.priced_usd) if self.priced_responses or not self.responses else None

    @property
    def billed(self) -> float | None:
        """In `currency`. None without money settings, or if the cost is unknown."""
        return float(self.bill.money.amount) if self.bill and self.cost_usd is not None else None

    @property
    def currency(self) -> str | None:
        return self.bill.money.currency if self.bill else None


def total(parts: Iterable[Measures]) -> Measures:
    every = list(parts)
    if len(every) == 1:  # as for most sessions, and a copy would take three new sets
        return every[0]
    columns = list(zip(*map(astuple, every), strict=True))[:-1]
    sums: list[Any] = [
        *map(sum, columns[:-_SETS]),
        *(frozenset().union(*sets) for sets in columns[-_SETS:]),
    ]
    return Measures(*sums, *_bill_of(every))


def _bill_of(parts: list[Measures]) -> list[Bill]:
    """There is none if any response lacks one. A part without responses has no currency."""
    counted = [part for part in parts if part.responses] or parts
    bills = [part.bill for part in counted if part.bill]
    return [total_bill(bills)] if bills and len(bills) == len(counted) else []


def average(amount: float | None, count: int) -> float | None:
    return amount / count if amount is not None and count else None


def rises(counter: Iterable[float | None], last: float = 0) -> list[float | None]:
    """What each value of a cumulative counter adds. After a reset it counts again from 0."""
    added: list[float | None] = []
    for value in counter:
        added.append(None if value is None else value - last if value >= last else value)
        last = last if value is None else value
    return added


def known_sum(amounts: Iterable[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 9) if known else None
