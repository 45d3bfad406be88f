"""The start-up load part by part: its result, blocks and keys."""

from collections.abc import Sequence

from msgspec import Struct

from tokenbook.analysis.conversation.start_up import StartUpItem, start_up
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.short_names import short_names
from tokenbook.model.records import (
    AGENT,
    AUTO_MEMORY,
    MCP_SERVER,
    MEMORY_FILE,
    SKILL,
    SYSTEM_PROMPT,
    TOOL,
)
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Notes, Table
from tokenbook.present.cells import ESTIMATE, Text, say
from tokenbook.present.data import Fields, Record
from tokenbook.reports.listing import Listed, left_out_notes, listed

_KINDS = {
    TOOL: "tool",
    SYSTEM_PROMPT: "system prompt",
    SKILL: "skill",
    AGENT: "agent",
    MCP_SERVER: "MCP server",
    MEMORY_FILE: "memory file",
    AUTO_MEMORY: "auto memory",
}
_USED = {True: "yes", False: "never", None: "unknown"}
_ROWS = 15
_CAPPED = "The list of skills was full, so removing a skill only makes room for another."


class Share(Struct, frozen=True):
    kind: str
    items: int
    tokens: int  # in the average thread


class StartUpParts(Struct, frozen=True):
    """Averages are over the threads whose logs list what they began with."""

    threads: int
    unlisted_threads: int
    recorded_tokens: int | None  # the average load
    kinds: list[Share]
    items: Listed[StartUpItem]
    is_capped: bool
    whole_threads: int  # whose logs hold the system prompt and the tools

    @property
    def other_tokens(self) -> int | None:
        if self.recorded_tokens is None:
            return None
        return self.recorded_tokens - sum(one.tokens for one in self.kinds)


def start_up_parts(book: Book, top: int | None = None) -> StartUpParts:
    found = start_up(book)
    threads = len(found.loads)
    kinds = [
        Share(kind, len(items), sum(one.total_tokens for one in items) // threads)
        for kind in _KINDS
        if (items := [one for one in found.items if one.kind == kind])
    ]
    recorded = sum(load.recorded_tokens for load in found.loads.values())
    return StartUpParts(
        threads,
        found.unlisted_threads,
        round(recorded / threads) if threads else None,
        sorted(kinds, key=lambda one: -one.tokens),
        listed(found.items, {"tokens": lambda one: one.total_tokens}, "tokens", top),
        any(one.is_capped for one in found.items),
        sum(bool(load.request_bytes) for load in found.loads.values()),
    )


def start_up_blocks(parts: StartUpParts) -> list[Block]:
    """Nothing if no log has listings."""
    if not parts.threads:
        return []
    rest = "the first prompt, reminders, and any text that the logs do not list"
    if not parts.whole_threads:
        rest = "the first prompt and what the logs do not list, such as the agent's own tools"
    note = say(
        "The start-up load is the average of the threads whose parts are known: {} of {}."
        " ~ is an estimate from each part's size. The rest is {}. The column Used covers your whole"
        " history.",
        cells.count(parts.threads),
        cells.count(parts.threads + parts.unlisted_threads),
        rest,
    )
    shown = parts.items.first(_ROWS)
    notes: list[Text] = [*left_out_notes(len(parts.items.every) - len(shown), "context"), note]
    if parts.is_capped:
        notes.append(_CAPPED)
    return [_by_kind(parts), _by_item(shown), Notes(notes)]


def _by_kind(parts: StartUpParts) -> Table:
    estimates = [*(one.tokens for one in parts.kinds), parts.other_tokens]
    tokens = [cells.tokens(one, ESTIMATE) for one in estimates]
    return Table(
        [
            Column(
                "Start-up load", [*(_KINDS[one.kind] for one in parts.kinds), "(the rest)"], "Total"
            ),
            Column("Items", [*(cells.count(one.items) for one in parts.kinds), ""]),
            Column("Tokens", tokens, cells.tokens(parts.recorded_tokens)),
        ]
    )


def _by_item(items: Sequence[StartUpItem]) -> Table:
    short = short_names({one.name for one in items if one.kind in (MEMORY_FILE, AUTO_MEMORY)})
    names: list[Text] = [
        cells.name(one.name, short.get(one.name, "")) if one.name else "(not named)"
        for one in items
    ]
    return Table(
        [
            Column("Loaded at start-up", names),
            Column("Kind", list(map(_kind, items))),
            Column("Tokens", [cells.tokens(one.tokens, ESTIMATE) for one in items]),
            Column("Threads", [cells.count(len(one.threads)) for one in items]),
            Column("Used", list(map(_use, items))),
        ]
    )


def _kind(item: StartUpItem) -> str:
    is_news = item.is_built_in and item.kind in (SKILL, AGENT)
    return f"built-in {_KINDS[item.kind]}" if is_news else _KINDS[item.kind]


def _use(item: StartUpItem) -> Text:
    if item.calls:
        return counted(item.calls, "call")
    return _USED[item.is_used] if item.kind in (TOOL, SKILL, AGENT, MCP_SERVER) else "-"


_SHARE = Fields("kind", "items", estimated_tokens="tokens")
_ITEM = Fields(
    kind="kind",
    name=lambda item: item.name or None,
    estimated_tokens="tokens",
    bytes="size",
    calls="calls",
    sessions=lambda item: len(item.sessions),
    threads=lambda item: len(item.threads),
    plugin=lambda item: item.plugin or None,
) + Fields("is_used", "is_built_in", "is_name_exact", "is_capped")
_PARTS = Fields(
    "threads",
    "unlisted_threads",
    "recorded_tokens",
    estimated_other_tokens="other_tokens",
    kinds=lambda parts: _SHARE.each(parts.kinds),
    items=lambda parts: _ITEM.each(parts.items.rows),
    rows_left_out="items.left_out",
)


def start_up_data(parts: StartUpParts) -> Record:
    return _PARTS.of(parts)
