"""Every agent whose logs we read. An entry here is all that the rest of tokenbook knows of it.

The entries are data, so an agent that is absent, or whose files have not changed, costs no import.
"""

from tokenbook.sources import source as able
from tokenbook.sources.places import HOME_VARIABLES
from tokenbook.sources.side_files import HISTORY, MODE_LOG, STATE_FILES
from tokenbook.sources.source import DOCUMENT, LINES, ZSTD_LINES, Format, Lazy, Source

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


_COWORK = "Claude/local-agent-mode-sessions"

CLAUDE = register(
    Source(
        "claude",
        version=3,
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
            }
        ),
        companions=Lazy(".claude.files", "companions"),
        session_of=Lazy(".claude.files", "session_of"),
        openings=Lazy(".words.claude", "openings"),
    )
)

register(
    Source(
        "codex",
        version=2,
        directory=("$CODEX_HOME", "~/.codex"),
        folder="sessions",
        formats=(
            Format((".jsonl",), LINES, Lazy(".codex.parser", "RolloutParser")),
            Format((".jsonl.zst",), ZSTD_LINES, Lazy(".codex.parser", "RolloutParser")),
        ),
        archives=("archived_sessions",),
        openings=Lazy(".words.codex", "openings"),
    )
)

register(
    Source(
        "gemini",
        version=2,
        directory=("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
        folder="tmp",
        formats=(
            Format((".jsonl",), LINES, Lazy(".gemini", "ChatParser")),
            Format((".json",), DOCUMENT, Lazy(".gemini", "ChatParser")),
        ),
        inside="chats",
        other_places=(("~/.cache/.gemini",),),  # when it runs in a sandbox
        not_logged=("cache_write",),
        openings=Lazy(".words.gemini", "openings"),
    )
)
