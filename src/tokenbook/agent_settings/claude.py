"""Claude Code's settings, as client 2.1.358 reads them."""

import os
import sys
from collections.abc import Collection, Mapping

from tokenbook.agent_settings.document import JSON
from tokenbook.agent_settings.levers import (
    FIXED,
    PROJECT,
    USER,
    Entries,
    Entry,
    Levers,
    Lifetime,
    Model,
    ResultLimit,
    SettingsFile,
    SubagentMove,
    efforts_below,
    models_below,
)
from tokenbook.model.records import AGENT, MCP_SERVER, MCP_TOOL, SKILL

# The client keeps this much of its window free: 20,000 for a reply and 13,000 to spare.
_COMPACTION_RESERVE = 33_000
MIN_COMPACT_AT, DEFAULT_COMPACT_AT, MAX_COMPACT_AT = 67_000, 367_000, 967_000
MIN_BASH_CHARACTERS, DEFAULT_BASH_CHARACTERS, MAX_BASH_CHARACTERS = 4_000, 30_000, 128_000
_BASH_NOTE, _MCP_NOTE = 2_250, 1_450  # the characters that stand in for a long result

DEFAULT_AGENT, FORK_AGENT = "general-purpose", "fork"
MANAGED_VARIABLE = "CLAUDE_CODE_MANAGED_SETTINGS_PATH"
_MANAGED = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}.get(sys.platform, "/etc/claude-code")
_TO_A_FILE = "A longer result then goes to a file, and the agent gets a note with its path."


def managed_folder(environ: Mapping[str, str]) -> str:
    return environ.get(MANAGED_VARIABLE) or _MANAGED


