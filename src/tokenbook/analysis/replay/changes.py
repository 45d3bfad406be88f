"""What a replay does differently from the recorded history."""

from collections.abc import Callable, Mapping
from typing import Final

from msgspec import Struct

from tokenbook.core.client_settings import Lifetime
from tokenbook.engine.book.threads import NamedThread

ANY_MODEL: Final = "all"
LIFETIME_SECONDS: Final[dict[Lifetime, int]] = {"5m": 300, "1h": 3600}


class ModelChange(Struct, frozen=True):
    source: str  # a model, a family such as "opus", or ANY_MODEL
    target: str
    # Like `Query.where`, such as {"role": ("subagent",)}. Empty is every thread.
    where: Mapping[str, tuple[str, ...]] = {}


class ResultCap(Struct, frozen=True):
    """A longer result is saved to a file, and the model gets a note in its place."""

    tool: str  # its name, or with a final * the start of its name, as in "mcp__*"
    limit: int  # in bytes of the result's text, like `note`
    note: int

    def covers(self, tool: str) -> bool:
        return tool.startswith(self.tool[:-1]) if self.tool.endswith("*") else tool == self.tool


class Changes(Struct, frozen=True, kw_only=True):
    models: tuple[ModelChange, ...] = ()  # the first that fits a response applies
    main_lifetime: Lifetime | None = None
    subagent_lifetime: Lifetime | None = None
    compact_at: int | None = None
    # Tokens. A function gets the thread in which each conversation began, which for a fork is
    # its parent's: see its `session` and `role`.
    trim_start: int | Callable[[NamedThread], int] = 0
    no_fast: bool = False
    result_caps: tuple[ResultCap, ...] = ()

    def trim_of(self, thread: NamedThread) -> int:
        return self.trim_start(thread) if callable(self.trim_start) else self.trim_start

    def lifetime_of(self, is_main: bool) -> Lifetime | None:
        return self.main_lifetime if is_main else self.subagent_lifetime


NO_CHANGE: Final = Changes()
