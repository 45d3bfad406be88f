"""How measures appear in every report: as data, as columns, and in the notes below."""

from collections.abc import Callable, Sequence
from datetime import tzinfo

from tokenbook.core import numbers
from tokenbook.core.numbers import AT_LEAST
from tokenbook.engine.measures import Measures
from tokenbook.engine.periods import moment
from tokenbook.present.blocks import Column
from tokenbook.present.data import Record

COST_BASIS = "list price"
LIST_PRICE_NOTE = "Costs are list-price equivalents, not a subscriber's bill."

MEASURE_KEYS = (
    "responses",
    "input_tokens",
    "output_tokens",
    "cache_write_tokens",
    "cache_read_tokens",
    "cache_hit_rate",
    "cost_usd",
    "unpriced_responses",
    "unfinished_responses",
    "cache_write_1h_tokens",
    "web_searches",
)
_BAR_CELLS = 5


def measure_data(measures: Measures) -> Record:
    return {key: getattr(measures, key) for key in MEASURE_KEYS}


def known(value: float | None, show: Callable[[float], str]) -> str:
    return numbers.UNKNOWN if value is None else show(value)


def money(amount: float | None, at_least: bool = False) -> str:
    """An amount on its own, with more decimals if it is small."""
    if amount is None:
        return numbers.UNKNOWN
    return "-" * (amount < 0) + numbers.dollars(
        abs(amount), 4 if 0 < abs(amount) < 1 else 2, at_least
    )


def clock(time: int | None, zone: tzinfo | None) -> str:
    return f"{moment(time, zone):%Y-%m-%d %H:%M}" if time else numbers.UNKNOWN


def duration(milliseconds: float) -> str:
    seconds = int(milliseconds / 1000)
    if seconds < 600:
        return f"{seconds // 60}m {seconds % 60:02}s" if seconds >= 60 else f"{seconds}s"
    hours, minutes = divmod(seconds // 60, 60)
    if hours >= 24:
        return f"{hours // 24}d {hours % 24}h"
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m"


def unitemised_notes(amount: float | None) -> list[str]:
    if not amount:
        return []
    return [f"The client's counter shows {money(amount)} more, unitemised. See: tokenbook audit"]


def guess_notes(amount: float | None) -> list[str]:
    if not amount:
        return []
    return [
        f"The client's guess for models that it has no price for is {money(amount)}."
        " That is in no total. See: tokenbook audit"
    ]


def cost_decimals(totals: Measures) -> int:
    return 4 if 0 < totals.priced_usd < 1 else 2


def cost_text(amount: float | None, measures: Measures, decimals: int) -> str:
    """An amount that comes from `measures`, marked if they are not all of it."""
    if amount is None:
        return "unpriced"
    return numbers.dollars(amount, decimals, measures.is_lower_bound)


def output_text(count: float, measures: Measures, number: Callable[[float], str]) -> str:
    return (AT_LEAST if measures.unfinished_responses else "") + number(count)


def measure_columns(
    rows: Sequence[Measures], totals: Measures, with_total: bool = True
) -> list[Column]:
    def column(title: str, cell: Callable[[Measures], str]) -> Column:
        return Column(title, list(map(cell, rows)), cell(totals) if with_total else "")

    def count(title: str, cell: Callable[[Measures, Callable[[float], str]], str]) -> Column:
        whole = column(title, lambda measures: cell(measures, numbers.exact))
        whole.brief = column(title, lambda measures: cell(measures, numbers.compact))
        return whole

    def hit(show: Callable[[float], str], unknown: str) -> Callable[[Measures], str]:
        return lambda m: unknown if m.cache_hit_rate is None else show(m.cache_hit_rate)

    responses = column("Responses", lambda m: numbers.exact(m.responses))
    responses.brief = column("Resp.", lambda m: numbers.exact(m.responses))
    hit_bar = column("", hit(lambda rate: numbers.bar(rate, _BAR_CELLS), ""))
    hit_bar.is_ornament, hit_bar.colour = True, "cyan"
    cost = column("Cost", lambda m: cost_text(m.cost_usd, m, cost_decimals(totals)))
    cost.colour = "green"
    return [
        responses,
        count("Input", lambda m, number: number(m.input_tokens)),
        count("Output", lambda m, number: output_text(m.output_tokens, m, number)),
        count("Cache\nwrite", lambda m, number: number(m.cache_write_tokens)),
        count("Cache\nread", lambda m, number: number(m.cache_read_tokens)),
        column("Hit\nrate", hit(lambda rate: numbers.percent(rate, 0), "-")),
        hit_bar,
        cost,
    ]


def caveats(totals: Measures, unpriced_models: Sequence[str]) -> list[str]:
    notes = [LIST_PRICE_NOTE]
    if totals.unfinished_responses:
        notes.append(
            f"{AT_LEAST} Output, and so cost, is a lower bound: the transcripts lack the final"
            f" count of {numbers.counted(totals.unfinished_responses, 'response')}."
        )
    if totals.unpriced_responses:
        models = ", ".join(model or "no model named" for model in unpriced_models)
        notes.append(
            f"Costs leave out {numbers.counted(totals.unpriced_responses, 'unpriced response')}"
            f" ({models}). To add rates, see: tokenbook prices"
        )
    return notes
