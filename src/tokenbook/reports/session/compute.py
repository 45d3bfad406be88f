"""One session: what it used, on which models and threads, and how full its context is."""

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.context_size import Context, current_context, own_compactions
from tokenbook.engine.grouping import Activity, UsageReport, grouped
from tokenbook.engine.lookup import known_sessions, select
from tokenbook.engine.measures import Measures
from tokenbook.engine.pieces import cost_by_kind, priced_pieces
from tokenbook.engine.sampled import SampledSession, sampled_session
from tokenbook.engine.steps import Scope
from tokenbook.engine.threads import MAIN, UNTYPED_SUBAGENT
from tokenbook.engine.unitemised import counted_by_client
from tokenbook.ledger.view import Span
from tokenbook.model.records import COMPACTION


class SessionReport(Struct, frozen=True):
    session: str
    activity: Activity
    totals: Measures
    main: Measures
    subagents: Measures
    compaction_calls: Measures
    models: UsageReport
    agents: UsageReport
    context: Context
    compactions: int
    cost_by_kind: dict[str, float]
    unitemised_usd: float | None
    client_guess_usd: float | None
    sampled: SampledSession | None  # only if no transcript has a response of it


def session_report(book: Book, session: str, span: Span | None = None) -> SessionReport:
    selection = select(book.view, span, None, session)
    pieces = list(priced_pieces(book, selection, (), True, False))
    whole, models, agents, roles = (
        grouped(book, pieces, [key]) for key in ("session", "model", "agent", "role")
    )
    by_role = {row.key[0]: row.measures for row in roles.rows}
    activity = whole.rows[0].activity if whole.rows else None
    counted = counted_by_client(book, Scope(span, None, session))
    return SessionReport(
        session,
        activity or _without_responses(book, session),
        whole.totals,
        by_role.get(MAIN, Measures()),
        by_role.get(UNTYPED_SUBAGENT, Measures()),
        by_role.get(COMPACTION, Measures()),
        models,
        agents,
        current_context(book, session),
        len(own_compactions(book, session, activity.first_time if activity else None)),
        cost_by_kind(pieces),
        counted.unitemised_usd,
        counted.client_guess_usd,
        None if book.view.threads([session]) else sampled_session(book, session, span),
    )


def _without_responses(book: Book, session: str) -> Activity:
    cwd = next((seen.cwd for seen in known_sessions(book.view) if seen.session == session), None)
    title = book.names.title(book.view.titles([session]).get(session, ""))
    return Activity(1, book.names.project(cwd or "") or None, None, title or None, None, None)
