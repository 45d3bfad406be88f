"""What a source declares about its agent. Declaring one imports none of its code."""

import os
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Final, Literal, NamedTuple

from msgspec import Struct

from tokenbook.model.records import Problem, Record, Tariff
from tokenbook.sources.places import Place, variables_in

if TYPE_CHECKING:
    from tokenbook.agent_settings.levers import Levers

# What a source's logs can tell, beyond counts. Reports ask for these, never for an agent's name.
CACHE = "cache"  # enough about the prompt cache to explain a rebuild
COUNTERS = "counters"  # the agent's own running cost
INPUTS = "inputs"  # what was added to the context between two requests
LIMITS = "limits"  # a subscription's windows
MEMORY_FILES = "memory files"
MODES = "modes"
TALLIES = "tallies"  # the agent's own total of tokens for each thread
STATUS_LINE = "status line"  # it runs our status line and hooks
# What a budget can make the agent do. `install` sets up every agent that can hold a prompt.
HOLD_PROMPT = "hold a prompt"
HALT_TURN = "halt a turn"
REFUSE_TOOL = "refuse a tool"

# The drivers. `sources.drivers` says what each asks of a parser.
LINES: Final = "lines"  # JSON Lines that grow
DOCUMENT: Final = "document"  # one JSON document, which its writer replaces
ZSTD_LINES: Final = "zstd_lines"  # JSON Lines that were compressed once they were complete
DATABASE: Final = "database"  # another program's SQLite

Driver = Literal["lines", "document", "zstd_lines", "database"]
TokenKind = Literal["input", "output", "cache_write", "cache_read"]


class Lazy(Struct, frozen=True):
    """A function or class whose module is imported when it is first called."""

    module: str  # with a leading dot, it is in this package
    name: str

    def load(self) -> Any:
        return getattr(import_module(self.module, __package__), self.name)

    def __call__(self, *arguments: Any) -> Any:
        return self.load()(*arguments)


class Format(Struct, frozen=True):
    """One kind of file that an agent writes."""

    endings: tuple[str, ...]  # of the files' names
    driver: Driver
    parser: Lazy  # made from a path and a state, which is empty at the file's start


class SideFiles(Struct, frozen=True):
    """Small files beside the logs. Their writers rewrite them, so a changed one is read whole."""

    table: str
    version: int
    find: Callable[[str], list[str]]  # in the agent's directory
    parse: Callable[[str, bytes], tuple[Sequence[Record], list[Problem]]]
    is_needed_for_one_file: bool = False  # by a report on a transcript that is not in the ledger


class Opening(NamedTuple):
    """How a prompt begins. It is read from a log when it is shown, and is never stored."""

    ids: tuple[str | None, ...]  # any that the parser may have given its responses as `prompt_id`
    time: int | None
    text: str
    is_notice: bool = False  # the agent sent it to itself, because a background task reported


def version_numbers(version: str) -> tuple[int, ...]:
    """Empty if it is unknown. A pre-release counts as its release."""
    numbers = version[:40].partition("-")[0].split(".")
    return tuple(map(int, takewhile(str.isdecimal, numbers)))


def _no_companions(_path: str) -> list[str]:
    return []


class Source(NamedTuple):
    """Worker processes are sent this, so its functions must have names."""

    name: str
    version: int  # of its parsers. Raise it to have every file that is still on disk read again
    directory: Place
    folder: str  # where the logs are, below the agent's directory
    formats: tuple[Format, ...]
    patterns: tuple[str, ...] = ()  # of the logs below `folder`. Without any, all of it is searched
    inside: str = ""  # if given, a log is one or two levels below a folder of this name
    archives: tuple[str, ...] = ()  # folders to which the agent moves old logs
    other_places: tuple[Place, ...] = ()  # more directories that are read by default
    nested: tuple[str, ...] = ()  # patterns of the agent's directories inside such a place
    side_files: tuple[SideFiles, ...] = ()
    abilities: frozenset[str] = frozenset()
    not_logged: tuple[TokenKind, ...] = ()  # their counts are unknown, and stored as 0
    # Kinds that it counts only from some version of the agent on, each with that version.
    logged_since: tuple[tuple[TokenKind, tuple[int, ...]], ...] = ()
    # Kinds that it does not count for some requests: each with how their provider's name starts,
    # and a word in their model's.
    not_logged_through: tuple[tuple[TokenKind, str, str], ...] = ()
    companions: Callable[[str], list[str]] = _no_companions  # a transcript's subagents' files
    session_of: Callable[[str], str] = os.path.basename  # the session that a file's name suggests
    # The prompts in one log, in order: the only code that reads what a user wrote. It may raise
    # OSError. Without it, a report shows no words.
    openings: Callable[[str], Iterable[Opening]] | None = None
    title: str = ""  # the agent's name, as its makers write it
    levers: Callable[[], "Levers"] = Lazy(
        "tokenbook.agent_settings.levers", "Levers"
    )  # its settings
    blind_spots: tuple[str, ...] = ()  # sentences: what it uses that its logs do not show

    def not_logged_by(self, agent_version: str, tariff: Tariff) -> frozenset[str]:
        """The kinds of token that it does not count. An unknown version is taken to be new."""
        numbers = version_numbers(agent_version)
        late = (kind for kind, since in self.logged_since if () < numbers < since)
        lost = (
            kind
            for kind, provider, model in self.not_logged_through
            if tariff.provider.startswith(provider) and model in tariff.model
        )
        return frozenset({*self.not_logged, *late, *lost})

    @property
    def variable(self) -> str:
        """The one to set to move the agent's directory. Empty if there is none."""
        return next(iter(variables_in(self.directory)), "")

    @property
    def variables(self) -> list[str]:
        """Every environment variable that moves any of its places."""
        return [name for one in (self.directory, *self.other_places) for name in variables_in(one)]

    @property
    def may_log_in_projects(self) -> bool:
        return any(path.startswith("./") for place in self.other_places for path in place)

    def format_of(self, path: str) -> Format:
        """A file that the user names may be called anything, and is then of the first format."""
        return next((one for one in self.formats if path.endswith(one.endings)), self.formats[0])
