"""Checks the whole chain, from Claude Code's settings to the ledger. It changes nothing."""

import difflib
import json
import os
import shutil
import site
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.settings import KEYS
from tokenbook.engine.book.workspace import Workspace
from tokenbook.ledger.db.database import check_sqlite
from tokenbook.reports.budget.compute import unknown_sources
from tokenbook.setup import budgets, commands, hooks, install, mcp_server, other_agents, telemetry
from tokenbook.setup.agents import Found, agent_findings, found_agents
from tokenbook.setup.checks import FAILED, OK, WARNING, Check, Findings
from tokenbook.setup.client_settings import ClientSettings, user_settings
from tokenbook.setup.history_checks import (
    config_warnings,
    disputed_costs,
    stored_history,
    unpriced_models,
)
from tokenbook.setup.shell import parse_call
from tokenbook.sources.registry import CLAUDE, SOURCES
from tokenbook.statusline import layout
from tokenbook.statusline.background import SYNC_ERROR
from tokenbook.statusline.registry import SEGMENTS

_INSTALL = "tokenbook install"
_PROBE = {"session_id": "doctor", "model": {"display_name": "Probe"}}
_REPORT_PROBE = {"prompt": "/tokenbook daily --json --source claude"}


def examine(workspace: Workspace) -> list[Check]:
    checks: list[Check] = []
    for area, check in _areas(workspace).items():
        try:
            for status, finding, *fix in check(workspace):
                checks.append(Check(area, status, finding, *fix))
        except (TokenbookError, OSError) as error:
            checks.append(Check(area, FAILED, str(error)))
    return checks


def _entry_points(workspace: Workspace) -> Findings:
    yield OK, f"the status line is {commands.status_line_command()}"
    on_path = shutil.which(commands.STATUS_LINE)
    if on_path and not commands.runs_our_status_line(commands.STATUS_LINE):
        yield (
            WARNING,
            f"{on_path} is another tool's",
            "if it is context-stats, run: pip uninstall context-stats",
        )
    if not shutil.which("git"):
        yield (
            WARNING,
            "git is not on PATH, so the status line cannot count changed files",
            "install git",
        )


def _run(
    words: list[str], given: object, workspace: Workspace, home: str, variables: dict[str, str]
) -> tuple[str, str]:
    """A command's output and the end of its errors, with a scratch home."""
    scratch = dict.fromkeys(("HOME", "USERPROFILE", "CLAUDE_CONFIG_DIR", "TOKENBOOK_HOME"), home)
    # A `pip install --user` is found through the real home.
    scratch |= {"TOKENBOOK_BACKGROUND_SYNC": "0", "PYTHONUSERBASE": site.getuserbase()}
    try:
        run = subprocess.run(
            words,
            input=json.dumps(given).encode(),
            capture_output=True,
            env={**workspace.environ, **variables, **scratch},
            timeout=20,
        )
    except subprocess.TimeoutExpired:
        return "", "no answer in 20 seconds"
    return run.stdout.decode("utf-8", "replace"), run.stderr.decode("utf-8", "replace")[-200:]


def _render(workspace: Workspace) -> Findings:
    with tempfile.TemporaryDirectory() as home:
        line, said = _run(commands.status_line_words(), _PROBE, workspace, home, {})
    if "Probe" in line:
        yield OK, "it draws a line for a sample input"
    else:
        yield FAILED, f"it cannot draw a line for a sample input: {said}", "reinstall tokenbook"


def _wiring(workspace: Workspace) -> Findings:
    user = user_settings(workspace)
    command = install.configured_command(user.document)
    if not command:
        yield FAILED, f"{user.path} sets no status line", "tokenbook install"
    elif commands.is_missing_status_line(command) or (
        commands.runs_our_status_line(command) and not commands.can_start(command)
    ):
        yield FAILED, f"the status line's command is gone: {command}", "tokenbook install"
    elif commands.runs_our_status_line(command):
        if (
            isinstance(entry := user.document["statusLine"], dict)
            and entry.get("type") == "command"
        ):
            yield OK, f"{user.path} runs tokenbook's status line"
            if install.REFRESH not in entry:
                yield WARNING, "the status line stands still while a subagent works", _INSTALL
        else:
            yield FAILED, 'statusLine has no "type": "command"', "tokenbook install"
    else:
        yield FAILED, f"the status line is another tool's: {command}", "tokenbook install --force"

    local = [
        os.path.join(workspace.cwd, ".claude", name)
        for name in ("settings.json", "settings.local.json")
    ]
    for settings in (user, *(one for one in map(ClientSettings, local) if one.path != user.path)):
        override = install.configured_command(settings.document)
        if settings is not user and override and not commands.runs_our_status_line(override):
            yield (
                WARNING,
                f"{settings.path} sets another status line for this project: {override}",
                "remove that statusLine",
            )
        if settings.document.get("disableAllHooks") is True:
            yield (
                FAILED,
                f"{settings.path} turns off status lines and hooks",
                "remove disableAllHooks",
            )


