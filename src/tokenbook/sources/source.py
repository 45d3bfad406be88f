"""What the ledger needs from a kind of log."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import BinaryIO, NamedTuple, Protocol

from tokenbook.model.records import Findings, Problem, Record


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
