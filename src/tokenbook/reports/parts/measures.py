"""How measures appear in every report: as data, as cells and columns, and in the notes below."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from operator import attrgetter

from tokenbook.core.numbers import AT_LEAST, counted
from tokenbook.engine.measures import Measures
from tokenbook.engine.unitemised import Counted
from tokenbook.present import cells
from tokenbook.present.blocks import Column
from tokenbook.present.cells import Cell, Text, at_least, say
from tokenbook.present.data import Fields

COST_BASIS = "list price"
LIST_PRICE_NOTE = "Costs are list-price equivalents, not a subscriber's bill."

MEASURES = Fields(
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

# A name for `--sort` -> the attribute of `Measures`.
_SORTS = {
    "cost": "cost_usd",
    "responses": "responses",
    "tokens": "total_tokens",
    "input": "input_tokens",
    "output": "output_tokens",
    "cache-write": "cache_write_tokens",
    "cache-read": "cache_read_tokens",
    "hit-rate": "cache_hit_rate",
}


def measure_sorts(attribute: str) -> dict[str, Callable[[object], object]]:
    """For a list whose items have their `Measures` in this attribute."""
    return {name: attrgetter(f"{attribute}.{field}") for name, field in _SORTS.items()}


def cost(measures: Measures) -> Cell:
    return part_of_cost(measures.cost_usd, measures)


def part_of_cost(amount: float | Decimal | None, of: Measures, decimals: int | None = None) -> Cell:
    """An amount that comes from these measures, marked if they leave something out."""
    return cells.usd(amount, at_least(of.is_lower_bound), decimals, unknown="unpriced")


def with_output(count: float | None, of: Measures) -> Cell:
    """A count of tokens that includes output, which may be unfinished."""
    return cells.tokens(count, at_least(of.unfinished_responses))


def measure_columns(rows: Sequence[Measures], totals: Measures | None = None) -> list[Column]:
    def column(title: str, cell: Callable[[Measures], Cell], short_title: str = "") -> Column:
        return Column(title, list(map(cell, rows)), cell(totals) if totals else "", short_title)

    return [
        column("Responses", lambda one: cells.count(one.responses), "Resp."),
        column("Input", lambda one: cells.tokens(one.input_tokens)),
        column("Output", lambda one: with_output(one.output_tokens, one)),
        column("Cache\nwrite", lambda one: cells.tokens(one.cache_write_tokens)),
        column("Cache\nread", lambda one: cells.tokens(one.cache_read_tokens)),
        column("Hit\nrate", lambda one: cells.share(one.cache_hit_rate, unknown="-")),
        column("", lambda one: cells.bar(one.cache_hit_rate, 5)),
        column("Cost", cost),
    ]


def caveats(totals: Measures, unpriced_models: Sequence[str]) -> list[Text]:
    notes: list[Text] = [LIST_PRICE_NOTE]
    if totals.unfinished_responses:
        notes.append(
            f"{AT_LEAST} Output, and so cost, is a lower bound: the transcripts lack the final"
            f" count of {counted(totals.unfinished_responses, 'response')}."
        )
    if totals.unpriced_responses:
        models = ", ".join(model or "no model named" for model in unpriced_models)
        notes.append(
            f"Costs leave out {counted(totals.unpriced_responses, 'unpriced response')}"
            f" ({models}). To add rates, see: tokenbook prices"
        )
    return notes


def counter_notes(by_client: Counted) -> list[Text]:
    notes = {
        "The client's counter shows {} more, unitemised.": by_client.unitemised_usd,
        "The client's guess for models that it has no price for is {}. That is in no total.": (
            by_client.client_guess_usd
        ),
    }
    return [
        say(f"{note} See: tokenbook audit", cells.usd(usd)) for note, usd in notes.items() if usd
    ]


def future_notes(responses: int) -> list[Text]:
    note = (
        f"Dated in the future: {counted(responses, 'response')}. A clock is or was wrong."
        " Each response is counted on the day that its log gives."
    )
    return [note] if responses else []
