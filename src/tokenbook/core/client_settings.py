"""The entries of Claude Code's settings.json that we recommend.

`e2e/test_advised_settings.py` shows the effect of each on the requests of client 2.1.358, both
from the user's settings.json and from `--settings`, which is how a trial gives them.
"""

from collections.abc import Iterable
from typing import Any, Literal

Lifetime = Literal["5m", "1h"]

# The client keeps this much of its window free: 20,000 for a reply and 13,000 to spare.
_COMPACTION_RESERVE = 33_000
MIN_COMPACT_AT, DEFAULT_COMPACT_AT, MAX_COMPACT_AT = 67_000, 367_000, 967_000
MIN_BASH_CHARACTERS, DEFAULT_BASH_CHARACTERS, MAX_BASH_CHARACTERS = 4_000, 30_000, 128_000
BASH_NOTE_CHARACTERS, MCP_NOTE_CHARACTERS = 2_250, 1_450  # what stands in for a long result

DEFAULT_AGENT, FORK_AGENT = "general-purpose", "fork"
SONNET, SONNET_ID = "sonnet", "claude-sonnet-5-6"  # an alias, and the model that it stands for


def merged(fragments: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Several of these entries as one: tables are merged, and lists are joined."""
    whole: dict[str, Any] = {}
    for fragment in fragments:
        for key, value in fragment.items():
            if isinstance(value, dict):
                whole[key] = merged([whole.get(key, {}), value])
            else:
                whole[key] = [*whole.get(key, []), *value] if isinstance(value, list) else value
    return whole


def compact_at(tokens: int) -> dict[str, object]:
    """Compact any thread once its context, with the last reply and tool results, reaches `tokens`.

    The client silently ignores a value below the least. A model with a 200,000 window compacts at
    167,000 at the latest. CLAUDE_CODE_AUTO_COMPACT_WINDOW wins over this entry.
    """
    _check_range("the compaction point", tokens, MIN_COMPACT_AT, MAX_COMPACT_AT)
    return {"autoCompactWindow": tokens + _COMPACTION_RESERVE}


def cache_lifetime(lifetime: Lifetime) -> dict[str, object]:
    """For the main thread only. The default is 5m with an API key and 1h with a subscription.

    CLAUDE_CODE_PROMPT_CACHE_TTL and FORCE_PROMPT_CACHING_5M win over this entry.
    """
    return {"promptCacheTtl": lifetime}


def subagent_cache_lifetime(lifetime: Lifetime) -> dict[str, object]:
    """The default is 5m, also with a subscription. FORCE_PROMPT_CACHING_5M wins over this entry."""
    return {"subagentPromptCacheTtl": lifetime}


def subagent_model(model: str) -> dict[str, object]:
    """For every subagent but a fork, even one whose own file names a cheaper model."""
    return {"env": {"CLAUDE_CODE_SUBAGENT_MODEL": model, "CLAUDE_CODE_SUBAGENT_MODEL_FORCE": "1"}}


def default_subagent_model(model: str) -> dict[str, object]:
    """For `general-purpose`, and for custom agents that name no model.

    Explore, Plan, and a call in which the main thread names a model are not changed.
    """
    return {"env": {"CLAUDE_CODE_SUBAGENT_MODEL": model}}


def without_skill(name: str) -> dict[str, object]:
    """The model is not told of it, and `/name` still works. A plugin's skill ignores this.

    The listing is capped at 30,000 characters, or 8,000 for a model with a 200,000 window. While
    it is full, which shows as skills with no description, others take the room and little is saved.
    """
    return {"skillOverrides": {name: "user-invocable-only"}}


def without_mcp_server(name: str) -> dict[str, object]:
    """Leaves out its tools and instructions, whether it is the user's, a project's or a plugin's.

    The name is as configured, or `plugin:PLUGIN:SERVER`. The spelling in tool names, which has `_`
    for `:`, `.` and spaces, does not match.
    """
    return {"deniedMcpServers": [{"serverName": name}]}


def without_agent(name: str) -> dict[str, object]:
    """A built-in agent, a custom one, or a plugin's as `PLUGIN:AGENT`."""
    return {"permissions": {"deny": [f"Agent({name})"]}}


def bash_result_limit(characters: int) -> dict[str, object]:
    """Longer output of a successful command is saved to a file.

    The model then gets its path and a preview.
    """
    _check_range("the limit on Bash output", characters, MIN_BASH_CHARACTERS, MAX_BASH_CHARACTERS)
    return {"bashOutputMaxChars": characters}


def mcp_result_limit(tokens: int) -> dict[str, object]:
    """A result of more than four characters for each of these tokens is saved to a file.

    The model then gets a note. By default, 49,000 characters pass whole.
    """
    return {"env": {"MAX_MCP_OUTPUT_TOKENS": str(tokens)}}


def fast_mode_off() -> dict[str, object]:
    """This can change the model too: fast mode keeps the default model at Opus 5.5, not 5.6."""
    return {"fastMode": False}


def _check_range(what: str, value: int, least: int, greatest: int) -> None:
    if not least <= value <= greatest:
        raise ValueError(f"{what} must be from {least:,} to {greatest:,}, not {value:,}")
