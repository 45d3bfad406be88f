"""What the ledger needs from a kind of log."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import BinaryIO, NamedTuple, Protocol

from tokenbook.model.records import Findings, Problem, Record

# What a source's logs can tell, beyond counts. Reports ask for these, never for an agent's name.
CACHE = "cache"  # enough about the prompt cache to explain a rebuild
COUNTERS = "counters"  # the agent's own running cost
INPUTS = "inputs"  # what was added to the context between two requests
LIMITS = "limits"  # a subscription's windows
MEMORY_FILES = "memory files"
MODES = "modes"
STATUS_LINE = "status line"  # it runs our status line and hooks


class Parser(Protocol):
    """Reads the lines of one file, in order, from where an earlier parser left off."""

    findings: Findings

    def read(self, line: bytes | memoryview, number: int, /) -> str | None:
        """Take in a line. Returns the reason if some of it could not be read."""

    def finish(self) -> bytes:
        """Complete `findings`. Returns the state from which another parser can go on."""


class SideFiles(NamedTuple):
    """Small files beside the logs. Their writers rewrite them, so a changed one is read whole."""

    table: str
    version: int
    find: Callable[[str], list[str]]  # in the agent's directory
    parse: Callable[[str, bytes], tuple[Sequence[Record], list[Problem]]]


# From a file to its records, each cut off at the given length. Raises OSError if it is damaged.
Unpack = Callable[[BinaryIO, int], Iterable[bytes]]


def _no_companions(_path: str) -> list[str]:
    return []


class Source(NamedTuple):
    """Worker processes are sent this, so its functions must have names."""

    name: str
    version: int  # raise it to have every file that is still on disk read again
    variable: str  # of the environment; it moves the agent's directory
    directory: Callable[[], str]
    folder: str  # where the logs are, below the agent's directory
    is_log: Callable[[str], bool]
    parser: Callable[[str, bytes], Parser]  # from a path and a state, empty at the file's start
    archives: tuple[str, ...] = ()  # folders to which the agent moves old logs
    packed: Mapping[str, Unpack] = {}  # by suffix, the logs that are not growing JSON Lines
    side_files: tuple[SideFiles, ...] = ()
    other_places: Callable[[], list[str]] = list  # more directories that are read by default
    nested: tuple[str, ...] = ()  # patterns of the agent's directories inside such a place
    abilities: frozenset[str] = frozenset()
    companions: Callable[[str], list[str]] = _no_companions  # a transcript's subagents' files
    session_of: Callable[[str], str] = os.path.basename  # the session that a file's name suggests
