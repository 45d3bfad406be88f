"""`advise` and its public keys."""

from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.advise.compute import Advised, compute
from tokenbook.reports.advise.scope import DEFAULT_DAYS
from tokenbook.reports.advise.view import QUESTION, action_text, view
from tokenbook.reports.definition import Report
from tokenbook.reports.options import ID, QUERY, REDACT
from tokenbook.reports.parts.measures import COST_BASIS, MEASURES

_WORTH = Fields("saving_usd", "basis", saving_low_usd="low_usd", saving_high_usd="high_usd")
_SHARES = Fields(cost_share="share", weekly_limit_points="weekly_points")
_ROW = (
    (Fields("code", "title") + _WORTH.within("worth")).within("advice")
    + _SHARES
    + Fields(action=lambda item: action_text(item, with_settings=True))
    + Fields("evidence", "risk").within("advice")
    + Fields(whatif_command="whatif", trial_command="trial")
)
_ITEM = _ROW + Fields(
    "session_count",
    settings=lambda item: item.advice.settings or None,
    sessions=lambda item: Fields("saving_usd", session="id").each(item.sessions),
    prompts=lambda item: Fields("saving_usd", prompt="id").each(item.prompts),
)
_COMBINED = Fields("codes", "left_out") + _WORTH.within("worth") + _SHARES
_PASSED = Fields("code", "topic", reason=lambda one: one.reason or None)


def advice_data(result: Advised) -> Record:
    return {
        "advice": _ITEM.each(result.items),
        "combined": result.combined and _COMBINED.of(result.combined),
        "not_worth_changing": _PASSED.each(result.passed),
        "scope": result.scope,
        "totals": MEASURES.of(result.totals),
        "cost_basis": COST_BASIS,
        "unpriced_models": result.unpriced_models,
        "other_sources_responses": result.other_responses,
        "weekly_limit": result.weekly and Fields("points", "cost_usd", "weeks").of(result.weekly),
        "notes": [*result.findings, *result.notes],
    }


REPORT = Report[Advised](
    help=f"{QUESTION}\n\nLists changes that may lower your cost, the best first. It looks at"
    f" your last {DEFAULT_DAYS} days of work, or at the session with this ID. It changes no"
    " setting.",
    options=(ID, REDACT, *QUERY),
    compute=compute,
    view=view,
    data=advice_data,
    sheet=lambda result: Sheet(_ROW.keys, _ROW.each(result.items)),
    warnings=lambda result, _: result.warnings,
)
