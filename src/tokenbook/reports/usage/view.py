"""Usage reports, with the endings of `sessions` and `projects`."""

from collections.abc import Callable
from datetime import datetime

from msgspec import to_builtins
from msgspec.structs import asdict

from tokenbook.core import numbers
from tokenbook.engine.grouping import Activity, Row, UsageReport
from tokenbook.engine.measures import Measures
from tokenbook.engine.periods import PERIODS
from tokenbook.engine.sampled import SampledSession
from tokenbook.engine.short_names import UNNAMED, future_notes, short_ids
from tokenbook.engine.threads import short_names
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table
from tokenbook.present.data import Record
from tokenbook.present.media import Output
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.sampled import sampled_blocks, sampled_data
from tokenbook.reports.usage.summaries import Efficiency, SessionsSummary

_TITLES = {"mcp": "MCP server", "week": "Week of"}
_ALWAYS_HAS_ONE = (*PERIODS, "project", "directory", "model")
_SESSION_DETAILS = ("project", "title", "first_time", "last_time")
_SPARKS = "▁▂▃▄▅▆▇█"


def usage_output(
    report: UsageReport,
    scope: str,
    summary: SessionsSummary | None = None,
    efficiency: list[Efficiency] | None = None,
    sampled: list[SampledSession] | None = None,
    unitemised: float | None = None,
) -> Output:
    """`scope` says in words what the report covers."""
    rows = usage_rows(report)
    columns = [*report.keys, *measures.MEASURE_KEYS, *_detail_keys(report)]
    notes = measures.caveats(report.totals, report.unpriced_models)
    notes += measures.unitemised_notes(unitemised)
    notes += future_notes(report.future_responses)
    data = {
        "rows": rows,
        "totals": measures.measure_data(report.totals),
        "cost_basis": measures.COST_BASIS,
        "unpriced_models": report.unpriced_models,
        "unitemised_usd": unitemised,
        "future_responses": report.future_responses,
        "notes": notes,
    }
    if summary:
        data["summary"] = to_builtins(summary)
    if sampled is not None:
        data["sampled_sessions"] = list(map(sampled_data, sampled))
    if efficiency is not None:
        columns += Efficiency.__struct_fields__
        for row, figures in zip(rows, efficiency, strict=True):
            row.update(asdict(figures))

    def blocks() -> list[Block]:
        names = " and ".join(_TITLES[key] if key == "mcp" else key for key in report.keys)
        heading = Heading(f"Usage by {names}", scope)
        apart = sampled_blocks(sampled) if sampled else []
        if not report.rows:
            return [heading, Notes(["No responses."]), *apart]
        ending: list[Block] = []
        if summary:
            ending = [_summary_facts(summary, report.totals)]
        elif efficiency:
            ending = [Heading("Efficiency"), _efficiency_table(report, efficiency)]
        return [heading, usage_table(report), *apart, *ending, Notes(notes)]

    marked = [row | {"cost_basis": measures.COST_BASIS} for row in rows]
    return Output(data, [*columns, "cost_basis"], marked, blocks)


def usage_rows(report: UsageReport) -> list[Record]:
    details = _detail_keys(report)
    return [
        dict(zip(report.keys, row.key, strict=True))
        | measures.measure_data(row.measures)
        | {key: getattr(row.activity, key) for key in details}
        for row in report.rows
    ]


def usage_table(report: UsageReport, with_total: bool = True) -> Table:
    labels = [_key_column(report, position) for position in range(len(report.keys))]
    labels[0].total = "Total" if with_total else ""
    grouped = len(labels) - 1
    if report.keys == ("session",):
        labels, grouped = _session_columns(report.rows, labels[0]), 1
    rows = [row.measures for row in report.rows]
    return Table([*labels, *measures.measure_columns(rows, report.totals, with_total)], grouped)


def _detail_keys(report: UsageReport) -> list[str]:
    by_session = "session" in report.keys
    return [key for key in _SESSION_DETAILS if by_session and key not in report.keys]


def _key_column(report: UsageReport, position: int) -> Column:
    key, values = report.keys[position], [row.key[position] for row in report.rows]
    present = {value for value in values if value}
    names = _SHORTENERS[key](present) if key in _SHORTENERS else {}
    absent = UNNAMED if key in _ALWAYS_HAS_ONE else "(none)"
    cells = [names.get(value, value) if value else absent for value in values]
    return Column(_TITLES.get(key, key.title()), cells, is_label=True)


_SHORTENERS: dict[str, Callable[[set[str]], dict[str, str]]] = {
    "project": short_names,
    "directory": short_names,
    "session": short_ids,
}


def _session_columns(rows: list[Row], ids: Column) -> list[Column]:
    """Sessions under the day on which they were last active."""
    activities: list[Activity] = [row.activity for row in rows if row.activity]
    names = short_names({one.project for one in activities if one.project})

    def day(time: datetime | None) -> str:
        return time.date().isoformat() if time else UNNAMED

    days = [day(one.last_time) for one in activities]
    projects = [names.get(one.project or "", UNNAMED) for one in activities]
    titles = [one.title or "" for one in activities]
    return [
        Column("Last active", days, ids.total, is_label=True),
        Column(ids.title, ids.cells, is_label=True, keeps_whole=True),
        Column("Project", projects, is_label=True),
        *([Column("Title", titles, is_label=True, is_extra=True)] if any(titles) else []),
    ]


def _summary_facts(summary: SessionsSummary, totals: Measures) -> Facts:
    cost = measures.cost_text(summary.cost_per_session_usd, totals, measures.cost_decimals(totals))
    tokens = measures.output_text(summary.tokens_per_session or 0, totals, numbers.exact)
    trend = (numbers.UNKNOWN, "it takes two sessions")
    if cache := summary.cache_trend:
        sparks = "".join(_SPARKS[round(rate * (len(_SPARKS) - 1))] for rate in cache.points)
        halves = f"{numbers.percent(cache.earlier)} to {numbers.percent(cache.later)}"
        trend = (cache.direction, f"{sparks} {halves}, earlier half to later")
    return Facts(
        [
            ("Sessions", numbers.exact(summary.sessions), ""),
            ("Average responses", f"{summary.responses_per_session:,.1f}", ""),
            ("Average tokens", tokens, ""),
            ("Average cost", cost, ""),
            ("Cache trend", *trend),
        ]
    )


def _efficiency_table(report: UsageReport, efficiency: list[Efficiency]) -> Table:
    pairs = [(one, row.measures) for one, row in zip(efficiency, report.rows, strict=True)]

    def column(title: str, cell: Callable[[Efficiency, Measures], str]) -> Column:
        return Column(title, [cell(*pair) for pair in pairs])

    decimals = measures.cost_decimals(report.totals)
    return Table(
        [
            _key_column(report, 0),
            column("Sessions", lambda e, _: numbers.exact(e.sessions)),
            column(
                "Cost per\nsession",
                lambda e, m: measures.cost_text(e.cost_per_session_usd, m, decimals),
            ),
            column(
                "Cost per\nresponse", lambda e, m: measures.cost_text(e.cost_per_response_usd, m, 4)
            ),
            column(
                "Context per\nresponse", lambda e, _: numbers.exact(e.context_per_response or 0)
            ),
            column(
                "Output per\nresponse",
                lambda e, m: measures.output_text(e.output_per_response or 0, m, numbers.exact),
            ),
        ]
    )
