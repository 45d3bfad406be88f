"""The reports that answer `--format ccusage`, with the JSON of ccusage's `claude` commands."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from tokenbook.engine.book.book import Book
from tokenbook.reports.ccusage.blocks import blocks
from tokenbook.reports.ccusage.shapes import Document
from tokenbook.reports.ccusage.usage import periods, sessions
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import ORDER
from tokenbook.reports.options import ANY_ID, ANY_PROJECT, ID, QUERY, START_OF_WEEK, Option
from tokenbook.reports.parts.ccusage_options import (
    BREAKDOWN,
    CCUSAGE,
    NO_COST,
    OF_BLOCKS,
    OF_PERIODS,
)
from tokenbook.sources.source import STATUS_LINE


def _report(compute: Callable[..., Document], *options: Option) -> Report[Document]:
    def answer(book: Book, breakdown: bool, **own: Any) -> Document:
        """Its JSON is the same with and without --breakdown."""
        return compute(book.at_list_price(), **own)

    names = {option.name for option in options}
    return Report[Document](
        help="",
        options=(*options, NO_COST, *(one for one in QUERY if one.name not in names)),
        needs=STATUS_LINE,
        is_need_a_default=True,
        compute=answer,
        view=lambda _: [],
        data=lambda result: result.data or {},
        own_formats={CCUSAGE: Document.text},
        warnings=lambda result, _: result.warnings,
    )


_OF_PERIODS = (*OF_PERIODS, ANY_PROJECT)

DAILY = _report(partial(periods, period="day"), *_OF_PERIODS)
WEEKLY = _report(
    partial(periods, period="week"), *_OF_PERIODS, replace(START_OF_WEEK, default="sunday")
)
MONTHLY = _report(partial(periods, period="month"), *_OF_PERIODS)
SESSIONS = _report(lambda book, order, **own: sessions(book, **own), ANY_ID, ORDER, BREAKDOWN)
BLOCKS = _report(blocks, ID, *OF_BLOCKS)
