"""What the parser must remember between two reads of a file."""

from datetime import datetime
from typing import TypeVar

from msgspec import Struct

from tokenbook.model.records import Input

_Value = TypeVar("_Value")
_REMEMBERED = 256


class Call(Struct, array_like=True, gc=False):
    """A tool call that waits for its result."""

    tool: str
    path: str
    agent_type: str
    git: int = 0  # `logged.intent_of` a shell command


class GatewayResponse(Struct, array_like=True, gc=False):
    """The latest response with a gateway's id, as of its latest line."""

    key: str
    prompt: str  # its input and cache counts
    finished: bool
    is_estimate: bool


Parts = dict[str, tuple[int, int]]  # by name, the bytes and the checksum of each


class Prefix(Struct, array_like=True):
    system: Parts
    tools: Parts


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
    cwd: str = ""  # of the main thread
    branch: str = ""
    prompt: str = ""  # the id of the main thread's latest
    typed_line: str = ""  # the uuid of the line that the user typed last
    launches: dict[str, str] = {}  # a call that may run in the background -> its prompt
    notice: str = ""  # the `promptId` of the latest report of such a call
    agent_prompts: dict[str, str] = {}  # subagent -> the prompt that set it off
    gateway_latest: dict[str, GatewayResponse] = {}  # by session, thread and id
    gateway_uses: dict[str, int] = {}  # id and counts -> how many responses have had them
    gateway_starts: dict[str, int] = {}  # a response's first line -> which of those it is
    released_latest: dict[str, str] = {}
    released_runs: dict[str, int] = {}
    shapes: dict[str, Prefix] = {}  # by the client's hash
    sent_shapes: dict[str, str] = {}  # thread -> the hash for its latest response
    next_shapes: dict[
        str, str
    ] = {}  # thread -> that of its newest shape, if no request has named it
    requested_shapes: dict[str, str] = {}  # a request without a response so far -> its hash
    sent_snapshots: dict[str, Parts] = {}  # thread -> the system prompt of its latest response
    next_snapshots: dict[str, Parts] = {}
    awaiting_tools: list[str] = []  # threads whose listings have only the system prompt
    refusals: dict[str, str] = {}  # response and model -> the category of its refusal
    sent_model: str = ""
    sent_effort: str = ""


def remember(recent: dict[str, _Value], key: str, value: _Value) -> None:
    """Add to a table that is stored with every read, and so must stay small."""
    recent[key] = value
    if len(recent) > _REMEMBERED:
        del recent[next(iter(recent))]
