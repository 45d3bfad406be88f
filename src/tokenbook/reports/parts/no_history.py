"""What a report says when it has nothing to show."""

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.problems import where_we_looked
from tokenbook.engine.totals.grouping import totals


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


def no_requests_warning(book: Book) -> str:
    """For a report that follows conversations request by request, and has found none."""
    if totals(book.at_list_price()).responses:
        return "these responses are known only as totals, without the requests of a conversation."
    return no_responses_warning(book)


def _has_sessions(book: Book) -> bool:
    return book.once("has sessions", lambda: bool(book.view.sessions() or book.view.count()))
