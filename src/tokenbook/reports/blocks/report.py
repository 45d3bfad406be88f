"""`blocks` and its public keys."""

from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.blocks.compute import SORTS, Blocks, compute
from tokenbook.reports.blocks.view import view
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import ID, QUERY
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


def _data(result: Blocks) -> Record:
    return {
        "basis": "inferred",
        "blocks": BLOCK.each(result.blocks.rows),
        "totals": MEASURES.of(result.totals),
        "notes": [result.finding],
        "rows_left_out": result.blocks.left_out,
    }


REPORT = Report[Blocks](
    help="Usage in inferred 5-hour blocks.\n\nOver all sessions, or the one with this ID.",
    options=(ID, *list_options(SORTS), *QUERY),
    needs=STATUS_LINE,
    compute=compute,
    view=view,
    data=_data,
    sheet=lambda result: Sheet(BLOCK_COLUMNS, BLOCK.each(result.blocks.rows)),
    warnings=lambda result, _: result.warnings,
)