class ClaudeLevers(Levers):
    file_name = "settings.json"
    has_env = has_trials = True
    memory_file, read_tool = "CLAUDE.md", "Read"
    unmovable_agents = (FORK_AGENT,)
    after_a_break = (
        "When you come back to a new task, type /clear first. If you will continue a long task,"
        " type /compact before the break, while the cache is still active."
    )
    fast_remark = (
        "Do it between sessions. After a change of speed, you pay to write the whole context to the"
        " cache again."
    )
    fast_risk = (
        "Replies come more slowly. If you have not chosen a model, Claude Code's default model may"
        " change too."
    )
    compaction_points = MIN_COMPACT_AT, MAX_COMPACT_AT
    compaction_remark = (
        "The number in the setting is larger, because Claude Code keeps some room free. If it"
        ' stops with "Autocompact is thrashing", raise the number.'
    )
    # A tool is here only if no ordinary work, question to the user or safeguard depends on it.
    spare_tools = {  # noqa: RUF012
        "Workflow": "runs scripts that direct many subagents",
        "ScheduleWakeup": "paces /loop",
        "ReportFindings": "shows a code review's findings as a list",
        "ListAgents": "lists other sessions to send messages to",
        "NotebookEdit": "edits Jupyter notebooks",
        "CronCreate": "schedules a prompt",
        "CronDelete": "cancels a scheduled prompt",
        "CronList": "lists scheduled prompts",
        "RemoteTrigger": "manages agents that run in the cloud",
        "Artifact": "publishes a page on claude.ai",
        "DesignSync": "exchanges designs with claude.ai",
        "TeamCreate": "starts a team of agents",
        "TeamDelete": "ends a team of agents",
    }

    def files(self, folder: str, project: str, environ: Mapping[str, str]) -> list[SettingsFile]:
        found = [SettingsFile(os.path.join(folder, "settings.json"), USER, JSON, True)]
        if project:
            shared = os.path.join(project, ".claude", "settings.json")
            local = os.path.join(project, ".claude", "settings.local.json")
            found += [SettingsFile(shared, PROJECT, JSON, True), SettingsFile(local, PROJECT, JSON)]
        managed = os.path.join(managed_folder(environ), "managed-settings")
        more = sorted(os.listdir(f"{managed}.d")) if os.access(f"{managed}.d", os.R_OK) else []
        fixed = [f"{managed}.json", *(os.path.join(f"{managed}.d", name) for name in more)]
        return found + [SettingsFile(one, FIXED, JSON) for one in fixed if one.endswith(".json")]

    def compact_at(self, tokens: int, models: Collection[Model] = ()) -> Entries:
        """For any thread, once its context with the last reply and tool results reaches `tokens`.

        The client silently ignores a value below the least. A model with a 200,000 window compacts
        at 167,000 at the latest. `/autocompact` writes the entry of one model.
        """
        _check_range("the compaction point", tokens, MIN_COMPACT_AT, MAX_COMPACT_AT)
        key = "autoCompactWindow"
        entry = Entry(
            (key,),
            tokens + _COMPACTION_RESERVE,
            "limit",
            stronger=tuple(("modelSettings", one, key) for one in sorted({m.name for m in models})),
            variable="CLAUDE_CODE_AUTO_COMPACT_WINDOW",
            off_by_variables=("DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"),
            off_by=((("autoCompactEnabled",), False),),
        )
        return (entry,)

    def cache_lifetime(self, lifetime: Lifetime, is_main: bool) -> Entries:
        """The default is 5m, but for the main thread of a subscription."""
        key, variable = "promptCacheTtl", "CLAUDE_CODE_PROMPT_CACHE_TTL"
        if not is_main:
            key, variable = "subagentPromptCacheTtl", "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL"
        off = ("FORCE_PROMPT_CACHING_5M",) if lifetime == "1h" else ()
        return (Entry((key,), lifetime, variable=variable, off_by_variables=off),)

    def main_model(self, target: str, current: Model) -> Entries:
        if not (alias := _alias(target)):
            return ()
        return (Entry(("model",), alias, "name", models_below(alias), variable="ANTHROPIC_MODEL"),)

    def subagent_moves(
        self, target: str, costly: Collection[str], every: Collection[str], current: Model
    ) -> list[SubagentMove]:
        if not (alias := _alias(target)):
            return []
        default = Entry(("env", "CLAUDE_CODE_SUBAGENT_MODEL"), alias, "name", models_below(alias))
        force = Entry(("env", "CLAUDE_CODE_SUBAGENT_MODEL_FORCE"), "1")
        moves = [
            SubagentMove(
                (DEFAULT_AGENT,),
                (default,),
                DEFAULT_AGENT,
                "It also applies to subagents of your own that name no model. If the agent asks"
                " for a model when it starts a subagent, that model is still used, so you may save"
                " less.",
            ),
            SubagentMove(
                tuple(sorted(every)),
                (default, force),
                "all",
                "It overrides every subagent's own model, even a cheaper one. The figure includes"
                " that effect.",
                is_forced=True,
            ),
        ]
        return moves if DEFAULT_AGENT in costly else moves[1:]

    def effort(self, level: str, model: Model) -> Entries:
        """In the user's file, `effortLevel` alone does nothing. Subagents inherit the effort."""
        own = ("modelSettings", model.name, "effortLevel")
        entry = Entry(
            own,
            level,
            further=efforts_below(level),
            ceiling=("maxEffortLevel",),
            project_keys=own[-1:],
            stronger=(own,),
            variable="CLAUDE_CODE_EFFORT_LEVEL",
        )
        return (entry,)

    def standard_speed(self) -> Entries:
        """This can change the model too: fast mode keeps the default at Opus 5.5, not 5.6."""
        return (Entry(("fastMode",), False),)

    def result_limits(self, characters: int) -> list[ResultLimit]:
        """The limit on Bash is known to work only for a command that succeeds."""
        bash = Entry(("bashOutputMaxChars",), characters, "limit")
        mcp = Entry(("env", "MAX_MCP_OUTPUT_TOKENS"), str(characters // 4), "limit")
        limits = [ResultLimit("mcp_results", "MCP", f"{MCP_TOOL}*", _MCP_NOTE, (mcp,), _TO_A_FILE)]
        if MIN_BASH_CHARACTERS <= characters <= MAX_BASH_CHARACTERS:
            limits.insert(
                0, ResultLimit("bash_results", "Bash", "Bash", _BASH_NOTE, (bash,), _TO_A_FILE)
            )
        return limits

    def without(self, kind: str, name: str) -> Entries:
        """A skill can still be typed as `/name`, and a plugin's skill ignores its entry.

        A server's name is as configured, or `plugin:PLUGIN:SERVER`. The spelling in tool names,
        which has `_` for `:`, `.` and spaces, does not match.
        """
        if kind == SKILL:
            return (Entry(("skillOverrides", name), "user-invocable-only"),)
        if kind == MCP_SERVER:
            return (Entry(("deniedMcpServers",), {"serverName": name}, "item"),)
        rule = f"Agent({name})" if kind == AGENT else name
        only_managed = (("allowManagedPermissionRulesOnly",), True)
        return (Entry(("permissions", "deny"), rule, "item", off_by=(only_managed,)),)


def _alias(model: str) -> str:
    """The family's name, which stands for its newest model on any provider."""
    return model.split("-")[1] if model.startswith("claude-") else ""


def _check_range(what: str, value: int, least: int, greatest: int) -> None:
    if not least <= value <= greatest:
        raise ValueError(f"{what} must be from {least:,} to {greatest:,}, not {value:,}")
