"""`budget` and its public keys."""

from msgspec.structs import asdict

from tokenbook.present.data import Fields, Sheet
from tokenbook.reports.budget.compute import Budgets, compute
from tokenbook.reports.budget.past import Record
from tokenbook.reports.budget.view import notes, view, warnings
from tokenbook.reports.definition import Report
from tokenbook.reports.options import QUERY, Option
from tokenbook.reports.parts.measures import COST_BASIS

_BUDGET = Fields(
    *("name", "subject", "limit", "used", "is_lower_bound"),
    *("tokens", "window", "is_window_assumed", "exceeded"),
    group=lambda one: one.where.get("group"),
    repo=lambda one: one.where.get("repo"),
    person=lambda one: one.where.get("person"),
    why_unknown="why_unknown",
    stops=lambda one: one.rule.stops,
    counts=lambda one: " ".join(one.rule.sources) or "all",
)

_STOP = Fields(
    *("name", "limit", "used", "action", "session", "source", "is_lifted"),
    prompt=lambda one: one.prompt or None,
)


def _record(record: Record | None) -> dict[str, object]:
    return {"last_30_days": record and asdict(record)}


def _data(result: Budgets) -> dict[str, object]:
    records = result.records or [None] * len(result.states)
    return {
        "budgets": [
            one | _record(record)
            for one, record in zip(_BUDGET.each(result.states), records, strict=True)
        ],
        "exceeded": result.exceeded,
        "is_stopped": result.is_stopped,
        "stops": [
            {"time": time.isoformat(timespec="seconds"), **_STOP.each([one])[0]}
            for time, one in result.stops
        ],
        "suggested": [
            {"name": rule.name, "limit": rule.limit, **_record(record)}
            for rule, record in result.suggested
        ],
        "sources": result.sources,
        "cost_basis": COST_BASIS,
        "notes": notes(result),
    }


REPORT = Report[Budgets](
    help="Budgets that warn or stop, and how much of each is used.\n\n"
    "Set one with `budget set prompt=10 day=100`, and add --stop to halt the agent there. Remove it"
    " with `budget unset prompt`. The kinds are prompt, session, day, week, month and cold (the"
    " price of rebuilding an expired cache), in dollars at list price; subagents, for one prompt;"
    " and five_hour, seven_day and context, in percent.\n\n"
    "--session and --project choose the session; a day, a week and a month always cover every"
    " session. --where with a group, repo or person chooses its budgets, from config.toml.",
    options=(
        Option(
            "check",
            "--check",
            "Exit 1 if a budget is exceeded, or stopped the session.",
            kind="switch",
        ),
        Option("on", "--on", "Look at this past date (2026-11-05) or month.", "WHEN"),
        *QUERY,
    ),
    compute=compute,
    view=view,
    data=_data,
    sheet=lambda result: Sheet(_BUDGET.keys, _BUDGET.each(result.states)),
    warnings=lambda result, _: warnings(result),
    fails=lambda result: result.is_checked and (result.exceeded or result.is_stopped),
)
