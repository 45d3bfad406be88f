"""`context` and its public keys."""

from tokenbook.engine.opening.opening import CALLER_OR_ALL
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.context.compute import SORTS, Context, compute
from tokenbook.reports.context.findings import name_of
from tokenbook.reports.context.start_up import start_up_data
from tokenbook.reports.context.view import view
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import ID, QUERY
from tokenbook.sources.source import INPUTS

_REPEATED = Fields(file="name", repeats="repeats", tokens="repeated_tokens")
_TOTALS = Fields(
    requests="requests",
    recorded_input_tokens="recorded_tokens",
    unexplained_tokens=lambda whole: whole.unexplained.all_tokens,
    unexplained_usd=lambda whole: whole.cost_of(whole.unexplained),
    cost_usd="cost_usd",
    unpriced_requests="unpriced_requests",
    is_lower_bound="is_lower_bound",
    missing="unseen.missing",
    threads_with_unknown_start_up="unseen_starts",
)


def _item_fields(context: Context, name_key: str) -> Fields:
    return (
        Fields(**{name_key: name_of})
        + Fields("kind", "count", "tokens", "carried_tokens", cost_usd=context.whole.cost_of)
        + Fields("is_estimate")
    )


def _sheet(context: Context) -> Sheet:
    fields = _item_fields(context, "tool")
    return Sheet(fields.keys, fields.each(context.items.rows))


def _data(context: Context) -> Record:
    return {
        "items": _sheet(context).rows,
        "mcp_servers": _item_fields(context, "server").each(context.mcp_servers.rows),
        "files": _item_fields(context, "file").each(context.files.rows),
        "repeated_reads": _REPEATED.each(context.whole.repeated_reads),
        "totals": _TOTALS.of(context.whole),
        "notes": context.findings,
        "rows_left_out": context.items.left_out,
        "start_up": start_up_data(context.start_up),
    }


REPORT = Report[Context](
    help="What fills the context, and what does each part cost?\n\n"
    "Over all sessions, or the one with this ID.",
    options=(ID, *list_options(SORTS), *QUERY),
    subject=CALLER_OR_ALL,
    needs=INPUTS,
    compute=compute,
    view=view,
    data=_data,
    sheet=_sheet,
    warnings=lambda context, _: context.warnings,
)
