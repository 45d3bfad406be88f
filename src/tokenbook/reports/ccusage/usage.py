"""ccusage's `daily`, `weekly`, `monthly` and `session`."""

from collections.abc import Callable, Sequence

from tokenbook.analysis.conversation.steps import Step, cost_of, session_logs
from tokenbook.core.errors import BadInput, NotFound
from tokenbook.core.folders import project_folder
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.lookup import find_session
from tokenbook.engine.keys.registry import KEYS
from tokenbook.engine.totals.filters import looked_up
from tokenbook.engine.totals.pieces import Piece, priced_pieces
from tokenbook.present.data import Record
from tokenbook.reports.ccusage import shapes
from tokenbook.reports.ccusage.shapes import Document, document, split, timestamp
from tokenbook.reports.listing import DESCENDING
from tokenbook.reports.parts.no_history import no_history_warnings
from tokenbook.reports.usage.presets import last_periods

# A period -> the key of its list, and the key that names it in a row.
_NAMES = {"day": ("daily", "date"), "week": ("weekly", "week"), "month": ("monthly", "month")}


def periods(
    book: Book,
    period: str,
    order: str | None,
    instances: bool,
    last: int | None,
    project: Sequence[str],
    no_cost: bool,
) -> Document:
    book, (listed, named) = last_periods(book, period, last), _NAMES[period]
    # A name of ccusage's means whole sessions, wherever they went after they began.
    is_folder = bool(project) and set(project) <= set(_first_folders(book).values())
    if project and not is_folder:
        book = looked_up(book.only("project", *project, *book.query.where.get("project", ())))
    pieces, warnings = _dated_pieces(
        book, [period, *(["session"] if instances or is_folder else [])]
    )
    if is_folder:
        folder = _folders(book)
        pieces = [piece for piece in pieces if folder(piece) in project]
    label = KEYS[period].reader(book)

    def rows(part: Sequence[Piece], **more: str) -> list[Record]:
        groups = split(part, lambda piece: label(piece.sums) or "")
        labels = sorted(groups, reverse=order == DESCENDING)
        return [{named: one, **more, **shapes.row(groups[one])} for one in labels]

    data: Record = {"totals": shapes.totals(pieces)}
    if instances and pieces:
        projects = split(pieces, _folders(book))
        data["projects"] = {name: rows(part, project=name) for name, part in projects.items()}
    elif is_folder and len(project) == 1:
        data[listed] = rows(pieces, project=project[0])
    else:
        data[listed] = rows(pieces)
    return document(data, pieces, no_cost, warnings)


def sessions(book: Book, id: str | None, no_cost: bool) -> Document:
    """All of them, most expensive first as ccusage has them whatever the order; or else one."""
    if id is not None:
        return _one_session(book, id, no_cost)
    (pieces, warnings), folder = _dated_pieces(book, ["session"]), _folders(book)
    rows = [
        {
            "sessionId": session,
            "projectPath": folder(min(part, key=shapes.first_time)),
            "firstActivity": timestamp(min(map(shapes.first_time, part))),
            "lastActivity": timestamp(max(piece.sums.last_time or 0 for piece in part)),
            **shapes.row(part),
        }
        for session, part in split(
            pieces, lambda one: book.threads[one.sums.thread].session
        ).items()
    ]
    rows.sort(key=lambda row: (-row["totalCost"], row["sessionId"]))
    return document({"sessions": rows, "totals": shapes.totals(pieces)}, pieces, no_cost, warnings)


def _one_session(book: Book, typed: str, no_cost: bool) -> Document:
    if "session" in book.query.where:
        raise BadInput("Give only one of ID and --session.")
    try:
        session = find_session(book.view, typed)
    except NotFound as error:
        return Document(None, [f"{error}."])
    book = book.only("session", session)
    pieces, warnings = _dated_pieces(book, [])
    if not pieces:
        return Document(None, [*warnings, f"found no responses of session {session}."])
    steps = [step for log in session_logs(book) for step in log.steps if step.is_selected]
    whole = shapes.totals(pieces)
    data = {
        "sessionId": session,
        "totalCost": whole["totalCost"],
        "totalTokens": whole["totalTokens"],
        "entries": [_entry(book, step, time) for step in steps if (time := step.request.time)],
    }
    return document(data, pieces, no_cost, warnings)


def _entry(book: Book, step: Step, time: int) -> Record:
    return {
        "timestamp": timestamp(time),
        "model": step.tariff.model,
        "inputTokens": step.request.input,
        "outputTokens": step.request.output,
        "cacheCreationTokens": step.request.cache_write,
        "cacheReadTokens": step.request.cache_read,
        "costUSD": cost_of(book, step) or 0.0,
    }


def _dated_pieces(book: Book, keys: list[str]) -> tuple[list[Piece], list[str]]:
    """With warnings. Its shapes have no place for a response without a time."""
    pieces = priced_pieces(book, keys)
    warnings = [] if pieces else no_history_warnings(book)
    if undated := sum(piece.sums.responses for piece in pieces if piece.sums.time is None):
        warnings.append(f"left out {counted(undated, 'response')} without a time.")
    return [piece for piece in pieces if piece.sums.time is not None], warnings


def _first_folders(book: Book) -> dict[str, str]:
    begun = reversed(book.view.sessions())
    return {seen.session: project_folder(seen.cwd) for seen in begun if seen.cwd}


def _folders(book: Book) -> Callable[[Piece], str]:
    """ccusage names a project by its folder of transcripts: that of where a session began."""
    began = _first_folders(book)

    def folder(piece: Piece) -> str:
        thread = book.threads[piece.sums.thread]
        return began.get(thread.session) or project_folder(thread.directory) or "unknown"

    return folder
