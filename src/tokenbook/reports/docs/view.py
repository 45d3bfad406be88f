"""The size of memory and documentation files."""

import os

from msgspec.structs import asdict

from tokenbook.core import numbers, paths
from tokenbook.engine.short_names import short_id
from tokenbook.present.blocks import Block, Column, Facts, Heading, Notes, Table
from tokenbook.present.media import Output
from tokenbook.reports.docs.compute import Memory
from tokenbook.reports.docs.files import BYTES_PER_TOKEN, ON_DEMAND
from tokenbook.reports.modes.view import BYTES_CAVEAT
from tokenbook.reports.parts.measures import known

_ESTIMATE = f"~ marks an estimate: bytes / {BYTES_PER_TOKEN}."


def memory_output(memory: Memory) -> Output:
    rows = [asdict(one) | {"estimated_tokens": one.estimated_tokens} for one in memory.files]
    start, loaded = memory.start_up, memory.loaded
    data = {
        "directory": memory.directory,
        "files": rows,
        "totals": {"bytes": loaded.bytes, "estimated_tokens": loaded.estimated_tokens},
        "first_request": start
        and asdict(start) | {"basis": "recorded", "context_left": start.left},
        "pairs": [asdict(one) | {"difference_bytes": one.difference} for one in memory.pairs],
    }

    def blocks() -> list[Block]:
        notes = [
            f"{_ESTIMATE} The first request also holds the system prompt, tools and first message."
        ]
        if any(one.kind == ON_DEMAND for one in memory.files):
            notes.append("Rules for certain paths load on demand, and are not in the total.")
        if left_out := loaded.bytes_on_disk - loaded.bytes:
            notes.append(
                f"Another {left_out:,} bytes of these files are not sent: Claude Code leaves out"
                " comments, front matter and the end of a long MEMORY.md."
            )
        pairs: list[Block] = [_pairs(memory), Notes([BYTES_CAVEAT])] if memory.pairs else []
        table = _files(memory) if rows else Notes(["There are none."])
        return [
            Heading("Memory and documentation files", memory.directory),
            table,
            _start(memory),
            Notes(notes),
            *pairs,
        ]

    return Output(data, ("path", "kind", "bytes", "estimated_tokens"), rows, blocks)


def memory_line(memory: Memory) -> str:
    loaded = memory.loaded
    return f"Memory files: {loaded.bytes:,} bytes, an estimated {loaded.estimated_tokens:,} tokens."


def _name(path: str, directory: str) -> str:
    home = os.path.expanduser("~")
    if paths.is_within(path, directory):
        return os.path.relpath(path, directory)
    return os.path.join("~", os.path.relpath(path, home)) if paths.is_within(path, home) else path


def _files(memory: Memory) -> Table:
    found, loaded = memory.files, memory.loaded
    return Table(
        [
            Column(
                "File", [_name(one.path, memory.directory) for one in found], "Total", is_label=True
            ),
            Column("Kind", [one.kind for one in found], is_label=True),
            Column("Bytes", [f"{one.bytes:,}" for one in found], f"{loaded.bytes:,}"),
            Column(
                "Tokens",
                [f"~{one.estimated_tokens:,}" for one in found],
                f"~{loaded.estimated_tokens:,}",
            ),
        ]
    )


def _start(memory: Memory) -> Facts:
    if (start := memory.start_up) is None:
        return Facts([("First request", numbers.UNKNOWN, "no session here has replied yet")])
    window = known(start.window, lambda size: numbers.rounded(int(size)))
    return Facts(
        [
            (
                "First request",
                f"{start.tokens:,}",
                f"tokens, recorded in session {short_id(start.session)}",
            ),
            (
                "Left for work",
                known(start.left, numbers.exact),
                f"of {window}" + " (assumed)" * start.is_window_assumed,
            ),
        ]
    )


def _pairs(memory: Memory) -> Table:
    pairs = memory.pairs
    return Table(
        [
            Column(
                "Compressed file",
                [_name(one.path, memory.directory) for one in pairs],
                is_label=True,
            ),
            Column("Original bytes", [f"{one.original_bytes:,}" for one in pairs]),
            Column("Bytes now", [f"{one.bytes:,}" for one in pairs]),
            Column("Difference", [f"{one.difference:,}" for one in pairs]),
        ]
    )
