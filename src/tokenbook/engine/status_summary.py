"""What sync leaves for the status line, which may not open the ledger or the price table."""

from datetime import UTC, date
from typing import Any

from tokenbook.engine.book import Book, Selection
from tokenbook.engine.grouping import usage_report
from tokenbook.engine.periods import current_span, moment
from tokenbook.ledger.view import Span
from tokenbook.pricing.table import PriceTable

_OTHER_AGENTS = ("gpt-", "gemini-")  # left out until seen, as every status line reads this


def summary(book: Book) -> dict[str, Any]:
    price_day = moment(book.now, UTC).date()
    models = {model for model in book.prices.models if not model.startswith(_OTHER_AGENTS)}
    models.update(tariff.model for tariff in book.view.tariffs().values())
    rates = {model: _write_rates(book.prices, model, price_day) for model in sorted(models)}
    listed = ((model, book.prices.price(model, price_day)) for model in rates)
    return {
        "day": _spent(book, "day"),
        "month": _spent(book, "month"),
        "rates": {model: tiers for model, tiers in rates.items() if tiers},
        "windows": {model: one.extended_window or one.window for model, one in listed if one},
    }


def _spent(book: Book, period: str) -> dict[str, Any]:
    span = Span(*current_span(period, book.now, book.zone))
    totals = usage_report(book, Selection(span), []).totals
    return {
        "start": span.start // 1000,
        "end": span.end // 1000,
        "cost_usd": totals.cost_usd,
        "is_lower_bound": totals.is_lower_bound,
    }


def _write_rates(prices: PriceTable, model: str, day: date) -> dict[str, Any]:
    """Cache-write rates by the client's name for the lifetime, for each tier that there is."""
    over = prices.threshold(model, day)
    tiers: dict[str, Any] = {"long_prompt_over": over} if over else {}
    for name, prompt in (("base", 0), ("long", over + 1)) if over else (("base", 0),):
        for prefix, speed in (("", ""), ("fast_", "fast")):
            if rates := prices.rates(model, day, prompt, speed):
                tiers[prefix + name] = {
                    "5m": float(rates.cache_write_5m),
                    "1h": float(rates.cache_write_1h),
                }
    return tiers
