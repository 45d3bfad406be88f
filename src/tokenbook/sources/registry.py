"""Every kind of log that sync can read."""

from tokenbook.sources import places
from tokenbook.sources import source as able
from tokenbook.sources.claude import files
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.codex import CODEX
from tokenbook.sources.gemini import GEMINI

SOURCES = {
    source.name: source
    for source in (
        CLAUDE._replace(
            other_places=places.other_claude_places,
            nested=places.COWORK_TASKS,
            companions=files.companions,
            session_of=files.session_of,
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
        ),
        CODEX,
        GEMINI._replace(other_places=places.other_gemini_places),
    )
}


def sources_with(ability: str | None) -> list[str]:
    """With None, every source."""
    return [name for name, one in SOURCES.items() if ability is None or ability in one.abilities]
