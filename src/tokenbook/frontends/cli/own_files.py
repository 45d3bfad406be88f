"""Keeps a command from writing over a file that tokenbook reads."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.ledger.coverage import every_root
from tokenbook.ledger.database import Root, open_ledger
from tokenbook.sources.discovery import find_files
from tokenbook.sources.registry import SOURCES


def refuse_input(typed: str, inputs: Iterable[str] = ()) -> None:
    """Raises if the output `typed` is one of `inputs` or of our own files, by any name or link."""
    path = os.path.realpath(os.path.expanduser(typed))
    if path.startswith(os.path.realpath(paths.ledger_file())):  # its journal and lock too
        raise TokenbookError(f"{typed} would overwrite the ledger")
    given = (("an input of this command", os.path.expanduser(one)) for one in inputs)
    exists = os.path.isfile(path)
    for group in (given, _settings(), _logs() if exists else ()):
        for what, other in group:
            if _is_same(path, other) if exists else path == os.path.realpath(other):
                raise TokenbookError(f"{typed} would overwrite {what}. Give another name.")


def _is_same(path: str, other: str) -> bool:
    try:
        return os.path.samefile(path, other)
    except (OSError, ValueError):
        return False


def _settings() -> Iterator[tuple[str, str]]:
    yield "the ledger", paths.ledger_file()
    yield "your prices", paths.prices_file()
    yield "the redaction key", paths.redaction_key_file()
    yield "your settings", paths.settings_file(paths.claude_dir())
    yield "Claude Code's settings", os.path.join(paths.claude_dir(), "settings.json")


def _logs() -> Iterator[tuple[str, str]]:
    """In every directory that is read by default, or that the ledger has read."""
    roots: list[Root] = every_root()
    if os.path.exists(paths.ledger_file()):
        with suppress(TokenbookError), open_ledger(paths.ledger_file()) as ledger:
            roots += [root for root in ledger.roots().values() if not root.machine]
    for name, folder in {(root.source, root.path) for root in roots}:
        source = SOURCES[name]
        yield from (("a transcript", log) for log, _ in find_files(source, folder, lambda *_: None))
        for kind in source.side_files:
            with suppress(OSError):
                yield from (("a log that tokenbook reads", log) for log in kind.find(folder))
        for place, _, names in os.walk(paths.live_dir(folder)):
            yield from (("the status line's data", os.path.join(place, one)) for one in names)
