"""`budget set` and `budget unset`, and the hooks that budgets need while a prompt runs."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from tokenbook.agent_settings.document import value_at
from tokenbook.core import budgets, files, paths
from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.hook_events import AFTER_TOOLS, BEFORE_TOOL
from tokenbook.core.settings import BUDGET_KEYS, KEYS
from tokenbook.engine.book.workspace import BUDGETS, Workspace
from tokenbook.reports.budget.standings import chosen_rules
from tokenbook.setup import commands, hooks, other_agents
from tokenbook.setup.checks import OK, WARNING, Findings
from tokenbook.setup.client_settings import Document, back_up, user_settings
from tokenbook.setup.other_agents import AGENTS, Wanted
from tokenbook.sources.registry import CLAUDE, SOURCES
from tokenbook.sources.source import HALT_TURN
from tokenbook.statusline import hook_notes

Chosen = dict[str, tuple[float, bool]]  # by kind, the amount and whether it stops

_SPELLINGS = {"5h": "five_hour", "7d": "seven_day", "subagent": "subagents"}
_SPELLINGS |= {"daily": "day", "weekly": "week", "monthly": "month"}
_BEFORE_A_KIND = re.compile(r"[\s,;]+(?=[\w-]+\s*[=:])")
_BEFORE_AN_AMOUNT = re.compile(r"\s*[=:]\s*|\s+")
_MEANINGS = {
    "prompt": "a prompt, with its subagents, costs {}",
    "subagents": "the subagents of one prompt number more than {}",
    "session": "a session costs {}",
    "day": "a day costs {}",
    "week": "a week costs {}",
    "month": "a month costs {}",
    "five_hour": "{} of the 5-hour limit is used",
    "seven_day": "{} of the 7-day limit is used",
    "cold": "a prompt would first pay {} to rebuild an expired cache",
    "context": "the context is {} full",
}
_INSTALL = "tokenbook install"


def set_budgets(workspace: Workspace, typed: Sequence[str], stops: bool) -> list[str]:
    """Returns what to tell the user."""
    new = dict(_amount(one, stops) for one in _BEFORE_A_KIND.split(" ".join(typed)))
    chosen: Chosen = {}
    with suppress(ValueError):  # a damaged file is written afresh, as its error says
        chosen = budgets.chosen(workspace.home)
    said = _save(workspace, chosen | new)
    action = "Stops" if stops else "Warns"
    lines = [
        f"{action} when {_MEANINGS[kind].format(budgets.amount_text(kind, amount))}."
        for kind, (amount, _) in new.items()
    ]
    lines.append("This counts every agent" + ("." if stops else ". To stop there, add --stop."))
    return [*lines, *said, *_gaps(workspace, new, stops)]


def unset_budgets(workspace: Workspace, typed: Sequence[str]) -> list[str]:
    """With none named, all of them."""
    kinds, chosen = [_kind(word.partition("=")[0]) for word in typed], Chosen()
    try:
        chosen = budgets.chosen(workspace.home)
    except ValueError as error:
        if kinds:
            raise TokenbookError(str(error)) from error
    going = [kind for kind in chosen if kind in kinds or not kinds]
    said = _save(workspace, {kind: one for kind, one in chosen.items() if kind not in going})
    lines = [f"Removed: {', '.join(going)}." if going else "`budget set` had set no such budget."]
    settings, path = workspace.settings(), paths.settings_file(workspace.settings_dir)
    for key in BUDGET_KEYS:
        if settings[key] and (key.removeprefix("budget_") in kinds or not kinds):
            lines.append(f"{key} in {path} still warns. To remove it, delete that line.")
    return [*lines, *said]


def _kind(typed: str) -> str:
    name = typed.strip(",").lower().replace("-", "_").removeprefix("budget_")
    if (name := _SPELLINGS.get(name, name)) not in budgets.KINDS:
        raise BadInput(f"{typed!r} is not a budget. The kinds are {', '.join(budgets.KINDS)}.")
    return name


def _amount(word: str, stops: bool) -> tuple[str, tuple[float, bool]]:
    typed, text = [*_BEFORE_AN_AMOUNT.split(word.strip(",; "), 1), ""][:2]
    kind = _kind(typed)
    if kind == "context" and stops:
        raise BadInput("the context budget only warns, since compacting is the cure. Omit --stop.")
    if kind == "subagents":
        if not (text.isascii() and text.isdecimal() and len(text) < 7):
            raise BadInput("subagents must be a whole number, as in subagents=10.")
        return kind, (int(text), stops)
    is_share = kind in budgets.SHARES
    if not (is_share or text.strip("0.")):  # what a shell leaves of $5 or $10
        raise BadInput(
            f"{kind} has no amount. Write it without a $, which your shell reads: {kind}=10."
            f" To remove that budget, run: tokenbook budget unset {kind}"
        )
    try:
        parse: Callable[[str], Any] = KEYS["budget_context" if is_share else "budget_day"][1]
        amount = parse(text)
    except ValueError as wanted:
        example = f"{kind}={'90%' if is_share else 10}"
        raise BadInput(
            f"{kind} must be {str(wanted).removesuffix(', or off')}: {example}"
        ) from None
    if not amount:
        raise BadInput(f"to remove that budget, run: tokenbook budget unset {kind}")
    return kind, (amount, stops)


def _save(workspace: Workspace, chosen: Chosen) -> list[str]:
    """The agents' files are read first, so that one that cannot be edited changes nothing."""
    settings, said = user_settings(workspace), []
    document = settings.document
    if hooks.run_in_every_project(document):
        document = with_needed_hooks(workspace, document, chosen)
    else:  # they would halt prompts where no hook lets a person go on
        document = hooks.without_hooks(document, hooks.BETWEEN_TOOLS)
    if is_edited := document != settings.document:
        settings.check_writable("")
        data = settings.encoded(document)
        said.append(f"Updated the hooks that run between tool calls, in {settings.path}.")
    edits = []
    for name in other_agents.agents_here(workspace):
        agent = AGENTS[name]
        if agent.command(workspace):
            wanted = Wanted(True, None, bool(needed_hooks(workspace, name, chosen)))
            edits += (own := list(agent.edits(workspace, wanted)))
            said += [f"Updated {edit.file.path}." for edit in own]
            if own and wanted.between_tools and agent.next_step:
                said.append(agent.next_step)
    for edit in edits:
        edit.file.check_writable()
    path = budgets.chosen_file(workspace.home)
    if chosen:
        stored = {kind: {"amount": one[0], "stop": one[1]} for kind, one in chosen.items()}
        files.replace(path, json.dumps(stored, indent=2).encode() + b"\n")
    else:
        files.remove(path)
    if is_edited:
        back_up(settings, workspace.home)
        settings.save(data)
    other_agents.carry_out(workspace, edits)
    return said


