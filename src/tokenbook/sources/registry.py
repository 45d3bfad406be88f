"""Every kind of log that sync can read."""

from tokenbook.sources.claude.parser import CLAUDE

SOURCES = {source.name: source for source in (CLAUDE,)}
