"""The sessions that were active lately."""

from msgspec import Struct

from tokenbook.core import files
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import future_start
from tokenbook.engine.totals.grouping import grouped
from tokenbook.ledger.read.view import Span
from tokenbook.reports.graph.detail import session_detail
from tokenbook.statusline.state import state_file


class Recent(Struct, frozen=True):
    session: str
    time: int
    project: str
    model: str
    context: int | None


def recent_sessions(book: Book, since: int) -> list[Recent]:
    """Newest first. As in context-stats, a sampled session is active when its file changes."""
    end = future_start(book.now)
    rows = grouped(book.within(Span(since, end)), ["session"]).rows
    times = {
        row.key[0] or "": int(1000 * row.activity.last_time.timestamp())
        for row in rows
        if row.activity and row.activity.last_time
    }
    for seen in book.view.sampled_sessions():
        changed = files.modified(state_file(book.workspace.settings_dir, seen.session)) or 0
        times[seen.session] = max(
            (t for t in (seen.started, int(1000 * changed)) if t < end), default=-1
        )
    found = []
    for session, time in sorted(times.items(), key=lambda pair: -pair[1]):
        if time >= max(since, 0):
            detail = session_detail(book.only("session", session))
            report, model = detail.report, detail.points[-1].model if detail.points else ""
            found.append(
                Recent(session, time, report.activity.project or "", model, report.context.tokens)
            )
    return found
