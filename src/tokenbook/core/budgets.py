"""Budgets in words, for the status line, the hooks and `tokenbook budget`."""

from tokenbook.core import files, numbers, paths

CALENDAR = ("day", "week", "month")
PERIODS = {"session": "this session", "day": "today", "week": "this week", "month": "this month"}


def is_crossed(amount: float | None, limit: float) -> bool:
    return bool(limit) and amount is not None and amount >= limit


def spending_warning(
    period: str, spent: float, limit: float, whose: str = "", is_lower_bound: bool = False
) -> str:
    used = numbers.dollars(spent, mark=numbers.AT_LEAST if is_lower_bound else "")
    warning = f"{used} / {numbers.dollars(limit)} budget {PERIODS[period]}"
    return f"{warning} for {whose}" if whose else warning


def concerns(audience: list[str] | None, *names: str) -> bool:
    """Whether to warn a session, given its id and its folders. No audience means everyone."""
    return audience is None or any(name in audience for name in names if name)


def context_fill(used: int, window: int) -> str:
    return (
        f"{numbers.rounded(used)} / {numbers.rounded(window)} ({numbers.percent(used / window, 0)})"
    )


def config_may_have_budgets(data: str) -> bool:
    """A quick look at config.toml, for a hook that mostly has nothing to do."""
    return b"budgets" in (files.read(paths.config_file(data)) or b"").lower()
