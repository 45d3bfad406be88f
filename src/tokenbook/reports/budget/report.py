"""`budget` and its public keys."""

from tokenbook.engine.book.workspace import BUDGETS
from tokenbook.present.data import Fields, Sheet
from tokenbook.reports.budget.compute import Budgets, compute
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
)

REPORT = Report[Budgets](
    help="How much of each budget has been used.\n\n"
    "Budgets are set in statusline.conf and config.toml, in dollars at list price. --session and"
    " --project choose the session; a day, a week and a month always cover every session. --where"
    " with a group, repo or person chooses its budgets. Budgets are for Claude Code, unless"
    " budget_sources names other agents.",
    options=(
        Option("check", "--check", "Exit 1 if a budget is exceeded.", kind="switch"),
        Option("on", "--on", "Look at this past date (2026-11-05) or month.", "WHEN"),
        *QUERY,
    ),
    needs=BUDGETS,
    compute=compute,
    view=view,
    data=lambda result: {
        "budgets": _BUDGET.each(result.states),
        "exceeded": result.exceeded,
        "sources": result.sources,
        "cost_basis": COST_BASIS,
        "notes": notes(result),
    },
    sheet=lambda result: Sheet(_BUDGET.keys, _BUDGET.each(result.states)),
    warnings=lambda result, _: warnings(result),
    fails=lambda result: result.is_checked and result.exceeded,
)
