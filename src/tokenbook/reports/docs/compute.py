"""The memory files that a session loads, beside its recorded first request."""

import os

from msgspec import Struct

from tokenbook.analysis.conversation.memory_files import (
    ON_DEMAND,
    MemoryFile,
    Pair,
    compressed_pairs,
    memory_files,
)
from tokenbook.analysis.conversation.steps import session_logs
from tokenbook.analysis.readings.context_size import current_context
from tokenbook.core.errors import BadInput
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.lookup import newest_here, shell_session
from tokenbook.engine.keys.projects import enclosing_project
from tokenbook.engine.opening.one_session import session_meant
from tokenbook.engine.totals.filters import check_filters_choose_a_session

BYTES_CAVEAT = "Bytes on disk are not tokens, and not billing."


class StartingRoom(Struct, frozen=True):
    """A session's first request, as recorded. A fork's is its parent's."""

    session: str
    tokens: int
    window: int | None
    is_window_assumed: bool

    @property
    def left(self) -> int | None:
        return max(self.window - self.tokens, 0) if self.window else None


class Memory(Struct, frozen=True):
    directory: str
    files: list[MemoryFile]
    pairs: list[Pair]
    start_up: StartingRoom | None

    @property
    def loaded(self) -> MemoryFile:
        always = [one for one in self.files if one.kind != ON_DEMAND]
        return MemoryFile(
            "", "", sum(one.bytes for one in always), sum(one.bytes_on_disk for one in always)
        )


def compute(book: Book, directory: str) -> Memory:
    check_filters_choose_a_session(book)
    path = os.path.realpath(book.workspace.path(directory))
    if not os.path.isdir(path):
        why = "is a file" if os.path.exists(path) else "does not exist"
        raise BadInput(f"Directory {directory!r} {why}.", "--project")
    session, is_here = session_meant(book) if book.query.where else newest_here(book, path)
    own = None if book.query.where else shell_session(book)
    if own and is_here and _began_around(book, own, path):
        session = own
    return memory(book, book.roots[0].path, path, session if is_here else None)


def _began_around(book: Book, session: str, directory: str) -> bool:
    project = enclosing_project(book, directory)
    return any(thread.is_in(project) for thread in book.threads.of_sessions([session]))


def memory(book: Book, claude: str, directory: str, session: str | None) -> Memory:
    found = memory_files(claude, directory, book.workspace.environ)
    folders = [os.path.dirname(one.path) for one in found]
    pairs = compressed_pairs([claude, directory, *folders], book.workspace.environ)
    return Memory(directory, found, pairs, _start_up(book, session) if session else None)


def _start_up(book: Book, session: str) -> StartingRoom | None:
    [log] = session_logs(book, [session])
    if (first := log.start_up()) is None:
        return None
    context = current_context(book, session)
    return StartingRoom(session, first.request.context, context.window, context.is_window_assumed)
