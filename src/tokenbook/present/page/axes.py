"""Where things stand in a chart, as shares of its width and height."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import accumulate, pairwise
from statistics import median

from msgspec import Struct

from tokenbook.present.blocks import Step
from tokenbook.present.cells import Cell, Unit
from tokenbook.present.formats import cell_text

_TICKS = 7
_FEWEST_SLOTS = 7  # so that one bar does not fill the chart
_SHORTEST_PAUSE = 15 * 60
_NARROWEST_BAR, _WIDEST_BAR = 0.003, 0.03
_STEP_HOURS = {"hour": 1, "day": 24, "week": 7 * 24}
_TICK_FORMS = {"hour": "%b %d %H:00", "day": "%b %d", "week": "%b %d", "month": "%b %Y"}
_STRIDES = {"hour": (1, 2, 3, 6, 12, 24), "day": (1, 2, 3, 7), "week": (1,), "month": (1, 2, 3, 6)}


class Pause(Struct):
    position: int  # of the point after it
    start: float
    end: float
    seconds: float
    is_shortened: bool


class Axis(Struct):
    places: list[float]  # of each point
    bar_width: float
    ticks: list[tuple[float, str]]
    pauses: list[Pause] = []
    is_calendar: bool = False


def calendar_axis(periods: Sequence[str], step: Step) -> Axis | None:
    """Every period has a slot, used or not. None unless they are all ISO dates."""
    try:
        starts = [_period_start(one) for one in periods]
    except ValueError:
        return None
    first = min(starts)
    slots = [_slots_between(first, one, step) for one in starts]
    used = max(slots) + 1
    size = max(used, _FEWEST_SLOTS)
    least, longest = math.ceil(used / _TICKS), _STRIDES[step][-1]
    stride = next((n for n in _STRIDES[step] if n >= least), math.ceil(least / longest) * longest)
    form = "%Y-%m-%d" if step != "month" and (max(starts) - first).days > 300 else _TICK_FORMS[step]

    def place(slot: int) -> float:
        return (slot + 0.5 + (size - used) / 2) / size

    ticks = [(place(n), _slot_start(first, n, step).strftime(form)) for n in range(0, used, stride)]
    return Axis(list(map(place, slots)), 0.76 / size, ticks, is_calendar=True)


def clock_axis(times: Sequence[datetime | None], labels: Sequence[str]) -> Axis:
    """Pauses that would crowd out the work are drawn shorter, and say how long they were."""
    known = [one.timestamp() if one else None for one in times]
    start = next((one for one in known if one is not None), 0.0)
    # A point with no time, or an earlier one, stands with the point before it.
    seconds = list(accumulate((one or start for one in known), max))
    gaps = [after - before for before, after in pairwise(seconds)]
    if not any(gaps):
        return even_axis(labels)
    least = max(_SHORTEST_PAUSE, 4 * median(gaps))
    idle = {n for n, gap in enumerate(gaps) if gap >= least}
    work = sum(gap for n, gap in enumerate(gaps) if n not in idle)
    widest = 0.6 * work / max(len(idle), 4) if 0 < work < sum(gaps) / 2 else math.inf
    drawn = [min(gap, widest) if n in idle else gap for n, gap in enumerate(gaps)]
    whole = sum(drawn)
    width = min(max(0.7 * sorted(drawn)[len(drawn) // 4] / whole, _NARROWEST_BAR), _WIDEST_BAR)
    places = [width + (1 - 2 * width) * one / whole for one in accumulate(drawn, initial=0)]
    pauses = [
        Pause(n + 1, places[n] + width / 2, places[n + 1] - width / 2, gaps[n], drawn[n] < gaps[n])
        for n in sorted(idle)
        if drawn[n] < gaps[n] or drawn[n] > 0.02 * whole
    ]
    return Axis(places, width, _point_ticks(places, labels), pauses)


def even_axis(labels: Sequence[str]) -> Axis:
    places = [(n + 0.5) / len(labels) for n in range(len(labels))]
    width = min(max(0.76 / len(labels), _NARROWEST_BAR), 0.76 / _FEWEST_SLOTS)
    return Axis(places, width, _point_ticks(places, labels))


def value_ticks(highest: float, unit: Unit) -> list[tuple[float, str]]:
    """Round values from 0 to at least `highest`, and their labels."""
    rough = (highest if highest > 0 else 1) / 4
    if is_whole := unit in ("count", "tokens", "size"):
        rough = max(rough, 1)
    power = math.floor(math.log10(rough))
    step = next(n * 10.0**power for n in (1, 2, 5, 10) if n * 10.0**power >= rough)
    digits = max(-math.floor(math.log10(step)) - 2 * (unit == "share"), 0)
    digits = 2 if unit == "usd" and digits == 1 else digits
    values = [n * step for n in range(max(math.ceil(highest / step), 1) + 1)]
    shown: Unit = ("size" if step >= 1000 else "count") if is_whole else unit
    return [(one, cell_text(Cell(one, shown, digits=digits))) for one in values]


def _point_ticks(places: list[float], labels: Sequence[str]) -> list[tuple[float, str]]:
    ticks: list[tuple[float, str]] = []
    for place, label in zip(places, labels, strict=True):
        if not ticks or (place - ticks[-1][0] >= 1 / (_TICKS - 1) and label != ticks[-1][1]):
            ticks.append((place, label))
    return ticks


def _period_start(text: str) -> datetime:
    if "W" in text:
        return datetime.combine(date.fromisoformat(text), datetime.min.time())
    is_month = len(text) == len("2026-03")
    return datetime.fromisoformat(f"{text}-01" if is_month else text).replace(tzinfo=None)


def _slots_between(first: datetime, start: datetime, step: Step) -> int:
    if step == "month":
        return 12 * (start.year - first.year) + start.month - first.month
    return round((start - first) / timedelta(hours=_STEP_HOURS[step]))


def _slot_start(first: datetime, slot: int, step: Step) -> datetime:
    if step == "month":
        years, month = divmod(first.month - 1 + slot, 12)
        return first.replace(year=first.year + years, month=month + 1, day=1)
    return first + slot * timedelta(hours=_STEP_HOURS[step])
