"""The start-up load by skill, agent, MCP server and memory file, where a log lists them.

The log gives each item's bytes. Its tokens are an estimate: `BYTES_PER_TOKEN` bytes each, or fewer
tokens if a thread's items would otherwise exceed its recorded load. The rest of that load is the
agent's own prompt and tools, and the user's first prompt.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.model.records import MAIN_THREAD

BYTES_PER_TOKEN = 4


class ThreadKey(NamedTuple):
    session: str
    agent_id: str  # MAIN_THREAD, or the subagent's id


class StartUpItem(Struct, frozen=True):
    kind: str  # SKILL, AGENT, MCP_SERVER, MEMORY_FILE or AUTO_MEMORY of `records`
    name: str  # a file's is its path
    is_name_exact: bool  # the agent's settings know it by this name
    tokens: int  # on average, in a thread that carried it
    threads: list[ThreadKey]  # that carried it
    is_used: bool | None  # anywhere in the history, whatever the query; None if that is unknown
    is_built_in: bool
    plugin: str  # empty if none. A folder of the user's own commands looks the same as a plugin
    is_capped: bool  # its listing was full in some thread, where others would take its room

    @property
    def sessions(self) -> list[str]:
        return sorted({thread.session for thread in self.threads})


class Load(Struct, frozen=True):
    """One thread's. Threads with the same listings share `sizes` and `capped`."""

    recorded_tokens: int  # the context of its first request; for a fork, of its parent's
    sizes: Mapping[tuple[str, str], int]  # bytes, by kind and name
    capped: frozenset[tuple[str, str]]
    total_bytes: int

    def tokens(self, size: int) -> int:
        return min(size // BYTES_PER_TOKEN, size * self.recorded_tokens // (self.total_bytes or 1))


class StartUp(Struct, frozen=True):
    items: list[StartUpItem]  # those that added the most tokens to all threads come first
    loads: dict[ThreadKey, Load]  # of the threads whose logs have listings
    unlisted_threads: int

    def tokens_added(
        self, items: Iterable[StartUpItem], session: str, agent_id: str = MAIN_THREAD
    ) -> int:
        """How much smaller each request of a thread would have been without these items.

        A skill counts nothing where its listing was full.
        """
        if (load := self.loads.get(ThreadKey(session, agent_id))) is None:
            return 0
        removed = {(item.kind, item.name) for item in items} - load.capped
        return sum(load.tokens(load.sizes.get(key, 0)) for key in removed)


def start_up(book: Book) -> StartUp:
    """Of the threads that have a response in the book."""
    return StartUp([], {}, len(book.threads.of_sessions()))
