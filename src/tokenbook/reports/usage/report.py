"""`usage` and its presets, and their public keys."""

from functools import partial

from msgspec.structs import replace

from tokenbook.engine.keys import KEYS, parse_keys
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import QUERY, Option
from tokenbook.reports.parts.groups import row_fields, rows_data
from tokenbook.reports.parts.measures import CAVEATS, COST_BASIS, MEASURES, measure_sorts
from tokenbook.reports.usage.compute import Usage, compute
from tokenbook.reports.usage.view import view

_EFFICIENCY = Fields(
    "sessions",
    "cost_per_session_usd",
    "cost_per_response_usd",
    "context_per_response",
    "output_per_response",
)
_TREND = Fields("earlier", "later", "direction", "points")
_SUMMARY = Fields(
    "sessions",
    "responses_per_session",
    "tokens_per_session",
    "cost_per_session_usd",
    cache_trend=lambda summary: summary.cache_trend and _TREND.of(summary.cache_trend),
)


def _rows(result: Usage) -> list[Record]:
    rows = rows_data(result.usage)
    for row, figures in zip(rows, result.efficiency or (), strict=False):
        row.update(_EFFICIENCY.of(figures))
    return rows


def _data(result: Usage) -> Record:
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
    if result.summary:
        from tokenbook.reports.parts.sampled import SAMPLED

        data["summary"] = _SUMMARY.of(result.summary)
        data["sampled_sessions"] = SAMPLED.each(result.sampled or ())
    return data


def _sheet(result: Usage) -> Sheet:
    more = () if result.efficiency is None else _EFFICIENCY.keys
    columns = [*row_fields(result.usage.keys).keys, *more, "cost_basis", *CAVEATS.keys]
    rows = (
        row | {"cost_basis": COST_BASIS, "not_logged": " ".join(row["not_logged"])}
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

REPORT = Report[Usage](
    help="Usage and cost, grouped by any keys.",
    options=(_BY, *list_options([*_MEASURES, *KEYS]), *QUERY),
    compute=compute,
    view=view,
    data=_data,
    sheet=_sheet,
    warnings=lambda result, _: result.warnings,
)


def preset(key: str, help: str) -> Report[Usage]:
    options = (*list_options([*_MEASURES, key]), *QUERY)
    return replace(REPORT, help=help, options=options, compute=partial(compute, by=[key]))


DAILY = preset("day", "Usage and cost by day.")
WEEKLY = preset(
    "week", "Usage and cost by week.\n\nA week starts on Monday, unless config.toml says otherwise."
)
MONTHLY = preset("month", "Usage and cost by month.")
SESSIONS = preset("session", "Each session, with averages and the cache trend.")
PROJECTS = preset("project", "Each project, and how efficient it is.")
MODELS = preset("model", "Usage and cost by model.")
