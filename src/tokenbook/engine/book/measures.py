"""What every report adds up."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from tokenbook.engine.book.bill import Bill, total_bill
from tokenbook.model.records import NO_COUNTS, NO_REASONING, OTHER_AGENT, SEARCH_FEE, SUBAGENT

# The reasons in `Measures.missing`, besides those of `records.Omission`.
UNFINISHED, UNPRICED = "unfinished", "unpriced"
WRITE_SURCHARGE = "write_surcharge"  # cache writes cost more than input, and are logged as input

_NO_TOKEN_LACKS = (WRITE_SURCHARGE, SEARCH_FEE)
_NO_INPUT_LACKS = (*_NO_TOKEN_LACKS, NO_REASONING)
_SETS = 4  # the fields of `Measures` before its bill are joined, not added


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
    # Work that the logs show without its usage: the reason, and a key that tells each apart.
    omissions: frozenset[tuple[str, str]] = frozenset()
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
    def missing(self) -> dict[str, int]:
        """The one rule for "at least": each reason why the cost leaves something out, counted."""
        counts = Counter(sorted(reason for reason, _ in self.omissions))
        counts.update({UNFINISHED: self.unfinished_responses, UNPRICED: self.unpriced_responses})
        return dict(+counts)

    @property
    def is_lower_bound(self) -> bool:
        """Whether the cost leaves something out."""
        return bool(self.omissions or self.unpriced_responses or self.unfinished_responses)

    @property
    def lacks_input(self) -> bool:
        """Whether the counts of input, cache writes and cache reads leave something out."""
        return any(reason not in _NO_INPUT_LACKS for reason, _ in self.omissions)

    @property
    def lacks_output(self) -> bool:
        """Whether the count of output, and so that of all tokens, leaves something out."""
        lacking = (reason not in _NO_TOKEN_LACKS for reason, _ in self.omissions)
        return bool(self.unfinished_responses) or any(lacking)

    def of_conversations(self) -> "Measures":
        """Only the omissions that are requests of a conversation, as a subagent's are."""
        reasons = (SUBAGENT, NO_COUNTS, OTHER_AGENT)
        return Measures(omissions=frozenset(one for one in self.omissions if one[0] in reasons))

    @property
    def cost_usd(self) -> float | None:
        """The list price of the priced responses. Unknown if all work is unpriced or missing."""
        is_known = self.priced_responses or not (self.responses or self.omissions)
        return float(self.priced_usd) if is_known else None

    @property
    def billed(self) -> float | None:
        """In `currency`. None without money settings, or if the cost is unknown."""
        return float(self.bill.money.amount) if self.bill and self.cost_usd is not None else None

    @property
    def currency(self) -> str | None:
        return self.bill.money.currency if self.bill else None


def total(parts: Iterable[Measures]) -> Measures:
    every = list(parts)
    if len(every) == 1:  # as for most sessions, and a copy would take new sets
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
