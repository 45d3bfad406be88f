"""The sessions that were active lately, as `context-stats sessions` lists them."""

from msgspec import Struct

from tokenbook.core import files, numbers, paths
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import future_start
from tokenbook.engine.book.query import Span
from tokenbook.engine.totals.grouping import grouped
from tokenbook.present import cells
from tokenbook.present.blocks import Verbatim
from tokenbook.present.formats import plain
from tokenbook.reports.definition import Report
from tokenbook.reports.graph.detail import session_detail
from tokenbook.reports.options import Option
from tokenbook.sources.source import STATUS_LINE
from tokenbook.statusline.state import state_file


class Recent(Struct, frozen=True):
    session: str
    seconds_ago: int
    project: str
    model: str
    context: int | None


def _recent(book: Book, minutes: int) -> list[Recent]:
    """Newest first. As in context-stats, a sampled session is active when its file changes."""
    since, end = book.now - 60_000 * minutes, future_start(book.now)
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
            ago, project = max(book.now - time, 0) // 1000, report.activity.project or ""
            found.append(Recent(session, ago, project, model, report.context.tokens))
    return found


def _lines(one: Recent) -> list[str]:
    size = "context unknown"
    if one.context is not None:
        size = f"{numbers.rounded(one.context).upper()} tokens"
    ago = f"{plain(cells.seconds(one.seconds_ago))} ago"
    words = [*paths.path_parts(one.project)[-1:], one.model, size, ago]
    return [one.session, f"  {' · '.join(filter(None, words))}"]


REPORT = Report[list[Recent]](
    help="The sessions that were active lately.",
    options=(Option("minutes", "--minutes", kind="number"),),
    needs=STATUS_LINE,
    compute=_recent,
    view=lambda found: [Verbatim([line for one in found for line in _lines(one)])],
    data=lambda found: {"sessions": [one.session for one in found]},
)
