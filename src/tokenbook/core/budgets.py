"""Budgets in words, for the status line, the hooks and `tokenbook budget`."""

from tokenbook.core import numbers

PERIODS = {"session": "this session", "day": "today", "month": "this month"}


def is_crossed(amount: float | None, limit: float) -> bool:
    return bool(limit) and amount is not None and amount >= limit


def spending_warning(period: str, spent: float, limit: float) -> str:
    return f"{numbers.dollars(spent)} / {numbers.dollars(limit)} budget {PERIODS[period]}"


def context_fill(used: int, window: int) -> str:
    return (
        f"{numbers.rounded(used)} / {numbers.rounded(window)} ({numbers.percent(used / window, 0)})"
    )
