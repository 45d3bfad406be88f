"""What the ledger needs from a kind of log."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from tokenbook.sources.records import Findings


class Parser(Protocol):
    """Reads the lines of one file, in order, from where an earlier parser left off."""

    findings: Findings

    def read(self, line: bytes | memoryview, number: int, /) -> str | None:
        """Take in a line. Returns the reason if some of it could not be read."""

    def finish(self) -> bytes:
        """Complete `findings`. Returns the state from which another parser can go on."""


class Source(NamedTuple):
    name: str
    version: int  # raise it to have every file that is still on disk read again
    folder: str  # where the logs are, below the agent's directory
    suffixes: tuple[str, ...]
    parser: Callable[[str, bytes], Parser]  # from a path and a state, empty at the file's start
