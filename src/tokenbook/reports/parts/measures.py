"""How measures appear in every report: as data, as cells and columns, and in the notes below."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from operator import attrgetter

from msgspec.structs import replace

from tokenbook.analysis.counter.gaps import Counted
from tokenbook.core.numbers import AT_LEAST, counted
from tokenbook.engine.book.measures import UNFINISHED, WRITE_SURCHARGE, Measures
from tokenbook.model import records
from tokenbook.present import cells
from tokenbook.present.blocks import Column
from tokenbook.present.cells import Cell, Text, at_least, say
from tokenbook.present.data import Fields, Record
from tokenbook.reports.parts.unpriced_share import IMPORT_HINT, seller_notes
from tokenbook.sources.source import TokenKind

COST_BASIS = "list price"
LIST_PRICE_NOTE = "Costs are at list price (the API's prices), not what a subscription costs."
_BILLED_NOTE = (
    "Billed is the list price with the discount, markup and exchange rate of your config.toml."
)
_NOT_LOGGED = Cell(None, "tokens", cells.UNKNOWN, label="-")

CAVEATS = Fields(
    not_logged=lambda measures: sorted(measures.not_logged),
    logged_usd=lambda measures: float(measures.logged_usd) or None,
).with_occasional(  # so that a sheet has them last, and its other columns stay in their places
    lambda measures: {"is_lower_bound": measures.is_lower_bound, "missing": measures.missing}
)
# For each reason of `Measures.missing`: what the logs lack, and its noun in both numbers.
_LACKING = {
    UNFINISHED: ("the final output count of {}", "response", "responses"),
    records.SUBAGENT: ("the responses of {}", "subagent", "subagents"),
    records.COMPACTION: ("the usage of {}", "compaction call", "compaction calls"),
    records.WEB_SEARCH: ("the usage and fee of {}", "web search", "web searches"),
    records.SEARCH_FEE: ("the fee of {}", "web search", "web searches"),
    records.DECLINED: ("the charge for {}", "refused attempt", "refused attempts"),
    records.NO_COUNTS: ("the token counts of {}", "reply", "replies"),
    records.NO_REASONING: ("the reasoning tokens of {}", "response", "responses"),
    records.OTHER_AGENT: ("the usage of {} that another agent ran", "turn", "turns"),
    WRITE_SURCHARGE: ("the cache writes of {}, which cost more than input", "model", "models"),
}


class _MeasureFields(Fields):
    """The JSON of a total has the caveats too. They are not among a sheet's columns."""

    def of(self, item: object) -> Record:
        return super().of(item) | CAVEATS.of(item)


def _bill_data(measures: Measures) -> Record:
    return {"billed": measures.billed, "currency": measures.currency} if measures.bill else {}


MEASURES = _MeasureFields(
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
).with_occasional(_bill_data)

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
    sorts = {name: attrgetter(f"{attribute}.{field}") for name, field in _SORTS.items()}
    return {**sorts, "billed": lambda item: _comparable_bill(attrgetter(attribute)(item))}


def _comparable_bill(measures: Measures) -> float | None:
    """In one currency for all rows. Without money settings, the list price is what is billed."""
    if measures.bill is None or measures.cost_usd is None:
        return measures.cost_usd
    return float(measures.bill.common.amount)


def cost(measures: Measures) -> Cell:
    """At list price."""
    return part_of_cost(measures.cost_usd, measures)


def billed(measures: Measures) -> Cell | None:
    """None without money settings."""
    if measures.currency is None:
        return None
    basis = at_least(measures.is_lower_bound)
    amount = cells.money(measures.billed, measures.currency, basis, unknown="unpriced")
    return replace(amount, sorts_as=_comparable_bill(measures))


def cost_columns(
    rows: Sequence[Measures], totals: Measures | None = None, costs: Sequence[Cell] | None = None
) -> list[Column]:
    """The list price, or these `costs` for it, and with money settings the billed amount."""
    total = cost(totals) if totals else ""
    listed = Column("Cost", costs or list(map(cost, rows)), total, key="cost")
    if not any(one.bill for one in rows):
        return [listed]
    return [
        replace(listed, title="List\ncost", is_optional=True),
        _column(rows, totals, "billed", "Billed", lambda one: billed(one) or ""),
    ]


def part_of_cost(amount: float | Decimal | None, of: Measures, decimals: int | None = None) -> Cell:
    """An amount that comes from these measures, marked if they leave something out."""
    unknown = "unpriced" if of.unpriced_responses else ""
    return cells.usd(amount, at_least(of.is_lower_bound), decimals, unknown)


