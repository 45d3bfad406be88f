"""Cost over time, split by a key."""

from collections import defaultdict
from typing import Final

from msgspec import Struct

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures, total
from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.totals.grouping import grouped
from tokenbook.engine.totals.pieces import Piece, priced_pieces
from tokenbook.present.blocks import Step

MOST_SERIES: Final = 6
_LONGEST_DAYS: dict[Step, int] = {"day": 92, "week": 730}  # that are still drawn in these steps


class ValueOverTime(Struct, frozen=True):
    value: str | None
    totals: Measures
    amounts: list[Measures | None]  # one for each period
    others: int = 0  # how many smaller values it stands for, in place of one


class OverTime(Struct, frozen=True):
    key: str
    step: Step
    periods: list[str]
    period_totals: list[Measures]
    series: list[ValueOverTime]  # the most expensive first
    totals: Measures
    unpriced_models: list[str]


def over_time(book: Book, key: str) -> OverTime:
    """Responses without a time are in the totals, and in no period."""
    pieces = priced_pieces(book, ["day", key])
    step = _step(pieces)
    by_key, by_step = grouped(book, [key], pieces), grouped(book, [step], pieces)
    periods = {row.key[0]: row.measures for row in by_step.rows if row.key[0]}
    ranked = sorted(by_key.rows, key=lambda r: (-r.measures.priced_usd, -r.measures.total_tokens))
    named = ranked[: MOST_SERIES - 1] if len(ranked) > MOST_SERIES else ranked
    places, rest = {row.key[0]: n for n, row in enumerate(named)}, ranked[len(named) :]
    parts: dict[tuple[int, str | None], list[Measures]] = defaultdict(list)
    for row in grouped(book, [step, key], pieces).rows:
        parts[places.get(row.key[1], len(named)), row.key[0]].append(row.measures)

    def amounts(place: int) -> list[Measures | None]:
        return [total(parts[place, one]) if (place, one) in parts else None for one in periods]

    series = [ValueOverTime(row.key[0], row.measures, amounts(n)) for n, row in enumerate(named)]
    if rest:
        together = total(row.measures for row in rest)
        series.append(ValueOverTime(None, together, amounts(len(named)), len(rest)))
    totals = list(periods.values())
    return OverTime(key, step, [*periods], totals, series, by_key.totals, by_key.unpriced_models)


def _step(pieces: list[Piece]) -> Step:
    times = [piece.sums.time for piece in pieces if piece.sums.time]
    days = (max(times) - min(times)) / DAY_MS if times else 0
    return next((step for step, most in _LONGEST_DAYS.items() if days <= most), "month")
