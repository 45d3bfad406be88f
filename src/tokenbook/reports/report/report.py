"""`report` and its public keys."""

from tokenbook.present.data import Fields, Record
from tokenbook.reports.advise.report import advice_data
from tokenbook.reports.definition import Report
from tokenbook.reports.documents.why import why_data
from tokenbook.reports.options import QUERY, REDACT
from tokenbook.reports.overview.work import work_data
from tokenbook.reports.parts.measures import CAVEATS, COST_BASIS, MEASURES
from tokenbook.reports.report.compute import Analysis, UsageReport, compute
from tokenbook.reports.report.view import view

_FIGURES = Fields("sessions", "is_client_guess") + (MEASURES + CAVEATS).within("measures")
_GROUP = Fields("cost_share", "cost_per_thousand_tokens") + _FIGURES
_LINES = Fields(
    "project", "lines_per_dollar", lines_added="lines.added", lines_removed="lines.removed"
)


def _period(analysis: Analysis) -> Record:
    period = analysis.period
    return {
        "cost_basis": "client's counter" if period.is_sampled else COST_BASIS,
        "findings": analysis.findings,
        "totals": _FIGURES.of(period.whole),
        "subagents": period.subagents and _GROUP.of(period.subagents),
        "days": (Fields(day="name") + _GROUP).each(period.days),
        "weeks": (Fields(week="name") + _GROUP).each(period.weeks),
        "models": (Fields(model="name") + _GROUP).each(period.models),
        "families": (Fields(family="name") + _GROUP).each(period.families),
        "projects": (Fields(project="name") + _GROUP).each(period.projects),
        "sessions": (Fields("project", "title", session="name") + _GROUP).each(period.sessions),
        "cost_by_kind": period.cost_by_kind,
        "responses_by_weekday_and_hour": period.responses_by_hour,
        "productivity": (_LINES + _FIGURES).each(period.productivity),
        "notes": analysis.notes,
        "ranked_by": "tokens" if period.ranks_by_tokens else "cost",
        "sources": (Fields(source="name") + _GROUP).each(period.sources),
    }


def _data(report: UsageReport) -> Record:
    return {
        "scope": report.scope,
        "recorded": report.recorded and _period(report.recorded),
        "why": report.why and why_data(report.why),
        "sampled": report.sampled and _period(report.sampled),
        "notes": report.notes,
        "advise": report.advice and advice_data(report.advice),
    } | work_data(report.work)


REPORT = Report[UsageReport](
    help="A period in depth, as Markdown or a self-contained page.",
    options=(REDACT, *QUERY),
    default_format="markdown",
    compute=compute,
    is_told_if_drawn=True,
    view=view,
    data=_data,
    saved=lambda _, path: [f"✓ Report generated: {path}"],
)
