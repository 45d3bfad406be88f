"""From list price to a billed amount: less the discount, plus the markup, converted."""

from decimal import Decimal

from tokenbook.engine.book.bill import UNDATED, Bill, Money
from tokenbook.engine.book.book import Book
from tokenbook.engine.config.records import ANY_MONTH, USD, Group
from tokenbook.engine.keys.groups import group_finder
from tokenbook.engine.keys.registry import KEYS, Keyed

_ONE = Decimal(1)


class Biller:
    def __init__(self, book: Book) -> None:
        config, real = book.config, book.unredacted
        self._rates, self._currency = config.rates, config.currency or USD
        self._after_discount = _ONE - (config.discount or 0)
        self._month = KEYS["month"].reader(book)
        self._group = group_finder(real) if config.bills_by_group else None
        is_monthly = any(rates.keys() != {ANY_MONTH} for rates in config.rates.values())
        # The grouping keys whose values no sum of responses may mix.
        needed = {"group": config.bills_by_group, "month": is_monthly}
        self.keys = [key for key, is_needed in needed.items() if is_needed]

    def bill(self, row: Keyed, list_usd: Decimal) -> Bill:
        group = self._group(row) if self._group else None
        usd = list_usd * self._after_discount * (_ONE + ((group and group.markup) or 0))
        return self._in_currencies(usd, group, self._month(row) if "month" in self.keys else None)

    def nothing(self, group: Group | None) -> Bill:
        return self._in_currencies(Decimal(0), group, None)

    def rate(self, currency: str, month: str | None) -> Decimal | None:
        rates = self._rates.get(currency, {})
        return _ONE if currency == USD else rates.get(month or ANY_MONTH, rates.get(ANY_MONTH))

    def _in_currencies(self, usd: Decimal, group: Group | None, month: str | None) -> Bill:
        common = self._converted(usd, self._currency, month)
        if not (group and group.currency):
            return Bill(common)
        return Bill(common, group.name, self._converted(usd, group.currency, month))

    def _converted(self, usd: Decimal, currency: str, month: str | None) -> Money:
        if not usd:
            return Money(currency)
        if (rate := self.rate(currency, month)) is None:
            return Money(currency, months_without_rate=frozenset({month or UNDATED}))
        return Money(currency, usd * rate)
