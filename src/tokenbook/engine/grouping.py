"""The one engine behind every usage report: responses, grouped by any keys."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.engine.book import Book, Selection
from tokenbook.engine.measures import Measures, total
from tokenbook.engine.mode_log import mode_logs
from tokenbook.engine.periods import PERIODS, future_start, moment, period_label
from tokenbook.engine.pieces import Piece, priced_pieces
from tokenbook.engine.threads import MAIN, NamedThread, named_threads
from tokenbook.ledger.view import Span
from tokenbook.model.records import NEVER

_THREAD_KEYS = frozenset({"session", "project", "directory", "branch", "agent", "role", "mode"})
_LABEL_FIELDS = {"skill": "skill", "plugin": "plugin", "mcp": "mcp_server"}
KEYS = (
    *(*PERIODS, "session", "project", "directory", "model", "branch", "agent"),
    *(*_LABEL_FIELDS, "mode", "machine", "source"),
)

Key = tuple[str | None, ...]


class Activity(Struct, frozen=True):
    """Who and when, for rows that are grouped by session or project."""

    sessions: int
    project: str | None  # that of the first response
    branch: str | None  # that of the last
    title: str | None  # if the row is one session's
    first_time: datetime | None
    last_time: datetime | None
    is_future: bool = False  # whether `last_time` is


class Row(Struct, frozen=True):
    key: Key  # one value for each of the report's keys; None where there is none
    measures: Measures
    activity: Activity | None = None


class UsageReport(Struct, frozen=True):
    keys: tuple[str, ...]
    rows: list[Row]
    totals: Measures
    unpriced_models: list[str]
    future_responses: int = 0


def parse_keys(given: Iterable[str]) -> list[str]:
    """Keys as they are typed, several to an item if separated by commas. Raises ValueError."""
    keys = [key.strip().lower() for listed in given for key in listed.split(",")]
    for key in keys:
        if key not in KEYS:
            raise ValueError(f"{key!r} is not one of {', '.join(KEYS)}.")
    return list(dict.fromkeys(keys))


def usage_report(book: Book, selection: Selection, keys: Sequence[str]) -> UsageReport:
    """`keys` are among `KEYS`, or "role" for the main thread against all subagents."""
    by_thread = not _THREAD_KEYS.isdisjoint(keys)
    by_labels = any(key in _LABEL_FIELDS for key in keys)
    periods = [key for key in keys if key in PERIODS]
    logs = mode_logs(book).values() if "mode" in keys else ()
    cuts = {time for log in logs for time in log.times}
    pieces = list(priced_pieces(book, selection, periods, by_thread, by_labels, cuts))
    return replace(grouped(book, pieces, keys), future_responses=future_responses(book, selection))


def future_responses(book: Book, selection: Selection) -> int:
    """How many of the selected responses are dated in the future."""
    start, end = selection.span or Span()
    ahead = Span(max(start, future_start(book.now)), end)
    return sum(count for _, count in book.view.quarter_hours(ahead, selection.threads))


def grouped(book: Book, pieces: list[Piece], keys: Sequence[str]) -> UsageReport:
    """Pieces that were cut finely enough for `keys`, as a report."""
    by_thread = not _THREAD_KEYS.isdisjoint(keys)
    sessions = book.view.sessions_of({piece.sums.thread for piece in pieces}) if by_thread else ()
    threads = shown_threads(book, sessions)
    readers = [_key_reader(book, key, threads) for key in keys]
    groups: dict[Key, list[Piece]] = defaultdict(list)
    for piece in pieces:
        groups[tuple(read(piece) or None for read in readers)].append(piece)

    with_activity = not {"session", "project", "directory"}.isdisjoint(keys)
    titles = book.view.titles(sessions) if "session" in keys else {}
    rows = [
        Row(
            key,
            total(piece.measures for piece in group),
            _activity(book, group, threads, titles) if with_activity else None,
        )
        for key, group in groups.items()
    ]
    return UsageReport(
        tuple(keys),
        _ordered(rows, keys),
        total(row.measures for row in rows),
        sorted({piece.tariff.model for piece in pieces if piece.measures.unpriced_responses}),
    )


def shown_threads(book: Book, sessions: Collection[str]) -> dict[int, NamedThread]:
    """These sessions' threads by id, under the names that the report may show."""
    project, branch = book.names.project, book.names.branch
    return {
        t.id: replace(
            t,
            project=project(t.project),
            directory=project(t.directory),
            cwd="",
            worktree="",
            branch=branch(t.branch),
        )
        for t in named_threads(book.view, sessions)
    }


def _key_reader(
    book: Book, key: str, threads: dict[int, NamedThread]
) -> Callable[[Piece], str | None]:
    if key in PERIODS:
        return lambda piece: period_label(key, piece.day) if piece.day else None
    if key == "mode":
        logs = mode_logs(book)

        def mode(piece: Piece) -> str | None:
            thread, log = threads[piece.sums.thread], logs.get(piece.sums.root)
            if log is None or thread.role != MAIN:
                return None
            return log.mode_at(thread.session, piece.sums.first_time)

        return mode
    if key == "machine":
        machines = book.view.machines()
        return lambda piece: machines[piece.sums.root]
    if key == "source":
        return lambda piece: book.view.roots[piece.sums.root].source
    if key == "model":
        return lambda piece: piece.tariff.model
    if key in _LABEL_FIELDS:
        labels, label = book.view.labels(), attrgetter(_LABEL_FIELDS[key])
        return lambda piece: label(labels[piece.sums.labels])
    return lambda piece: getattr(threads[piece.sums.thread], key)


def _activity(
    book: Book, group: list[Piece], threads: dict[int, NamedThread], titles: dict[str, str]
) -> Activity:
    placed = [(piece.sums, threads[piece.sums.thread]) for piece in group]
    first, project = min((sums.first_time or NEVER, thread.project) for sums, thread in placed)
    last, branch = max((sums.last_time or 0, thread.branch) for sums, thread in placed)
    sessions = {thread.session for _, thread in placed}
    return Activity(
        len(sessions),
        project or None,
        branch or None,
        book.names.title(titles.get(min(sessions), "")) or None,
        moment(first, book.zone) if last else None,
        moment(last, book.zone) if last else None,
        last >= future_start(book.now),
    )


def _ordered(rows: list[Row], keys: Sequence[str]) -> list[Row]:
    """Periods and sessions run oldest first, and all else most expensive first, key within key."""
    sharing: dict[Key, list[Row]] = defaultdict(list)
    for row in rows:
        for depth in range(len(keys)):
            sharing[row.key[: depth + 1]].append(row)

    def rank(prefix: Key, group: list[Row]) -> tuple[bool, float, float, str]:
        key, value = keys[len(prefix) - 1], prefix[-1]
        if key in PERIODS or value is None:
            return value is None, 0, 0, value or ""
        if key == "session":
            times = [row.activity.last_time for row in group if row.activity]
            return False, max((time.timestamp() for time in times if time), default=0), 0, value
        measures = total(row.measures for row in group)
        return False, -float(measures.priced_usd), -measures.total_tokens, value

    ranks = {prefix: rank(prefix, group) for prefix, group in sharing.items()}
    return sorted(rows, key=lambda row: [ranks[row.key[: n + 1]] for n in range(len(keys))])
