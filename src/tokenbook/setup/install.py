"""Wires tokenbook into the user's agents, and takes it out again."""

import copy
import json
import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Workspace
from tokenbook.setup import budgets, commands, hooks, mcp_server, other_agents, telemetry
from tokenbook.setup.client_settings import ClientSettings, Document, back_up, parse, user_settings
from tokenbook.setup.other_agents import AGENTS, Wanted
from tokenbook.sources.registry import SOURCES

# Without it, Claude Code does not call the status line while only a subagent is working.
REFRESH, _REFRESH_SECONDS = "refreshInterval", 5
_CAVEMAN_STATS = (
    "/caveman-stats shows a session's output tokens in each mode of the caveman plugin."
    " Without that plugin, you can ignore it."
)


class Receipt(Struct):
    """What `uninstall` needs in order to restore what was there."""

    command: str = ""
    replaced: object = None  # the `statusLine` value before ours
    backup: str | None = None  # of the file before the first install; None if there was no file
    before_telemetry: Document = {}
    before_mcp: mcp_server.Before | None = None


class Plan(Struct):
    """What would change, in words, and the function that changes it."""

    changes: list[str]
    apply: Callable[[], str | None]  # returns the path of the backup
    link_target: str | None  # the file that changes, if the settings are a link to it
    folder: str  # of the agent's settings
    next_steps: list[str] = []  # for the user, once it has been applied


def plans_to_install(
    workspace: Workspace,
    force: bool,
    status_line: bool = True,
    sends_events: bool = False,
    serves_mcp: bool = False,
    is_experimental: bool = False,
) -> list[Plan]:
    """One for each agent that is here. With no sign of any, it is Claude Code that is meant."""
    others, plans = other_agents.agents_here(workspace), []
    if not others or os.path.isdir(workspace.settings_dir) or sends_events or serves_mcp:
        plans.append(plan_install(workspace, force, status_line, sends_events, serves_mcp))
    for name in others:
        agent, title = AGENTS[name], SOURCES[name].title
        has_line = status_line and (is_experimental or not agent.is_line_experimental)
        between_tools = bool(budgets.needed_hooks(workspace, name))
        plan = _of_another(workspace, name, Wanted(True, has_line or None, between_tools, force))
        plan.next_steps = [agent.next_step or f"Open {title} again."]
        if status_line and not has_line:
            plan.next_steps.append(
                f"{title} can show our status line in place of its own, through an experimental"
                " interface: tokenbook install --experimental"
            )
        plans.append(plan)
    return plans


def plans_to_uninstall(workspace: Workspace) -> list[Plan]:
    others = (_of_another(workspace, name, Wanted()) for name in AGENTS)
    plans = [plan_uninstall(workspace), *others]
    return [plan for plan in plans if plan.changes] or plans[:1]


def _of_another(workspace: Workspace, name: str, wanted: Wanted) -> Plan:
    edits, folder = list(AGENTS[name].edits(workspace, wanted)), AGENTS[name].folder(workspace)

    def apply() -> None:
        for edit in edits:
            edit.file.check_writable()
        other_agents.carry_out(workspace, edits)

    changes = [f"{os.path.relpath(edit.file.named, folder)}: {edit.said}" for edit in edits]
    return Plan(changes, apply, None, folder)


def configured_command(document: Document) -> str | None:
    """The status line's command; empty if the entry has none, and None if there is no entry."""
    entry = document.get("statusLine")
    if entry is None:
        return None
    command = entry.get("command") if isinstance(entry, dict) else entry
    return command if isinstance(command, str) else ""


def has_our_status_line(workspace: Workspace, document: Document) -> bool:
    """When our script is gone, a receipt or a hook from the same folder shows that it was ours."""
    command, receipt = configured_command(document) or "", _receipt(workspace)
    if not commands.is_missing_status_line(command):
        return commands.runs_our_status_line(command)
    witnesses = (receipt.command if receipt else "", hooks.own_command(document) or "")
    return any(commands.are_side_by_side(command, witness) for witness in witnesses)


