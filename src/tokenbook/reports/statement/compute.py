"""What a client is billed. The result holds no list cost, so no format can show one."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from msgspec import Struct

from tokenbook.core.paths import path_parts
from tokenbook.engine.book.bill import rounded_together
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.threads import ALONE
from tokenbook.engine.config.records import USD
from tokenbook.engine.totals.billing import Biller
from tokenbook.engine.totals.grouping import Grouped, Values, grouped
from tokenbook.ledger.read.view import Span
from tokenbook.present.money import currency_decimals
from tokenbook.reports.statement.findings import gaps, public_model, sender_warnings


class Line(Struct, frozen=True):
    key: Values
    responses: int
    tokens: int
    unpriced_responses: int
    unfinished_responses: int
    billed: Decimal | None  # rounded; None if no response has a price
    lacks_tokens: bool


class Statement(Struct, frozen=True):
    subject: str  # its filters, in words
    first_day: date | None
    last_day: date | None
    zone: str
    keys: tuple[str, ...]
    lines: list[Line]
    total: Line
    currency: str
    decimals: int
    rates: dict[str, Decimal]  # for one dollar, in each month that was charged for
    gaps: list[str]  # what it leaves out, for both its sender and its reader
    warnings: list[str]  # for its sender alone


def compute(book: Book, by: Sequence[str]) -> Statement:
    usage, days = grouped(book, by), grouped(book, ["day"])
    currency = usage.totals.currency or USD
    decimals = currency_decimals(currency)
    exact = [_amount(row.measures, usage.totals) for row in usage.rows]
    amounts = rounded_together(exact, decimals)
    lines = [_line(r.key, r.measures, one) for r, one in zip(usage.rows, amounts, strict=True)]
    left_out = gaps(book, usage)
    return Statement(
        _subject(book),
        *_period(book, days),
        str(book.zone or book.moment(book.now).tzname()),
        usage.keys,
        lines,
        _line((), usage.totals, sum(amounts, Decimal(0).scaleb(-decimals))),
        currency,
        decimals,
        _rates(book, currency, days),
        left_out,
        [*(f"Before you send this: {gap}" for gap in left_out), *sender_warnings(book, usage)],
    )


def _amount(line: Measures, whole: Measures) -> Decimal:
    """In the currency of the whole, which is a group's only if all lines lie within that group."""
    if not (line.bill and whole.bill):
        return line.priced_usd
    return (line.bill.money if whole.bill.own else line.bill.common).amount


def _line(key: Values, of: Measures, amount: Decimal) -> Line:
    counts = of.responses, of.total_tokens, of.unpriced_responses, of.unfinished_responses
    return Line(key, *counts, None if of.cost_usd is None else amount, of.lacks_output)


def _subject(book: Book) -> str:
    def shown(key: str, value: str) -> str:
        """A path or a model's id may name the sender, or their cloud account."""
        if key in ("project", "directory"):
            return "".join(path_parts(value.removesuffix(ALONE))[-1:])
        return public_model(value) if key == "model" else value or "none"

    filters = (
        (key, " or ".join(shown(key, one) for one in values))
        for key, values in book.query.where.items()
    )
    return ", ".join(values if key == "group" else f"{key} {values}" for key, values in filters)


def _period(book: Book, days: Grouped) -> tuple[date | None, date | None]:
    """An end that was not asked for is the day of the first or the last response."""
    used = [date.fromisoformat(day) for row in days.rows if (day := row.key[0])]
    span, whole = book.span or Span(), Span()
    has_end = span.end != whole.end and not book.query.ends_now
    return (
        book.moment(span.start).date() if span.start != whole.start else min(used, default=None),
        book.moment(span.end - 1).date() if has_end else max(used, default=None),
    )


def _rates(book: Book, currency: str, days: Grouped) -> dict[str, Decimal]:
    months = [(row.key[0] or "")[:7] for row in days.rows if row.measures.priced_usd]
    biller = Biller(book)
    return {month: rate for month in months if (rate := biller.rate(currency, month))}
