"""Budgets, as a report and as warnings."""

from tokenbook.core import budgets
from tokenbook.engine.abilities import titles
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Facts, Heading, Notes
from tokenbook.present.cells import Text, at_least, say
from tokenbook.present.formats import plain
from tokenbook.reports.budget.compute import Budget, Budgets
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE
from tokenbook.sources.registry import SOURCES


def view(result: Budgets) -> list[Block]:
    if not result.states:
        keys = "budget_context, budget_session, budget_day or budget_month"
        how = f"Add {keys} to {result.settings_file}, as in budget_day=20."
        return [Notes([f"No budget is set. {how}"])]
    scope = "Budgets count every agent."
    if len(result.sources) < len(SOURCES):
        scope = f"Budgets count {titles(result.sources)}. For every agent, set budget_sources=all."
    lines = list(map(_line, result.states))
    return [Heading("Budgets"), Facts(lines), Notes([scope, LIST_PRICE_NOTE])]


def budget_warning(budget: Budget) -> str:
    if budget.name == "context":
        return f"context {plain(_used(budget))}. Consider /compact."
    spending = budgets.spending_warning(budget.name, budget.used or 0, budget.limit)
    return f"{spending}, at list price."


def _used(budget: Budget) -> Text:
    if budget.tokens is None or not budget.window:
        return cells.usd(budget.used, at_least(budget.is_lower_bound), 2)
    fill = (cells.size(budget.tokens), cells.size(budget.window), cells.share(budget.used))
    return say("{} / {} ({})" + ", window assumed" * budget.is_window_assumed, *fill)


def _line(budget: Budget) -> tuple[str, Text, Text]:
    is_share = budget.name == "context"
    limit = cells.share(budget.limit) if is_share else cells.usd(budget.limit, decimals=2)
    bar = cells.bar(None if budget.used is None else budget.used / budget.limit)
    remark = say("{} of {}" + ": exceeded" * budget.exceeded, bar, limit)
    return budget.name.title(), _used(budget), remark
