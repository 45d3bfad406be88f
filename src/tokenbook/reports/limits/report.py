"""`limits` and its public keys."""

from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.blocks.report import BLOCK, BLOCK_COLUMNS
from tokenbook.reports.definition import Report
from tokenbook.reports.limits.compute import SORTS, Limits, compute
from tokenbook.reports.limits.view import view
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import ID, QUERY
from tokenbook.reports.parts.measures import MEASURES
from tokenbook.sources.source import LIMITS

_PART = Fields("name", "cost_usd", "share", "project", "tokens", "token_share", "is_lower_bound")
_FILLING = MEASURES.within("totals") + Fields(
    sessions=lambda filling: _PART.each(filling.sessions),
    agents=lambda filling: _PART.each(filling.agents),
    models=lambda filling: _PART.each(filling.models),
    rebuilds=lambda filling: _PART.of(filling.rebuilds),
    outside_filters=lambda filling: filling.outside and _PART.of(filling.outside),
)
_READING = Fields(time=lambda pair: pair[0], used_percentage=lambda pair: pair[1])
_RISE = Fields(**{"from": "start", "to": "end", "points": "points"})
_PACE = Fields("since", "points", "runs_out_at")
_HIT = Fields(
    "time",
    "last_time",
    "requests",
    "resets_at",
    "account",
    limit=lambda hit: hit.limit or None,
    is_limit_inferred=lambda hit: hit.inferred_from is not None,
)
_WINDOW = Fields(
    "limit",
    "start",
    "resets_at",
    "is_current",
    "account",
    "was_reset_early",
    used_percentage="percentage",
    runs_out_at="runs_out_at",
    recent_pace=lambda window: window.recent_pace and _PACE.of(window.recent_pace),
    history=lambda window: _READING.each(window.history),
    rises_without_local_activity=lambda window: _RISE.each(window.unexplained),
) + _FILLING.within("filling")
_WINDOW_COLUMNS = ("limit", "start", "resets_at", "used_percentage", "runs_out_at", "cost_usd")


def _data(limits: Limits) -> Record:
    inferred = limits.blocks and limits.blocks.blocks
    return {
        "basis": "inferred" if inferred else "recorded",
        "windows": _WINDOW.each(limits.windows.rows),
        "hits": _HIT.each(limits.hits),
        "blocks": BLOCK.each(inferred.rows if inferred else ()),
        "last_block": limits.last_block and _FILLING.of(limits.last_block),
        "period": limits.period and _FILLING.of(limits.period),
        "notes": limits.findings,
        "rows_left_out": (inferred or limits.windows).left_out,
        "source": limits.source,
        "other_sources": list(map(_data, limits.others)),
    }


def _sheet(limits: Limits) -> Sheet:
    if limits.blocks:
        return Sheet(BLOCK_COLUMNS, BLOCK.each(limits.blocks.blocks.rows))
    return Sheet(_WINDOW_COLUMNS, _WINDOW.each(limits.windows.rows))


def _warnings(limits: Limits, form: str) -> list[str]:
    others = [one.source for one in limits.others if form == "csv"]
    return limits.warnings + [f"for the windows of {one}, give --source {one}." for one in others]


REPORT = Report[Limits](
    help="What used up the subscription's limit?\n\n"
    "A window is the 5 hours or 7 days over which use is counted. This covers every window, or"
    " those in which the session with this ID was active.",
    options=(ID, *list_options(SORTS), *QUERY),
    needs=LIMITS,
    compute=compute,
    is_told_if_drawn=True,
    view=view,
    data=_data,
    sheet=_sheet,
    warnings=_warnings,
)
