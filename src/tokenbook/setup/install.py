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
from tokenbook.setup import commands, hooks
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
    is_recorded = bool(command and receipt and command == receipt.command)
    return is_recorded or commands.runs_our_status_line(command)


def plan_install(claude: str, force: bool, status_line: bool = True) -> Plan:
    settings, receipt = user_settings(claude), _receipt(claude)
    document, changes = copy.deepcopy(settings.document), []
    current = configured_command(document)
    has_our_line = is_ours(claude, current or "")
    is_first = receipt is None or not (has_our_line or hooks.own_command(document))
    if receipt is None or is_first:
        receipt = Receipt()

    if status_line:
        if current and not has_our_line and not force:
            raise TokenbookError(
                f"{settings.path} already has another status line: {current}. To replace it, add"
                " --force (`tokenbook uninstall` brings it back); to keep it, --no-statusline."
            )
        entry, receipt.command = document.get("statusLine"), commands.status_line_command()
        receipt.replaced = receipt.replaced if has_our_line else entry
        kept = entry if isinstance(entry, dict) else {}  # such as `padding`
        document["statusLine"] = kept | {"type": "command", "command": receipt.command}
        if document["statusLine"] != entry:
            changes.append(
                f"set statusLine to {receipt.command}" + f", replacing {current}" * bool(current)
            )
    if (hooked := hooks.with_hooks(document, commands.hook_command())) != document:
        changes.append(f"run {commands.hook_command()} on {', '.join(hooks.EVENTS)}")
    written = {
        path: text for path, text, present in hooks.slash_commands(claude) if text != present
    }
    changes += [f"write {path}" for path in written]

    def apply() -> str | None:
        backup = settings.back_up() if hooked != settings.document else None
        if is_first:
            receipt.backup = backup
        files.replace(_receipt_file(claude), json.dumps(msgspec.structs.asdict(receipt)).encode())
        for path, text in written.items():
            files.replace(path, text)
        if hooked != settings.document:
            settings.save(settings.encoded(hooked))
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
    if hooks.own_command(document):
        document = hooks.with_hooks(document, None)
        changes.append("remove our hooks")
    removed = [path for path, _, present in hooks.slash_commands(claude) if present is not None]
    changes += [f"remove {path}" for path in removed]

    def apply() -> str | None:
        backup = None
        if document != settings.document:
            backup = settings.back_up()
            settings.save(_restored(settings, document, receipt))
        for path in [*removed, _receipt_file(claude)]:
            files.remove(path)
        return backup

    return Plan(changes, apply)


def _restored(
    settings: ClientSettings, document: Document, receipt: Receipt | None
) -> bytes | None:
    """The very bytes from before `install` if they say the same, or no file if there was none."""
    if receipt and receipt.backup is None and not document:
        return None
    if receipt and receipt.backup and (original := files.read(receipt.backup)) is not None:
        with suppress(TokenbookError):
            if parse(receipt.backup, original) == document:
                return original
    return settings.encoded(document)


def _receipt_file(claude: str) -> str:
    return os.path.join(paths.data_dir(), "installs", paths.name_for(os.path.realpath(claude)))


def _receipt(claude: str) -> Receipt | None:
    """Through `json`, like the settings: msgspec refuses the lone surrogates that they may hold."""
    try:
        return msgspec.convert(json.loads(files.read(_receipt_file(claude)) or b""), Receipt)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None
