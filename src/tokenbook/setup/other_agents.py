"""Sets up Codex and OpenCode, and takes that out again. Each says what its files should hold."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct

from tokenbook.agent_settings.document import JSONC, TOML, value_at
from tokenbook.core import budgets, files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.hook_events import BEFORE_TOOL, PROMPT, STOP
from tokenbook.engine.book.workspace import Workspace
from tokenbook.setup import commands, hooks
from tokenbook.setup.checks import FAILED, OK, WARNING, Findings
from tokenbook.setup.client_settings import ClientSettings, Document, back_up, parse
from tokenbook.setup.shell import shell_command
from tokenbook.setup.user_file import UserFile
from tokenbook.sources.discovery import find_files
from tokenbook.sources.places import home_in
from tokenbook.sources.registry import SOURCES
from tokenbook.statusline import hook_notes

TRUST_STEP = (
    "Codex runs a new hook only once you trust it: open `codex`, and accept tokenbook's under"
    ' "Hooks need review". Until then it skips them without a word, also in `codex exec`.'
)

_INSTALL = "tokenbook install"
_SERVER = "tokenbook_line"
_SCRIPTS = os.path.join(os.path.dirname(__file__), "opencode")
_OUR_SCRIPT = b"// Written by `tokenbook install`"
_PLUGIN, _LINE = "tokenbook.js", "tokenbook-line.tsx"
_NPM_SETTINGS = b"""# Written by `tokenbook install`, and removed by `tokenbook uninstall`.
# With any plugin, OpenCode starts only once it has downloaded a package, or has given up.
fetch-retries=0
fetch-timeout=5000
"""


class Wanted(NamedTuple):
    """What an agent is to have of ours. With nothing, it is as before `install`."""

    hooks: bool = False
    line: bool | None = False  # None leaves it as it is
    between_tools: bool = False  # a budget needs checks while a prompt runs
    force: bool = False


class Edit(NamedTuple):
    file: UserFile
    data: bytes | None  # None removes the file
    said: str
    is_undoing: bool = False  # nothing of ours is left in the file afterwards


class _Receipt(Struct):
    backup: str | None  # of the file before our first edit; None if there was no file
    digest: str  # of what we last wrote, if nobody else has changed the file since the backup


def _codex_folder(workspace: Workspace) -> str:
    return workspace.own_roots["codex"].path


def _codex_hooks(workspace: Workspace) -> ClientSettings:
    return ClientSettings(os.path.join(_codex_folder(workspace), "hooks.json"))


def _codex_config(workspace: Workspace) -> ClientSettings:
    return ClientSettings(os.path.join(_codex_folder(workspace), "config.toml"), TOML)


def _codex(workspace: Workspace, wanted: Wanted) -> Iterator[Edit]:
    file, command = _codex_hooks(workspace), commands.hook_command("--agent", "codex")
    document, said = hooks.without_hooks(file.document), "remove tokenbook's hooks"
    if wanted.hooks:
        document = hooks.with_hooks(file.document, command, (PROMPT, STOP))
        needed = {BEFORE_TOOL: ""} if wanted.between_tools else {}
        document = hooks.with_budget_hooks(document, command, needed)
        said = f"run {command} on {', '.join([PROMPT, STOP, *needed])}"
    if document != file.document:
        yield Edit(file, file.encoded(document), said, not wanted.hooks)
    if wanted.line is not None:
        yield from _codex_line(workspace, wanted)


def _codex_line(workspace: Workspace, wanted: Wanted) -> Iterator[Edit]:
    """Codex asks an MCP server for its line, and gives that server only the variables named."""
    path = os.path.join(_codex_folder(workspace), "config.toml")
    if not wanted.line and _SERVER.encode() not in (files.read(path, 2**24) or b""):
        return
    file, provider = _codex_config(workspace), ("tui", "status_line_provider")
    program, *args = commands.tokenbook_words("statusline", "--agent", "codex")
    variables = ["TOKENBOOK_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_DATA_HOME", "TZ"]
    ours: dict[tuple[str, ...], object] = {
        ("features", "tui_extensions_statusline"): True,
        provider: {"server": _SERVER, "tool": "line"},
        ("mcp_servers", _SERVER): {"command": program, "args": args, "env_vars": variables},
    }
    is_anothers = value_at(file.document, provider) not in (None, ours[provider])
    if wanted.line and is_anothers and not wanted.force:
        raise TokenbookError(f"{file.path} has another status line. To replace it, add --force.")
    document, before = file.document, _document_before(workspace, file)
    for keys, value in ours.items():
        if wanted.line:
            document = _with(document, keys, value, before)
        elif keys[-1] == _SERVER or not is_anothers:
            document = _with(document, keys, value_at(before, keys), before)
    if document != file.document:
        said = "replace Codex's status line with tokenbook's" if wanted.line else "restore the line"
        yield Edit(file, file.encoded(document), said, not wanted.line)


def _with(document: Document, keys: tuple[str, ...], value: object, before: Document) -> Document:
    """With None, without the value, and without its table if that was made for it."""
    table, key = keys
    if not isinstance(present := document.get(table, {}), dict):
        raise TokenbookError(f"`{table}` in Codex's config.toml is not a table. Correct it first.")
    if value is not None:
        return document | {table: present | {key: value}}
    left = {name: one for name, one in present.items() if name != key}
    others = {name: one for name, one in document.items() if name != table}
    return document | {table: left} if left or table in before else others


def _opencode_folder(workspace: Workspace) -> str:
    usual = os.path.join(home_in(workspace.environ), ".config")
    return os.path.join(workspace.environ.get("XDG_CONFIG_HOME") or usual, "opencode")


def _opencode(workspace: Workspace, wanted: Wanted) -> Iterator[Edit]:
    folder = _opencode_folder(workspace)
    yield from _script(os.path.join(folder, "plugins", _PLUGIN), wanted.hooks)
    npm = UserFile(os.path.join(folder, ".npmrc"))  # one that the user wrote or changed stays
    if wanted.hooks and npm.data is None:
        yield Edit(npm, _NPM_SETTINGS, "do not let OpenCode's start wait for a missing network")
    elif not wanted.hooks and npm.data == _NPM_SETTINGS:
        yield Edit(npm, None, "remove it", is_undoing=True)
    if wanted.line is None:
        return
    yield from _script(os.path.join(folder, _LINE), wanted.line)
    named = [os.path.join(folder, name) for name in ("tui.jsonc", "tui.json")]
    path = next(filter(os.path.exists, named), named[-1])
    if not wanted.line and _LINE.encode() not in (files.read(path) or b""):
        return
    file, entry = ClientSettings(path, JSONC), f"./{_LINE}"
    if not isinstance(listed := file.document.get("plugin", []), list):
        raise TokenbookError(f"`plugin` in {file.path} is not a list. Correct it first.")
    if wanted.line and entry not in listed:
        yield Edit(file, file.encoded(file.document | {"plugin": [*listed, entry]}), "add the line")
    elif not wanted.line and entry in listed:
        document = file.document | {"plugin": [one for one in listed if one != entry]}
        if not (document["plugin"] or "plugin" in _document_before(workspace, file)):
            del document["plugin"]
        yield Edit(file, file.encoded(document), "remove the line", is_undoing=True)


def _script(path: str, is_wanted: bool) -> Iterator[Edit]:
    file, text = UserFile(path), None
    if file.data is not None and not file.data.startswith(_OUR_SCRIPT):
        if is_wanted:
            raise TokenbookError(f"{path} is not tokenbook's, so nothing was changed. Rename it.")
        return
    if is_wanted:
        words = json.dumps(commands.tokenbook_words("hook", "--agent", "opencode")).encode()
        shipped = files.read(os.path.join(_SCRIPTS, os.path.basename(path))) or b""
        text = shipped.replace(b"COMMAND", words, 1)
    if text != file.data:
        yield Edit(file, text, "write this plugin" if text else "remove it", not is_wanted)


def _codex_command(workspace: Workspace) -> str | None:
    return hooks.own_command(_codex_hooks(workspace).document)


def _opencode_command(workspace: Workspace) -> str | None:
    text = files.read(os.path.join(_opencode_folder(workspace), "plugins", _PLUGIN)) or b""
    with suppress(ValueError, TypeError):
        words = json.loads(text.partition(b"...args] = ")[2].partition(b"\n")[0])
        return shell_command(words)
    return None


class Agent(NamedTuple):
    folder: Callable[[Workspace], str]  # of its settings
    edits: Callable[[Workspace, Wanted], Iterator[Edit]]
    command: Callable[[Workspace], str | None]  # by which it runs our hook, if it does
    is_line_experimental: bool = False
    next_step: str = ""  # for the user, after its hooks have changed


AGENTS: Mapping[str, Agent] = {
    "codex": Agent(_codex_folder, _codex, _codex_command, True, TRUST_STEP),
    "opencode": Agent(_opencode_folder, _opencode, _opencode_command),
}


def agents_here(workspace: Workspace) -> list[str]:
    """Those that have settings or logs on this machine."""
    return [
        name
        for name, agent in AGENTS.items()
        if os.path.isdir(agent.folder(workspace)) or os.path.exists(workspace.own_roots[name].path)
    ]


def carry_out(workspace: Workspace, edits: list[Edit]) -> None:
    """A file that only we have changed goes back to its very bytes. Others keep their changes."""
    for file, data, _, is_undoing in edits:
        receipt, path = _receipt(workspace, file), _receipt_file(workspace, file)
        is_untouched = receipt is not None and receipt.digest == _digest(file.data)
        if is_undoing:
            if receipt and is_untouched and receipt.backup is None:
                data = None
            elif receipt and is_untouched and os.path.exists(receipt.backup or ""):
                data = UserFile(receipt.backup or "").data
            file.save(data)
            files.remove(path)
            continue
        is_ours = file.data is not None and b"tokenbook" in file.data
        if receipt is None or not is_ours:
            backup = (
                None
                if (file.data or b"").startswith(_OUR_SCRIPT)
                else back_up(file, workspace.home)
            )
            receipt, is_untouched = _Receipt(backup, ""), not is_ours
        receipt.digest = _digest(data) if is_untouched else ""
        files.replace(path, msgspec.json.encode(receipt))
        file.save(data)


def _digest(data: bytes | None) -> str:
    return hashlib.sha256(data or b"").hexdigest()


def _receipt_file(workspace: Workspace, file: UserFile) -> str:
    return os.path.join(workspace.home, "installs", paths.name_for(file.path))


def _receipt(workspace: Workspace, file: UserFile) -> _Receipt | None:
    try:
        return msgspec.json.decode(files.read(_receipt_file(workspace, file)) or b"", type=_Receipt)
    except ValueError:
        return None


def _document_before(workspace: Workspace, file: ClientSettings) -> Document:
    receipt = _receipt(workspace, file)
    original = receipt and receipt.backup and files.read(receipt.backup, 2**24)
    return parse(file.path, original or b"", file.language)


def health(workspace: Workspace, between_tools: bool) -> Findings:
    """For `doctor`."""
    for name in agents_here(workspace):
        agent, title = AGENTS[name], SOURCES[name].title
        if not (command := agent.command(workspace)):
            if os.path.exists(budgets.chosen_file(workspace.home)):
                yield WARNING, f"{title} does not run our hooks, so no budget works in it", _INSTALL
            else:
                yield OK, f"{title} is not set up. To sync and warn in it, run: {_INSTALL}"
        elif not commands.can_start(command):
            yield FAILED, f"the command of {title}'s hooks is gone: {command}", _INSTALL
        elif name == "codex" and (missing := _codex_lacks(workspace, between_tools)):
            yield missing
        else:
            yield OK, f"{title} runs {command}"


def _codex_lacks(workspace: Workspace, between_tools: bool) -> tuple[str, ...] | None:
    file = _codex_hooks(workspace)
    events = [name for name, _ in hooks.own_commands(file.document, (PROMPT, STOP, BEFORE_TOOL))]
    if between_tools and BEFORE_TOOL not in events:
        return WARNING, "Codex checks no budget while a prompt runs", _INSTALL
    trusted = value_at(_codex_config(workspace).document, ("hooks", "state"), {})
    places = {key.replace("_", "").lower().rpartition("hooks.json:")[2] for key in trusted}
    for name in events:
        groups = file.document["hooks"][name]
        at = next(
            n for n, one in enumerate(groups) if hooks.own_command({"hooks": {PROMPT: [one]}})
        )
        if not any(place.startswith(f"{name.lower()}:{at}:") for place in places):
            status = FAILED if os.path.exists(budgets.chosen_file(workspace.home)) else WARNING
            return status, f"Codex skips our hook on {name}, which you have not trusted", TRUST_STEP
    # Trust is for one command, and ends when `install` writes another.
    changed = files.modified(file.path) or 0
    if (files.modified(hook_notes.called_file(workspace.home, "codex")) or 0) < changed:
        logs = find_files(SOURCES["codex"], _codex_folder(workspace), lambda *_: None)
        if any((files.modified(path) or 0) > changed for path, _ in logs):
            return WARNING, "Codex has worked since its hooks changed, without ours", TRUST_STEP
    return None
