"""Our MCP server's entry in Claude Code's `.claude.json`, and the rules that allow its tools."""

import os
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Workspace
from tokenbook.setup import commands
from tokenbook.setup.checks import FAILED, OK, WARNING, Findings
from tokenbook.setup.client_settings import ClientSettings, Document, user_settings
from tokenbook.setup.shell import parse_call
from tokenbook.sources.places import home_in
from tokenbook.sources.registry import CLAUDE

NAME = "tokenbook"
_TOOLS = ("session", "usage", "advise", "context", "cache", "limits")
RULES = [f"mcp__{NAME}__{tool}" for tool in _TOOLS]
# e2e/test_mcp.py measures these with the real Claude Code.
DEFERRED_TOKENS, LOADED_TOKENS = 100, 1050
CONTEXT_COST = (
    f"The MCP server adds about {DEFERRED_TOKENS} tokens to every request, or about {LOADED_TOKENS}"
    " if Claude Code loads all of its tools. These are estimates, at four characters per token."
)

_SERVERS = "mcpServers"
_LOCK_WAIT_SECONDS, _STALE_LOCK_SECONDS = 3, 10


class Before(Struct):
    """What `uninstall` must leave as it was. It holds none of the user's own values."""

    had_file: bool = True
    empty_text: str | None = None  # of the file, if it held nothing
    had_servers: bool = True
    had_permissions: bool = True
    had_allow: bool = True
    rules: list[str] = []  # those of ours that the user had already allowed


def client_file(workspace: Workspace) -> ClientSettings:
    is_moved = workspace.environ.get(CLAUDE.variable)
    folder = workspace.settings_dir if is_moved else home_in(workspace.environ)
    return ClientSettings(os.path.join(folder, ".claude.json"))


def _entry(document: Document) -> object:
    servers = document.get(_SERVERS)
    return servers.get(NAME) if isinstance(servers, dict) else None


def own_command(document: Document) -> str | None:
    """The command of the entry with our name, if it starts our server."""
    match _entry(document):
        case {"command": str(program), "args": list(args)}:
            command = shlex.join([program, *map(str, args)])
            return command if commands.is_our_mcp_server(command) else None
    return None


def state_before(client: ClientSettings, settings: Document, earlier: Before | None) -> Before:
    """`earlier` is from an install whose server the user has since removed, but not its rules."""
    settings = without_rules(settings, earlier) if earlier else settings
    permissions = settings.get("permissions")
    return Before(
        had_file=client.data is not None,
        empty_text=None if client.document else _text(client),
        had_servers=_SERVERS in client.document,
        had_permissions=permissions is not None,
        had_allow=isinstance(permissions, dict) and "allow" in permissions,
        rules=[rule for rule in RULES if rule in _allowed(settings)],
    )


def _text(client: ClientSettings) -> str:
    return (client.data or b"").decode()


def with_server(client: ClientSettings, hook: str) -> bytes | None:
    """The file's content with our server, which gets the variables that are set before `hook`."""
    document, present = client.document, _entry(client.document)
    if not isinstance(document.get(_SERVERS, {}), dict):
        raise TokenbookError(f"`{_SERVERS}` in {client.path} is not an object. Correct it first.")
    if present is not None and not own_command(document):
        raise TokenbookError(
            f"{client.path} already has another MCP server named {NAME}, so nothing was changed."
            " Rename or remove that one, or install without --mcp."
        )
    program, *args = commands.mcp_words()
    options = present if isinstance(present, dict) else {"type": "stdio", "env": _variables(hook)}
    if (entry := options | {"command": program, "args": args}) == present:
        return client.data
    return client.encoded(document | {_SERVERS: document.get(_SERVERS, {}) | {NAME: entry}})


def _variables(command: str) -> dict[str, str]:
    """Without them, the server could fill another ledger."""
    call = parse_call(command)
    return call.variables if call else {}


def without_server(client: ClientSettings, before: Before) -> bytes | None:
    """The file's content without our server, or None if there should be no file."""
    document = client.document
    if not own_command(document):
        return client.data
    if others := {name: one for name, one in document[_SERVERS].items() if name != NAME}:
        return client.encoded(document | {_SERVERS: others})
    if before.had_servers:
        return client.encoded(document | {_SERVERS: {}})
    if len(document) > 1 or before.empty_text is None:
        return client.encoded({key: one for key, one in document.items() if key != _SERVERS})
    return before.empty_text.encode() if before.had_file else None


def edit(workspace: Workspace, change: Callable[[ClientSettings], bytes | None]) -> None:
    """A running Claude Code rewrites this file, so it is read again under Claude Code's lock."""
    with _locked(client_file(workspace).named + ".lock"):
        client = client_file(workspace)
        if (data := change(client)) != client.data:
            client.save(data)


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    """The lock is a folder. One that a crash left behind is passed over, as Claude Code does."""
    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
    deadline, is_held = time.monotonic() + _LOCK_WAIT_SECONDS, False
    while not is_held:
        with suppress(FileExistsError):
            os.mkdir(folder)
            is_held = True
        if is_held or time.time() - (files.modified(folder) or time.time()) > _STALE_LOCK_SECONDS:
            break
        if time.monotonic() > deadline:
            raise TokenbookError(f"Claude Code is holding {folder}. Run this again in a moment.")
        time.sleep(0.05)
    try:
        yield
    finally:
        if is_held:
            os.rmdir(folder)


def _allowed(settings: Document) -> list[object]:
    match settings:
        case {"permissions": {"allow": list(rules)}}:
            return rules
    return []


def with_rules(settings: Document) -> Document:
    permissions = settings.get("permissions", {})
    if not (isinstance(permissions, dict) and isinstance(permissions.get("allow", []), list)):
        raise TokenbookError(
            "`permissions` in settings.json is not in Claude Code's format. Correct it first."
        )
    allowed = _allowed(settings)
    allow = [*allowed, *(rule for rule in RULES if rule not in allowed)]
    return settings | {"permissions": permissions | {"allow": allow}}


def without_rules(settings: Document, before: Before) -> Document:
    allowed = _allowed(settings)
    left = [rule for rule in allowed if rule not in RULES or rule in before.rules]
    if left == allowed:
        return settings
    permissions = settings["permissions"] | {"allow": left}
    if not (left or before.had_allow):
        del permissions["allow"]
    changed = settings | {"permissions": permissions}
    if not (permissions or before.had_permissions):
        del changed["permissions"]
    return changed


def health(workspace: Workspace) -> Findings:
    """For `doctor`. Nothing, for someone who does not use the server."""
    fix = "tokenbook install --mcp"
    try:
        client = client_file(workspace)
    except (TokenbookError, OSError) as error:
        yield WARNING, f"cannot tell whether it is set up: {error}"
        return
    if not (command := own_command(client.document)):
        return
    if not commands.can_start(command):
        yield FAILED, f"the server's command is gone: {command}", fix
        return
    yield OK, f"{client.path} starts {command}"
    allowed = _allowed(user_settings(workspace).document)
    is_all_allowed = f"mcp__{NAME}" in allowed or f"mcp__{NAME}__*" in allowed
    if not (is_all_allowed or all(rule in allowed for rule in RULES)):
        yield WARNING, "your settings do not allow all its tools, so Claude Code will ask", fix
