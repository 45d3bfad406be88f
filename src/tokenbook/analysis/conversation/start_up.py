"""The start-up load by tool, part of the system prompt, skill, agent, MCP server and memory file.

The log gives each item's bytes, and its tokens are an estimate. Where the log holds the whole first
request, its parts share the recorded tokens by size. Elsewhere a token is `BYTES_PER_TOKEN` bytes,
or more if a thread's items would otherwise exceed its recorded load.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import chain

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenbook.analysis.conversation.starts import Start, Starts
from tokenbook.analysis.conversation.starts import ThreadKey as ThreadKey
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import NamedThread
from tokenbook.model.records import (
    AGENT,
    MAIN_THREAD,
    MCP_SERVER,
    REPLY,
    SKILL,
    SUBAGENT,
    SYSTEM_PROMPT,
    TOOL,
    ListedItem,
)

BYTES_PER_TOKEN = 4
_FEWEST_BYTES_PER_TOKEN = 2  # any more tokens than that gives are for text that was not logged
_decode = msgspec.json.Decoder(list[ListedItem]).decode


class StartUpItem(Struct, frozen=True):
    kind: str  # one of `records.LISTED_KINDS`
    name: str  # a file's is its path
    is_name_exact: bool  # the agent's settings know it by this name
    tokens: int  # on average, in a thread that carried it
    threads: list[ThreadKey]  # that carried it
    is_used: bool | None  # anywhere in the history, whatever the query; None if that is unknown
    is_built_in: bool
    plugin: str  # empty if none. A folder of the user's own commands looks the same as a plugin
    is_capped: bool  # its listing was full in some thread, where others would take its room
    total_tokens: int = 0  # over all of its threads
    size: int = 0  # in bytes, on average
    calls: int | None = None  # of a tool or a server's tools, in the whole history

    @property
    def sessions(self) -> list[str]:
        return sorted({thread.session for thread in self.threads})


class Load(Struct, frozen=True):
    """One thread's. Threads with the same listings share `sizes` and `capped`."""

    recorded_tokens: int  # the context of its first request; for a fork, of its parent's
    sizes: Mapping[tuple[str, str], int]  # bytes, by kind and name
    capped: frozenset[tuple[str, str]]
    total_bytes: int
    time: int | None = None  # of the first request
    request_bytes: int = 0  # of all of that request; 0 unless the log holds the prompt and tools

    @property
    def scale(self) -> tuple[int, int]:
        """So many tokens for so many bytes."""
        whole = self.request_bytes or self.total_bytes
        per_token = _FEWEST_BYTES_PER_TOKEN if self.request_bytes else BYTES_PER_TOKEN
        if self.recorded_tokens * per_token < whole:
            return self.recorded_tokens, whole
        return 1, per_token

    def tokens(self, size: int) -> int:
        tokens, for_bytes = self.scale
        return size * tokens // for_bytes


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


def start_up(book: Book, threads: Iterable[NamedThread] | None = None) -> StartUp:
    """Of the threads that have a response in the book. A caller that has them may give them."""
    starts = Starts(book)
    chosen = starts.selected(threads)
    found = {thread: start for thread, start in chosen.items() if start}
    examples = {start.digest: start.listed_in for start in found.values()}
    decode = cache(_decode)
    listed = {
        digest: [one for text in starts.texts(thread) for one in decode(text)]
        for digest, thread in examples.items()
    }
    named = _one_for_each_item(listed.values())
    unbounded = {digest: _load(entries, named) for digest, entries in listed.items()}
    loads = {thread: _of_request(unbounded[start.digest], start) for thread, start in found.items()}
    return StartUp(_items(book, loads, named.values()), loads, len(chosen) - len(loads))


def _of_request(load: Load, start: Start) -> Load:
    """`load` has in `request_bytes` those of the system prompt and the tools."""
    whole = load.request_bytes and max(load.request_bytes + start.input_bytes, load.total_bytes)
    return replace(load, recorded_tokens=start.context, time=start.time, request_bytes=whole)


def _identity(listed: ListedItem) -> tuple[str, str]:
    return listed.kind, listed.mcp_server or listed.name


