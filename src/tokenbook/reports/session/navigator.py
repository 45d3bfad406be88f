"""The formulas of Navigator's `session-stats.sh`, over rightly counted responses."""

from msgspec import Struct

from tokenbook.reports.session.compute import SessionReport


class NavigatorFigures(Struct, frozen=True):
    total_fresh: int
    total_cached: int
    cache_efficiency: float  # leaves out cache writes, so it is nearly always close to 100
    context_usage_percent: int | None


def navigator_figures(report: SessionReport) -> NavigatorFigures:
    totals, context = report.totals, report.context
    cached = totals.input_tokens + totals.cache_read_tokens
    percent = None
    if context.tokens is not None and context.window:
        percent = min(100, 100 * context.tokens // context.window)
    return NavigatorFigures(
        totals.input_tokens + totals.cache_write_tokens,
        cached,
        100 * totals.cache_read_tokens / cached if cached else 0.0,
        percent,
    )
