"""Budgets, as a report and as warnings."""

from msgspec.structs import asdict

from tokenbook.core import budgets, numbers
from tokenbook.present.blocks import Block, Facts, Heading, Notes
from tokenbook.present.media import Output
from tokenbook.reports.budget.compute import Budget
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE

_BAR_CELLS = 10


def budget_output(states: list[Budget], settings_file: str) -> Output:
    rows = [asdict(one) | {"exceeded": one.exceeded} for one in states]

    def blocks() -> list[Block]:
        if not states:
            keys = "budget_context, budget_session, budget_day or budget_month"
            return [
                Notes([f"No budget is set. Add {keys} to {settings_file}, as in budget_day=20."])
            ]
        return [Heading("Budgets"), Facts(list(map(_line, states))), Notes([LIST_PRICE_NOTE])]

    data = {"budgets": rows, "exceeded": any(one.exceeded for one in states)}
    return Output(data, [*Budget.__struct_fields__, "exceeded"], rows, blocks)


def budget_warning(budget: Budget) -> str:
    if budget.name == "context":
        return f"context {_used(budget)}. Consider /compact."
    return (
        f"{budgets.spending_warning(budget.name, budget.used or 0, budget.limit)}, at list price."
    )


def _used(budget: Budget) -> str:
    if budget.used is None:
        return numbers.UNKNOWN
    if budget.tokens is not None and budget.window:
        fill = budgets.context_fill(budget.tokens, budget.window)
        return fill + ", window assumed" * budget.is_window_assumed
    return numbers.dollars(budget.used, at_least=budget.is_lower_bound)


def _line(budget: Budget) -> tuple[str, str, str]:
    limit = (
        numbers.percent(budget.limit, 0)
        if budget.name == "context"
        else numbers.dollars(budget.limit)
    )
    bar = "" if budget.used is None else numbers.bar(budget.used / budget.limit, _BAR_CELLS)
    return budget.name.title(), _used(budget), f"{bar} of {limit}" + ": exceeded" * budget.exceeded
