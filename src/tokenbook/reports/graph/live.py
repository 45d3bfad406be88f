"""A session's present state in words, for the dashboard and for `graph`."""

from tokenbook.core import numbers, pace, paths
from tokenbook.engine.periods import moment
from tokenbook.engine.short_names import short_id
from tokenbook.reports.graph.detail import Limit, SessionDetail
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.measures import duration
from tokenbook.reports.parts.sampled import client_cost


def identity(detail: SessionDetail) -> list[str]:
    """What tells this session from others, the most telling first."""
    activity = detail.report.activity
    project = paths.path_parts(activity.project or "")[-1:]
    model = [point.model for point in detail.points[-1:]]
    return list(
        filter(
            None,
            [*project, short_id(detail.report.session), activity.branch, *model, activity.title],
        )
    )


def fill(detail: SessionDetail) -> str:
    context = detail.report.context
    if context.tokens is None:
        return "Context unknown" + (" after a compaction" if context.after_compaction else "")
    if context.window is None or context.share is None:
        return f"{context.tokens:,} of an unknown window"
    window = numbers.rounded(context.window) + (" assumed" if context.is_window_assumed else "")
    return f"{context.tokens:,} / {window} ({numbers.percent(context.share, 0)})"


def outlook(detail: SessionDetail) -> str:
    """The room that is left, and how long it would last."""
    if detail.free is None:
        return ""
    left = detail.growth.turns_left if detail.growth else None
    until = " to auto-compact" if detail.report.context.compacts_at else " left"
    turns = "" if left is None else f", ~{numbers.counted(left, 'turn')}{until} at this pace"
    return f"{detail.free:,} free{turns}"


def cost(detail: SessionDetail) -> str:
    report, totals = detail.report, detail.report.totals
    if report.sampled:
        return client_cost(report.sampled)
    return measures.cost_text(totals.cost_usd, totals, measures.cost_decimals(totals))


def compactions(detail: SessionDetail) -> str:
    late = sum(one.is_late for one in detail.compactions)
    return f"{len(detail.compactions):,}" + (f", {late:,} late" if late else "")


def lines(detail: SessionDetail) -> str:
    return f"+{detail.lines.added:,} -{detail.lines.removed:,}" if detail.lines else numbers.UNKNOWN


def speed(detail: SessionDetail) -> str:
    settings = detail.settings
    if detail.speed is None:
        return numbers.UNKNOWN
    return f"{detail.speed:.{settings['tps_precision']}f} {settings['tps_unit']}"


def length(detail: SessionDetail) -> str:
    times = [point.time for point in detail.points if point.time]
    return duration(times[-1] - times[0]) if times else numbers.UNKNOWN


def summary_pairs(detail: SessionDetail, now: int) -> list[tuple[str, str]]:
    report = detail.report
    totals = report.sampled.tokens if report.sampled else report.totals
    rate = totals.cache_hit_rate if totals else None

    def count(key: str) -> str:
        if totals is None:
            return numbers.UNKNOWN
        is_short = report.sampled or (key == "output_tokens" and totals.unfinished_responses)
        return (numbers.AT_LEAST if is_short else "") + numbers.exact(getattr(totals, key))

    return [
        ("Client's cost" if report.sampled else "List cost", cost(detail)),
        *(
            [("Client's guess", measures.money(guess))]
            if (guess := report.client_guess_usd)
            else []
        ),
        ("Samples", f"{report.sampled.samples:,}")
        if report.sampled
        else ("Responses", count("responses")),
        *_subagents(detail),
        ("Duration", length(detail)),
        ("Compactions", compactions(detail)),
        ("Lines", lines(detail)),
        ("Input", count("input_tokens")),
        ("Output", count("output_tokens")),
        ("Cache write", count("cache_write_tokens")),
        ("Cache read", count("cache_read_tokens")),
        ("Hit rate", numbers.UNKNOWN if rate is None else numbers.percent(rate)),
        ("Cache", _cache(detail, now)),
        ("MI", numbers.UNKNOWN if detail.mi is None else f"{detail.mi:.3f}"),
        ("Speed", speed(detail)),
        *(
            (f"{pace.LIMIT_NAMES[limit.name]} limit", _limit(detail, limit, now))
            for limit in detail.limits
        ),
    ]


def _subagents(detail: SessionDetail) -> list[tuple[str, str]]:
    part, totals = detail.report.subagents, detail.report.totals
    if detail.report.sampled or not part.responses:
        return [("Subagents", numbers.UNKNOWN if detail.report.sampled else "none")]
    return [
        ("Subagent responses", numbers.exact(part.responses)),
        ("Subagent cost", measures.cost_text(part.cost_usd, part, measures.cost_decimals(totals))),
    ]


def _cache(detail: SessionDetail, now: int) -> str:
    if detail.cache_expires is None:
        return numbers.UNKNOWN
    state = f"warm {duration(detail.cache_expires - now)}" if detail.cache_expires > now else "cold"
    return state + (" if 5m" if detail.is_cache_lifetime_assumed else "")


def _limit(detail: SessionDetail, limit: Limit, now: int) -> str:
    def clock(seconds: float) -> str:
        is_near = abs(1000 * seconds - now) < 12 * 3_600_000
        return moment(int(1000 * seconds), detail.zone).strftime("%H:%M" if is_near else "%a")

    used = f"{limit.percentage:.0f}%"
    if limit.resets_at is None:
        return used
    if 1000 * limit.resets_at <= now:
        return f"reset, was {used}"
    if limit.runs_out_at and limit.percentage < 100:
        return f"{used} out ~{clock(limit.runs_out_at)}"
    return f"{used} to {clock(limit.resets_at)}"
