"""What a replay does differently from the recorded history."""

from collections.abc import Callable, Mapping, Sequence
from typing import Final

from msgspec import Struct
from msgspec.structs import asdict, replace

from tokenbook.agent_settings.levers import EFFORTS, Lifetime, ResultLimit
from tokenbook.engine.book.threads import NamedThread

ANY_MODEL: Final = "all"
LIFETIME_SECONDS: Final[dict[Lifetime, int]] = {"5m": 300, "1h": 3600}


class ModelChange(Struct, frozen=True):
    source: str  # a model, a family such as "opus", or ANY_MODEL
    target: str
    # Like `Query.where`, such as {"role": ("subagent",)}. Empty is every thread.
    where: Mapping[str, tuple[str, ...]] = {}


class ResultCap(Struct, frozen=True):
    """The model gets a note, or a part, in place of a longer result."""

    tool: str  # its name, or with a final * the start of its name, as in "mcp__*"
    limit: int  # in bytes of the result's text, like `note`
    note: int
    but: tuple[str, ...] = ()  # tools that it leaves alone
    source: str = ""  # empty for every agent

    def covers(self, tool: str) -> bool:
        fits = tool.startswith(self.tool[:-1]) if self.tool.endswith("*") else tool == self.tool
        return fits and tool not in self.but


def cap_of(limit: ResultLimit, characters: int, source: str) -> ResultCap:
    return ResultCap(limit.tool, characters, limit.note, limit.but, source)


class Changes(Struct, frozen=True, kw_only=True):
    models: tuple[ModelChange, ...] = ()  # the first that fits a response applies
    main_lifetime: Lifetime | None = None
    subagent_lifetime: Lifetime | None = None
    compact_at: int | None = None
    # Tokens. A function gets the thread in which each conversation began, which for a fork is
    # its parent's: see its `session` and `role`.
    trim_start: int | Callable[[NamedThread], int] = 0
    trimmed: tuple[tuple[str, str], ...] = ()  # the kinds and names that such a function leaves out
    no_fast: bool = False  # nor a service tier that costs more
    result_caps: tuple[ResultCap, ...] = ()
    effort: str = ""

    @property
    def terms(self) -> "Changes":
        """As plain data, to find its stored results by."""
        return replace(self, trim_start=0) if callable(self.trim_start) else self

    def caps_for(self, source: str) -> list[ResultCap]:
        return [cap for cap in self.result_caps if cap.source in ("", source)]

    def lowers(self, effort: str) -> bool:
        """An effort that the log does not name may have been any."""
        if not self.effort:
            return False
        return effort not in EFFORTS or EFFORTS.index(effort) > EFFORTS.index(self.effort)

    def trim_of(self, thread: NamedThread) -> int:
        return self.trim_start(thread) if callable(self.trim_start) else self.trim_start

    def lifetime_of(self, is_main: bool) -> Lifetime | None:
        return self.main_lifetime if is_main else self.subagent_lifetime


NO_CHANGE: Final = Changes()


def together(several: Sequence[Changes]) -> Changes:
    fields = {name: value for one in several for name, value in asdict(one).items() if value}
    for name in ("models", "result_caps", "trimmed"):
        fields[name] = tuple(part for one in several for part in getattr(one, name))
    if len(trims := [one for one in several if one.trim_start]) > 1:
        fields["trim_start"] = lambda thread: sum(one.trim_of(thread) for one in trims)
    return Changes(**fields)