def _has_hooks(workspace: Workspace) -> bool:
    return hooks.are_installed(workspace) or hooks.has_plugin(workspace, "tokenbook")


def needed_hooks(workspace: Workspace, source: str, chosen: Chosen | None = None) -> dict[str, str]:
    """The events between tool calls that an agent's budgets need, each with its tools."""
    if chosen is None:
        chosen = {}
        with suppress(ValueError):
            chosen = budgets.chosen(workspace.home)
    is_written = any(map(workspace.settings().__getitem__, BUDGET_KEYS))
    with suppress(TokenbookError):
        is_written = is_written or bool(workspace.config().budgets)
    needed = {}
    if chosen.keys() - {"cold"} or (is_written and source in workspace.sources_for(BUDGETS)):
        needed[AFTER_TOOLS] = ""
    if "subagents" in chosen:
        needed[BEFORE_TOOL] = "Agent|Task"
    return needed


def with_needed_hooks(
    workspace: Workspace, document: Document, chosen: Chosen | None = None
) -> Document:
    """Claude Code's settings. A plugin's hooks are fixed, so the plugin relies on these too."""
    command = hooks.own_command(document) or commands.hook_command()
    return hooks.with_budget_hooks(document, command, needed_hooks(workspace, CLAUDE.name, chosen))


def _gaps(workspace: Workspace, new: Chosen, stops: bool) -> Iterator[str]:
    """Where the budget cannot do all that it says."""
    others = other_agents.agents_here(workspace)
    unhooked = [name for name in others if not AGENTS[name].command(workspace)]
    has_hooks = _has_hooks(workspace)
    if not has_hooks and (os.path.isdir(workspace.settings_dir) or not others):
        unhooked.insert(0, CLAUDE.name)
    for name in unhooked:
        yield f"Nothing warns or stops in {SOURCES[name].title} until you run: {_INSTALL}"
    document = user_settings(workspace).document
    if has_hooks and not hooks.run_in_every_project(document):
        yield (
            "Claude Code checks it only in this project, and not while a prompt runs,"
            f" until you run: {_INSTALL}"
        )
    line = str(value_at(document, ("statusLine", "command"), ""))
    if has_hooks and new.keys() & budgets.LIMITS and not commands.runs_our_status_line(line):
        yield "Claude Code tells its limits only to a status line. This budget needs ours to run."
    for name in others:
        if stops and HALT_TURN not in SOURCES[name].abilities:
            yield (
                f"{SOURCES[name].title} cannot halt a running turn. There, a stop refuses every"
                " tool, asks the model to end its turn, and holds the next prompt."
            )


def health(workspace: Workspace) -> Findings:
    """For `doctor`. Nothing, for someone who has no budget."""
    chosen, needed = chosen_rules(workspace), needed_hooks(workspace, CLAUDE.name)
    if (chosen or needed) and (fault := files.read(hook_notes.fault_file(workspace.home))):
        cause = fault.decode("utf-8", "replace")
        yield WARNING, f"a hook's last check of the budgets failed: {cause}", "tokenbook budget"
    elif chosen:
        yield OK, f"`budget set` has set {', '.join(rule.name for rule in chosen)}"
    with suppress(TokenbookError):  # another check names a mistake in the settings
        document = user_settings(workspace).document
        present = {name for name, _ in hooks.own_commands(document, hooks.BETWEEN_TOOLS)}
        if _has_hooks(workspace) and needed.keys() - present:
            yield WARNING, "Claude Code checks no budget while a prompt runs", _INSTALL
