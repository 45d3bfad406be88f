"""How full a session's context is, and of what window."""

from datetime import UTC, datetime

from msgspec import Struct

from tokenbook.analysis.readings.plausible import is_outgrown, sample_window
from tokenbook.core.zones import Zone, zone_of
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import moment
from tokenbook.model.records import MAIN_THREAD, REPLY, Compaction, Reading


class Context(Struct, frozen=True):
    tokens: int | None = None
    window: int | None = None
    is_window_assumed: bool = False  # transcripts do not record it; only a status line hears of it
    zone: Zone | None = None
    after_compaction: bool = False
    compacts_at: int | None = None  # inferred from the status line's input

    @property
    def share(self) -> float | None:
        return self.tokens / self.window if self.tokens is not None and self.window else None

    @property
    def window_basis(self) -> str | None:
        return None if not self.window else "assumed" if self.is_window_assumed else "recorded"


def reply_threads(book: Book, session: str) -> list[int]:
    """The threads of the main conversation: no subagent, advisor or compaction call."""
    threads = book.view.threads([session])
    return [t.id for t in threads if (t.thread.agent, t.thread.kind) == (MAIN_THREAD, REPLY)]


def assumed_windows(book: Book, threads: list[int], time: int) -> dict[str, int | None]:
    """Each model's default window, or its extended one if the session ever outgrew that."""
    tariffs, day = book.view.tariffs(), moment(time or book.now, UTC).date()
    peaks: dict[str, int] = {}
    for tariff, peak in book.view.peak_contexts(threads).items():
        peaks[tariffs[tariff].model] = max(peak, peaks.get(tariffs[tariff].model, 0))
    return {model: book.prices.window(model, day, peak) for model, peak in peaks.items()}


def current_context(book: Book, session: str) -> Context:
    """The prompt of the newest main-thread response, or what a later compaction left of it."""
    facts, threads = book.view.facts, reply_threads(book, session)
    reply, after_compaction = book.view.latest(threads), False
    sample = None if reply else next(iter(facts.samples(session)[-1:]), None)
    tokens = reply.context if reply else sample.context if sample else None
    for last in facts.compactions(session)[-1:]:
        if reply is None or (last.time or 0, last.line) > (reply.time, reply.line):
            tokens, after_compaction = last.tokens_after, True
    tokens = tokens or None  # no prompt is empty: some providers report only zeros

    told = facts.latest_window(session)
    window, is_assumed = told.window if told and not is_outgrown(told) else None, False
    # A window that a later request has outgrown was an earlier model's.
    if reply and not (window and reply.context <= window):
        model = book.view.tariffs()[reply.tariff].model
        window = assumed_windows(book, threads, reply.time)[model]
        is_assumed = window is not None
    elif sample and not (window and sample.context <= window):
        window = sample_window(book, sample)
        is_assumed = window not in (None, sample.window)
    zone = zone_of(tokens, window, book.settings) if tokens is not None and window else None
    compacts_at = told.compacts_at if isinstance(told, Reading) and not is_assumed else None
    return Context(tokens, window, is_assumed, zone, after_compaction, compacts_at)


def own_compactions(book: Book, session: str, began: datetime | None) -> list[Compaction]:
    """Without those that a fork copied, which are older than its first response."""
    start = round(began.timestamp() * 1000) if began else 0
    return [one for one in book.view.facts.compactions(session) if (one.time or start) >= start]
