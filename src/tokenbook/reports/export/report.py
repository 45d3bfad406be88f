"""`export`: one session as a document, and its public keys."""

from tokenbook.core.numbers import counted
from tokenbook.present.data import Record
from tokenbook.reports.advise.report import advice_data
from tokenbook.reports.definition import Report
from tokenbook.reports.documents.why import why_data
from tokenbook.reports.export.compute import Export, compute
from tokenbook.reports.export.view import view
from tokenbook.reports.graph.report import detail_data
from tokenbook.reports.options import FILE, FILTERS, ID, REDACT, TEXT
from tokenbook.reports.prompts.report import rows_data
from tokenbook.reports.session.report import one_session


def _data(export: Export) -> Record:
    return detail_data(export.detail) | {
        "findings": export.findings,
        "cost_by_kind_usd": export.detail.report.cost_by_kind,
        "advise": advice_data(export.advice),
        "why": why_data(export.why),
        "prompts": rows_data(export.prompts),
    }


def _saved(export: Export, path: str) -> list[str]:
    session, points = export.detail.report.session, export.detail.points
    model = "".join(f", {point.model}" for point in points[-1:])
    responses = counted(len(points), "main-thread response")
    return [f"Exported to {path}", f"Session {session}: {responses}{model}"]


REPORT = Report[Export](
    help="One session in depth, as Markdown or a self-contained page.",
    options=(ID, FILE, REDACT, TEXT, *FILTERS),
    subject=one_session,
    compute=compute,
    view=view,
    data=_data,
    default_format="markdown",
    warnings=lambda export, _: [*export.detail.report.remarks, *export.prompts.warnings],
    saved=_saved,
)
