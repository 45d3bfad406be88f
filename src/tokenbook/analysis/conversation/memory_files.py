"""Which memory files Claude Code loads in a directory, as seen in what it sends."""

import glob
import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from tokenbook.analysis.conversation.start_up import BYTES_PER_TOKEN
from tokenbook.core import files, globs
from tokenbook.core.folders import checkout_on_disk, is_within, project_folder
from tokenbook.sources.claude.settings_files import settings_in_force

ON_DEMAND = "rule, on demand"

_AUTO_MEMORY, _NAVIGATOR = "auto memory", "navigator"
_ORIGINAL = ".original.md"
_IMPORT_DEPTH = 4
_READ_BYTES = 4 * 2**20  # of each file; the rest counts as it is on disk
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")
_MANAGED = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}.get(sys.platform, "/etc/claude-code")
_AUTO_MEMORY_LINES = 200
_AUTO_MEMORY_CHARACTERS = 25_000

_FRONT_MATTER = re.compile(r"\A---[ \t]*\r?\n.*?^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_FENCE = r"^ *(?P<fence>```|~~~).*?(?:^ *(?P=fence)|\Z)"
_COMMENT_BLOCK = r"^ {0,3}<!--.*?(?:(?P<closed>-->)|\Z)"
_BLOCKS = re.compile(f"{_FENCE}|{_COMMENT_BLOCK}", re.DOTALL | re.MULTILINE)
_NOT_PROSE = re.compile(
    rf"{_FENCE}|{_COMMENT_BLOCK}|`[^`\n]*`|<!--.*?(?:-->|\n\r?\n|\Z)", re.DOTALL | re.MULTILINE
)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |\S)+)")

Places = Iterator[tuple[str, str]]  # a path that may hold a file, and its kind


class MemoryFile(Struct, frozen=True):
    path: str
    kind: str
    bytes: int  # that are loaded
    bytes_on_disk: int

    @property
    def estimated_tokens(self) -> int:
        return self.bytes // BYTES_PER_TOKEN


def memory_files(claude: str, directory: str, environ: Mapping[str, str]) -> list[MemoryFile]:
    settings = list(settings_in_force(claude, directory))
    loader = _Loader(_excludes(settings))
    checkout, main = checkout_on_disk(directory) or (directory, directory)
    loader.add(os.path.join(_MANAGED, "CLAUDE.md"), "managed")
    loader.add(os.path.join(claude, "CLAUDE.md"), "user")
    loader.add_all(_rules(os.path.join(claude, "rules")))
    loader.add_all(_project_places(directory, checkout, main, "CLAUDE.md"))
    if not any(one.kind in ("project", "local") for one in loader.found.values()):
        loader.add_all(_project_places(directory, checkout, main, "AGENTS.md"))
    if _has_auto_memory(settings, environ):
        folder = project_folder(main)
        loader.add(os.path.join(claude, "projects", folder, "memory", "MEMORY.md"), _AUTO_MEMORY)
    loader.add(os.path.join(directory, ".agent", "DEVELOPMENT-README.md"), _NAVIGATOR)
    return list(loader.found.values())


def _excludes(settings: list[dict[str, Any]]) -> list[str]:
    lists = (one.get("claudeMdExcludes") for one in settings)
    return [text for one in lists if isinstance(one, list) for text in one if isinstance(text, str)]


def _has_auto_memory(settings: list[dict[str, Any]], environ: Mapping[str, str]) -> bool:
    if environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "").lower() in ("1", "true"):
        return False
    given = [one["autoMemoryEnabled"] for one in settings if "autoMemoryEnabled" in one]
    return not given or given[-1] is not False


def _project_places(directory: str, checkout: str, main: str, name: str) -> Places:
    for level in [*map(str, reversed(Path(directory).parents)), directory]:
        # A worktree inside its repository has its own copy of whatever is checked in.
        if is_within(level, checkout) or not is_within(level, main):
            yield os.path.join(level, name), "project"
            yield os.path.join(level, ".claude", name), "project"
            yield from _rules(os.path.join(level, ".claude", "rules"))
        yield os.path.join(level, "CLAUDE.local.md"), "local"