def with_output(count: float | None, of: Measures) -> Cell:
    """A count of tokens that includes output, which may be unfinished."""
    return cells.tokens(count, at_least(of.lacks_output))


def kind_tokens(measures: Measures, kind: TokenKind) -> Cell:
    """A dash if the logs do not count this kind, and a lower bound if only some of them do."""
    count, is_partial = getattr(measures, f"{kind}_tokens"), kind in measures.not_logged
    if is_partial and not count:
        return _NOT_LOGGED
    is_short = measures.lacks_output if kind == "output" else measures.lacks_input
    return cells.tokens(count, at_least(is_partial or is_short))


def response_writes(count: int | None, among: Measures) -> Cell:
    """One response's cache writes. A 0 says nothing if some of the logs do not count them."""
    return _NOT_LOGGED if not count and "cache_write" in among.not_logged else cells.tokens(count)


def count_columns(rows: Sequence[Measures], totals: Measures | None = None) -> list[Column]:
    column = partial(_column, rows, totals)
    return [
        column("responses", "Responses", lambda one: cells.count(one.responses), "Resp."),
        column("input", "Input", lambda one: kind_tokens(one, "input")),
        column("output", "Output", lambda one: kind_tokens(one, "output")),
        column("cache-write", "Cache\nwrite", lambda one: kind_tokens(one, "cache_write")),
        column("cache-read", "Cache\nread", lambda one: kind_tokens(one, "cache_read")),
        column("hit-rate", "Hit\nrate", lambda one: cells.share(one.cache_hit_rate, unknown="-")),
        column("", "", lambda one: cells.bar(one.cache_hit_rate, 5)),
    ]


def measure_columns(rows: Sequence[Measures], totals: Measures | None = None) -> list[Column]:
    def logged(one: Measures) -> Cell:
        return cells.usd(one.logged_usd or None, unknown="-")

    columns = [*count_columns(rows, totals), *cost_columns(rows, totals)]
    if any(one.logged_usd for one in rows):
        columns.append(_column(rows, totals, "", "Agent's cost\nof unpriced", logged))
    return columns


def _column(
    rows: Sequence[Measures],
    totals: Measures | None,
    key: str,
    title: str,
    cell: Callable[[Measures], Text],
    short_title: str = "",
) -> Column:
    return Column(
        title, list(map(cell, rows)), cell(totals) if totals else "", short_title, key=key
    )


def lacking(totals: Measures) -> str:
    """What the logs lack, in words that follow "the logs lack". Empty if that is nothing."""
    missing = totals.missing
    parts = [
        what.format(f"{count:,} {one if count == 1 else several}")
        for reason, (what, one, several) in _LACKING.items()
        if (count := missing.get(reason))
    ]
    return ", and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def lower_bound_notes(totals: Measures) -> list[Text]:
    """Why figures are marked, but for unpriced models, which `caveats` names."""
    what = lacking(totals)
    return [f"{AT_LEAST} means at least: the logs lack {what}."] if what else []


def caveats(
    totals: Measures, unpriced_models: Sequence[str], has_tokens: bool = True
) -> list[Text]:
    """`has_tokens` says whether the report shows counts of tokens beside its costs."""
    notes: list[Text] = [LIST_PRICE_NOTE, _BILLED_NOTE] if totals.bill else [LIST_PRICE_NOTE]
    notes += lower_bound_notes(totals)
    if totals.unpriced_responses:
        models = ", ".join(_unpriced(model, totals) for model in unpriced_models)
        notes.append(
            f"Costs leave out {counted(totals.unpriced_responses, 'unpriced response')} ({models})."
        )
        notes.append(IMPORT_HINT)
    if totals.logged_usd:
        note = "The agent logged its own cost for some or all of those: {}. That is in no total."
        notes.append(say(note, cells.usd(totals.logged_usd)))
    notes += seller_notes(totals)
    if has_tokens and (kinds := " or ".join(sorted(totals.not_logged)).replace("_", " ")):
        notes.append(f"Some of these logs do not count {kinds} tokens, so those are unknown.")
    return notes


def _unpriced(model: str, totals: Measures) -> str:
    causes = sorted(cause for name, cause in totals.price_gaps if name == model)
    return f"{model or 'no model named'} {' or '.join(causes)}".rstrip()


def counter_notes(by_client: Counted) -> list[Text]:
    notes = {
        "Claude Code's own counter shows {} more than the logs.": by_client.unitemised_usd,
        "Claude Code guessed {} for models that it has no price for. That is in no total.": (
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
