"""The size of memory and documentation files."""

import os

from tokenbook.analysis.conversation.memory_files import ON_DEMAND
from tokenbook.analysis.conversation.start_up import BYTES_PER_TOKEN
from tokenbook.core.folders import is_within
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table
from tokenbook.present.cells import ESTIMATE, Cell, say
from tokenbook.reports.docs.compute import BYTES_CAVEAT, Memory
from tokenbook.reports.parts.groups import key_cell

_ESTIMATE = (
    f"~ marks an estimate: one token for every {BYTES_PER_TOKEN} bytes. The first request also has"
    " the system prompt, the tools and your first message."
)
_NONE = (
    "Found no CLAUDE.md or other memory file that is loaded in this directory."
    " For another directory, give --project PATH."
)


def view(memory: Memory) -> list[Block]:
    notes, loaded = [_ESTIMATE] if memory.files else [], memory.loaded
    if any(one.kind == ON_DEMAND for one in memory.files):
        notes.append(
            "Rules for certain paths are loaded only when needed, so they are not in the total."
        )
    if left_out := loaded.bytes_on_disk - loaded.bytes:
        notes.append(
            f"Another {left_out:,} bytes of these files are not sent: Claude Code leaves out"
            " comments, front matter and the end of a long MEMORY.md."
        )
    pairs: list[Block] = [_pairs(memory), Notes([BYTES_CAVEAT])] if memory.pairs else []
    heading = Heading("Memory and documentation files", memory.directory)
    table = _files(memory) if memory.files else Notes([_NONE])
    return [heading, table, _start(memory), Notes(notes), *pairs]


def memory_line(memory: Memory) -> str:
    loaded = memory.loaded
    return f"Memory files: {loaded.bytes:,} bytes, an estimated {loaded.estimated_tokens:,} tokens."


def _name(path: str, directory: str) -> Cell:
    home = os.path.expanduser("~")
    if is_within(path, directory):
        return cells.name(path, os.path.relpath(path, directory))
    if is_within(path, home):
        return cells.name(path, os.path.join("~", os.path.relpath(path, home)))
    return cells.name(path)


def _files(memory: Memory) -> Table:
    found, loaded = memory.files, memory.loaded
    *tokens, total = (cells.count(one.estimated_tokens, ESTIMATE) for one in (*found, loaded))
    return Table(
        [
            Column("File", [_name(one.path, memory.directory) for one in found], "Total"),
            Column("Kind", [one.kind for one in found]),
            Column("Bytes", [cells.count(one.bytes) for one in found], cells.count(loaded.bytes)),
            Column("Tokens", tokens, total),
        ]
    )


def _start(memory: Memory) -> Facts:
    if (start := memory.start_up) is None:
        return Facts(
            [("First request", cells.count(None), "the logs have no start of a session here")]
        )
    recorded = say("tokens, recorded in session {}", key_cell("session", start.session))
    window = say(
        "of {} (assumed)" if start.is_window_assumed else "of {}", cells.size(start.window)
    )
    return Facts(
        [
            ("First request", cells.count(start.tokens), recorded),
            ("Left for work", cells.count(start.left), window),
        ]
    )


def _pairs(memory: Memory) -> Table:
    pairs = memory.pairs
    return Table(
        [
            Column("Compressed file", [_name(one.path, memory.directory) for one in pairs]),
            Column("Original bytes", [cells.count(one.original_bytes) for one in pairs]),
            Column("Bytes now", [cells.count(one.bytes) for one in pairs]),
            Column("Difference", [cells.count(one.difference) for one in pairs]),
        ]
    )
