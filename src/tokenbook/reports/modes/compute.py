"""Output by mode, for a session or a lifetime. It never computes a saving."""

from collections import Counter

import msgspec
from msgspec import Struct

from tokenbook.engine.book import Book, Selection
from tokenbook.engine.grouping import UsageReport, usage_report
from tokenbook.engine.lookup import select
from tokenbook.engine.mode_log import UNKNOWN_MODE, mode_logs
from tokenbook.ledger.view import Span
from tokenbook.model.records import PastReport


class Past(Struct, frozen=True):
    """Rows of caveman's own history, for sessions of which no transcript was ever seen."""

    sessions: int = 0
    output_tokens: int = 0


class ModeReport(Struct, frozen=True):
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


def session_modes(book: Book, session: str, current_mode: str) -> ModeReport:
    usage = usage_report(book, select(book.view, None, None, session), ["mode"])
    report = _report(usage, session, 1, [])
    view, logs = book.view, mode_logs(book)
    roots = view.roots_of(session) or logs
    # The current mode is this machine's, and says nothing of another's session.
    is_elsewhere = bool(roots) and all(view.roots[root].machine for root in roots)
    if is_elsewhere or any(logs[root].covers(session) for root in roots):
        return report
    by_mode = {current_mode: sum(report.by_mode.values())}
    return msgspec.structs.replace(report, by_mode=by_mode, is_current_mode_only=True)


def lifetime_modes(book: Book, span: Span | None) -> ModeReport:
    usage = usage_report(book, Selection(span), ["mode", "session"])
    sessions, past = len({row.key[1] for row in usage.rows}), book.view.facts.past_reports()
    if span:  # a row's time is that of its report, not of its responses
        undated = sum(one.time >= span.start for one in past)
        return msgspec.structs.replace(_report(usage, None, sessions, []), undated_sessions=undated)
    return _report(usage, None, sessions, past)


def _report(
    usage: UsageReport, session: str | None, sessions: int, past: list[PastReport]
) -> ModeReport:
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
    return ModeReport(
        session,
        sessions + history.sessions,
        usage.totals.responses + sum(one.turns or 0 for one in counted),
        usage.totals.output_tokens + history.output_tokens,
        usage.totals.cache_read_tokens + sum(one.cache_read or 0 for one in counted),
        bool(usage.totals.unfinished_responses)
        or any(one.is_partial or one.output is None for one in counted),
        all(one.turns is not None and one.cache_read is not None for one in counted),
        dict(by_mode.most_common()),
        other,
        history=history,
        line_counted=_past([one for one in past if one.is_line_counted]),
    )


def _past(reports: list[PastReport]) -> Past:
    return Past(len(reports), sum(one.output or 0 for one in reports))
