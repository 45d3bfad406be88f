"""Rates over time: tokens a second, and how soon a limit runs out."""

LIMIT_SECONDS = {"five_hour": 5 * 3600, "seven_day": 7 * 86_400}
LIMIT_NAMES = {"five_hour": "5h", "seven_day": "7d"}
LIMIT_LABELS = {"five_hour": "5-hour limit", "seven_day": "7-day limit"}
# What can refuse a request: those two, and what no reading tells of.
HIT_LABELS = {
    **LIMIT_LABELS,
    "seven_day_opus": "7-day limit for Opus",
    "seven_day_sonnet": "7-day limit for Sonnet",
    "credits": "limit on extra usage",
    "requests": "API's rate limit",
}
LATEST_SECONDS = 2**32  # a later time is in another unit, or nonsense
SAME_RESET_SECONDS = 600  # the time given for one window's end wavers

_EARLIEST_RESET = 1_600_000_000  # an earlier one is a duration, or nonsense
_CLOCK_ERROR_SECONDS = 2 * 3600
_MAX_PERCENTAGE = 200  # requests under way can take a limit somewhat past 100
_FAR_SLOWER = 8
_TOO_EARLY = 0.1  # of a limit's window: a pace taken from less is mostly noise


def turn(earlier_api_ms: float, api_ms: float, output: int) -> tuple[int, float] | None:
    """A response's output, and the API seconds since the one before, if both are known."""
    # An output of 1 is the placeholder of a response that is still streaming.
    if 0 < earlier_api_ms < api_ms and output > 1:
        return output, (api_ms - earlier_api_ms) / 1000
    return None


def own_turns(turns: list[tuple[int, float]]) -> list[tuple[int, float]]:
    """Without those far slower than the median, whose time is mostly that of other calls.

    The client's API clock also runs for subagents, titles and compactions.
    """
    speeds = sorted(output / seconds for output, seconds in turns)
    return [one for one in turns if one[0] / one[1] * _FAR_SLOWER >= speeds[len(speeds) // 2]]


def tokens_per_second(turns: list[tuple[int, float]]) -> float | None:
    own = own_turns(turns)
    return sum(output for output, _ in own) / sum(seconds for _, seconds in own) if own else None


def plausible_percentage(percentage: float | None) -> float | None:
    return percentage if percentage is not None and 0 <= percentage <= _MAX_PERCENTAGE else None


def plausible_end(end: int | None, length: int, now: float) -> int | None:
    """`end`, if something that lasts `length` seconds and has begun by `now` can end then."""
    return end if end and end <= min(now + length + _CLOCK_ERROR_SECONDS, LATEST_SECONDS) else None


def plausible_reset(limit: str, resets_at: int | None, now: float) -> int | None:
    end = plausible_end(resets_at, LIMIT_SECONDS[limit], now)
    return end if end and end >= _EARLIEST_RESET else None


def has_pace(limit: str, percentage: float, resets_at: float, now: float) -> bool:
    """Whether enough of the window has passed for its average pace to mean anything."""
    length = LIMIT_SECONDS[limit]
    elapsed = length - (resets_at - now)
    return elapsed > 0 and (elapsed >= _TOO_EARLY * length or percentage >= 50)


def exhausted_at(limit: str, percentage: float, resets_at: float, now: float) -> float | None:
    """When the window's average pace so far would use it up, if that is before it resets."""
    if percentage <= 0 or not has_pace(limit, percentage, resets_at, now):
        return None
    elapsed = LIMIT_SECONDS[limit] - (resets_at - now)
    end = now + elapsed * max(100 - percentage, 0) / percentage
    return end if end < resets_at else None
