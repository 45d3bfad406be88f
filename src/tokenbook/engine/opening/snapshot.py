"""Makes a book from a ledger that is open already."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.problems import Problems
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import Workspace
from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.read.view import open_view
from tokenbook.ledger.sync.sync import Synced


@contextmanager
def book_of(
    workspace: Workspace,
    ledger: Ledger,
    query: Query,
    roots: Sequence[Root],
    synced: Synced | None = None,
) -> Iterator[Book]:
    """A snapshot of an open ledger, for work that also writes to it. `query` is taken as it is."""
    prices, settings = workspace.prices(), workspace.settings()
    with open_view(ledger, roots) as view:
        problems = Problems.of(view, synced or Synced())
        yield Book(workspace, view, query, prices, settings, workspace.clock(), roots, problems)
