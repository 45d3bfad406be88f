"""A session's charts, as every medium draws them."""

from tokenbook.analysis.conversation.timeline import Point
from tokenbook.core import zones
from tokenbook.engine.book.periods import moment
from tokenbook.present import cells
from tokenbook.present.blocks import Band, Chart, Mark
from tokenbook.present.cells import Unit, say
from tokenbook.present.colours import AMBER, BLUE, GREEN, ROSE, TEAL, VIOLET, ZONE_COLOURS
from tokenbook.reports.cache.findings import cause_cell
from tokenbook.reports.graph.detail import SessionDetail
from tokenbook.reports.options import Option
from tokenbook.reports.parts.measures import cost
from tokenbook.reports.parts.sampled import cost_basis

# `--type` -> its charts.
TYPES = {
    "cumulative": ("context",),
    "delta": ("growth",),
    "io": ("input", "output"),
    "cache": ("cache_write", "cache_read"),
    "cost": ("cost",),
    "mi": ("mi",),
    "tps": ("speed",),
    "both": ("context", "growth"),
    "all": (
        "context",
        "growth",
        "input",
        "output",
        "cache_write",
        "cache_read",
        "mi",
        "speed",
        "cost",
    ),
}

_NO_WINDOW = "Unknown: the size of the context window is not known."
_NO_READINGS = "Unknown: only the status line's readings give API time."
_ONLY_ZEROS = "Unknown: the provider reported no input tokens."
_NO_COUNTS = "Unknown: these samples hold only the context size."
_NOT_LOGGED = "Unknown: the agent did not log these tokens."

# Chart -> its title, its field of a point, its axis and colour, and why it may be unknown.
_CHARTS = {
    "context": ("Context size", "context", "Tokens", BLUE, ""),
    "growth": ("Growth per response", "growth", "Tokens", BLUE, "It needs two responses."),
    "input": ("Input tokens", "input", "Tokens", BLUE, _NO_COUNTS),
    "output": ("Output tokens", "output", "Tokens", VIOLET, _NO_COUNTS),
    "cache_write": ("Cache writes", "cache_write", "Tokens", AMBER, _NO_COUNTS),
    "cache_read": ("Cache reads", "cache_read", "Tokens", TEAL, _NO_COUNTS),
    "cost": ("Cost so far", "spent", "USD", GREEN, "Unknown: nothing is priced."),
    "mi": ("", "mi", "Score", ROSE, _NO_WINDOW),
    "speed": ("Tokens a second", "speed", "Tokens a second", VIOLET, _NO_READINGS),
}

# Axis -> the unit and decimals of its values.
_UNITS: dict[str, tuple[Unit, int | None]] = {
    "Tokens": ("tokens", None),
    "USD": ("usd", None),
    "Score": ("number", 3),
    "Tokens a second": ("number", 1),
}


def chart_option(default: str) -> Option:
    words = (
        f"The chart to show. Default: {default}. `both` is cumulative and delta,"
        " `mi` is the room score and `tps` is the speed."
    )
    return Option("type", "--type", words, default=default, choices=TYPES)


def time_labels(detail: SessionDetail, points: list[Point]) -> list[str]:
    """With the day, if the points span more than one."""
    minutes = [point.time // 60_000 if point.time else None for point in points]
    local = {minute: moment(minute * 60_000, detail.zone) for minute in set(minutes) if minute}
    form = "%H:%M" if len({time.date() for time in local.values()}) < 2 else "%m-%d %H:%M"
    shown = {minute: time.strftime(form) for minute, time in local.items()}
    return [shown[minute] if minute else "?" for minute in minutes]


def session_charts(detail: SessionDetail, names: tuple[str, ...], first: int = 0) -> list[Chart]:
    """From the point at `first` on."""
    points, context = detail.points[first:], detail.report.context
    labels, charts = time_labels(detail, points), []
    has_only_zeros = detail.report.main.responses and not detail.points
    none = "No main-thread responses match." if detail.report.filters else "No responses yet."
    without_points = _ONLY_ZEROS if has_only_zeros else none
    times = [detail.moment(point.time) for point in points]
    for name in names:
        title, field, axis, colour, why = _CHARTS[name]
        unit, digits = _UNITS[axis]
        if name == "mi":
            title, axis = detail.words.score_title, detail.words.score
        values = [getattr(point, field) for point in points]
        if name in detail.report.totals.not_logged and not any(values):
            values, why = [None] * len(points), _NOT_LOGGED
        chart = Chart(title, labels, values, unit, colour, axis, digits=digits, times=times)
        chart.is_level, chart.is_score = name in ("context", "cost", "mi"), name == "mi"
        chart.if_unknown = why if points else without_points
        if name in ("context", "mi"):
            chart.marks = [
                one.position - first for one in detail.compactions if one.position > first
            ]
            chart.title += " (window assumed)" if context.is_window_assumed else ""
        if name in ("context", "cache_write", "cost"):
            chart.events = _rebuild_marks(points)
        if name == "context" and context.window:
            ends = [*detail.zone_ends, (zones.DEAD, max(context.window, detail.peak or 0))]
            chart.bands = [
                Band(detail.words.zone(zone), end, ZONE_COLOURS[zone]) for zone, end in ends
            ]
        if name == "cost" and detail.report.sampled:
            chart.title += f", {cost_basis(detail.report.sampled)}"
        elif name == "cost":
            chart.bases = [cost(detail.report.totals).basis] * len(points)
        elif name == "output":
            chart.bases = [cells.at_least(not point.is_finished) for point in points]
        charts.append(chart)
    return charts


def _rebuild_marks(points: list[Point]) -> list[Mark]:
    return [
        Mark(
            n, "rebuild", say("{}. Extra cost: {}", cause_cell(one.cause), cells.usd(one.extra_usd))
        )
        for n, point in enumerate(points)
        if (one := point.rebuild)
    ]
