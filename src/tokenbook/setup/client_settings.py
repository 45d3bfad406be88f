"""An agent's settings file: read strictly, and changed without disturbing the rest."""

import os
import time
from typing import Any

from tokenbook.agent_settings import document as texts
from tokenbook.agent_settings.document import JSON, Language
from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Workspace
from tokenbook.setup.user_file import UserFile

Document = dict[str, Any]


class ClientSettings(UserFile):
    def __init__(self, path: str, language: Language = JSON) -> None:
        """Raises if the file is there but cannot be rewritten without loss."""
        super().__init__(path)
        self.is_linked = os.path.islink(path) or os.path.islink(os.path.dirname(path))
        self.language = language
        self.document = parse(self.path, self.data or b"", language)

    def encoded(self, document: Document) -> bytes:
        """This file's text, changed only where `document` differs from it."""
        try:
            text = texts.Document((self.data or b"").decode(), self.language)
            _change(text, (), document)
        except ValueError as error:
            raise TokenbookError(
                f"cannot edit {self.path}: {error}. It was left as it is."
            ) from error
        return text.text.encode("utf-8", "backslashreplace")

    def check_writable(self, hint: str = ": --dry-run lists them") -> None:
        super().check_writable(hint)


def back_up(file: UserFile, home: str) -> str | None:
    """Into our own folder, and private: settings may hold keys, and sit in a repository."""
    if file.data is None:
        return None
    name = f"{os.path.basename(file.named)}.bak.{time.strftime('%Y%m%d-%H%M%S')}"
    backup = stem = os.path.join(home, "backups", name)
    number = 1
    while os.path.lexists(backup):
        number += 1
        backup = f"{stem}-{number}"
    files.replace(backup, file.data)
    return backup


def user_settings(workspace: Workspace) -> ClientSettings:
    return ClientSettings(os.path.join(workspace.settings_dir, "settings.json"))


def parse(path: str, data: bytes, language: Language = JSON) -> Document:
    try:
        return texts.parse(data.decode(), language)
    except ValueError as error:
        raise TokenbookError(
            f"cannot parse {path}: {error}. It was left untouched. Correct it, and run this again."
        ) from error


def _change(text: texts.Document, keys: tuple[str, ...], wanted: object) -> None:
    present = text.get(keys, text)
    if isinstance(present, dict) and isinstance(wanted, dict):
        for key in [key for key in present if key not in wanted]:
            text.remove((*keys, key))
        for key, value in wanted.items():
            _change(text, (*keys, key), value)
        return
    if isinstance(present, list) and isinstance(wanted, list):
        staying = [item for item in present if item in wanted]
        if wanted[: len(staying)] == staying:
            for item in [item for item in present if item not in wanted]:
                text.discard(keys, item)
            for item in wanted[len(staying) :]:
                text.append(keys, item)
            return
    if present != wanted:
        text.set(keys, wanted)
