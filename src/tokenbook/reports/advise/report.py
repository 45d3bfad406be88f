"""`advise` and its public keys."""

from tokenbook.agent_settings.levers import as_table
from tokenbook.present.data import Fields, Record, Sheet
from tokenbook.reports.advise import follow_up_words
from tokenbook.reports.advise.compute import compute
from tokenbook.reports.advise.follow_up import IN_EFFECT, NOT_IN_EFFECT, Outcome
from tokenbook.reports.advise.result import Advised
from tokenbook.reports.advise.scope import DEFAULT_DAYS
from tokenbook.reports.advise.view import QUESTION, action_text, view
from tokenbook.reports.definition import Report
from tokenbook.reports.options import ID, QUERY, REDACT, Option
from tokenbook.reports.parts.measures import COST_BASIS, MEASURES

_WORTH = Fields("saving_usd", "basis", saving_low_usd="low_usd", saving_high_usd="high_usd")
_SHARES = Fields(cost_share="share", weekly_limit_points="weekly_points")
_ROW = (
    (Fields("code", "title") + _WORTH.within("worth")).within("advice")
    + _SHARES
    + Fields(action=lambda item: action_text(item, with_settings=True))
    + Fields("evidence", "risk").within("advice")
    + Fields(whatif_command="whatif", trial_command="trial")
    + Fields("source", apply_command="apply")
    + Fields("trades_quality").within("advice")
)
_ITEM = _ROW + Fields(
    "session_count",
    settings=lambda item: as_table(item.advice.entries) or None,
    sessions=lambda item: Fields("saving_usd", session="id").each(item.sessions),
    prompts=lambda item: Fields("saving_usd", prompt="id").each(item.prompts),
)
_COMBINED = (
    Fields(
        codes=lambda one: [item.advice.code for item in one.items],
        left_out=lambda one: [item.advice.code for item in one.left_out],
    )
    + _WORTH.within("worth")
    + _SHARES
)
_PASSED = Fields("code", "topic", reason=lambda one: one.reason or None) + Fields(
    "source", "is_checked"
)
_LARGE_COST = Fields(
    "source",
    "report",
    "line",
    "codes",
    cost_usd=lambda one: round(one.cost_usd, 9),
    reason=lambda one: one.reason or None,
)
_SIDE = Fields("value", "count", "sessions")
_COMPARED = Fields(
    *("quantity", "unit", "counted", "verdict"),
    before=lambda one: _SIDE.of(one.before),
    after=lambda one: _SIDE.of(one.after),
)
_WEEKLY = Fields("points", "cost_usd", "weeks", "source")


def _applied(outcome: Outcome) -> Record:
    change, is_shown = outcome.change, not outcome.is_redacted
    return {
        **Fields("code", "source", "title", "trades_quality").of(change),
        "time": outcome.when,
        "file": change.file if is_shown else None,
        "project": (change.project or None) if is_shown else None,
        "settings": as_table(change.entries) if is_shown else None,
        "is_in_force": outcome.is_set,
        "status": outcome.status,
        "took_effect": {IN_EFFECT: True, NOT_IN_EFFECT: False}.get(outcome.status),
        **Fields("sessions", "sessions_for", "sessions_against").of(outcome),
        "measured": _COMPARED.each(outcome.measured),
        "replay": outcome.saving and _WORTH.of(outcome.saving),
        "harms": list(follow_up_words.harms(outcome)),
        "undo_command": outcome.undo_command,
        "notes": list(follow_up_words.sentences(outcome)),
    }


def advice_data(result: Advised) -> Record:
    return {
        "applied": list(map(_applied, result.applied)),
        "advice": _ITEM.each(result.items),
        "combined": result.combined and _COMBINED.of(result.combined),
        "combined_same_work": result.same_work and _COMBINED.of(result.same_work),
        "large_costs": _LARGE_COST.each(result.large_costs),
        "not_worth_changing": _PASSED.each(result.passed),
        "scope": result.scope,
        "totals": MEASURES.of(result.totals),
        "cost_basis": COST_BASIS,
        "unpriced_models": result.unpriced_models,
        "other_sources_responses": result.other_responses,
        "weekly_limit": _WEEKLY.of(result.weekly[0]) if result.weekly else None,
        "notes": [*result.findings, *result.notes],
    }


DETAIL = Option(
    "detail", "--detail", "Give each change's risk, its setting and how to test it.", kind="switch"
)

REPORT = Report[Advised](
    help=f"{QUESTION}\n\nLists changes that may lower your cost, and what came of those that you"
    f" made. It looks at your last {DEFAULT_DAYS} days of work, or at the session with this ID. It"
    " changes no setting: `tokenbook apply` does.",
    options=(ID, DETAIL, REDACT, *QUERY),
    compute=compute,
    view=view,
    data=advice_data,
    sheet=lambda result: Sheet(_ROW.keys, _ROW.each(result.items)),
    warnings=lambda result, _: result.warnings,
)
