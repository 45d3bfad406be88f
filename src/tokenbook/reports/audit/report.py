"""`audit` and its public keys."""

from tokenbook.engine.opening.opening import CALLER_OR_ALL
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.audit.compute import SORTS, Audit, compute
from tokenbook.reports.audit.view import view
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import ID, QUERY
from tokenbook.sources.source import COUNTERS

_TOTALS = Fields(
    "itemised_usd",
    "unitemised_usd",
    "total_usd",
    "client_guess_usd",
    is_lower_bound=lambda audit: not audit.is_complete,
    missing="missing.missing",
    incomplete=lambda audit: not audit.is_complete,
)
_SESSION = Fields(
    "session",
    "project",
    "itemised_usd",
    "client_usd",
    "unitemised_usd",
    "uncovered_responses",
    "is_counter_short",
    "is_complete",
    "client_guess_usd",
)
_MODEL = Fields(
    "model",
    "itemised_usd",
    "client_usd",
    "is_unpriced",
    "our_price_usd",
    "client_price_usd",
    "is_client_guess",
    "gap_usd",
    "prices_disagree",
)


def _data(audit: Audit) -> Record:
    return {
        "totals": _TOTALS.of(audit),
        "sessions": _SESSION.each(audit.sessions.rows),
        "models": _MODEL.each(audit.models),
        "notes": audit.findings,
        "cannot_split_by": audit.cannot_split_by,
        "rows_left_out": audit.sessions.left_out,
    }


REPORT = Report[Audit](
    help="Do the logs show the whole cost?\n\n"
    "Compares the logs with Claude Code's own counter, for all sessions or the one with this ID.",
    options=(ID, *list_options(SORTS), *QUERY),
    subject=CALLER_OR_ALL,
    needs=COUNTERS,
    compute=compute,
    view=view,
    data=_data,
    sheet=lambda audit: Sheet(_SESSION.keys, _SESSION.each(audit.sessions.rows)),
    warnings=lambda audit, _: audit.warnings,
)
