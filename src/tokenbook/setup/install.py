"""Wires tokenbook into the user's Claude Code settings, and takes it out again."""

import copy
import json
import os
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.setup import commands
from tokenbook.setup.client_settings import ClientSettings, Document, parse


class Receipt(Struct):
    """What `uninstall` needs in order to restore what was there."""

    command: str = ""
    replaced: object = None  # the `statusLine` value before ours
    backup: str | None = None  # of the file before the first install; None if there was no file


class Plan(Struct):
    """What would change, in words, and the function that changes it."""

    changes: list[str]
    apply: Callable[[], str | None]  # returns the path of the backup


def user_settings(claude: str) -> ClientSettings:
    return ClientSettings(os.path.join(claude, "settings.json"))


def configured_command(document: Document) -> str | None:
    """The status line's command; empty if the entry has none, and None if there is no entry."""
    entry = document.get("statusLine")
    if entry is None:
        return None
    command = entry.get("command") if isinstance(entry, dict) else entry
    return command if isinstance(command, str) else ""


def is_ours(claude: str, command: str) -> bool:
    """A receipt recognises our command even after that installation is gone."""
    receipt = _receipt(claude)
    return bool(receipt and command == receipt.command) or commands.runs_our_status_line(command)


def plan_install(claude: str, force: bool) -> Plan:
    settings, wanted = user_settings(claude), commands.status_line_command()
    document = copy.deepcopy(settings.document)
    current = configured_command(document)
    is_foreign = bool(current) and not is_ours(claude, current or "")
    if is_foreign and not force:
        raise TokenbookError(
            f"{settings.path} already has another status line: {current}. To replace it, add"
            " --force; `tokenbook uninstall` will bring it back."
        )
    receipt = _receipt(claude)
    is_first = receipt is None or is_foreign or current is None
    if receipt is None or is_first:
        receipt = Receipt(replaced=document.get("statusLine") if is_foreign else None)
    receipt.command = wanted

    entry = document.get("statusLine")
    kept = entry if isinstance(entry, dict) else {}  # such as `padding`
    document["statusLine"] = kept | {"type": "command", "command": wanted}
    changes = []
    if document["statusLine"] != entry:
        changes.append(
            f"set statusLine to {wanted}" + (f", replacing {current}" if current else "")
        )

    def apply() -> str | None:
        backup = settings.back_up()
        if is_first:
            receipt.backup = backup
        files.replace(_receipt_file(claude), msgspec.json.encode(receipt))
        settings.save(settings.encoded(document))
        return backup

    return Plan(changes, apply)


def plan_uninstall(claude: str) -> Plan:
    settings, receipt = user_settings(claude), _receipt(claude)
    document, changes = copy.deepcopy(settings.document), []
    if is_ours(claude, configured_command(document) or ""):
        if receipt and receipt.replaced is not None:
            document["statusLine"] = receipt.replaced
            changes.append(f"restore statusLine to {json.dumps(receipt.replaced)}")
        else:
            del document["statusLine"]
            changes.append("remove statusLine")

    def apply() -> str | None:
        data: bytes | None = settings.encoded(document)
        if receipt and receipt.backup is None and not document:
            data = None
        elif receipt and receipt.backup and (original := files.read(receipt.backup)) is not None:
            with suppress(TokenbookError):
                data = original if parse(receipt.backup, original) == document else data
        backup = settings.back_up()
        settings.save(data)
        files.remove(_receipt_file(claude))
        return backup

    return Plan(changes, apply)


def _receipt_file(claude: str) -> str:
    return os.path.join(paths.data_dir(), "installs", paths.name_for(os.path.realpath(claude)))


def _receipt(claude: str) -> Receipt | None:
    try:
        return msgspec.json.decode(files.read(_receipt_file(claude)) or b"", type=Receipt)
    except msgspec.DecodeError:
        return None
