"""`audit` and its public keys."""

from tokenbook.engine.book.measures import known_sum, total
from tokenbook.engine.opening.opening import CALLER_OR_ALL
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.audit.compute import SORTS, Audit, compute
from tokenbook.reports.audit.view import view
from tokenbook.reports.definition import Report
from tokenbook.reports.listing import list_options
from tokenbook.reports.options import ID, QUERY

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
_OTHER_SESSION = Fields(
    "session",
    "project",
    itemised_usd="logged.cost_usd",
    client_usd="counter_usd",
    unitemised_usd="unlogged_usd",
    uncovered_responses=lambda one: one.logged.responses if one.counter_tokens is None else 0,
    is_counter_short=lambda one: (one.unlogged_tokens or 0) < 0,
    is_complete="is_complete",
    client_guess_usd=lambda _: None,
)
_TOKEN_COUNTER = _OTHER_SESSION + Fields("source", "logged_tokens", "counter_tokens")
_OWN_COST = Fields("source", "model", "responses", "differs_widely") + Fields(
    our_price_usd=lambda cost: round(cost.our_usd, 9),
    client_price_usd=lambda cost: round(cost.own_usd, 9),
)


def _sessions(audit: Audit) -> list[Record]:
    """Like the totals, Claude Code's. The other agents' take their place only if it has none."""
    if audit.sessions.every:
        return _SESSION.each(audit.sessions.rows)
    return _OTHER_SESSION.each(audit.others.sessions[: audit.others.top])


def _totals(audit: Audit) -> Record:
    others = audit.others.sessions
    if audit.sessions.every or not others:
        return _TOTALS.of(audit)
    logged, unlogged = (
        total(one.logged for one in others),
        known_sum(one.unlogged_usd for one in others),
    )
    is_short = not all(one.is_complete for one in others)
    return {
        **_TOTALS.of(audit),
        "itemised_usd": logged.cost_usd,
        "unitemised_usd": unlogged,
        "total_usd": known_sum([logged.cost_usd, unlogged]),
        "is_lower_bound": is_short,
        "missing": logged.missing,
        "incomplete": is_short,
    }


def _data(audit: Audit) -> Record:
    return {
        "totals": _totals(audit),
        "sessions": _sessions(audit),
        "models": _MODEL.each(audit.models),
        "token_counters": _TOKEN_COUNTER.each(audit.others.sessions),
        "own_costs": _OWN_COST.each(audit.others.costs),
        "notes": audit.findings,
        "cannot_split_by": audit.cannot_split_by,
        "rows_left_out": audit.sessions.left_out,
    }


REPORT = Report[Audit](
    help="Do the logs show the whole cost?\n\n"
    "Compares the logs with each agent's own counter, for all sessions or the one with this ID.",
    options=(ID, *list_options(SORTS), *QUERY),
    subject=CALLER_OR_ALL,
    compute=compute,
    view=view,
    data=_data,
    sheet=lambda audit: Sheet(_SESSION.keys, _sessions(audit)),
    warnings=lambda audit, _: audit.warnings,
)
