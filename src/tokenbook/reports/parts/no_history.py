"""What a report says when it has nothing to show."""

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.problems import where_we_looked


def no_history_warnings(book: Book) -> list[str]:
    if not book.roots or _has_sessions(book):
        return []
    return [f"found no transcripts. {where_we_looked(book.roots)}"]


def no_responses_warning(book: Book) -> str:
    """Another directory is suggested only if the filters cannot be the cause."""
    which = " in that period" if book.span else " that match" if book.query.where else ""
    if which and _has_sessions(book):
        return f"found no responses{which}. `tokenbook sessions` lists what there is."
    return f"found no responses{which}. {where_we_looked(book.roots)}"


def _has_sessions(book: Book) -> bool:
    return book.kept("has sessions", lambda: bool(book.view.sessions() or book.view.count()))
