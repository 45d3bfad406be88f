"""The record of the changes that `apply` made: enough to report on each, and to take it back."""

import os
from typing import Any

import msgspec
from msgspec import Struct

from tokenbook.agent_settings.brackets import Keys
from tokenbook.agent_settings.document import Language
from tokenbook.agent_settings.levers import Entries
from tokenbook.core import files
from tokenbook.core.errors import TokenbookError


class Edit(Struct, frozen=True, omit_defaults=True):
    keys: Keys
    value: Any
    depth: int  # how many of the keys were there before any change of ours
    is_item: bool = False
    was: str | None = None  # the value that it replaced, as that was spelled


class Aim(Struct, frozen=True, omit_defaults=True):
    """What the logs should show after a change. Each kind of advice uses the fields it needs."""

    to: str = ""  # a model, an effort or a lifetime
    was: str = ""
    tokens: int = 0  # a compaction point, a limit, or what leaves the start-up load
    tokens_before: int = 0
    names: tuple[tuple[str, str], ...] = ()  # of tools or subagents, each after its kind


class Applied(Struct, frozen=True, kw_only=True, omit_defaults=True):
    code: str
    source: str
    title: str
    time: int
    logs: str  # the agent's directory
    project: str = ""  # empty if it is for all
    file: str
    language: Language
    entries: Entries
    aim: Aim
    trades_quality: bool
    edits: tuple[Edit, ...]
    made_file: bool = False
    backup: str = ""  # of the file as it was
    digest: str = ""  # of the file as we left it


def undo_command(change: Applied, made: list[Applied]) -> str:
    """It takes back this change alone. That of a project is to be run there."""
    words = ["tokenbook apply --undo", change.code]
    if any(one.code == change.code and one.source != change.source for one in made):
        words += ["--source", change.source]
    return " ".join([*words, "--project"] if change.project else words)


def record_file(home: str) -> str:
    return os.path.join(home, "applied.json")


def read_applied(home: str) -> list[Applied]:
    """Oldest first."""
    if not os.path.exists(path := record_file(home)):
        return []
    try:
        return msgspec.json.decode(files.read(path, 2**24) or b"", type=list[Applied])
    except msgspec.DecodeError as error:
        raise TokenbookError(
            f"{path}, the record of `tokenbook apply`, is damaged: {error}. Correct it or delete"
            f" it. The earlier settings are in {os.path.join(home, 'backups')}."
        ) from error


def write_applied(home: str, changes: list[Applied]) -> None:
    files.replace(record_file(home), msgspec.json.format(msgspec.json.encode(changes)))
