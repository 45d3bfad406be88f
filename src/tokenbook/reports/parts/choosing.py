"""For reports whose filters only choose a session, and never narrow what is added up."""

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.totals.filters import keeps_sessions_whole


def check_filters_choose_a_session(book: Book) -> None:
    if not keeps_sessions_whole(book) or len(book.query.where.get("session", ())) > 1:
        raise BadInput(
            "for this command it can only choose one session, project or directory.", "--where"
        )
