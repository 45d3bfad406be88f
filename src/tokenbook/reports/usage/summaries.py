"""What the `sessions` and `projects` reports conclude from their rows."""

from msgspec import Struct

from tokenbook.engine.book.measures import Measures, average, total
from tokenbook.engine.totals.grouping import Grouped

_TREND_POINTS = 10
_STEADY_WITHIN = 0.01


class CacheTrend(Struct, frozen=True):
    """The hit rate of the earlier half of the sessions against the later half."""

    earlier: float
    later: float
    direction: str  # rising, falling or steady
    points: list[float]  # of up to ten equal runs of sessions, oldest first


class SessionsSummary(Struct, frozen=True):
    sessions: int
    responses_per_session: float | None
    tokens_per_session: float | None
    cost_per_session_usd: float | None
    cache_trend: CacheTrend | None  # it takes two sessions


class Efficiency(Struct, frozen=True):
    sessions: int
    cost_per_session_usd: float | None
    cost_per_response_usd: float | None  # of the priced responses
    context_per_response: float | None
    output_per_response: float | None


def sessions_summary(report: Grouped) -> SessionsSummary:
    """Of a report by session alone, whose rows are oldest first."""
    count, totals = len(report.rows), report.totals
    return SessionsSummary(
        count,
        average(totals.responses, count),
        average(totals.total_tokens, count),
        average(totals.cost_usd, count),
        _cache_trend([row.measures for row in report.rows if row.measures.prompt_tokens]),
    )


def project_efficiency(report: Grouped) -> list[Efficiency]:
    """One for each row of a report by project or directory."""
    return [_efficiency(row.measures, row.activity.sessions) for row in report.rows if row.activity]


def _efficiency(measures: Measures, sessions: int) -> Efficiency:
    return Efficiency(
        sessions,
        average(measures.cost_usd, sessions),
        average(measures.cost_usd, measures.priced_responses),
        average(measures.prompt_tokens, measures.responses),
        average(measures.output_tokens, measures.responses),
    )


def _cache_trend(sessions: list[Measures]) -> CacheTrend | None:
    if len(sessions) < 2:
        return None
    earlier, later = _hit_rates(sessions, 2)
    change = later - earlier
    direction = "steady" if abs(change) < _STEADY_WITHIN else "rising" if change > 0 else "falling"
    return CacheTrend(earlier, later, direction, _hit_rates(sessions, _TREND_POINTS))


def _hit_rates(sessions: list[Measures], runs: int) -> list[float]:
    count = len(sessions)
    parts = (sessions[count * run // runs : count * (run + 1) // runs] for run in range(runs))
    return [rate for part in parts if (rate := total(part).cache_hit_rate) is not None]