def _refusals(workspace: Workspace) -> Findings:
    """Another installation of tokenbook may be too old for this ledger, or fill another one."""
    document = user_settings(workspace).document
    callers = {command: "the hooks" for _, command in hooks.own_commands(document)}
    if not callers and hooks.has_plugin(workspace, "tokenbook"):
        callers["tokenbook hook"] = "the plugin's hooks"
    if line := commands.hook_beside(install.configured_command(document) or ""):
        callers.setdefault(line, "the status line's syncs")
    for command, who in callers.items():
        if command != commands.hook_command() and commands.can_start(command):
            yield from _tried(workspace, command, who)


def _tried(workspace: Workspace, command: str, who: str) -> Findings:
    """It asks for a report from an empty ledger of this one's format, so nothing real changes."""
    call = parse_call(command)
    assert call and call.path
    variables = call.variables
    if (home := variables.get("TOKENBOOK_HOME")) and workspace.path(home) != workspace.home:
        fix = f"to see that history, set TOKENBOOK_HOME={home} in your shell too"
        yield WARNING, f"{who} fill the ledger in {home}, not the one in {workspace.home}", fix
    with tempfile.TemporaryDirectory() as scratch:
        with workspace.changed(home=scratch).ledger():
            pass
        out, said = _run([call.path, *call.args], _REPORT_PROBE, workspace, scratch, variables)
        if '\\"totals\\"' not in out:
            with suppress(ValueError, KeyError, TypeError):
                said = json.loads(out)["reason"].removeprefix("tokenbook: ")
            cause = " ".join(said.split()).replace(scratch, workspace.home) or "it gave no answer"
            finding = f"{who} run another copy of tokenbook, which cannot open this ledger"
            yield FAILED, f"{finding}: {command}. It says: {cause}", "tokenbook install"


def _hooks(workspace: Workspace) -> Findings:
    document = user_settings(workspace).document
    command = hooks.own_command(document)
    refusals = list(_refusals(workspace))
    yield from refusals
    if any(status == FAILED for status, *_ in refusals):
        return
    if gone := [one for _, one in hooks.own_commands(document) if not commands.can_start(one)]:
        yield FAILED, f"the hooks' command is gone: {gone[0]}", "tokenbook install"
    elif command and any(
        present is None for _, _, present in hooks.slash_commands(workspace.settings_dir)
    ):
        yield WARNING, "a slash command's file is missing", "tokenbook install"
    elif command:
        yield OK, f"the hooks run {command}"
    elif hooks.are_installed(workspace):
        yield OK, "this project's settings run the hooks. Other projects have none"
    elif not hooks.has_plugin(workspace, "tokenbook"):
        yield (
            WARNING,
            "tokenbook's hooks are not set, so /tokenbook and budgets do not work",
            "tokenbook install",
        )
    elif shutil.which("tokenbook"):
        yield OK, "the plugin is enabled"
    else:
        yield FAILED, "the plugin is enabled, but tokenbook is not on PATH", "tokenbook install"
    if hooks.has_caveman(workspace):
        yield OK, "caveman answers /caveman-stats. For tokenbook's, use /tokenbook modes"


def _mcp_server(workspace: Workspace) -> Findings:
    yield from (findings := list(mcp_server.health(workspace)))
    if findings and findings[0][0] == OK:
        command = mcp_server.own_command(mcp_server.client_file(workspace).document) or ""
        if (hook := f"{command.removesuffix(' mcp')} hook") != commands.hook_command():
            yield from _tried(workspace, hook, "the MCP server's tools")


def _other_agents(workspace: Workspace) -> Findings:
    yield from other_agents.health(workspace, bool(budgets.needed_hooks(workspace, "codex")))
    for name in other_agents.agents_here(workspace):
        command = other_agents.AGENTS[name].command(workspace) or ""
        if command != commands.hook_command("--agent", name) and commands.can_start(command):
            plain = command.removesuffix(f" --agent {name}")
            yield from _tried(workspace, plain, f"the hooks of {SOURCES[name].title}")


