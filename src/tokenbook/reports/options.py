"""Options as data, and the ones that reports share. Every front end reads them by these rules."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.periods import parse_zone
from tokenbook.engine.book.query import parse_directory
from tokenbook.engine.config.records import WEEKDAYS
from tokenbook.engine.keys import registry as keys
from tokenbook.sources.registry import SOURCES

_SWITCHES = {"true": True, "1": True, "": True, "false": False, "0": False}


class Option(Struct, frozen=True):
    name: str  # the keyword in the Python API and for `Report.compute`
    flags: str  # as typed, such as "-o --output"; empty for a positional argument
    help: str = ""
    metavar: str | None = None
    kind: Literal["text", "switch", "number", "path"] = "text"  # a number is whole, from 1
    is_repeatable: bool = False
    default: Any = None
    choices: Iterable[str] = ()
    parse: Callable[[Any], Any] | None = None  # gets all that was given; raises ValueError
    complete: Callable[[str], list[str]] | None = None
    names_files: bool = False  # a front end that serves others must not offer it
    is_looked_up: bool = True  # if not, `Report.compute` gets even an option of the query

    def value(self, given: Any) -> Any:
        """From text, as a command line or an address has it, or from a Python value."""
        if given is None or given == ():
            given = self.default
        try:
            if self.is_repeatable:
                several = given if isinstance(given, list | tuple | set | frozenset) else [given]
                value: Any = tuple(self._one(one) for one in several if one is not None)
            else:
                value = False if self.kind == "switch" and given is None else self._one(given)
            return self.parse(value) if self.parse and value is not None else value
        except ValueError as error:
            raise BadInput(str(error), self.flags.rpartition(" ")[2] or self.metavar) from error

    def _one(self, given: Any) -> Any:
        if given is None:
            return None
        if self.kind == "switch":
            if (switch := _SWITCHES.get(str(given).lower())) is None:
                raise ValueError(f"{given!r} is not true or false.")
            return switch
        if self.kind == "number":
            if not (str(given).isdecimal() and len(str(given)) < 12 and int(given)):
                raise ValueError(f"{given!r} is not a whole number from 1 up.")
            return int(given)
        if self.choices:
            if (choice := str(given).strip().lower()) not in self.choices:
                raise ValueError(f"{given!r} is not one of {', '.join(self.choices)}.")
            return choice
        return os.fspath(given) if isinstance(given, os.PathLike) else given


def read_options(options: Sequence[Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """A value for every option."""
    names = [option.name for option in options]
    for name in given:
        if name not in names:
            raise BadInput(f"there is no option {name!r}. The options are {', '.join(names)}.")
    return {option.name: option.value(given.get(option.name)) for option in options}


SINCE = Option(
    "since", "-s --since", "From this date (2026-12-01), month, or time ago (7d, 12h).", "WHEN"
)
UNTIL = Option(
    "until", "-u --until", "Through this date or month, or up to a time ago (7d).", "WHEN"
)
TIMEZONE = Option(
    "timezone",
    "-z --timezone",
    "A time zone, such as Europe/Paris. Default: the local one.",
    "ZONE",
    parse=parse_zone,
)
PROJECT = Option(
    "project",
    "-p --project",
    "Only this project, by path or name. Repeatable.",
    "PATH",
    is_repeatable=True,
)
GIVEN_TWICE = "it takes only one value, so give it once."
SESSION = Option("session", "--session", "Only this session, by the start of its id.", "ID")
WHERE = Option(
    "where",
    "--where",
    "Only responses with this value of a grouping key, as in model=claude-opus-5. Repeatable.",
    "KEY=VALUE",
    is_repeatable=True,
    parse=keys.parse_conditions,
    complete=lambda typed: [f"{key}=" for key in keys.KEYS if key.startswith(typed)],
)
SOURCE = Option(
    "source", "--source", "Only this agent's logs. Repeatable.", is_repeatable=True, choices=SOURCES
)
CLAUDE_DIR = Option(
    "claude_dir",
    "--claude-dir",
    "Short for --dir claude=PATH.",
    "DIRECTORY",
    "path",
    is_repeatable=True,
    names_files=True,
)
DIR = Option(
    "dir",
    "--dir",
    "Use this directory of an agent's logs, not your own. Repeatable.",
    "SOURCE=PATH",
    is_repeatable=True,
    parse=lambda given: tuple(map(parse_directory, given)),
    names_files=True,
)
ID = Option("id", "", metavar="[ID]")
# A report looks these up itself, since they may name something other than a session or a project.
ANY_ID, ANY_PROJECT = replace(ID, is_looked_up=False), replace(PROJECT, is_looked_up=False)
FILE = Option(
    "file",
    "--file",
    "Read only this transcript, with its subagents. Nothing is stored.",
    kind="path",
    names_files=True,
)
REDACT = Option(
    "redact",
    "--redact",
    "Replace names, such as those of projects and files, with placeholders.",
    kind="switch",
)
TEXT = Option(
    "text",
    "--text",
    "Also put each prompt's first words in JSON, pipes and files.",
    kind="switch",
)
ASCII = Option(
    "ascii", "--ascii", "Use only ASCII characters, as without a UTF-8 locale.", kind="switch"
)
START_OF_WEEK = Option(
    "start_of_week",
    "-w --start-of-week",
    "The first day of a week, such as sunday.",
    "DAY",
    choices=WEEKDAYS,
)
NO_COLOR = Option("no_color", "--no-color", "Use no colours.", kind="switch")

PLACES = (CLAUDE_DIR, DIR)
FILTERS = (TIMEZONE, PROJECT, SESSION, WHERE, SOURCE, *PLACES)
QUERY = (SINCE, UNTIL, *FILTERS)

# The first make the query, and the second are a terminal's. `Report.compute` gets any others.
OF_THE_QUERY = frozenset(option.name for option in (*QUERY, ID, FILE, REDACT, START_OF_WEEK))
OF_THE_TERMINAL = frozenset({ASCII.name, NO_COLOR.name})

# Beside the options' values, a function that chooses a report's subject gets the workspace.
WORKSPACE = "workspace"
