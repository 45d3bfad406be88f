"""Our hooks and slash commands in Claude Code's settings, and caveman's."""

import os
import re
from collections.abc import Iterator
from typing import Any

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.hooks import event
from tokenbook.setup.client_settings import ClientSettings, Document

EVENTS = (event.PROMPT, event.STOP, event.SESSION_START, event.SESSION_END)
TIMEOUT_SECONDS = 30

_OURS = re.compile(r"""(^|[/\\\s'"])tokenbook(\.exe)?['"]? hook$""")
_SLASH = os.path.join(os.path.dirname(__file__), "slash")
_OWN_FILE_MARK = b"tokenbook's hook"


def with_hooks(document: Document, command: str | None) -> Document:
    """`document` with our hooks running `command`, or with None without them."""
    hooks = document.get("hooks") or {}
    if not isinstance(hooks, dict) or not all(
        isinstance(hooks.get(name, []), list) for name in EVENTS
    ):
        raise TokenbookError(
            "`hooks` in settings.json is not in Claude Code's format; mend it first."
        )
    if list(_own_commands(document)) == ([(name, command) for name in EVENTS] if command else []):
        return document
    hooks = dict(hooks)
    for name in EVENTS:
        groups = [
            kept for group in hooks.get(name, []) if (kept := _without_ours(group)) is not None
        ]
        if command:
            groups.append(
                {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}
            )
        if groups:
            hooks[name] = groups
        elif hooks.get(name):
            del hooks[name]
    changed = document | {"hooks": hooks}
    return changed if hooks else {key: value for key, value in changed.items() if key != "hooks"}


def own_command(document: Document) -> str | None:
    return next((command for _, command in _own_commands(document)), None)


def are_installed(claude: str) -> bool:
    return any(own_command(document) for document in _documents(claude))


def has_plugin(claude: str, name: str) -> bool:
    """The narrowest settings that mention the plugin decide."""
    enabled: dict[str, object] = {}
    for document in _documents(claude):
        enabled |= listed if isinstance(listed := document.get("enabledPlugins"), dict) else {}
    return any(on and key.partition("@")[0] == name for key, on in enabled.items())


def has_caveman(claude: str) -> bool:
    """Whether caveman's own hook would answer /caveman-stats."""
    commands = (one for document in _documents(claude) for one in _commands(document, event.PROMPT))
    return has_plugin(claude, "caveman") or any(
        "caveman" in one and not _OURS.search(one) for one in commands
    )


def slash_commands(claude: str) -> Iterator[tuple[str, bytes, bytes | None]]:
    """Each command file's place, wanted content and present content, unless it is another's."""
    for name in sorted(os.listdir(_SLASH)):
        path = os.path.join(claude, "commands", name)
        present = files.read(path)
        if not os.path.lexists(path) or _OWN_FILE_MARK in (present or b""):
            yield path, files.read(os.path.join(_SLASH, name)) or b"", present


def _documents(claude: str) -> Iterator[Document]:
    project = os.path.join(os.environ.get("CLAUDE_PROJECT_DIR", ""), ".claude")
    places = [
        (claude, "settings.json"),
        (project, "settings.json"),
        (project, "settings.local.json"),
    ]
    for place in places:
        try:
            yield ClientSettings(os.path.join(*place)).document
        except (TokenbookError, OSError):
            continue  # the client cannot use it either


def _entries(group: Any) -> list[Any]:
    entries = group.get("hooks") if isinstance(group, dict) else None
    return entries if isinstance(entries, list) else []


def _command_of(entry: Any) -> str:
    return str(entry.get("command", "")) if isinstance(entry, dict) else ""


def _commands(document: Document, name: str) -> list[str]:
    hooks = document.get("hooks")
    groups = hooks.get(name) if isinstance(hooks, dict) else None
    return (
        [_command_of(entry) for group in groups or () for entry in _entries(group)]
        if isinstance(groups, list)
        else []
    )


def _own_commands(document: Document) -> Iterator[tuple[str, str]]:
    return (
        (name, one) for name in EVENTS for one in _commands(document, name) if _OURS.search(one)
    )


def _without_ours(group: Any) -> Any:
    """None if nothing else is left in it."""
    others = [entry for entry in _entries(group) if not _OURS.search(_command_of(entry))]
    if len(others) == len(_entries(group)):
        return group
    return group | {"hooks": others} if others else None
