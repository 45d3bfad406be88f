"""One session: what it used, on which models and threads, and how full its context is."""

from datetime import UTC

from msgspec import Struct

from tokenbook.analysis.book import Book
from tokenbook.analysis.lookup import known_sessions, select
from tokenbook.analysis.measures import Measures
from tokenbook.analysis.periods import moment
from tokenbook.analysis.sampled import SampledSession, sampled_session
from tokenbook.analysis.threads import MAIN, UNTYPED_SUBAGENT
from tokenbook.analysis.usage import Activity, UsageReport, usage_report
from tokenbook.core.zones import Zone, zone_of
from tokenbook.ledger.view import Span
from tokenbook.sources.records import COMPACTION


class Context(Struct, frozen=True):
    tokens: int | None = None
    window: int | None = None
    is_window_assumed: bool = False  # transcripts do not record it; only a status line hears of it
    zone: Zone | None = None
    after_compaction: bool = False

    @property
    def share(self) -> float | None:
        return self.tokens / self.window if self.tokens is not None and self.window else None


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
    sampled: SampledSession | None  # only if no transcript has a response of it


def session_report(book: Book, session: str, span: Span | None = None) -> SessionReport:
    selection = select(book.view, span, None, session)
    whole, models, agents, roles = (
        usage_report(book, selection, [key]) for key in ("session", "model", "agent", "role")
    )
    by_role = {row.key[0]: row.measures for row in roles.rows}
    activity = whole.rows[0].activity if whole.rows else None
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
        len(book.view.compactions(session)),
        None if book.view.threads([session]) else sampled_session(book, session, span),
    )


def current_context(book: Book, session: str) -> Context:
    """The prompt of the newest main-thread response, or what a later compaction left of it."""
    reply, after_compaction = book.view.latest_reply(session), False
    samples = [] if reply else book.view.samples(session)[-1:]
    tokens = reply.context if reply else next((sample.context for sample in samples), None)
    for last in book.view.compactions(session)[-1:]:
        if reply is None or (last.time or 0, last.line) > (reply.time, reply.line):
            tokens, after_compaction = last.tokens_after, True

    told = book.view.latest_window(session) or next(iter(samples), None)
    window, is_assumed = told.window if told else None, False
    if reply and not (window and window >= reply.context):
        model = book.view.tariffs()[reply.tariff].model
        window = book.prices.window(
            model, moment(reply.time or book.now, UTC).date(), reply.context
        )
        is_assumed = window is not None
    zone = zone_of(tokens, window, book.settings) if tokens is not None and window else None
    return Context(tokens, window, is_assumed, zone, after_compaction)


def _without_responses(book: Book, session: str) -> Activity:
    cwd = next((seen.cwd for seen in known_sessions(book.view) if seen.session == session), None)
    return Activity(1, cwd or None, None, book.view.titles([session]).get(session), None, None)
