"""Which memory files Claude Code loads in a directory, as seen in what it sends."""

import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from tokenbook.analysis.conversation.start_up import BYTES_PER_TOKEN
from tokenbook.core import files, globs
from tokenbook.core.folders import checkout_on_disk, is_within, project_folder
from tokenbook.reports.docs import text as memory_text
from tokenbook.sources.claude.settings_files import settings_in_force

ON_DEMAND = "rule, on demand"

_AUTO_MEMORY, _NAVIGATOR = "auto memory", "navigator"
_IMPORT_DEPTH = 4
_READ_BYTES = 4 * 2**20  # of each file; the rest counts as it is on disk
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf")
_MANAGED = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}.get(sys.platform, "/etc/claude-code")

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
        if kind == "rule" and memory_text.is_for_certain_paths(text):
            kind = ON_DEMAND
        if kind in (ON_DEMAND, _NAVIGATOR):
            self.found[real] = MemoryFile(path, kind, on_disk, on_disk)
            return
        sent, unread = memory_text.as_sent(text), on_disk - len(data)
        if not sent.strip():
            return
        if kind == _AUTO_MEMORY:
            sent, unread = memory_text.start_of_auto_memory(sent), 0
        size = len(sent.encode("utf-8", "surrogateescape")) + unread
        self.found[real] = MemoryFile(path, kind, size, on_disk)
        if depth < _IMPORT_DEPTH and kind != _AUTO_MEMORY:
            for name in memory_text.imported_paths(sent):
                if not name.lower().endswith(_NOT_TEXT):
                    target = os.path.normpath(os.path.join(os.path.dirname(real), name))
                    self.add(target, "import", depth + 1)

    def _is_excluded(self, *spellings: str) -> bool:
        return any(globs.matches(path, pattern) for path in spellings for pattern in self._excludes)
