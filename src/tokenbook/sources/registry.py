"""Every kind of log that sync can read."""

from tokenbook.sources import places
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.codex import CODEX
from tokenbook.sources.gemini import GEMINI

SOURCES = {
    source.name: source
    for source in (
        CLAUDE._replace(other_places=places.other_claude_places, nested=places.COWORK_TASKS),
        CODEX,
        GEMINI._replace(other_places=places.other_gemini_places),
    )
}