def plan_install(
    workspace: Workspace,
    force: bool,
    status_line: bool = True,
    sends_events: bool = False,
    serves_mcp: bool = False,
) -> Plan:
    settings, receipt = user_settings(workspace), _receipt(workspace)
    document, changes = copy.deepcopy(settings.document), []
    current = configured_command(document) or ""
    has_our_line = has_our_status_line(workspace, document)
    is_first = receipt is None or not (has_our_line or hooks.own_command(document))
    if receipt is None or is_first:
        receipt = replace(receipt or Receipt(), command="", replaced=None, backup=None)

    token = telemetry.receiver_token(workspace) if sends_events else None
    was_sending = telemetry.is_ours(telemetry.variables(document))
    if token and (sending := telemetry.with_telemetry(workspace, document, token)) != document:
        if not was_sending:
            receipt.before_telemetry = telemetry.replaced(document)
        document = sending
        changes.append(telemetry.describe(document))
    if port := telemetry.unattended_port(workspace, document, token):
        changes.append("let the hooks start the telemetry receiver whenever it is not running")

    if status_line:
        is_renewal = has_our_line or commands.is_missing_status_line(current)
        if current and not is_renewal and not force:
            raise TokenbookError(
                f"{settings.path} already has another status line: {current}. To replace it, add"
                " --force (`tokenbook uninstall` brings it back). To keep it, add --no-statusline."
            )
        entry = document.get("statusLine")
        present = current if is_renewal else hooks.own_command(document) or ""
        receipt.command = commands.renewed_status_line(present)
        receipt.replaced = receipt.replaced if has_our_line else entry
        others = entry if isinstance(entry, dict) else {}  # such as `padding`
        document["statusLine"] = others | {"type": "command", "command": receipt.command}
        if document["statusLine"] != entry:
            replacing = f", replacing {current}" if current else ""
            changes.append(f"set statusLine to {receipt.command}{replacing}")
        if REFRESH not in others:
            document["statusLine"][REFRESH] = _REFRESH_SECONDS
            changes.append(
                f"redraw it every {_REFRESH_SECONDS} seconds, so that it follows subagents"
            )
    hook = commands.hook_command()
    if not hooks.own_command(document) and has_our_status_line(workspace, document):
        # Without the same variables, the hooks could fill another ledger than the status line.
        hook = commands.renewed(configured_command(document) or "", hook)
    hooked = budgets.with_needed_hooks(workspace, hooks.with_hooks(document, hook))
    if hooked != document:
        changes += _hook_changes(document, hooked)
    add_server = partial(mcp_server.with_server, hook=hooks.own_command(hooked) or hook)
    client = mcp_server.client_file(workspace) if serves_mcp else None
    if client:
        if not (receipt.before_mcp and mcp_server.own_command(client.document)):
            receipt.before_mcp = mcp_server.state_before(client, hooked, receipt.before_mcp)
        if add_server(client) == client.data:
            client = None
        else:
            changes.append(f"add the MCP server {mcp_server.NAME} to {client.path}")
        if (allowing := mcp_server.with_rules(hooked)) != hooked:
            hooked = allowing
            changes.append("allow the MCP server's tools, which only read")
    elif (earlier := _client_with_our_server(workspace, False)) and (
        add_server(earlier) != earlier.data
    ):
        client = earlier
        changes.append(f"start the MCP server from this copy of tokenbook, in {client.path}")
    written = {
        path: text
        for path, text, present in hooks.slash_commands(workspace.settings_dir)
        if text != present
    }
    changes += [f"write {path}" for path in written]

    def apply() -> str | None:
        if is_edited := hooked != settings.document:
            settings.check_writable()
        if client:
            client.check_writable()
        backup = back_up(settings, workspace.home) if is_edited or is_first else None
        if is_first:
            receipt.backup = backup
        files.replace(_receipt_file(workspace), json.dumps(msgspec.to_builtins(receipt)).encode())
        if client:
            mcp_server.edit(workspace, add_server)
        if token:
            telemetry.keep_token(workspace, token, begins_now=not was_sending)
        if port:
            telemetry.keep_receiver_up(workspace, port)
        for path, text in written.items():
            files.replace(path, text)
        if is_edited:
            settings.save(settings.encoded(hooked))
        return backup

    step = 'ask it "how full is your context?"' if serves_mcp else "type /tokenbook"
    steps = [f"Open Claude Code again, and {step}"]
    if any(path.endswith("caveman-stats.md") for path in written):
        steps.insert(0, _CAVEMAN_STATS)
    return Plan(changes, apply, _link_target(settings, hooked), workspace.settings_dir, steps)


