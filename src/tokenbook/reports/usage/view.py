"""Usage as a table, with the endings of `sessions` and `projects`."""

from collections.abc import Callable

from tokenbook.engine.book.measures import Measures
from tokenbook.engine.totals.grouping import Grouped
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table
from tokenbook.present.cells import Cell, Text, say
from tokenbook.reports.parts.groups import key_column, key_words, usage_table
from tokenbook.reports.parts.measures import part_of_cost, with_output
from tokenbook.reports.usage.compute import UsageTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokenbook.reports.usage.summaries import Efficiency, SessionsSummary

_SPARKS = "▁▂▃▄▅▆▇█"
_TREND_NOTE = "The cache trend compares the earlier half of the sessions with the later half."


def view(result: UsageTable) -> list[Block]:
    usage = result.usage
    names = " and ".join(map(key_words, usage.keys))
    heading, apart, ending = Heading(f"Usage by {names}", result.scope), [], list[Block]()
    if result.sampled:
        from tokenbook.reports.parts.sampled import sampled_blocks

        apart = sampled_blocks(result.sampled)
    plan = list[Block]()
    if result.plan:
        from tokenbook.reports.parts.plan_view import plan_blocks

        plan = plan_blocks(result.plan)
    if not usage.rows:
        return [heading, Notes(["No responses."]), *apart, *plan]
    notes = list(result.notes)
    if result.summary:
        ending = [_summary_facts(result.summary, usage.totals)]
        if result.summary.cache_trend:
            notes.append(_TREND_NOTE)
    elif result.efficiency:
        ending = [Heading("Efficiency"), _efficiency_table(usage, result.efficiency)]
    table = usage_table(usage, is_nested=not result.is_sorted)
    return [heading, table, *apart, *ending, Notes(notes), *plan]


def _summary_facts(summary: "SessionsSummary", totals: Measures) -> Facts:
    trend: tuple[Text, Text] = (cells.count(None), "it needs two sessions")
    if cache := summary.cache_trend:
        sparks = "".join(_SPARKS[round(rate * (len(_SPARKS) - 1))] for rate in cache.points)
        halves = (cells.share(cache.earlier, 1), cells.share(cache.later, 1))
        trend = (cache.direction, say("{} hit rate {}, then {}", sparks, *halves))
    return Facts(
        [
            ("Sessions", cells.count(summary.sessions), ""),
            ("Average responses", cells.number(summary.responses_per_session, 1), ""),
            ("Average tokens", with_output(summary.tokens_per_session, totals), ""),
            ("Average cost", part_of_cost(summary.cost_per_session_usd, totals), ""),
            ("Cache trend", *trend),
        ]
    )


def _efficiency_table(usage: Grouped, efficiency: "list[Efficiency]") -> Table:
    columns: dict[str, Callable[[Efficiency, Measures], Cell]] = {
        "Sessions": lambda one, _: cells.count(one.sessions),
        "Cost per\nsession": lambda one, of: part_of_cost(one.cost_per_session_usd, of),
        "Cost per\nresponse": lambda one, of: part_of_cost(one.cost_per_response_usd, of, 4),
        "Context per\nresponse": lambda one, _: cells.tokens(one.context_per_response),
        "Output per\nresponse": lambda one, of: with_output(one.output_per_response, of),
    }
    pairs = [(one, row.measures) for one, row in zip(efficiency, usage.rows, strict=True)]
    return Table(
        [
            key_column(usage.keys[0], [row.key[0] for row in usage.rows]),
            *(Column(title, [cell(*pair) for pair in pairs]) for title, cell in columns.items()),
        ]
    )
