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
from tokenbook.reports.session.navigator import env_values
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
    own_formats={"env": lambda report: env_text(env_values(_recorded(report)))},
    warnings=lambda report, form: report.remarks if form in ("env", "csv") else [],
)
