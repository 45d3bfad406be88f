"""`usage` and its presets, and their public keys."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from tokenbook.engine.keys.registry import KEYS, parse_keys
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import ORDER, list_options
from tokenbook.reports.options import QUERY, START_OF_WEEK, Option
from tokenbook.reports.parts.ccusage_options import BREAKDOWN, OF_PERIODS, in_ccusage_format
from tokenbook.reports.parts.groups import row_fields, rows_data
from tokenbook.reports.parts.measures import CAVEATS, COST_BASIS, MEASURES, measure_sorts
from tokenbook.reports.usage.compute import UsageTable, compute
from tokenbook.reports.usage.presets import usage_by
from tokenbook.reports.usage.view import view

_EFFICIENCY = Fields(
    "sessions",
    "cost_per_session_usd",
    "cost_per_response_usd",
    "context_per_response",
    "output_per_response",
)
_LISTS = ("not_logged", "missing")  # a sheet has their names in one cell
_TREND = Fields("earlier", "later", "direction", "points")
_SUMMARY = Fields(
    "sessions",
    "responses_per_session",
    "tokens_per_session",
    "cost_per_session_usd",
    cache_trend=lambda summary: summary.cache_trend and _TREND.of(summary.cache_trend),
)


def _rows(result: UsageTable) -> list[Record]:
    rows = rows_data(result.usage)
    for row, figures in zip(rows, result.efficiency or (), strict=False):
        row.update(_EFFICIENCY.of(figures))
    return rows


def _data(result: UsageTable) -> Record:
    data = {
        "rows": _rows(result),
        "totals": MEASURES.of(result.usage.totals),
        "cost_basis": COST_BASIS,
        "unpriced_models": result.usage.unpriced_models,
        "unitemised_usd": result.by_client.unitemised_usd,
        "client_guess_usd": result.by_client.client_guess_usd,
        "future_responses": result.future_responses,
        "rows_left_out": result.rows_left_out,
        "notes": result.notes,
    }
    if result.usage.keys == ("month",):
        data["plan"] = None
    if result.plan:
        from tokenbook.reports.parts.plan_view import plan_data

        data["plan"] = plan_data(result.plan)
    if result.summary:
        from tokenbook.reports.parts.sampled import SAMPLED

        data["summary"] = _SUMMARY.of(result.summary)
        data["sampled_sessions"] = SAMPLED.each(result.sampled or ())
    return data


def _sheet(result: UsageTable) -> Sheet:
    more = () if result.efficiency is None else _EFFICIENCY.keys
    columns = [*row_fields(result.usage.keys).keys, *more, "cost_basis", *CAVEATS.keys]
    rows = (
        row | {"cost_basis": COST_BASIS} | {key: " ".join(row[key]) for key in _LISTS}
        for row in _rows(result)
    )
    return Sheet(columns, rows)


def _complete_keys(typed: str) -> list[str]:
    earlier, comma, last = typed.rpartition(",")
    return [earlier + comma + key for key in KEYS if key.startswith(last)]


_BY = Option(
    "by",
    "--by",
    f"Group by: {', '.join(KEYS)}. Default: day.",
    "KEY[,KEY]",
    is_repeatable=True,
    default="day",
    parse=parse_keys,
    complete=_complete_keys,
)
_MEASURES = tuple(measure_sorts("measures"))

REPORT = Report[UsageTable](
    help="Usage and cost, grouped by any keys.",
    options=(_BY, *list_options([*_MEASURES, *KEYS]), *QUERY),
    compute=compute,
    view=view,
    data=_data,
    sheet=_sheet,
    warnings=lambda result, _: result.warnings,
    lacks_sessions=lambda result: all(KEYS[key].period for key in result.usage.keys),
)


def preset(
    key: str, help: str, more: Sequence[Option] = (), as_ccusage: str = ""
) -> Report[UsageTable]:
    return replace(
        REPORT,
        help=help,
        options=(*list_options([*_MEASURES, key]), *more, *QUERY),
        compute=partial(usage_by, key=key),
        answered_by=in_ccusage_format(as_ccusage) if as_ccusage else {},
    )


DAILY = preset("day", "Usage and cost by day.", OF_PERIODS, "DAILY")
WEEKLY = preset(
    "week",
    "Usage and cost by week.\n\nA week starts on Monday, unless config.toml says otherwise.",
    (*OF_PERIODS, START_OF_WEEK),
    "WEEKLY",
)
MONTHLY = preset("month", "Usage and cost by month.", OF_PERIODS, "MONTHLY")
SESSIONS = preset(
    "session",
    "Each session, with averages and the cache trend.",
    (ORDER, BREAKDOWN),
    "SESSIONS",
)
PROJECTS = preset("project", "Each project, with its cost per session and per response.")
MODELS = preset("model", "Usage and cost by model.")
