"""A session's present state in words, for the dashboard, `graph` and `export`."""

from tokenbook.core import pace, paths
from tokenbook.core.numbers import UNKNOWN
from tokenbook.engine.book.periods import moment
from tokenbook.present import cells
from tokenbook.present.cells import ESTIMATE, Cell, Text, joined, say
from tokenbook.reports.graph.detail import Limit, SessionDetail
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.groups import key_cell
from tokenbook.reports.session.figures import Figure, Figures, session_figures

_NONE_LOGGED = "none logged"  # which is all that can be said of an agent that logs none


def identity(detail: SessionDetail) -> list[Text]:
    """What tells this session from others, the most telling first."""
    activity = detail.report.activity
    project = activity.project or ""
    names = [
        *(cells.name(project, last, "project") for last in paths.path_parts(project)[-1:]),
        key_cell("session", detail.report.session),
        cells.name(activity.branch or "", key="branch"),
        *(cells.name(point.model, key="model") for point in detail.points[-1:]),
        cells.name(activity.title or ""),
    ]
    return [name for name in names if name.value]


def fill(detail: SessionDetail) -> Text:
    context = detail.report.context
    if context.tokens is None:
        return "Context unknown" + (" after a compaction" if context.after_compaction else "")
    if context.share is None:
        return say("{} of an unknown window", cells.tokens(context.tokens))
    window = joined([cells.size(context.window), "assumed" if context.is_window_assumed else ""])
    share = joined([cells.share(context.share), "used" if detail.is_plain else ""])
    return say("{} / {} ({})", cells.tokens(context.tokens), window, share)


def outlook(detail: SessionDetail, is_short: bool = False) -> Text:
    """The room that is left, and how long it would last."""
    if detail.free is None:
        return ""
    free = say("{} free", cells.tokens(detail.free))
    if (left := detail.turns_left) is None:
        return free
    if detail.is_plain:
        form = "room for {} more {}"
        if detail.report.context.compacts_at:
            form = "{} {} until auto-compact"
        lasts = say(form, cells.count(left, ESTIMATE), "response" if left == 1 else "responses")
        return lasts if is_short else say("{}, {} at this pace", free, lasts)
    until = "to auto-compact" if detail.report.context.compacts_at else "left"
    turns = "turn" if left == 1 else "turns"
    return say("{}, {} {} {} at this pace", free, cells.count(left, ESTIMATE), turns, until)


def _compactions(detail: SessionDetail) -> Text:
    count, late = len(detail.compactions), sum(one.is_late for one in detail.compactions)
    if not count:
        return _NONE_LOGGED
    return joined([cells.count(count), say("({} late)", cells.count(late)) if late else ""])


def score_notes(detail: SessionDetail) -> list[Text]:
    """What the room score is, and what makes a compaction late."""
    if not (detail.is_plain and any(one.is_late for one in detail.compactions)):
        return [detail.words.score_note]
    lowest = f"{detail.settings['compact_mi_warn_threshold']:g}"
    return [
        detail.words.score_note,
        f"A compaction is late if the room score had fallen below {lowest} before it.",
    ]


def _speed(detail: SessionDetail) -> Text:
    figure = cells.number(detail.speed, detail.settings["tps_precision"])
    return figure if detail.speed is None else say("{} {}", figure, detail.settings["tps_unit"])


def _length(detail: SessionDetail) -> Cell:
    times = [point.time for point in detail.points if point.time]
    return cells.seconds((times[-1] - times[0]) / 1000 if times else None)


def clock(detail: SessionDetail, time: int | None) -> Cell:
    return cells.time(detail.moment(time), with_seconds=True)


def detail_figures(detail: SessionDetail) -> Figures:
    """The session's figures, and those that need its timeline."""
    context, zone, words = detail.report.context, detail.report.context.zone, detail.words
    assumed = "assumed from the model" if context.is_window_assumed else ""
    label = zone.label if zone and not detail.is_plain else ""
    is_at_compaction = detail.peak != max((point.context for point in detail.points), default=None)
    peak = "at a compaction, so it is higher than any response's" if is_at_compaction else ""
    return session_figures(detail.report) | {
        "compactions": Figure("Compactions", _compactions(detail)),
        "duration": Figure("Duration", _length(detail)),
        "peak": Figure("Peak context, in tokens", cells.tokens(detail.peak), peak),
        "window": Figure("Context window", cells.tokens(context.window), assumed),
        "zone": Figure("Zone", words.state(zone) if zone else UNKNOWN, label),
        "score": Figure(words.score, cells.number(detail.mi, 3)),
        "speed": Figure("Speed", _speed(detail)),
    }


def summary_pairs(
    detail: SessionDetail, now: int, is_short: bool = False
) -> list[tuple[str, Text]]:
    """For the dashboard, which has no room for remarks or notes. A narrow one has fewer."""
    figures, report = detail_figures(detail), detail.report
    names = {"lines": "Lines", "hit_rate": "Hit rate"}
    if not report.sampled:
        names["cost"] = "List cost"

    def pairs(*keys: str) -> list[tuple[str, Text]]:
        there = (key for key in keys if key in figures)
        return [(names.get(key, figures[key].name), figures[key].value) for key in there]

    subagents = pairs("subagents") if report.sampled else [("Subagents", _NONE_LOGGED)]
    if not report.sampled and (report.subagent_count or report.subagents.responses):
        subagents = [*pairs("subagents"), ("Subagent cost", measures.cost(report.subagents))]
    sizes = ("duration", "compactions", "lines", "input", "output", "cache_write", "cache_read")
    return [
        *pairs("cost", "guess", "responses"),
        *subagents,
        *([] if is_short else pairs(*sizes)),
        *pairs("hit_rate"),
        ("Cache", _cache(detail, now)),
        *([] if is_short else pairs("score", "speed")),
        *(pair for limit in detail.limits for pair in _limit(detail, limit, now)),
    ]


def _cache(detail: SessionDetail, now: int) -> Text:
    if detail.cache_expires is None:
        return UNKNOWN
    left = (detail.cache_expires - now) / 1000
    assumed = detail.assumed_cache_seconds
    if detail.is_plain and left > 0:
        return say("~{} left" if assumed else "{} left", cells.seconds(left))
    if detail.is_plain:
        return "likely expired" if assumed else "expired"
    state = say("warm {}", cells.seconds(left)) if left > 0 else "cold"
    return joined([state, f"if {assumed // 60}m" if assumed else ""])


def _limit(detail: SessionDetail, limit: Limit, now: int) -> list[tuple[str, Text]]:
    def when(seconds: float) -> str:
        is_near = abs(1000 * seconds - now) < 12 * 3_600_000
        return moment(int(1000 * seconds), detail.zone).strftime("%H:%M" if is_near else "%a")

    name, share = f"{pace.LIMIT_NAMES[limit.name]} limit", cells.share(limit.percentage / 100)
    used = joined([share, "used" if detail.is_plain else ""])
    if limit.resets_at is None:
        return [(name, used)]
    if 1000 * limit.resets_at <= now:
        return [(name, say("reset, was {}", share))]
    event, word, time = "resets", "to", when(limit.resets_at)
    if limit.runs_out_at and limit.percentage < 100:
        event, word, time = "runs out", "out", f"~{when(limit.runs_out_at)}"
    if detail.is_plain:
        return [(name, used), (f"{name} {event}", time)]
    return [(name, say("{} {} {}", share, word, time))]
