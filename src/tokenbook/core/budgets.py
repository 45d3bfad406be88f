"""The kinds of budget and their words, for the status line, the hooks and `tokenbook budget`."""

import os

from tokenbook.core import files, numbers, paths, quickjson

CALENDAR = ("day", "week", "month")
LIMITS = {"five_hour": "5-hour limit", "seven_day": "7-day limit"}
PERIODS = {"session": "this session", "day": "today", "week": "this week", "month": "this month"}
OF_A_PROMPT = ("prompt", "subagents")
SHARES = ("context", *LIMITS)  # their amounts are shares of 1. A count of subagents is whole
KINDS = (*OF_A_PROMPT, *PERIODS, *LIMITS, "cold", "context")


def is_crossed(amount: float | None, limit: float) -> bool:
    return bool(limit) and amount is not None and amount >= limit


def amount_text(kind: str, amount: float, is_lower_bound: bool = False) -> str:
    if kind in SHARES:
        return f"{round(100 * amount, 1):g}%"
    if kind == "subagents":
        return numbers.exact(amount)
    return numbers.dollars(amount, mark=numbers.AT_LEAST if is_lower_bound else "")


def spending_warning(
    period: str, spent: float, limit: float, whose: str = "", is_lower_bound: bool = False
) -> str:
    used, when = amount_text(period, spent, is_lower_bound), PERIODS.get(period, "this prompt")
    warning = f"{used} / {amount_text(period, limit)} budget {when}"
    return f"{warning} for {whose}" if whose else warning


def cold_warning(usd: float, tokens: int | None) -> str:
    size = f" ({numbers.rounded(tokens)} tokens)" if tokens else ""
    return (
        f"the cache has expired, so a prompt first pays {numbers.dollars(usd, mark='~')} to rebuild"
        f" it{size}. Cheaper: /clear for a new task, or change to a cheaper model first."
    )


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


def chosen_file(data: str) -> str:
    """It is there only while `budget set` has set something."""
    return os.path.join(data, "budgets.json")


def chosen(data: str) -> dict[str, tuple[float, bool]]:
    """What `budget set` set: by kind, the amount and whether it stops. Raises ValueError."""
    if (text := files.read(path := chosen_file(data))) is None:
        return {}
    try:
        found = {kind: (one["amount"], one["stop"]) for kind, one in quickjson.loads(text).items()}
    except (ValueError, AttributeError, KeyError, TypeError):
        found = {"": (0, False)}
    for kind, (amount, stops) in found.items():
        is_amount = type(amount) in (int, float) and 0 <= amount <= 1e9
        if not (kind in KINDS and is_amount and type(stops) is bool):
            raise ValueError(f"{path} is damaged. Run `tokenbook budget set` to write it again")
    return {kind: found[kind] for kind in KINDS if kind in found}
