"""The system prompt and the tools' definitions, which begin every request: sizes and changes.

A `prompt_snapshot` has the prompt in its blocks. An `api-request-shape` has what was sent, and is
written once for all the requests that name it. Only names, sizes and checksums are remembered.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache

import msgspec

from tokenbook.model import records
from tokenbook.model.records import SYSTEM_PROMPT, TOOL, ListedItem
from tokenbook.sources.claude import listings, wire
from tokenbook.sources.claude.state import Parts, Prefix, State, remember
from tokenbook.sources.decoding import decode_as

SNAPSHOT, SHAPE, REQUEST = "prompt_snapshot", "api-request-shape", "api-request"
_HEADING = re.compile(r"^(?=# )", re.MULTILINE)
_PART_OF_HEADING = {f"# {name}".lower(): name for name in records.PROMPT_SECTIONS}
_REMEMBERED_SHAPES = 8
_MAX_NAME = 200


def note_snapshot(state: State, agent: str, record: bytes | memoryview) -> str:
    """Returns a `Listing.listed` of the tools, if no shape has told of them.

    The client adds them to its snapshot only after a thread's first response.
    """
    snapshot = decode_as(wire.SnapshotLine, record).attachment or wire.Snapshot()
    if not snapshot.system_prompt:
        return ""
    state.next_snapshots[agent] = _sections(snapshot.system_prompt)
    if not (snapshot.tools and agent in state.awaiting_tools):
        return ""
    state.awaiting_tools.remove(agent)
    defined = (decode_as(wire.SnapshotTool, one).schema or one for one in snapshot.tools)
    return listings.encoded(_listed_tools(_tools(tuple(map(bytes, defined)))))


def note_shape(state: State, agent: str, name: str, record: bytes | memoryview) -> None:
    shape = decode_as(wire.ShapeLine, record).shape or wire.Shape()
    system = _sections(tuple(block.text for block in shape.system))
    state.shapes[name] = Prefix(system, _tools(tuple(map(bytes, shape.tools))))
    in_use = {*state.sent_shapes.values(), name}
    for old in [one for one in state.shapes if one not in in_use][:-_REMEMBERED_SHAPES]:
        del state.shapes[old]
    state.next_shapes[agent] = name


def note_request(state: State, agent: str, line: wire.Line) -> None:
    """A response's lines may be written after the next request's, so they are joined by its id."""
    if line.id and line.shape_hash:
        state.next_shapes.pop(agent, None)
        remember(state.requested_shapes, line.id, line.shape_hash)


def note_response(
    state: State, agent: str, request: str | None, is_first: bool
) -> tuple[str, list[tuple[str, str, str]]]:
    """For a thread's first response, a `Listing.listed`. For a later one, what has changed."""
    name, snapshot = state.next_shapes.pop(agent, None), state.next_snapshots.pop(agent, {})
    if request:
        name = state.requested_shapes.pop(request, None)
    shape = None if name is None else state.shapes.get(name)
    sent = state.shapes.get(state.sent_shapes[agent]) if agent in state.sent_shapes else None
    earlier = state.sent_snapshots.get(agent)
    changes = list(_changes(SYSTEM_PROMPT, earlier, snapshot)) if earlier and snapshot else []
    if shape and sent:
        changes = changes or list(_changes(SYSTEM_PROMPT, sent.system, shape.system))
        changes += _changes(TOOL, sent.tools, shape.tools)
    if snapshot:
        state.sent_snapshots[agent] = snapshot
    if shape and name is not None:
        state.sent_shapes[agent] = name
    if not is_first:
        return "", changes
    if snapshot and not shape:
        state.awaiting_tools.append(agent)
    system = snapshot or (shape.system if shape else {})
    parts = [
        ListedItem(SYSTEM_PROMPT, part, size, is_built_in=True)
        for part, (size, _) in system.items()
    ]
    return listings.encoded([*parts, *_listed_tools(shape.tools if shape else {})]), []


def _changes(kind: str, before: Parts, now: Parts) -> Iterator[tuple[str, str, str]]:
    for name in sorted(before.keys() | now.keys()):
        if name not in before:
            yield kind, name, records.ADDED
        elif name not in now:
            yield kind, name, records.REMOVED
        elif before[name] != now[name]:
            yield kind, name, records.CHANGED


def _listed_tools(tools: Parts) -> Iterator[ListedItem]:
    sizes = [(name, size) for name, (size, _) in tools.items()]
    yield from listings.by_server(sizes)
    for name, size in sizes:
        if not records.server_of(name):
            yield ListedItem(TOOL, name, size, is_built_in=True)


@lru_cache(16)  # most threads begin alike
def _tools(definitions: tuple[bytes, ...]) -> Parts:
    """A deferred tool's definition is no part of the context until the model asks for it."""
    return {
        tool.name: (len(one), zlib.crc32(one))
        for one in definitions
        if (tool := decode_as(wire.Tool, one)).name
        and len(tool.name) <= _MAX_NAME
        and not tool.defer_loading
    }


@lru_cache(16)
def _sections(blocks: Iterable[str]) -> Parts:
    """A heading that is not the client's own may be the user's text, and so names no part."""
    parts: Parts = {}
    for block in blocks:
        for text in filter(None, _HEADING.split(block)):
            name = records.GENERAL_SECTION
            if text.startswith("# "):
                heading = text.partition("\n")[0].partition(":")[0].strip().lower()
                name = _PART_OF_HEADING.get(heading, records.OTHER_SECTIONS)
            size, checksum = parts.get(name, (0, 0))
            encoded = msgspec.json.encode(text)[1:-1]
            parts[name] = size + len(encoded), zlib.crc32(encoded, checksum)
    return parts