def _hook_changes(before: Document, after: Document) -> list[str]:
    every = (*hooks.EVENTS, *hooks.BETWEEN_TOOLS)
    present, events = set(hooks.own_commands(before, every)), defaultdict(list)
    for name, command in hooks.own_commands(after, every):
        if (name, command) not in present:
            events[command].append(name)
    added = [f"run {command} on {', '.join(names)}" for command, names in events.items()]
    return added or ["remove the hooks between tool calls, which no budget needs"]


def _link_target(settings: ClientSettings, document: Document) -> str | None:
    return settings.path if settings.is_linked and document != settings.document else None


def plan_uninstall(workspace: Workspace) -> Plan:
    settings, receipt = user_settings(workspace), _receipt(workspace)
    document, changes = copy.deepcopy(settings.document), []
    if has_our_status_line(workspace, document):
        if receipt and receipt.replaced is not None:
            document["statusLine"] = receipt.replaced
            changes.append(f"restore statusLine to {json.dumps(receipt.replaced)}")
        else:
            del document["statusLine"]
            changes.append("remove statusLine")
    if (unhooked := hooks.without_hooks(document)) != document:
        document = unhooked
        changes.append("remove tokenbook's hooks")
    quiet = telemetry.without_telemetry(document, receipt.before_telemetry if receipt else {})
    if quiet != document:
        document = quiet
        changes.append("stop sending telemetry to tokenbook")
    noted = receipt.before_mcp if receipt else None
    before_mcp = noted or mcp_server.Before()
    client = _client_with_our_server(workspace, is_expected=noted is not None)
    if client:
        changes.append(f"remove the MCP server {mcp_server.NAME} from {client.path}")
    if (client or noted) and (asking := mcp_server.without_rules(document, before_mcp)) != document:
        document = asking
        changes.append("stop allowing the MCP server's tools")
    removed = [
        path
        for path, _, present in hooks.slash_commands(workspace.settings_dir)
        if present is not None
    ]
    changes += [f"remove {path}" for path in removed]

    def apply() -> str | None:
        backup = None
        if is_edited := document != settings.document:
            settings.check_writable()
        if client:
            client.check_writable()
            mcp_server.edit(workspace, partial(mcp_server.without_server, before=before_mcp))
        if is_edited:
            backup = back_up(settings, workspace.home)
            settings.save(_restored(settings, document, receipt))
        telemetry.keep_receiver_up(workspace, None)
        for path in [*removed, _receipt_file(workspace)]:
            files.remove(path)
        return backup

    return Plan(changes, apply, _link_target(settings, document), workspace.settings_dir)


def _client_with_our_server(workspace: Workspace, is_expected: bool) -> ClientSettings | None:
    """A damaged file that we never changed must not stop the rest from being removed."""
    try:
        client = mcp_server.client_file(workspace)
    except (TokenbookError, OSError):
        if is_expected:
            raise
        return None
    return client if mcp_server.own_command(client.document) else None


def _restored(
    settings: ClientSettings, document: Document, receipt: Receipt | None
) -> bytes | None:
    """The very bytes from before `install` if they say the same, or no file if there was none."""
    if receipt and receipt.backup is None and not document and not settings.is_linked:
        return None
    if receipt and receipt.backup and (original := files.read(receipt.backup)) is not None:
        with suppress(TokenbookError):
            if _says_the_same(parse(receipt.backup, original), document):
                return original
    return settings.encoded(document)


def _says_the_same(original: Document, document: Document) -> bool:
    """An empty list of hooks that we filled goes when ours go, which is no change by the user."""
    if hooks.own_command(original):
        return False
    emptied = hooks.without_hooks(hooks.with_hooks(original, commands.hook_command()))
    return document in (original, emptied)


def _receipt_file(workspace: Workspace) -> str:
    return os.path.join(
        workspace.home, "installs", paths.name_for(os.path.realpath(workspace.settings_dir))
    )


def _receipt(workspace: Workspace) -> Receipt | None:
    """Through `json`, like the settings: msgspec refuses the lone surrogates that they may hold."""
    try:
        return msgspec.convert(json.loads(files.read(_receipt_file(workspace)) or b""), Receipt)
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None
