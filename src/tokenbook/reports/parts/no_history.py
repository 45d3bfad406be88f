"""What a report says when the folders that it read hold no session at all."""

from tokenbook.engine.book import Book
from tokenbook.engine.problems import where_we_looked


def no_history_warnings(book: Book) -> list[str]:
    if not book.roots or book.kept("has sessions", lambda: bool(book.view.sessions())):
        return []
    return [f"found no transcripts. {where_we_looked(book.roots)}"]
