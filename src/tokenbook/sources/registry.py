"""Every kind of log that sync can read."""

from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.codex import CODEX
from tokenbook.sources.gemini import GEMINI

SOURCES = {source.name: source for source in (CLAUDE, CODEX, GEMINI)}
