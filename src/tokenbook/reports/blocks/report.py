"""`blocks` and its public keys."""

from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.blocks.compute import SORTS, Blocks, compute
from tokenbook.reports.blocks.view import view
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import ID, QUERY
from tokenbook.reports.parts.ccusage_options import OF_BLOCKS, in_ccusage_format
from tokenbook.reports.parts.measures import MEASURES
from tokenbook.sources.source import STATUS_LINE

BLOCK = Fields(
    "start",
    "end",
    "first_time",
    "last_time",
    "is_active",
    "is_future",
    "tokens_per_minute",
    "cost_per_hour_usd",
    "projected_usd",
) + MEASURES.within("totals")
BLOCK_COLUMNS = ("start", "end", "is_active", *MEASURES.keys)
_MODEL = Fields(model=lambda row: row.key[0]) + MEASURES.within("measures")
_WITH_MODELS = BLOCK + Fields(models=lambda block: _MODEL.each(block.models))
_LIMIT = Fields("limit", "projected_tokens", "share")


def _sheet(result: Blocks) -> Sheet:
    shown = result.blocks.rows
    if not result.has_models:
        return Sheet(BLOCK_COLUMNS, BLOCK.each(shown))
    rows = (BLOCK.of(block) | _MODEL.of(row) for block in shown for row in block.models)
    return Sheet((*BLOCK_COLUMNS, "model"), rows)


def _data(result: Blocks) -> Record:
    return {
        "basis": "inferred",
        "blocks": (_WITH_MODELS if result.has_models else BLOCK).each(result.blocks.rows),
        "totals": MEASURES.of(result.totals),
        "notes": [result.finding, *result.limit_findings],
        "rows_left_out": result.blocks.left_out,
        "token_limit": result.against_limit and _LIMIT.of(result.against_limit),
    }


REPORT = Report[Blocks](
    help="Usage in inferred 5-hour blocks.\n\nOver all sessions, or the one with this ID.",
    options=(ID, *list_options(SORTS), *OF_BLOCKS, *QUERY),
    needs=STATUS_LINE,
    compute=compute,
    view=view,
    data=_data,
    sheet=_sheet,
    answered_by=in_ccusage_format("BLOCKS"),
    warnings=lambda result, _: result.warnings,
)
