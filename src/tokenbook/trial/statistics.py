"""The relative change between two arms, paired by task: a t interval on the tasks' log ratios."""

import math
import statistics
from collections.abc import Sequence
from functools import cache

from msgspec import Struct

LOWER, HIGHER, INCONCLUSIVE = "lower", "higher", "inconclusive"
LEAST_TASKS = 3

_POWER = statistics.NormalDist().inv_cdf(0.8)
_LEAST_EFFECT = math.log(1.1)
_ASSUMED_SPREAD = 0.3  # of log ratios, where one task cannot show it


class Change(Struct, frozen=True):
    change: float | None  # -0.3 is 30% lower: the geometric mean of the tasks' ratios, less 1
    low: float | None
    high: float | None
    verdict: str
    tasks: int
    tasks_needed: int | None  # if inconclusive, about how many would settle it


def relative_change(pairs: Sequence[tuple[float, float]]) -> Change:
    """Each pair is one task's positive means over its repeats: the baseline's, then the arm's."""
    logs, count = [math.log(arm) - math.log(baseline) for baseline, arm in pairs], len(pairs)
    mean = statistics.fmean(logs) if logs else 0
    spread = statistics.stdev(logs) if count > 1 else _ASSUMED_SPREAD
    if count < LEAST_TASKS:
        needed = _tasks_needed(mean, max(spread, _ASSUMED_SPREAD), count)
        return Change(_relative(mean) if logs else None, None, None, INCONCLUSIVE, count, needed)
    margin = t_critical(count - 1) * spread / math.sqrt(count)
    low, high = _relative(mean - margin), _relative(mean + margin)
    verdict = LOWER if high < 0 else HIGHER if low > 0 else INCONCLUSIVE
    more = _tasks_needed(mean, spread, count) if verdict == INCONCLUSIVE else None
    return Change(_relative(mean), low, high, verdict, count, more)


@cache
def t_critical(degrees: int) -> float:
    """The value that Student's t exceeds, either way, 5% of the time."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _t_within(middle, degrees) < 0.95 else (low, middle)
    return math.sqrt(degrees) * math.tan(low)


def _t_within(angle: float, degrees: int) -> float:
    """P(|t| < sqrt(degrees) tan(angle)), which for whole degrees is a finite series."""
    is_odd, cosine = degrees % 2, math.cos(angle)
    series, term = 0.0, cosine if is_odd else 1.0
    for k in range(1 + is_odd, degrees, 2):
        series += term
        term *= cosine * cosine * k / (k + 1)
    within = math.sin(angle) * series
    return 2 / math.pi * (angle + within) if is_odd else within


def _relative(log_ratio: float) -> float:
    """Rounded, so that noise in the last bit of a mean is never a verdict."""
    return round(math.expm1(min(log_ratio, 700)), 12)


def _tasks_needed(mean: float, spread: float, count: int) -> int | None:
    """To find a change of this size, or of 10% if that is more, four times in five.

    None if there are that many already: any change is then probably small.
    """
    ratio = spread / max(abs(mean), _LEAST_EFFECT)
    needed = max(LEAST_TASKS, math.ceil(((1.96 + _POWER) * ratio) ** 2 + 1.92))  # Guenther's rule
    return needed if needed > count else None if abs(mean) < _LEAST_EFFECT else count + 1
