"""What an agent's settings can change. Each agent's module fills in the levers that it has.

A lever gives the entries that pull it, or none if the agent has no such setting. Advice asks for
levers, never for an agent's name. `e2e` shows each one's effect on the real program's requests.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, Final, Literal, NamedTuple

from msgspec import Struct

from tokenbook.agent_settings.brackets import Keys
from tokenbook.agent_settings.document import Language, Table

Lifetime = Literal["5m", "1h"]
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

Level = Literal["user", "project", "fixed"]
USER: Final = "user"
PROJECT: Final = "project"
FIXED: Final = "fixed"  # an organisation's file, or a variable's text: we never write to it

# The next cheaper model that is still made for the same work. Each maker's small model is left
# out, because a price alone cannot speak for it.
_CHEAPER = {
    r"claude-(fable|mythos)-.*": "claude-opus-5-6",
    r"claude-opus-.*": "claude-sonnet-5-6",
    r"gpt-6[.\d]*-astra|gpt-5\.[45]|gpt-5\.6-sol": "gpt-6.2-sol",
}


@cache
def cheaper_model(model: str) -> str | None:
    return next((to for pattern, to in _CHEAPER.items() if re.fullmatch(pattern, model)), None)


def models_below(target: str) -> tuple[str, ...]:
    """Parts of the names of models that cost less still."""
    return ("haiku", "-mini", "-nano", "-luna", *(["sonnet"] if "opus" in target else []))


def efforts_below(level: str) -> tuple[str, ...]:
    return EFFORTS[: EFFORTS.index(level)]


def is_of_line(model: str, other: str) -> bool:
    """Whether two models differ only in their version."""
    return re.sub(r"[\d.-]", "", model) == re.sub(r"[\d.-]", "", other)


class Entry(Struct, frozen=True, omit_defaults=True):
    """One value in an agent's settings."""

    keys: Keys
    value: Any
    # When another value does as well: if it is no greater, or if it has this one in its name.
    # An item is one of a list, which joins the lists of every level.
    kind: Literal["same", "limit", "name", "item"] = "same"
    further: tuple[str, ...] = ()  # a value with one of these in it has gone further already
    ceiling: Keys = ()  # a setting that holds it down, whatever else is set
    project_keys: Keys = ()  # if a file other than the user's needs other keys
    stronger: tuple[Keys, ...] = ()  # each wins over `keys` in the same file, for one model
    variable: str = ""  # it takes the same value, and wins over every file
    off_by_variables: tuple[str, ...] = ()  # with any of these set, the entry does nothing
    off_by: tuple[tuple[Keys, bool], ...] = ()  # the same, for switches in the settings

    def is_met_by(self, value: object) -> bool:
        if isinstance(value, str) and any(part in value.lower() for part in self.further):
            return True
        if self.kind == "limit":
            digits = str(value)
            return digits.isdecimal() and len(digits) < 12 and 0 < int(digits) <= int(self.value)
        if self.kind == "name":
            return isinstance(value, str) and self.value in value.lower()
        return type(value) is type(self.value) and bool(value == self.value)


Entries = tuple[Entry, ...]


def as_table(entries: Iterable[Entry]) -> Table:
    """As they would stand in a file of their own."""
    whole: Table = {}
    for entry in entries:
        table = whole
        for key in entry.keys[:-1]:
            table = table.setdefault(key, {})
        if entry.kind == "item":
            table.setdefault(entry.keys[-1], []).append(entry.value)
        else:
            table[entry.keys[-1]] = entry.value
    return whole


class SettingsFile(NamedTuple):
    path: str  # or the name of the variable that holds `text`
    level: Level
    language: Language
    is_usual: bool = False  # the one of its level in which a new setting goes
    text: str | None = None
    why_ignored: str = ""


class Model(NamedTuple):
    name: str  # without its date or wrapping
    logged: str  # as the agent spells it
    provider: str = ""


class SubagentMove(NamedTuple):
    """One way to give subagents another model."""

    agents: tuple[str, ...]  # the types that it moves
    entries: Entries
    which: str  # the words before "subagents"
    remark: str = ""
    is_forced: bool = False  # it overrides a model that the user chose for a subagent


class ResultLimit(NamedTuple):
    code: str  # of the advice
    what: str  # the word before "results"
    tool: str  # its name, or with a final * the start of its name
    note: int  # the characters that stand in for a longer result
    entries: Entries
    effect: str
    but: tuple[str, ...] = ()  # tools that it leaves alone


class Levers:
    """An agent whose settings we do not know has this class itself."""

    file_name = ""  # of the user's settings
    language: Language = "json"
    has_env = False  # the table `env` of its settings sets variables
    has_trials = False  # `trial run` can drive it
    memory_file = ""  # in which the user can give it a rule
    read_tool = ""
    unmovable_agents: tuple[str, ...] = ()  # types that keep their parent's model
    after_a_break = "When you come back to a new task, start a new session."
    fast_name = "fast mode"
    fast_remark = ""
    fast_risk = "Replies come more slowly."
    compaction_points = 1, 10**9  # the least and the greatest that it takes
    compaction_remark = ""
    effort_of_a_session = ""  # if the effort in its log is chosen in a session: how to choose it
    spare_tools: Mapping[str, str] = {}  # built-in tools that may be left out, and what each is for

    def version_of(self, model: str) -> str:
        """The version of a model that the agent is sure to know."""
        return model

    def folder(self, logs: str, environ: Mapping[str, str]) -> str:
        """That of the user's settings, given the directory of the agent's logs."""
        return logs

    def files(self, folder: str, project: str, environ: Mapping[str, str]) -> list[SettingsFile]:
        """A later one overrides an earlier one. `project` may be empty."""
        return []

    def compact_at(self, tokens: int, models: Collection[Model]) -> Entries:
        return ()

    def cache_lifetime(self, lifetime: Lifetime, is_main: bool) -> Entries:
        return ()

    def main_model(self, target: str, current: Model) -> Entries:
        return ()

    def subagent_moves(
        self, target: str, costly: Collection[str], every: Collection[str], current: Model
    ) -> list[SubagentMove]:
        """`costly` and `every` are types of subagent, and `current` is a costly one's model."""
        return []

    def effort(self, level: str, model: Model) -> Entries:
        return ()

    def standard_speed(self) -> Entries:
        return ()

    def result_limits(self, characters: int) -> list[ResultLimit]:
        return []

    def without(self, kind: str, name: str) -> Entries:
        """Leaves a tool, skill, agent or MCP server out of the start-up load."""
        return ()