def _settings(workspace: Workspace) -> Findings:
    settings, path = workspace.settings(), paths.settings_file(workspace.settings_dir)
    for line, key, what in settings.mistakes:
        unknown = key and key not in KEYS
        yield (
            WARNING,
            f"{path}:{line}: {what}",
            _suggestion(key, KEYS) if unknown else "edit that line",
        )
    if unknown_source := unknown_sources(settings):
        yield WARNING, f"{path}: {unknown_source}", "edit that line"
    names = [name for line in layout.chosen_lines(settings) for name in line]
    for name in (name for name in names if name not in SEGMENTS):
        yield WARNING, f"{path}: unknown segment {name!r}", _suggestion(name, SEGMENTS)
    if settings.has_file:
        yield OK, f"{path} sets {counted(len(settings.given), 'key')}"
    else:
        yield OK, f"there is no {path}, so the defaults apply"


def _suggestion(typed: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(typed, list(known), 1)
    return f"did you mean {close[0]}?" if close else "remove it"


def _state(workspace: Workspace, has_claude: bool) -> Findings:
    claude = workspace.settings_dir
    folders = [("status line's files", paths.state_dir(claude))] if has_claude else []
    for what, folder in [*folders, ("history", workspace.home)]:
        existing = os.path.abspath(folder)
        while not os.path.lexists(existing):
            existing = os.path.dirname(existing)
        if not os.path.isdir(existing):
            yield (
                FAILED,
                f"{existing} is in the way: the {what} must have a folder there",
                "move it",
            )
        elif not os.access(existing, os.W_OK):
            yield (
                FAILED,
                f"{existing} is not writable, so the {what} cannot be saved",
                "change its permissions",
            )
        else:
            yield OK, f"the {what} can be written to {folder}"
    if error := files.read(os.path.join(paths.live_dir(claude, workspace.home), SYNC_ERROR)):
        cause = error.decode("utf-8", "replace")
        yield WARNING, f"the last background sync failed: {cause}", "tokenbook sync"


def _transcripts(workspace: Workspace, agents: dict[str, Found], has_claude: bool) -> Findings:
    folder = os.path.join(workspace.settings_dir, CLAUDE.folder)
    if not has_claude:
        found = f"{workspace.settings_dir} has no logs or settings of {CLAUDE.title}"
        yield OK, f"{found}, so its status line and hooks are not checked"
    elif not agents.get(CLAUDE.name, Found()).files:
        yield (
            WARNING,
            f"none was found in {folder}",
            "use Claude Code once, or set CLAUDE_CONFIG_DIR",
        )
    yield from agent_findings(agents)


def _ledger(workspace: Workspace) -> Findings:
    check_sqlite()
    path = paths.ledger_file(workspace.home)
    if not os.path.exists(path):
        yield OK, f"the first report or sync will make {path}"
        return
    with workspace.ledger() as ledger:
        ledger.check()
    yield OK, f"{path} is not damaged"


def _prices(workspace: Workspace) -> Findings:
    yield OK, f"tokenbook has prices for {counted(len(workspace.prices().models), 'model')}"
    yield from unpriced_models(workspace)
    yield from disputed_costs(workspace)


def _config(workspace: Workspace) -> Findings:
    if not os.path.exists(path := paths.config_file(workspace.home)):
        yield OK, f"there is no {path}, and none is needed"
        return
    workspace.config()
    yield OK, f"{path} can be read"
    for finding, fix in config_warnings(workspace):
        yield WARNING, finding, fix


_OF_CLAUDE_CODE = {
    "Entry points": _entry_points,
    "Status line render": _render,
    "Claude Code settings": _wiring,
    "Hooks": _hooks,
    "MCP server": _mcp_server,
}


def _areas(workspace: Workspace) -> dict[str, Callable[[Workspace], Findings]]:
    agents = found_agents(workspace)
    # Someone with no sign of any agent is taken to be setting up Claude Code.
    has_claude = (
        not (agents or other_agents.agents_here(workspace))
        or bool(agents.get(CLAUDE.name, Found()).files)
        or os.path.exists(os.path.join(workspace.settings_dir, "settings.json"))
    )
    return {
        **(_OF_CLAUDE_CODE if has_claude else {}),
        "Other agents": _other_agents,
        "Budgets": budgets.health,
        "statusline.conf": _settings,
        "Runtime state": partial(_state, has_claude=has_claude),
        "Transcripts": partial(_transcripts, agents=agents, has_claude=has_claude),
        "Ledger": _ledger,
        "Stored history": stored_history,
        "Telemetry": telemetry.health,
        "Prices": _prices,
        "config.toml": _config,
    }
