"""The names and sizes in the lists of skills, agents, MCP servers and memory files."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import msgspec

from tokenbook.model import records
from tokenbook.model.records import MCP_SERVER, ListedItem, server_of
from tokenbook.sources.claude import wire
from tokenbook.sources.decoding import decode_as

# The listing does not mark these. They are those of client 2.1.358.
_BUILT_IN_SKILLS = """
    claude-api code-review dataviz fewer-permission-prompts init keybindings-help loop
    plugin-authoring run security-review simplify update-config workflow-authoring
"""
# For clients that do not mark these either.
_BUILT_IN_AGENTS = "Explore Plan claude claude-code-guide general-purpose statusline-setup"
_SKILL_ENTRY = re.compile(r"^- (\S+?)(?:: |$)", re.MULTILINE)
_NOT_IN_TOOL_NAMES = re.compile(r"[^A-Za-z0-9_-]")
_PLUGIN_SERVER = re.compile(r"plugin:([^:]+):|plugin_([^_]+)_")
_FILE_HEADING_BYTES = 70  # besides the path
_MAX_REMEMBERED_BYTES = 2**18
_MAX_NAME = 4096


def server_in_tool_names(server: str) -> str:
    return _NOT_IN_TOOL_NAMES.sub("_", server)


def listed_in(kind: str, record: bytes | memoryview) -> str:
    """A `Listing.listed` from a line or attachment of this type; empty if it lists nothing."""
    if kind not in _READERS:
        return ""
    body = bytes(decode_as(wire.ListingLine, record).attachment)
    return (_remembered if len(body) <= _MAX_REMEMBERED_BYTES else _listed)(kind, body)


def encoded(items: Iterable[ListedItem]) -> str:
    listed = [one for one in items if max(len(one.name), len(one.mcp_server)) <= _MAX_NAME]
    return msgspec.json.encode(listed).decode() if listed else ""


def _listed(kind: str, body: bytes) -> str:
    return encoded(_READERS[kind](decode_as(wire.Listing, body)))


_remembered = lru_cache(32)(_listed)  # most threads begin with the same lists


def _skills(listing: wire.Listing) -> Iterator[ListedItem]:
    if not (content := listing.content):
        return
    starts = _skill_starts(content, listing)
    if not starts:
        yield ListedItem(records.SKILL, "", _size(content))
        return
    ends = [start - 1 for _, start in starts[1:]] + [len(content)]
    entries = {name: content[start:end] for (name, start), end in zip(starts, ends, strict=True)}
    is_capped = any(entry.rstrip() == f"- {name}" for name, entry in entries.items())
    built_in = _BUILT_IN_SKILLS.split()
    for name, entry in entries.items():
        yield ListedItem(
            records.SKILL, name, _size(entry), "", _plugin(name), name in built_in, is_capped
        )


def _skill_starts(content: str, listing: wire.Listing) -> list[tuple[str, int]]:
    """Empty if they are in doubt: a description may have lines that look like entries."""
    if not listing.names:
        starts = [(found[1], found.start()) for found in _SKILL_ENTRY.finditer(content)]
        return starts if len(starts) == listing.skill_count else []
    starts, place = [], 0
    for line in content.split("\n"):
        if len(starts) < len(listing.names):
            name = listing.names[len(starts)]
            if f"{line}: ".startswith(f"- {name}: "):
                starts.append((name, place))
        place += len(line) + 1
    return starts if len(starts) == len(listing.names) else []


def _agents(listing: wire.Listing) -> Iterator[ListedItem]:
    marked = listing.built_in_types
    built_in = (
        _BUILT_IN_AGENTS.split() if marked is None else marked + listing.built_in_plugin_types
    )
    for name, entry in zip(listing.added_types, listing.added_lines, strict=False):
        yield ListedItem(records.AGENT, name, _size(entry), "", _plugin(name), name in built_in)


def _instructions(listing: wire.Listing) -> Iterator[ListedItem]:
    for name, block in zip(listing.added_names, listing.added_blocks, strict=False):
        yield ListedItem(
            MCP_SERVER, name, _size(block), server_in_tool_names(name), _plugin_of(name)
        )


def _deferred_tools(listing: wire.Listing) -> Iterator[ListedItem]:
    entries = listing.added_lines or listing.added_names
    return by_server(zip(listing.added_names, map(_size, entries), strict=False))


def by_server(tools: Iterable[tuple[str, int]]) -> Iterator[ListedItem]:
    sizes = Counter[str]()
    for tool, size in tools:
        sizes[server_of(tool)] += size
    del sizes[""]
    for server, size in sizes.items():
        # An underscore may stand for another character of the name that settings know.
        name = "" if "_" in server else server
        yield ListedItem(MCP_SERVER, name, size, server, _plugin_of(server))


def _memory_files(listing: wire.Listing) -> Iterator[ListedItem]:
    for file in listing.files:
        kind = records.AUTO_MEMORY if file.type == "AutoMem" else records.MEMORY_FILE
        yield ListedItem(
            kind, file.path, _size(file.content) + _size(file.path) + _FILE_HEADING_BYTES
        )


def _size(entry: str) -> int:
    """With the newline that follows it."""
    return len(entry.encode()) + 1


def _plugin(name: str) -> str:
    return name.partition(":")[0] if ":" in name else ""


def _plugin_of(server: str) -> str:
    found = _PLUGIN_SERVER.match(server)
    return found[1] or found[2] if found else ""


_READERS: dict[str, Callable[[wire.Listing], Iterator[ListedItem]]] = {
    "skill_listing": _skills,
    "agent_listing_delta": _agents,
    "mcp_instructions_delta": _instructions,
    "deferred_tools_delta": _deferred_tools,
    "instructions": _memory_files,
}