def _rules(folder: str) -> Places:
    seen = set()
    for place, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(place)) in seen:  # links can form a loop
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        for name in sorted(names):
            if name.endswith(".md"):
                yield os.path.join(place, name), "rule"


class _Loader:
    def __init__(self, excludes: list[str]) -> None:
        self.found: dict[str, MemoryFile] = {}  # by real path
        self._excludes = excludes

    def add_all(self, places: Places) -> None:
        for path, kind in places:
            self.add(path, kind)

    def add(self, path: str, kind: str, depth: int = 0) -> None:
        if not os.path.isfile(path) or (real := os.path.realpath(path)) in self.found:
            return
        if kind not in ("managed", _AUTO_MEMORY, _NAVIGATOR) and self._is_excluded(path, real):
            return
        data, on_disk = files.read(path, _READ_BYTES) or b"", os.path.getsize(path)
        text = data.decode("utf-8-sig", "surrogateescape")
        if kind == "rule" and _is_for_certain_paths(text):
            kind = ON_DEMAND
        if kind in (ON_DEMAND, _NAVIGATOR):
            self.found[real] = MemoryFile(path, kind, on_disk, on_disk)
            return
        sent, unread = _as_sent(text), on_disk - len(data)
        if not sent.strip():
            return
        if kind == _AUTO_MEMORY:
            sent, unread = _start_of_auto_memory(sent), 0
        size = len(sent.encode("utf-8", "surrogateescape")) + unread
        self.found[real] = MemoryFile(path, kind, size, on_disk)
        if depth < _IMPORT_DEPTH and kind != _AUTO_MEMORY:
            for name in _imported_paths(sent):
                if not name.lower().endswith(_NOT_TEXT):
                    target = os.path.normpath(os.path.join(os.path.dirname(real), name))
                    self.add(target, "import", depth + 1)

    def _is_excluded(self, *spellings: str) -> bool:
        return any(globs.matches(path, pattern) for path in spellings for pattern in self._excludes)


def _is_for_certain_paths(text: str) -> bool:
    front = _FRONT_MATTER.match(text)
    return bool(front and re.search(r"^paths\s*:", front[0], re.MULTILINE))


def _as_sent(text: str) -> str:
    """Without front matter, or a comment that begins a line. One within a line is sent."""
    body = _FRONT_MATTER.sub("", text)
    return _BLOCKS.sub(lambda block: "" if block["closed"] else block[0], body)


def _start_of_auto_memory(text: str) -> str:
    """It is cut at the end of a line, unless the first line is already too long."""
    lines = "".join(re.findall(r".*\n|.+", text)[:_AUTO_MEMORY_LINES])
    if len(lines) <= _AUTO_MEMORY_CHARACTERS:
        return lines
    return lines[: lines.rfind("\n", 0, _AUTO_MEMORY_CHARACTERS + 1) + 1 or _AUTO_MEMORY_CHARACTERS]


def _imported_paths(text: str) -> list[str]:
    """Each `@path` outside code and comments."""
    names = _IMPORT.findall(_NOT_PROSE.sub("", text))
    cleaned = (name.replace("\\ ", " ").partition("#")[0].replace("\0", "") for name in names)
    return [os.path.expanduser(name).rstrip(",.;:)") for name in cleaned]


class Pair(Struct, frozen=True):
    path: str
    original_path: str
    original_bytes: int
    bytes: int

    @property
    def difference(self) -> int:
        return self.original_bytes - self.bytes


def compressed_pairs(folders: list[str], environ: Mapping[str, str]) -> list[Pair]:
    """Files that caveman compressed, whose larger original is beside them or in its backups."""
    data = environ.get("XDG_DATA_HOME") or environ.get("LOCALAPPDATA")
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
