"""What is billed for some responses, and the rule for adding such amounts up."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal

from msgspec import Struct

from tokenbook.core.errors import TokenbookError

UNDATED = "undated"  # in the place of a month, for responses without a time


class NoRate(TokenbookError):
    """An amount cannot be billed, since its month has no exchange rate."""


class Money(Struct, frozen=True, gc=False):
    currency: str
    converted: Decimal = Decimal(0)
    months_without_rate: frozenset[str] = frozenset()

    @property
    def amount(self) -> Decimal:
        """A missing rate fails only here, so that what needs no billed amount still works."""
        self.check()
        return self.converted

    def check(self) -> None:
        if not self.months_without_rate:
            return
        months = sorted(self.months_without_rate)
        listed = ", ".join(months).replace(UNDATED, "responses without a date")
        add = "" if months == [UNDATED] else f'"{months[0]}" = the amount that one dollar buys, or '
        raise NoRate(
            f"config.toml: rates.{self.currency} has no exchange rate for {listed}. Under"
            f" [rates.{self.currency}], add {add}default = the rate for all other months."
        )


class Bill(Struct, frozen=True, gc=False):
    common: Money  # in the user's currency, in which any bills can be added
    group: str | None = None  # if it lies within one group that has a currency of its own
    own: Money | None = None  # in that currency

    @property
    def money(self) -> Money:
        return self.own or self.common


def total_bill(bills: Sequence[Bill]) -> Bill:
    common = _added([bill.common for bill in bills])
    if (group := bills[0].group) is None or any(bill.group != group for bill in bills):
        return Bill(common)
    return Bill(common, group, _added([bill.money for bill in bills]))


def _added(amounts: Sequence[Money]) -> Money:
    return Money(
        amounts[0].currency,
        sum((one.converted for one in amounts), Decimal(0)),
        frozenset().union(*(one.months_without_rate for one in amounts)),
    )


def rounded_together(amounts: Sequence[Decimal], decimals: int) -> list[Decimal]:
    """Each moves by less than one unit, and those with the largest remainders go up.

    The total is rounded once, so it is the same however the amounts are divided into lines.
    """
    unit = Decimal(1).scaleb(-decimals)
    rounded = [amount.quantize(unit, ROUND_FLOOR) for amount in amounts]
    total = sum(amounts, Decimal(0)).quantize(unit, ROUND_HALF_UP)
    by_remainder = sorted(range(len(amounts)), key=lambda n: rounded[n] - amounts[n])
    for n in by_remainder[: int((total - sum(rounded)) / unit)]:
        rounded[n] += unit
    return rounded
