"""Every agent whose logs we read. An entry here is all that the rest of tokenbook knows of it.

The entries are data, so an agent that is absent, or whose files have not changed, costs no import.
"""

import os
from functools import partial
from typing import Final

from tokenbook.core import paths
from tokenbook.sources import source as able
from tokenbook.sources.places import HOME_VARIABLES, Place
from tokenbook.sources.source import (
    DATABASE,
    DOCUMENT,
    LINES,
    ZSTD_LINES,
    Format,
    Lazy,
    SideFiles,
    Source,
)

SOURCES: dict[str, Source] = {}


def register(source: Source) -> Source:
    SOURCES[source.name] = source
    return source


def sources_with(ability: str | None) -> list[str]:
    """With None, every source."""
    return [name for name, one in SOURCES.items() if ability is None or ability in one.abilities]


def variables() -> list[str]:
    """Every environment variable that moves a folder of any source."""
    return sorted({*HOME_VARIABLES, *(name for one in SOURCES.values() for name in one.variables)})


STATE_PREFIX, STATE_SUFFIX = "statusline", ".state"


def _find_state_files(directory: str) -> list[str]:
    """Those in the old place first, so that the newer file wins a row that both have."""
    return [
        os.path.join(folder, name)
        for folder in filter(os.path.isdir, (directory, paths.state_dir(directory)))
        for name in sorted(os.listdir(folder))
        if name.startswith(STATE_PREFIX) and name.endswith(STATE_SUFFIX)
    ]


def _find_caveman_file(name: str, directory: str) -> list[str]:
    """caveman refuses these files if they are links, so a link is not its data."""
    path = os.path.join(directory, name)
    return [] if os.path.islink(path) else [path]


STATE_FILES = SideFiles("samples", 1, _find_state_files, Lazy(".status_line", "parse_state_file"))
MODE_LOG = SideFiles(
    "mode_changes",
    1,
    partial(_find_caveman_file, ".caveman-mode-log.jsonl"),
    Lazy(".caveman", "parse_log"),
    is_needed_for_one_file=True,
)
HISTORY = SideFiles(
    "past_reports",
    2,
    partial(_find_caveman_file, ".caveman-history.jsonl"),
    Lazy(".caveman", "parse_history"),
)


def _data_of(agent: str, database: str) -> Place:
    """The database that a variable names, or else the agent's folder of data."""
    folders = (f"$XDG_DATA_HOME/{agent}", f"~/.local/share/{agent}")
    return (*(f"{folder}/{database}" for folder in folders), *folders)


_STOPS = (able.HOLD_PROMPT, able.HALT_TURN, able.REFUSE_TOOL)
_OPENCLAW_CODEX = "agents/*/agent/codex-home"
_CLAUDE_AT_COPILOT: Final = ("cache_write", "github-copilot", "claude")
_COWORK = "Claude/local-agent-mode-sessions"

CLAUDE = register(
    Source(
        "claude",
        version=4,
        directory=("$CLAUDE_CONFIG_DIR", "~/.claude"),
        folder="projects",
        formats=(
            Format((".jsonl", ".jsonl.record"), LINES, Lazy(".claude.parser", "TranscriptParser")),
        ),
        # Cowork's on Linux, macOS, Windows and from its store, then Xcode's.
        other_places=(
            (f"$XDG_CONFIG_HOME/{_COWORK}", f"~/.config/{_COWORK}"),
            (f"~/Library/Application Support/{_COWORK}",),
            (f"$APPDATA/{_COWORK}", f"~/AppData/Roaming/{_COWORK}"),
            (
                f"$LOCALAPPDATA/Packages/Claude_*/LocalCache/Roaming/{_COWORK}",
                f"~/AppData/Local/Packages/Claude_*/LocalCache/Roaming/{_COWORK}",
            ),
            ("~/Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig",),
        ),
        # Below Cowork's folder: an organisation, an account, then a directory for each task.
        # The `audit.jsonl` beside that directory repeats its usage.
        nested=("*/*/local_*/.claude", "*/*/*/local_*/.claude"),
        side_files=(STATE_FILES, MODE_LOG, HISTORY),
        abilities=frozenset(
            {
                able.CACHE,
                able.COUNTERS,
                able.INPUTS,
                able.LIMITS,
                able.MEMORY_FILES,
                able.MODES,
                able.STATUS_LINE,
                *_STOPS,
            }
        ),
        companions=Lazy(".claude.files", "companions"),
        session_of=Lazy(".claude.files", "session_of"),
        openings=Lazy(".claude.words", "openings"),
        title="Claude Code",
        levers=Lazy("tokenbook.agent_settings.claude", "ClaudeLevers"),
        blind_spots=(
            "Its transcripts leave out some requests, such as those for titles and web searches.",
            "It deletes transcripts after 30 days by default. Run tokenbook more often than that.",
        ),
    )
)

