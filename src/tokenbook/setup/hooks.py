"""Our hooks in Claude Code and Codex, which have one format, and the slash commands they answer."""

import copy
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.core.hook_events import (
    AFTER_TOOLS,
    BEFORE_TOOL,
    PROMPT,
    SESSION_END,
    SESSION_START,
    STOP,
)
from tokenbook.setup.commands import is_our_hook, renewed
from tokenbook.sources.claude.settings_files import settings_in_force

if TYPE_CHECKING:  # the plugin's hooks ask `are_in_force`, and must start quickly
    from tokenbook.engine.book.workspace import Workspace

Document = dict[str, Any]

EVENTS = (PROMPT, STOP, SESSION_START, SESSION_END)
BETWEEN_TOOLS = (AFTER_TOOLS, BEFORE_TOOL)  # there only while a budget needs them
TIMEOUT_SECONDS = 30

_SHIPPED = os.path.join(os.path.dirname(__file__), "slash")
# Of every text that was ever shipped. A file with any other text is the user's.
_DIGESTS = {
    "57c002d4fd648f72",  # caveman-stats.md
    "dbdf0c2eff10664c",  # tokenbook.md
}


def with_hooks(
    document: Document,
    command: str,
    events: tuple[str, ...] = EVENTS,
    matchers: Mapping[str, str] | None = None,
) -> Document:
    """`document` with our hooks running `command`. Any that are there keep their options."""
    hooks = copy.deepcopy(document.get("hooks") or {})
    if not isinstance(hooks, dict) or not all(
        isinstance(hooks.get(name, []), list) for name in events
    ):
        raise TokenbookError(
            "`hooks` in the settings is not in its usual format. Correct it first."
        )
    added = renewed(own_command(document) or "", command)
    for name in events:
        groups = hooks.setdefault(name, [])
        ours = [one for group in groups for one in _entries(group) if is_our_hook(_command_of(one))]
        for entry in ours:
            entry["command"] = renewed(entry["command"], command)
        if not ours:
            matcher = {"matcher": matchers[name]} if matchers and matchers.get(name) else {}
            entry = {"type": "command", "command": added, "timeout": TIMEOUT_SECONDS}
            groups.append({**matcher, "hooks": [entry]})
    return document | {"hooks": hooks}


def with_budget_hooks(document: Document, command: str, needed: Mapping[str, str]) -> Document:
    """With just these of the hooks between tool calls, each for the tools that it names."""
    document = without_hooks(document, tuple(name for name in BETWEEN_TOOLS if name not in needed))
    return with_hooks(document, command, tuple(needed), needed) if needed else document


def without_hooks(
    document: Document, events: tuple[str, ...] = (*EVENTS, *BETWEEN_TOOLS)
) -> Document:
    """`document` without our hooks, or the lists that held nothing else."""
    if not (names := {name for name, _ in own_commands(document, events)}):
        return document
    hooks = dict(document["hooks"])
    for name in names:
        hooks[name] = [left for group in hooks[name] for left in _without_ours(group)]
        if not hooks[name]:
            del hooks[name]
    changed = document | {"hooks": hooks}
    return changed if hooks else {key: value for key, value in changed.items() if key != "hooks"}


def own_command(document: Document) -> str | None:
    return next((command for _, command in own_commands(document)), None)


def are_installed(workspace: "Workspace") -> bool:
    return any(map(own_command, _documents(workspace)))


def are_in_force(claude: str, project: str) -> bool:
    return any(map(own_command, settings_in_force(claude, project)))


def has_plugin(workspace: "Workspace", name: str) -> bool:
    return _enable(_documents(workspace), name)


def run_in_every_project(user_settings: Document) -> bool:
    return bool(own_command(user_settings)) or _enable([user_settings], "tokenbook")


def _enable(documents: Iterable[Document], plugin: str) -> bool:
    """The narrowest settings that mention the plugin decide."""
    enabled: dict[str, object] = {}
    for document in documents:
        enabled |= listed if isinstance(listed := document.get("enabledPlugins"), dict) else {}
    return any(on and key.partition("@")[0] == plugin for key, on in enabled.items())


def has_caveman(workspace: "Workspace") -> bool:
    """Whether caveman's own hook would answer /caveman-stats."""
    commands = (one for document in _documents(workspace) for one in _commands(document, PROMPT))
    return has_plugin(workspace, "caveman") or any(
        "caveman" in one and not is_our_hook(one) for one in commands
    )


def _documents(workspace: "Workspace") -> Iterator[Document]:
    project = workspace.path(workspace.environ.get("CLAUDE_PROJECT_DIR", ""))
    return settings_in_force(workspace.settings_dir, project)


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


def own_commands(document: Document, events: tuple[str, ...] = EVENTS) -> Iterator[tuple[str, str]]:
    return ((name, one) for name in events for one in _commands(document, name) if is_our_hook(one))


def _without_ours(group: Any) -> list[Any]:
    """The group, unless nothing else is left in it."""
    others = [entry for entry in _entries(group) if not is_our_hook(_command_of(entry))]
    if len(others) == len(_entries(group)):
        return [group]
    return [group | {"hooks": others}] if others else []


def slash_commands(claude: str) -> Iterator[tuple[str, bytes, bytes | None]]:
    """Each command file's place, wanted content and present content, unless it is the user's."""
    for name in sorted(os.listdir(_SHIPPED)):
        path = os.path.join(claude, "commands", name)
        present = files.read(path)
        if not os.path.lexists(path) or (_is_shipped(present or b"") and not os.path.islink(path)):
            yield path, files.read(os.path.join(_SHIPPED, name)) or b"", present


def _is_shipped(text: bytes) -> bool:
    return hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest()[:16] in _DIGESTS
