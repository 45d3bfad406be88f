"""The memory and documentation files that a session loads, by their size on disk."""

import glob
import os
import re
import sys
from collections.abc import Iterator

from msgspec import Struct

from tokenbook.analysis.book import Book
from tokenbook.analysis.context import current_context, reply_threads
from tokenbook.core import files

BYTES_PER_TOKEN = 4
ON_DEMAND = "rule, on demand"

_IMPORT_DEPTH = 5
_AUTO_MEMORY_LINES = 200
_READ_BYTES = 4 * 2**20  # of each file, when looking for imports
_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |\S)+)")
_HAS_PATHS = re.compile(r"---\s*\n(?:(?!---).*\n)*?paths\s*:")
_ORIGINAL = ".original.md"
_MANAGED = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}.get(sys.platform, "/etc/claude-code")


class MemoryFile(Struct, frozen=True):
    path: str
    kind: str
    bytes: int

    @property
    def estimated_tokens(self) -> int:
        return self.bytes // BYTES_PER_TOKEN


class Pair(Struct, frozen=True):
    path: str
    original_path: str
    original_bytes: int
    bytes: int

    @property
    def difference(self) -> int:
        return self.original_bytes - self.bytes


class StartUp(Struct, frozen=True):
    """A session's first request, as recorded."""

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
    start_up: StartUp | None

    @property
    def loaded(self) -> MemoryFile:
        return MemoryFile("", "", sum(one.bytes for one in self.files if one.kind != ON_DEMAND))


def memory(book: Book, claude: str, directory: str, session: str | None) -> Memory:
    found: dict[str, MemoryFile] = {}
    for path, kind in _places(claude, directory):
        _add(found, path, kind, 0)
    folders = [os.path.dirname(one.path) for one in found.values()]
    pairs = compressed_pairs([claude, directory, *folders])
    return Memory(
        directory, list(found.values()), pairs, _start_up(book, session) if session else None
    )


def compressed_pairs(folders: list[str]) -> list[Pair]:
    """Files that caveman compressed, whose larger original is beside them or in its backups."""
    data = os.environ.get("XDG_DATA_HOME") or os.environ.get("LOCALAPPDATA")
    backups = os.path.join(
        data or os.path.expanduser("~/.local/share"), "caveman-compress", "backups"
    )
    pairs: dict[str, Pair] = {}
    for folder in dict.fromkeys(map(os.path.abspath, folders)):
        for place in (folder, os.path.join(backups, os.path.basename(folder))):
            for original in sorted(glob.glob(os.path.join(glob.escape(place), f"*{_ORIGINAL}"))):
                path = os.path.join(
                    folder, os.path.basename(original).removesuffix(_ORIGINAL) + ".md"
                )
                if os.path.isfile(path) and os.path.isfile(original):
                    pair = Pair(path, original, os.path.getsize(original), os.path.getsize(path))
                    if pair.difference > 0:
                        pairs.setdefault(path, pair)
    return list(pairs.values())


def _places(claude: str, directory: str) -> Iterator[tuple[str, str]]:
    yield os.path.join(_MANAGED, "CLAUDE.md"), "managed"
    yield os.path.join(claude, "CLAUDE.md"), "user"
    yield from _rules(claude)
    levels = [directory]
    while (parent := os.path.dirname(levels[0])) != levels[0]:
        levels.insert(0, parent)
    for level in levels:
        yield os.path.join(level, "CLAUDE.md"), "project"
        yield os.path.join(level, ".claude", "CLAUDE.md"), "project"
        yield from _rules(os.path.join(level, ".claude"))
        yield os.path.join(level, "CLAUDE.local.md"), "local"
    repository = next(
        (one for one in levels[::-1] if os.path.exists(os.path.join(one, ".git"))), directory
    )
    folder = re.sub(r"[^A-Za-z0-9]", "-", repository)
    yield os.path.join(claude, "projects", folder, "memory", "MEMORY.md"), "auto memory"
    yield os.path.join(directory, ".agent", "DEVELOPMENT-README.md"), "navigator"


def _rules(folder: str) -> Iterator[tuple[str, str]]:
    for place, _, names in sorted(os.walk(os.path.join(folder, "rules"))):
        yield from (
            (os.path.join(place, name), "rule") for name in sorted(names) if name.endswith(".md")
        )


def _add(found: dict[str, MemoryFile], path: str, kind: str, depth: int) -> None:
    if not os.path.isfile(path) or (real := os.path.realpath(path)) in found:
        return
    data, size = files.read(path, _READ_BYTES) or b"", os.path.getsize(path)
    text = data.decode("utf-8-sig", "replace")
    if kind == "rule" and _HAS_PATHS.match(text):
        kind = ON_DEMAND
    if kind == "auto memory":
        size = sum(map(len, data.splitlines(keepends=True)[:_AUTO_MEMORY_LINES]))
    found[real] = MemoryFile(os.path.normpath(path), kind, size)
    if depth < _IMPORT_DEPTH and kind not in (ON_DEMAND, "auto memory", "navigator"):
        for name in _IMPORT.findall(_CODE.sub("", text)):
            target = os.path.expanduser(
                name.replace("\\ ", " ").partition("#")[0].replace("\0", "")
            )
            place = os.path.join(os.path.dirname(path), target.rstrip(",.;:)"))
            _add(found, place, "import", depth + 1)


def _start_up(book: Book, session: str) -> StartUp | None:
    first = next(
        (one for one in book.view.requests(reply_threads(book, session)) if one.context), None
    )
    context = current_context(book, session)
    return (
        StartUp(session, first.context, context.window, context.is_window_assumed)
        if first
        else None
    )
