"""Amounts in currencies other than the dollar, written as Babel's English data has them.

Babel is slow to import, so this module is loaded only for such an amount.
"""

from decimal import Decimal

from babel.numbers import format_currency, get_currency_precision

from tokenbook.core import numbers


def currency_decimals(currency: str) -> int:
    """Two for euros, and none for yen."""
    return get_currency_precision(currency)


def money_text(amount: float, currency: str, decimals: int, mark: str) -> str:
    def written(value: float) -> str:
        pattern = "¤#,##0." + "0" * decimals if decimals else "¤#,##0"
        return format_currency(Decimal(str(value)), currency, pattern, "en", currency_digits=False)

    return numbers.marked_amount(amount, decimals, mark, written)
