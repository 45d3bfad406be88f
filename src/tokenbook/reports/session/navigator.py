"""A session as shell variables, by the formulas of Navigator's `session-stats.sh`."""

from tokenbook.reports.session.compute import SessionReport


def env_values(report: SessionReport) -> dict[str, object]:
    """Navigator's eight keys, then ours. docs/switching.md says what is left out, and why."""
    totals, context, rate = report.totals, report.context, report.totals.cache_hit_rate
    cached = totals.input_tokens + totals.cache_read_tokens
    # Navigator's efficiency leaves out cache writes, so it is nearly always close to 100.
    efficiency = 100 * totals.cache_read_tokens / cached if cached else 0.0
    percent = None
    if context.tokens is not None and context.window:
        percent = min(100, 100 * context.tokens // context.window)
    return {
        "MESSAGES": totals.responses,
        "INPUT_TOKENS": totals.input_tokens,
        "OUTPUT_TOKENS": totals.output_tokens,
        "CACHE_CREATION": totals.cache_write_tokens,
        "CACHE_READ": totals.cache_read_tokens,
        "TOTAL_FRESH": totals.input_tokens + totals.cache_write_tokens,
        "TOTAL_CACHED": cached,
        "CACHE_EFFICIENCY": f"{efficiency:.1f}",
        "CACHE_HIT_RATE": None if rate is None else f"{100 * rate:.1f}",
        "COST_USD": None if totals.cost_usd is None else f"{totals.priced_usd.normalize():f}",
        "UNPRICED_MESSAGES": totals.unpriced_responses,
        "UNFINISHED_MESSAGES": totals.unfinished_responses,
        "COST_IS_LOWER_BOUND": int(totals.is_lower_bound),
        "MAIN_MESSAGES": report.main.responses,
        "MAIN_OUTPUT_TOKENS": report.main.output_tokens,
        "SUBAGENT_MESSAGES": report.subagents.responses,
        "SUBAGENT_OUTPUT_TOKENS": report.subagents.output_tokens,
        "CONTEXT_TOKENS": context.tokens,
        "CONTEXT_WINDOW": context.window,
        "CONTEXT_WINDOW_BASIS": context.window_basis,
        "CONTEXT_USAGE_PERCENT": percent,
        "SESSION_ID": report.session,
    }
