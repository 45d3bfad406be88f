"""Output by mode, for a session or a lifetime. It never computes a saving."""

from collections import Counter
from collections.abc import Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.conversation.memory_files import Pair, compressed_pairs
from tokenbook.core import caveman
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import typed_span
from tokenbook.engine.keys.modes import UNKNOWN_MODE, mode_logs
from tokenbook.engine.totals.grouping import Grouped, future_responses, grouped
from tokenbook.model.records import PastReport
from tokenbook.present.cells import Text
from tokenbook.reports.parts.measures import future_notes
from tokenbook.trial.comparison import Link, links_for


class Past(Struct, frozen=True):
    """Rows of caveman's own history, for sessions of which no transcript was ever seen."""

    sessions: int = 0
    output_tokens: int = 0


class ModeUsage(Struct, frozen=True):
    session: str | None  # None for a lifetime
    sessions: int
    turns: int
    output_tokens: int
    cache_read_tokens: int
    is_partial: bool  # some output is not known
    has_every_count: bool  # of turns and cache reads
    by_mode: dict[str, int]  # the main thread's output
    other_output_tokens: int  # of subagents and compactions, which are credited to no mode
    is_current_mode_only: bool = False  # there is no log, so the mode now stands for the session
    history: Past = Past()  # in the totals
    line_counted: Past = Past()  # inflated, so never in the totals
    undated_sessions: int = 0  # history rows that a period cannot place


class Modes(Struct, frozen=True):
    usage: ModeUsage | None  # None if Gemini CLI is asking, which has no modes
    is_lifetime: bool
    is_one_line: bool = False
    session_name: str = ""  # its path or its id
    period: str | None = None  # as typed
    filters: str = ""
    pairs: list[Pair] = []
    trials: list[Link] = []
    warnings: list[Text] = []


def is_gemini(host: str | None, environ: Mapping[str, str]) -> bool:
    """Whether Gemini CLI is asking."""
    return host == "gemini" or (host is None and environ.get("GEMINI_CLI") == "1")


def compute(book: Book, lifetime: bool, period: str | None, share: bool, host: str | None) -> Modes:
    workspace, session = book.workspace, book.query.session
    if is_gemini(host, workspace.environ):
        return Modes(None, lifetime)
    # Caveman's hook names its session even when it asks for a lifetime.
    where = {key: values for key, values in book.query.where.items() if key != "session"}
    query = replace(book.query, where=where)
    if lifetime or period is not None or session is None:
        period = None if period in ("0d", "0h") else period
        span = typed_span(period, None, book.zone, book.now)
        usage = _lifetime_modes(replace(book, query=query).within(span))
        found = Modes(usage, True, period=period)
    else:
        usage, caller = _session_modes(book, session), workspace.caller
        own = caller.transcript if caller and caller.session in (session, "") else ""
        found = Modes(
            usage,
            False,
            session_name=book.query.file or own or session,
            pairs=compressed_pairs([book.roots[0].path, workspace.cwd], workspace.environ),
            warnings=[*book.remarks, *future_notes(future_responses(book))],
        )
    trials = links_for(workspace.home, list(usage.by_mode))
    return replace(found, is_one_line=share, filters=query.in_words(), trials=trials)


def _session_modes(book: Book, session: str) -> ModeUsage:
    usage = grouped(book, ["mode"])
    report = _report(usage, session, 1, [])
    view, logs = book.view, mode_logs(book)
    roots = view.roots_of(session) or logs
    # The current mode is this machine's, and says nothing of another's session.
    is_elsewhere = bool(roots) and all(view.roots[root].machine for root in roots)
    if is_elsewhere or any(logs[root].covers(session) for root in roots):
        return report
    _, current = caveman.mode_file(book.roots[0].path, session) or ("", caveman.OFF)
    by_mode = {current: sum(report.by_mode.values())}
    return replace(report, by_mode=by_mode, is_current_mode_only=True)


def _lifetime_modes(book: Book) -> ModeUsage:
    usage = grouped(book, ["mode", "session"])
    sessions = len({row.key[1] for row in usage.rows})
    past = [] if book.query.where else book.view.facts.past_reports()  # no filter can test them
    if span := book.span:  # a row's time is that of its report, not of its responses
        undated = sum(one.time >= span.start for one in past)
        return replace(_report(usage, None, sessions, []), undated_sessions=undated)
    return _report(usage, None, sessions, past)


def _report(
    usage: Grouped, session: str | None, sessions: int, past: list[PastReport]
) -> ModeUsage:
    by_mode: Counter[str] = Counter()
    for row in usage.rows:
        if mode := row.key[0]:
            by_mode[mode] += row.measures.output_tokens
    other = usage.totals.output_tokens - by_mode.total()
    counted = [one for one in past if not one.is_line_counted]
    for one in counted:
        known, output = msgspec.json.decode(one.by_mode, type=dict[str, int]), one.output or 0
        known = known if sum(known.values()) <= output else {}
        by_mode.update(known)
        by_mode.update({UNKNOWN_MODE: rest} if (rest := output - sum(known.values())) else {})
    history = _past(counted)
    return ModeUsage(
        session,
        sessions + history.sessions,
        usage.totals.responses + sum(one.turns or 0 for one in counted),
        usage.totals.output_tokens + history.output_tokens,
        usage.totals.cache_read_tokens + sum(one.cache_read or 0 for one in counted),
        usage.totals.lacks_output or any(one.is_partial or one.output is None for one in counted),
        all(one.turns is not None and one.cache_read is not None for one in counted),
        dict(by_mode.most_common()),
        other,
        history=history,
        line_counted=_past([one for one in past if one.is_line_counted]),
    )


def _past(reports: list[PastReport]) -> Past:
    return Past(len(reports), sum(one.output or 0 for one in reports))
