"""Number formats, shared by every view."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

UNKNOWN = "unknown"
AT_LEAST = "≥"


def exact(count: float) -> str:
    return f"{count:,.0f}"


def compact(count: float) -> str:
    """Three significant digits in at most five cells: 987, 12.3k, 4.86B."""
    if round(count) < 1000:
        return exact(count)
    for suffix in "kMBT":
        count /= 1000
        if count < 999.5:
            decimals = 2 if count < 9.995 else 1 if count < 99.95 else 0
            return f"{count:.{decimals}f}{suffix}"
    return f"{count:,.0f}T"


def abbreviated(count: int) -> str:
    """context-stats' short form: 987, 64.0k, 1.2M."""
    if count >= 1_000_000:
        return f"{count / 1_000_000:.1f}M"
    return f"{count / 1000:.1f}k" if count >= 1000 else str(count)


def rounded(count: int) -> str:
    """For a window or a share of one: 150k, 1M."""
    if count >= 999_500:
        return f"{count / 1_000_000:.3g}M"
    return f"{count / 1000:.0f}k" if count >= 1000 else str(count)


def dollars(amount: float, decimals: int = 2, mark: str = "") -> str:
    return marked_amount(amount, decimals, mark, lambda size: f"${size:,.{decimals}f}")


def marked_amount(
    amount: float, decimals: int, mark: str, written: "Callable[[float], str]"
) -> str:
    """An amount of money, after any mark of its basis. A tiny one is not shown as nothing."""
    smallest = 10.0**-decimals
    if 0 < amount < smallest / 2 and mark != AT_LEAST:
        return f"<{written(smallest)}"
    return f"{mark}{'-' if round(amount, decimals) < 0 else ''}{written(abs(amount))}"


def percent(share: float, decimals: int = 1) -> str:
    return f"{100 * share:.{decimals}f}%"


def bar(share: float, cells: int) -> str:
    filled = round(min(max(share, 0), 1) * cells)
    return "█" * filled + "░" * (cells - filled)


def counted(count: int, noun: str) -> str:
    """`1 line`, `2 lines`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ungrouped(typed: str, separators: str) -> str:
    """`1,500` as `1500`. Anything but digits in threes stays as it is: `1,5` is not 15."""
    for separator in separators:
        first, *groups = typed.split(separator)
        is_grouped = len(first) <= 3 and first[:1] not in "0" and all(len(g) == 3 for g in groups)
        if groups and is_grouped and (digits := first + "".join(groups)).isdecimal():
            return digits
    return typed