def _one_for_each_item(listings: Iterable[list[ListedItem]]) -> dict[tuple[str, str], ListedItem]:
    """Only some of a server's entries have the name that settings know, so one of those wins."""
    found: dict[tuple[str, str], ListedItem] = {}
    for listed in chain.from_iterable(listings):
        if listed.name or _identity(listed) not in found:
            found[_identity(listed)] = listed
    return found


def _key(listed: ListedItem) -> tuple[str, str]:
    return listed.kind, listed.name or listed.mcp_server


def _load(entries: list[ListedItem], named: Mapping[tuple[str, str], ListedItem]) -> Load:
    """A server's instructions and tools add up. Anything else that is listed again is replaced."""
    sizes: dict[tuple[str, str], int] = {}
    for one in entries:
        key = _key(named[_identity(one)])
        sizes[key] = one.size + (sizes.get(key, 0) if one.kind == MCP_SERVER else 0)
    capped = frozenset(_key(one) for one in entries if one.is_capped)
    # A log may list only the tools that were added to the agent's own.
    kinds = {one.kind for one in entries if one.kind != TOOL or one.is_built_in}
    prefix = sum(
        size for (kind, _), size in sizes.items() if kind in (TOOL, SYSTEM_PROMPT, MCP_SERVER)
    )
    is_whole = kinds >= {TOOL, SYSTEM_PROMPT}
    return Load(0, sizes, capped, sum(sizes.values()), request_bytes=prefix if is_whole else 0)


def _items(
    book: Book, loads: dict[ThreadKey, Load], named: Iterable[ListedItem]
) -> list[StartUpItem]:
    if not loads:
        return []
    alike: dict[tuple[int, tuple[int, int]], list[ThreadKey]] = defaultdict(list)
    for thread, load in loads.items():
        alike[id(load.sizes), load.scale].append(thread)
    carriers: dict[tuple[str, str], list[ThreadKey]] = defaultdict(list)
    tokens, capped = Counter[tuple[str, str]](), set[tuple[str, str]]()
    sizes = Counter[tuple[str, str]]()
    for threads in alike.values():
        load = loads[threads[0]]
        capped |= load.capped
        for key, size in load.sizes.items():
            carriers[key] += threads
            sizes[key] += size * len(threads)
            tokens[key] += load.tokens(size) * len(threads)
    uses = _Uses(book)
    return [
        StartUpItem(
            *key,
            bool(listed.name),
            tokens[key] // len(carriers[key]),
            carriers[key],
            uses.has(listed, carriers[key]),
            listed.is_built_in,
            listed.plugin,
            key in capped,
            tokens[key],
            sizes[key] // len(carriers[key]),
            uses.calls(listed),
        )
        for listed in sorted(named, key=lambda one: (-tokens[_key(one)], _key(one)))
        if (key := _key(listed)) in carriers
    ]


class _Uses:
    def __init__(self, book: Book) -> None:
        called = book.view.calls()
        subagents = [
            (one.session, one.thread.agent_type or one.noted_type)
            for one in book.view.threads()
            if one.thread.agent != MAIN_THREAD and one.thread.kind == REPLY
        ]
        unlogged = (one for one in book.view.missing() if one.reason == SUBAGENT)
        subagents += [(one.session, one.agent_type) for one in unlogged]
        self._calls = {
            TOOL: {one.name: one.count for one in called},
            MCP_SERVER: {one.mcp_server: one.count for one in called},
        }
        self._names = {kind: set(counts) for kind, counts in self._calls.items()} | {
            SKILL: {one.skill for one in called},
            AGENT: {agent_type for _, agent_type in subagents},
        }
        self._with_untyped = {session for session, agent_type in subagents if not agent_type}

    def calls(self, listed: ListedItem) -> int | None:
        if (counts := self._calls.get(listed.kind)) is None:
            return None
        return counts.get(listed.mcp_server or listed.name, 0)

    def has(self, listed: ListedItem, carriers: list[ThreadKey]) -> bool | None:
        """A subagent of unknown type may have been any that its session was told of."""
        spellings = {listed.name, listed.mcp_server} - {""}
        if listed.kind not in self._names or not spellings:
            return None
        if spellings & self._names[listed.kind]:
            return True
        if listed.kind == AGENT and any(one.session in self._with_untyped for one in carriers):
            return None
        return False
