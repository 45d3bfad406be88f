"""One session: what it used, on which models and threads, and how full its context is."""

from msgspec import Struct

from tokenbook.analysis.counter.gaps import Counted, counted_by_client
from tokenbook.analysis.counter.lines import Lines, lines_changed
from tokenbook.analysis.readings.context_size import Context, current_context, own_compactions
from tokenbook.analysis.readings.sampled import SampledSession, sampled_session
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.threads import HIDDEN, MAIN, ROLES, UNTYPED_SUBAGENT
from tokenbook.engine.keys.projects import known_sessions
from tokenbook.engine.totals.filters import keeps_sessions_whole
from tokenbook.engine.totals.grouping import Activity, Grouped, future_responses, grouped
from tokenbook.engine.totals.pieces import added, cost_by_kind, priced_pieces
from tokenbook.model.records import COMPACTION
from tokenbook.present.cells import Text, say
from tokenbook.reports.parts import measures
from tokenbook.reports.parts.sampled import SAMPLED_NOTE

_KEYS = ("session", "model", "agent")


class SessionReport(Struct, frozen=True):
    session: str
    activity: Activity
    totals: Measures
    main: Measures
    subagents: Measures
    compaction_calls: Measures
    hidden_calls: Measures
    models: Grouped
    agents: Grouped
    context: Context
    compactions: int
    subagent_count: int  # with those whose logs are missing
    lines: Lines | None
    cost_by_kind: dict[str, float]
    by_client: Counted
    sampled: SampledSession | None  # only if no transcript has a response of it
    remarks: list[Text]  # how the session was chosen, and what was left out
    filters: str  # in words, if they split the session
    has_context_stats_words: bool = False

    @property
    def notes(self) -> list[Text]:
        """What the figures do and do not cover."""
        if self.sampled:
            return [SAMPLED_NOTE]
        caveats = measures.caveats(self.totals, self.models.unpriced_models)
        if self.filters:
            note = "Only these responses are counted: {}. The context is the whole session's."
            caveats.insert(0, say(note, self.filters))
        return [*caveats, *measures.counter_notes(self.by_client)]


def session_report(book: Book) -> SessionReport:
    """The book is narrowed to one session."""
    session = book.query.session
    assert session is not None
    pieces = priced_pieces(book, _KEYS)
    whole, models, agents = (grouped(book, [key], pieces) for key in _KEYS)
    placed = [(book.threads[piece.sums.thread], piece) for piece in pieces]
    by_role = {role: added(one for thread, one in placed if thread.role == role) for role in ROLES}
    activity = whole.rows[0].activity if whole.rows else None
    times = [piece.sums.first_time for piece in pieces if piece.sums.first_time]
    is_whole = keeps_sessions_whole(book)
    others = {key: values for key, values in book.query.where.items() if key != "session"}
    is_sampled = is_whole and not book.view.threads([session])
    return SessionReport(
        session,
        activity or _without_responses(book, session),
        whole.totals,
        by_role[MAIN],
        by_role[UNTYPED_SUBAGENT],
        by_role[COMPACTION],
        by_role[HIDDEN],
        models,
        agents,
        current_context(book, session),
        len(own_compactions(book, session, activity.first_time if activity else None)),
        len({thread.agent_id for thread, _ in placed if thread.role == UNTYPED_SUBAGENT}),
        lines_changed(book, session, min(times, default=None)),
        cost_by_kind(pieces),
        counted_by_client(book),
        sampled_session(book, session) if is_sampled else None,
        _remarks(book),
        "" if is_whole else Query(where=others).in_words(),
        book.workspace.has_context_stats_words,
    )


def _remarks(book: Book) -> list[Text]:
    remarks = [*book.remarks, *measures.future_notes(future_responses(book.within(None)))]
    if book.span:
        remarks.append("Only responses within --since and --until are counted.")
    return remarks


def _without_responses(book: Book, session: str) -> Activity:
    cwd = next((seen.cwd for seen in known_sessions(book.view) if seen.session == session), None)
    title = book.view.titles([session]).get(session)
    return Activity(1, cwd or None, None, title or None, None, None)
