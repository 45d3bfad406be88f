"""Where the ledger's history came from."""

from datetime import UTC, date

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import moment
from tokenbook.ledger.directories import StoredDirectory, stored_directories


def compute(book: Book) -> list[StoredDirectory]:
    """It asks the ledger itself, since a book leaves out the directories that it does not cover."""
    with book.workspace.ledger() as ledger:
        return stored_directories(ledger, book.roots)


def utc_day(time: int | None) -> date | None:
    return None if time is None else moment(time, UTC).date()
