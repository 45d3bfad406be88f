"""Keeps a command from writing over a file that tokenbook reads."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Workspace
from tokenbook.frontends.cli import console
from tokenbook.sources.discovery import find_files
from tokenbook.sources.registry import SOURCES


def refuse_input(typed: str, inputs: Iterable[str] = ()) -> None:
    """Raises if the output `typed` is one of `inputs` or of our own files, by any name or link."""
    workspace = console.workspace()
    path = os.path.realpath(os.path.expanduser(typed))
    if path.startswith(os.path.realpath(paths.ledger_file(workspace.home))):  # or its journal
        raise TokenbookError(f"{typed} would overwrite the ledger")
    exists = os.path.isfile(path)
    for group in (_given(inputs), _settings(workspace), _logs(workspace, path) if exists else ()):
        for what, other in group:
            if _is_same(path, other) if exists else path == os.path.realpath(other):
                raise TokenbookError(f"{typed} would overwrite {what}. Give another name.")


def _is_same(path: str, other: str) -> bool:
    try:
        return os.path.samefile(path, other)
    except (OSError, ValueError):
        return False


def _given(inputs: Iterable[str]) -> Iterator[tuple[str, str]]:
    """A transcript is read together with its subagents' files."""
    for path in map(os.path.expanduser, inputs):
        companions = (one for source in SOURCES.values() for one in source.companions(path))
        yield from (("an input of this command", one) for one in (path, *companions))


def _settings(workspace: Workspace) -> Iterator[tuple[str, str]]:
    yield "the ledger", paths.ledger_file(workspace.home)
    yield "your prices", paths.prices_file(workspace.home)
    yield "your configuration", paths.config_file(workspace.home)
    yield "the redaction key", paths.redaction_key_file(workspace.home)
    yield "your settings", paths.settings_file(workspace.settings_dir)
    yield "Claude Code's settings", os.path.join(workspace.settings_dir, "settings.json")


def _logs(workspace: Workspace, path: str) -> Iterator[tuple[str, str]]:
    """Those that may be `path`, in every directory that is read by default or was ever read."""
    roots, inode = workspace.roots(), os.stat(path).st_ino
    if os.path.exists(paths.ledger_file(workspace.home)):
        with suppress(TokenbookError), workspace.ledger() as ledger:
            roots += [root for root in ledger.roots().values() if not root.machine]
    for name, folder in {(root.source, root.path) for root in roots}:
        source = SOURCES[name]
        logs = find_files(source, folder, lambda *_: None)
        yield from (("a transcript", log) for log, status in logs if status.st_ino == inode)
        for kind in source.side_files:
            with suppress(OSError):
                yield from (("a log that tokenbook reads", log) for log in kind.find(folder))
        for place, _, names in os.walk(paths.live_dir(folder, workspace.home)):
            yield from (("the status line's data", os.path.join(place, one)) for one in names)