register(
    Source(
        "codex",
        version=4,
        directory=("$CODEX_HOME", "~/.codex"),
        folder="sessions",
        formats=(
            Format((".jsonl",), LINES, Lazy(".codex.parser", "RolloutParser")),
            Format((".jsonl.zst",), ZSTD_LINES, Lazy(".codex.parser", "RolloutParser")),
        ),
        archives=("archived_sessions",),
        # The turns that OpenClaw runs through Codex.
        other_places=(
            (f"$OPENCLAW_STATE_DIR/{_OPENCLAW_CODEX}", f"~/.openclaw/{_OPENCLAW_CODEX}"),
        ),
        logged_since=(("cache_write", (0, 147)),),
        abilities=frozenset(
            {able.CACHE, able.INPUTS, able.LIMITS, able.TALLIES, able.HOLD_PROMPT, able.REFUSE_TOOL}
        ),
        openings=Lazy(".codex.words", "openings"),
        title="Codex CLI",
        levers=Lazy("tokenbook.agent_settings.codex", "CodexLevers"),
        blind_spots=(
            "Before version 0.147 it logs no cache writes. They are counted as input.",
            "Older versions do not log what a compaction used, and none logs a search's fee.",
        ),
    )
)

register(
    Source(
        "gemini",
        version=3,
        directory=("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
        folder="tmp",
        formats=(
            Format((".jsonl",), LINES, Lazy(".gemini", "ChatParser")),
            Format((".json",), DOCUMENT, Lazy(".gemini", "ChatParser")),
        ),
        inside="chats",
        other_places=(("~/.cache/.gemini",),),  # when it runs in a sandbox
        not_logged=("cache_write",),
        abilities=frozenset({able.CACHE}),
        openings=Lazy(".gemini", "openings"),
        title="Gemini CLI",
        blind_spots=(
            "The requests with which it chooses a model are not logged.",
            "It deletes chats after 30 days by default. Run tokenbook more often than that.",
        ),
    )
)

register(
    Source(
        "opencode",
        version=2,
        directory=_data_of("opencode", "$OPENCODE_DB"),
        folder="",
        formats=(
            Format((".db",), DATABASE, Lazy(".opencode.database", "Parser")),
            Format((".json",), DOCUMENT, Lazy(".opencode.old_files", "Parser")),
        ),
        patterns=("opencode.db", "opencode-*.db", "storage/message/*/*.json"),
        abilities=frozenset({able.CACHE, able.INPUTS, able.TALLIES, *_STOPS}),
        not_logged_through=(_CLAUDE_AT_COPILOT,),
        openings=Lazy(".opencode.database", "openings"),
        title="OpenCode",
        levers=Lazy("tokenbook.agent_settings.opencode", "OpenCodeLevers"),
        blind_spots=(
            "The request that gives a session its title is not logged.",
            "It does not log the git branch, or how long a cache write lasts.",
        ),
    )
)

register(
    Source(
        "kilo",
        version=1,
        directory=_data_of("kilo", "$KILO_DB"),
        folder="",
        formats=(Format((".db",), DATABASE, Lazy(".opencode.database", "KiloParser")),),
        patterns=("kilo.db", "kilo-*.db", "opencode-*.db"),
        abilities=frozenset({able.CACHE, able.INPUTS, able.TALLIES}),
        not_logged_through=(_CLAUDE_AT_COPILOT,),
        openings=Lazy(".opencode.database", "openings"),
        title="Kilo",
        blind_spots=(
            "The request that gives a session its title is not logged.",
            "Its editor extension is counted from version 7 on.",
        ),
    )
)

register(
    Source(
        "copilot",
        version=3,
        directory=("$COPILOT_HOME", "~/.copilot"),
        folder="",
        formats=(
            Format((".jsonl",), LINES, Lazy(".copilot", "EventParser")),
            Format((".db",), DATABASE, Lazy(".copilot", "StoreParser")),
        ),
        patterns=("session-store.db", "session-state/*/events.jsonl"),
        abilities=frozenset({able.CACHE}),
        openings=Lazy(".copilot", "openings"),
        title="GitHub Copilot CLI",
        blind_spots=(
            "Costs are the credits that GitHub billed where those are logged, or else list prices.",
            "Before version 1.0.70 it logs only totals, so each request has the average size.",
            "Copilot in an editor is not counted.",
        ),
    )
)

register(
    Source(
        "pi",
        version=2,
        directory=(
            "$PI_CODING_AGENT_SESSION_DIR",
            "$PI_CODING_AGENT_DIR/sessions",
            "~/.pi/agent/sessions",
        ),
        folder="",
        formats=(Format((".jsonl",), LINES, Lazy(".pi", "Parser")),),
        other_places=(
            (
                "$PI_CODING_AGENT_DIR/settings.json#sessionDir",
                "~/.pi/agent/settings.json#sessionDir",
            ),
            ("./.pi/settings.json#sessionDir",),
        ),
        abilities=frozenset({able.CACHE}),
        openings=Lazy(".pi", "openings"),
        title="pi",
        blind_spots=(
            "A compaction counts as one response of the session's model, even if it took"
            " two requests.",
            "The requests of a tool count as one response, which is unpriced if it names no model.",
            "It logs no git branch.",
        ),
    )
)

register(
    Source(
        "qwen",
        version=2,
        directory=("$QWEN_RUNTIME_DIR", "$QWEN_HOME", "~/.qwen"),
        folder="projects",
        formats=(Format((".jsonl",), LINES, Lazy(".qwen", "Parser")),),
        inside="chats",
        not_logged=("cache_write",),
        abilities=frozenset({able.CACHE}),
        openings=Lazy(".qwen", "openings"),
        title="Qwen Code",
        blind_spots=(
            "Cache writes have no count of their own. They are counted as input.",
            "Prompt suggestions and side queries are not logged.",
        ),
    )
)

register(
    Source(
        "kimi",
        version=2,
        directory=("$KIMI_CODE_HOME", "~/.kimi-code"),
        folder="sessions",
        formats=(Format((".jsonl",), LINES, Lazy(".kimi", "Parser")),),
        patterns=("*/*/agents/*/wire.jsonl", "*/*/wire.jsonl"),
        other_places=(("~/.kimi",),),  # the older Kimi CLI's, whose usage is reported as a problem
        abilities=frozenset({able.CACHE}),
        openings=Lazy(".kimi", "openings"),
        title="Kimi Code",
        blind_spots=(
            "The older Kimi CLI's logs name no model, and are not counted.",
            "It logs no git branch.",
        ),
    )
)

register(
    Source(
        "openclaw",
        version=2,
        directory=("$OPENCLAW_STATE_DIR", "~/.openclaw"),
        folder="agents",
        formats=(
            Format((".jsonl",), LINES, Lazy(".openclaw", "FileParser")),
            Format((".zst",), ZSTD_LINES, Lazy(".openclaw", "FileParser")),
            Format((".sqlite",), DATABASE, Lazy(".openclaw", "StoreParser")),
        ),
        patterns=(
            "*/agent/openclaw-agent.sqlite",
            "*/sessions/*.jsonl",
            "*/sessions/*.jsonl.reset.*",
            "*/sessions/*.jsonl.deleted.*",
        ),
        abilities=frozenset({able.CACHE}),
        openings=Lazy(".openclaw", "openings"),
        title="OpenClaw",
        blind_spots=(
            "A turn that it runs through Claude Code, Codex or Gemini CLI counts under that agent.",
            "It logs no git branch.",
        ),
    )
)

register(
    Source(
        "cline",
        version=2,
        directory=("$CLINE_DATA_DIR", "$CLINE_DIR/data", "~/.cline/data"),
        folder="",
        formats=(Format((".messages.json",), DOCUMENT, Lazy(".cline", "Parser")),),
        patterns=("sessions/*/*.messages.json", "*/*.messages.json"),
        other_places=(("$CLINE_SESSION_DATA_DIR",),),
        abilities=frozenset({able.CACHE}),
        openings=Lazy(".cline", "openings"),
        title="Cline",
        blind_spots=(
            "It logs no reasoning tokens for most models, whose cost is then a lower bound.",
            "In an editor, only tasks that it keeps in ~/.cline/data/sessions are counted.",
        ),
    )
)
