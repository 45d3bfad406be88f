"""`session`, the default command, and its public keys."""

from collections.abc import Mapping
from typing import Any

from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.engine.book.query import ONLY_ONE_CHOOSER
from tokenbook.engine.opening.opening import ONE_SESSION, Subject
from tokenbook.present.data import Fields, Record, Sheet, env_text
from tokenbook.reports.definition import Report
from tokenbook.reports.options import FILE, ID, QUERY, SESSION
from tokenbook.reports.parts.ccusage_options import in_ccusage_format
from tokenbook.reports.parts.groups import rows_data
from tokenbook.reports.parts.measures import CAVEATS, COST_BASIS, MEASURES
from tokenbook.reports.parts.sampled import SAMPLED
from tokenbook.reports.session.compute import SessionReport, session_report
from tokenbook.reports.session.view import view

_CONTEXT = Fields("tokens", "window", "window_basis") + Fields(
    zone=lambda context: context.zone and context.zone.name,
    share="share",
    after_compaction="after_compaction",
    compacts_at="compacts_at",
)
_ROW = (
    Fields("session")
    + MEASURES.within("totals")
    + Fields("project", "branch", "title", "first_time", "last_time").within("activity")
)
_IS_FUTURE = Fields(is_future="activity.is_future")
_CSV = _ROW + Fields(context_tokens="context.tokens", cost_basis=lambda _: COST_BASIS) + _IS_FUTURE


def session_data(report: SessionReport) -> Record:
    return {
        "session": report.session,
        "rows": [(_ROW + _IS_FUTURE + CAVEATS.within("totals")).of(report)],
        "totals": MEASURES.of(report.totals),
        "main": MEASURES.of(report.main),
        "subagents": MEASURES.of(report.subagents),
        "compaction_calls": MEASURES.of(report.compaction_calls),
        "hidden_calls": MEASURES.of(report.hidden_calls),
        "models": rows_data(report.models),
        "agents": rows_data(report.agents),
        "context": _CONTEXT.of(report.context),
        "compactions": report.compactions,
        "subagent_count": report.subagent_count,
        "lines_added": report.lines and report.lines.added,
        "lines_removed": report.lines and report.lines.removed,
        "sampled": report.sampled and SAMPLED.of(report.sampled),
        "cost_basis": COST_BASIS,
        "unpriced_models": report.models.unpriced_models,
        "unitemised_usd": report.by_client.unitemised_usd,
        "client_guess_usd": report.by_client.client_guess_usd,
        "notes": [*report.remarks, *report.notes],
    }


def _env_values(report: SessionReport) -> dict[str, object]:
    """The eight keys of Navigator's `session-stats.sh`, then ours."""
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


def one_session(given: Mapping[str, Any]) -> Subject:
    """The subject of a report for which a file alone says which session is meant."""
    if given[FILE.name] is not None and given[SESSION.name] is not None:
        raise BadInput(ONLY_ONE_CHOOSER)
    return ONE_SESSION


def _recorded(report: SessionReport) -> SessionReport:
    """A format that cannot mark figures as sampled would show them as 0."""
    if report.sampled:
        raise TokenbookError(
            f"session {report.session} has no transcript, only samples: see --json"
        )
    return report


REPORT = Report[SessionReport](
    help="What one session used.\n\n"
    "Inside Claude Code, the default is the session that runs the command. Elsewhere, it is the"
    " newest session of the current project, or else the newest of all."
    " A session of Claude Code is chosen before one of another agent.",
    options=(ID, FILE, *QUERY),
    subject=one_session,
    compute=session_report,
    view=view,
    data=session_data,
    sheet=lambda report: Sheet(_CSV.keys, [_CSV.of(_recorded(report))]),
    answered_by=in_ccusage_format("SESSIONS"),
    own_formats={"env": lambda report: env_text(_env_values(_recorded(report)))},
    warnings=lambda report, form: report.remarks if form in ("env", "csv") else [],
)
