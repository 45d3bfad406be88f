"""`budget` and its public keys."""

from tokenbook.engine.workspace import BUDGETS
from tokenbook.present.data import Fields, Sheet
from tokenbook.reports.budget.compute import Budgets, compute
from tokenbook.reports.budget.view import view
from tokenbook.reports.definition import Report
from tokenbook.reports.options import FILTERS, Option

_BUDGET = Fields(
    *("name", "subject", "limit", "used", "is_lower_bound"),
    *("tokens", "window", "is_window_assumed", "exceeded"),
)

REPORT = Report[Budgets](
    help="Each budget in statusline.conf, against what has been used.\n\n"
    "--session and --project choose the session; a day and a month always cover every session."
    " Budgets are for Claude Code, unless budget_sources names other agents.",
    options=(
        Option("check", "--check", "Exit 1 if a budget is exceeded.", kind="switch"),
        *FILTERS,
    ),
    needs=BUDGETS,
    compute=compute,
    view=view,
    data=lambda result: {
        "budgets": _BUDGET.each(result.states),
        "exceeded": result.exceeded,
        "sources": result.sources,
    },
    sheet=lambda result: Sheet(_BUDGET.keys, _BUDGET.each(result.states)),
    fails=lambda result: result.is_checked and result.exceeded,
)
