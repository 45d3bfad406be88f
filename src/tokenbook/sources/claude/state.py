"""What the parser must remember between two reads of a file."""

from datetime import datetime
from typing import TypeVar

from msgspec import Struct

from tokenbook.sources.records import Input

_Value = TypeVar("_Value")
_REMEMBERED = 256


class Call(Struct, array_like=True, gc=False):
    """A tool call that waits for its result."""

    tool: str
    path: str
    agent_type: str


class State(Struct, omit_defaults=True):
    file_start: datetime | None = None
    last_time: datetime | None = None
    last_response: str = ""
    session: str = ""
    latest: dict[str, str] = {}  # thread -> the key of its latest response
    unsent: dict[str, list[Input]] = {}  # thread -> what was added since then
    calls: dict[str, Call] = {}
    sidechains: dict[str, str] = {}  # line uuid -> its unnamed subagent
    summaries: dict[str, str] = {}  # line uuid -> the title of its session
    relay_latest: dict[str, str] = {}
    relay_runs: dict[str, int] = {}
    sent_model: str = ""
    sent_effort: str = ""


def remember(recent: dict[str, _Value], key: str, value: _Value) -> None:
    """Add to a table that is stored with every read, and so must stay small."""
    recent[key] = value
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
