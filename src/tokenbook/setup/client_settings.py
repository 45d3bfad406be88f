"""Claude Code's `settings.json`: read strictly, and changed without disturbing the rest."""

import json
import math
import os
import re
import time
from typing import Any

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.core.nesting import check_depth
from tokenbook.engine.book.workspace import Workspace
from tokenbook.setup.user_file import UserFile

Document = dict[str, Any]


class ClientSettings(UserFile):
    def __init__(self, path: str) -> None:
        """Raises if the file is there but cannot be rewritten without loss."""
        super().__init__(path)
        self.is_linked = os.path.islink(path) or os.path.islink(os.path.dirname(path))
        self.document = parse(self.path, self.data or b"")

    def encoded(self, document: Document) -> bytes:
        """`document`, with this file's indentation and line ends."""
        old = self.data or b""
        indent = re.search(rb'^([ \t]+)"', old, re.MULTILINE)
        text = json.dumps(document, indent=indent[1].decode() if indent else 2, ensure_ascii=False)
        data = (text + "\n").encode("utf-8", "backslashreplace")
        return data.replace(b"\n", b"\r\n") if b"\r\n" in old else data

    def check_writable(self, hint: str = ": --dry-run lists them") -> None:
        super().check_writable(hint)

    def back_up(self, home: str) -> str | None:
        """Into our own folder, and private: settings may hold keys, and sit in a repository."""
        if self.data is None:
            return None
        name = f"settings.json.bak.{time.strftime('%Y%m%d-%H%M%S')}"
        backup = stem = os.path.join(home, "backups", name)
        number = 1
        while os.path.lexists(backup):
            number += 1
            backup = f"{stem}-{number}"
        files.replace(backup, self.data)
        return backup


def user_settings(workspace: Workspace) -> ClientSettings:
    return ClientSettings(os.path.join(workspace.settings_dir, "settings.json"))


def parse(path: str, data: bytes) -> Document:
    try:
        text = data.decode("utf-8-sig")
        document = json.loads(
            text if text.strip() else "{}",
            object_pairs_hook=_without_repeats,
            parse_float=_finite,
            parse_constant=_finite,
        )
        if not isinstance(document, dict):
            raise ValueError("it is not a JSON object")
        check_depth(document)
    except (ValueError, RecursionError) as error:
        raise TokenbookError(
            f"cannot parse {path}: {error}. It was left untouched. Correct it, and run this again."
        ) from error
    return document


def _finite(text: str) -> float:
    """Python would write any other back as a word that is not JSON."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number


def _without_repeats(pairs: list[tuple[str, Any]]) -> Document:
    document: Document = {}
    for key, value in pairs:
        if key in document:
            raise ValueError(f"the key {key!r} is there twice")
        document[key] = value
    return document
