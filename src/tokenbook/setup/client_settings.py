"""Claude Code's `settings.json`: read strictly, and changed without disturbing the rest."""

import json
import math
import os
import re
import stat
import time
from typing import Any

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.core.nesting import check_depth

Document = dict[str, Any]


class ClientSettings:
    def __init__(self, path: str) -> None:
        """Raises if the file is there but cannot be rewritten without loss."""
        self.named = path
        self.path = os.path.realpath(path)  # a link into a dotfiles repository stays a link
        self.is_linked = os.path.islink(path) or os.path.islink(os.path.dirname(path))
        self.data: bytes | None = None
        if os.path.exists(self.path):
            with open(self.path, "rb") as file:
                self.data = file.read()
        self.document = parse(self.path, self.data or b"")

    def encoded(self, document: Document) -> bytes:
        """`document`, with this file's indentation and line ends."""
        old = self.data or b""
        indent = re.search(rb'^([ \t]+)"', old, re.MULTILINE)
        text = json.dumps(document, indent=indent[1].decode() if indent else 2, ensure_ascii=False)
        data = (text + "\n").encode("utf-8", "backslashreplace")
        return data.replace(b"\n", b"\r\n") if b"\r\n" in old else data

    def check_writable(self) -> None:
        """Replacing a file needs only its folder's permission, so the file's own is checked too."""
        for place in filter(os.path.exists, (self.path, os.path.dirname(self.path))):
            if not (os.stat(place).st_mode & 0o222 and os.access(place, os.W_OK)):
                raise TokenbookError(
                    f"{place} is read-only, so nothing was changed. Make it writable. If another"
                    " program manages it, make the changes there: --dry-run lists them."
                )

    def save(self, data: bytes | None) -> None:
        """Replace the file, keeping its permissions, or with None remove it."""
        if data is None:
            files.remove(self.path)
        else:
            mode = None if self.data is None else stat.S_IMODE(os.stat(self.path).st_mode)
            files.replace(self.path, data, mode)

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
            f"cannot parse {path}: {error}. It was left untouched; mend it and run this again."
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
