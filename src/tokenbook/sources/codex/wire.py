"""The parts of a rollout's lines that are read."""

import os
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, field

from tokenbook.model.bounds import Amount, Count, Total
from tokenbook.sources.collector import Tokens
from tokenbook.sources.decoding import DECODE_ERRORS, Wire, decode_as


class Totals(Wire):
    input_tokens: Total | None = None  # includes the next two
    cached_input_tokens: Total | None = None
    cache_write_input_tokens: Total | None = None
    output_tokens: Total | None = None  # includes reasoning


class _OneRequest(Totals):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    reasoning_output_tokens: Count | None = None


class Info(Wire):
    total_token_usage: Totals | None = None
    last_token_usage: _OneRequest | None = None
    model_context_window: Count | None = None


class Window(Wire):
    used_percent: Amount | None = None
    window_minutes: Count | None = None
    resets_at: Total | None = None  # in seconds
    resets_in_seconds: Count | None = None  # what older versions give in its place


class RateLimits(Wire):
    limit_id: str | None = None
    limit_name: str | None = None
    primary: Window | None = None
    secondary: Window | None = None


class _Git(Wire):
    branch: str | None = None
    repository_url: str | None = None


class _Settings(Wire):
    service_tier: str | None = None


class Spawn(Wire):
    parent_thread_id: str | None = None
    agent_role: str | None = None


class _Subagent(Wire):
    thread_spawn: Spawn | None = None


class _Origin(Wire):
    subagent: _Subagent | str | None = None


class _Error(Wire):
    codex_error_info: Any = None  # a name, or an object


class Block(Wire):
    type: str | None = None
    text: Raw = field(default_factory=Raw)


class Tool(Wire):
    type: str | None = None
    name: str | None = None
    tools: Raw = field(default_factory=Raw)  # of a namespace


class Change(Wire):
    type: str | None = None
    content: Raw = field(default_factory=Raw)
    unified_diff: Raw = field(default_factory=Raw)


class _Command(Wire):
    type: str | None = None
    path: str | None = None


class _Outcome(Wire):
    """Of a tool. Older versions log it as an event, and newer ones as an event's item."""

    type: str | None = None
    id: str | None = None
    cwd: str | None = None
    parsed_cmd: list[_Command] | None = None
    changes: dict[str, Change] | None = None

    @property
    def read_path(self) -> str:
        """The file that a command read, if that is all it did."""
        [command, *others] = self.parsed_cmd or [_Command()]
        if others or command.type != "read" or not command.path:
            return ""
        return os.path.normpath(
            os.path.join((self.cwd or "").removeprefix("file://"), command.path)
        )


class Item(_Outcome):
    status: str | None = None
    server: str | None = None
    tool: str | None = None
    kind: str | None = None
    agent_thread_id: str | None = None
    receiver_thread_ids: list[str] | None = None


class _Action(Wire):
    type: str | None = None


class Payload(_Outcome):
    error: _Error | None = None
    codex_error_info: Any = None
    role: str | None = None
    info: Info | None = None
    rate_limits: RateLimits | None = None
    turn_id: str | None = None
    root_turn_id: str | None = None  # in a subagent, the user's turn that set it off
    model: str | None = None
    effort: str | None = None
    model_context_window: Count | None = None
    user_instructions: Raw = field(default_factory=Raw)
    thread_settings: _Settings | None = None
    compaction_response_id: str | None = None
    message: Raw = field(default_factory=Raw)  # of a compaction, its summary
    item: Item | None = None
    success: bool | None = None
    new_thread_id: str | None = None
    # A `response_item`'s. Texts are only measured.
    call_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    action: _Action | None = None
    content: Raw = field(default_factory=Raw)
    arguments: Raw = field(default_factory=Raw)
    input: Raw = field(default_factory=Raw)
    output: Raw = field(default_factory=Raw)
    tools: Raw = field(default_factory=Raw)
    # A `token_usage_record`'s.
    thread_id: str | None = None
    response_id: str | None = None
    usage: _OneRequest | None = None
    thread_token_usage: Totals | None = None
    # A `session_meta`'s.
    model_provider: str | None = None
    base_instructions: Block | None = None
    dynamic_tools: Raw = field(default_factory=Raw)
    timestamp: datetime | None = None
    creator_account_id: str | None = None
    creator_user_id: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    session_id: str | None = None  # of a subagent, its topmost parent's
    agent_role: str | None = None
    cli_version: str | None = None
    git: _Git | None = None
    source: _Origin | str | None = None

    @property
    def started_thread(self) -> str | None:
        """The subagent whose start this event reports, in any of three versions' ways."""
        if not (item := self.item):
            return self.new_thread_id if self.type == "collab_agent_spawn_end" else None
        if item.tool == "spawn_agent" and item.receiver_thread_ids:
            return item.receiver_thread_ids[0]
        return item.agent_thread_id if item.kind == "started" else None

    @property
    def spawn(self) -> Spawn:
        """Who started a subagent. Some versions say so only inside `source`."""
        subagent = self.source.subagent if isinstance(self.source, _Origin) else None
        inner = (subagent.thread_spawn if isinstance(subagent, _Subagent) else None) or Spawn()
        return Spawn(
            self.parent_thread_id or inner.parent_thread_id, self.agent_role or inner.agent_role
        )

    @property
    def parent(self) -> str:
        """The thread whose history this one may begin with."""
        return self.forked_from_id or self.spawn.parent_thread_id or ""


class _Metadata(Wire):
    fallback_token_limit_override: Count | None = None  # at which a tool's result is cut


class Line(Wire):
    timestamp: datetime | None = None
    type: str | None = None
    payload: Payload = field(default_factory=Payload)
    metadata: _Metadata = field(default_factory=_Metadata)


def holds_usage(path: str, record: dict[str, Any]) -> bool:
    if path.startswith(".payload.usage"):
        return record.get("type") == "token_usage_record"
    return path.startswith(".payload.info") and record["payload"].get("type") == "token_count"


def tokens(counts: Totals | None) -> Tokens:
    if counts is None:
        return Tokens()
    cached = counts.cached_input_tokens or 0, counts.cache_write_input_tokens or 0
    return Tokens(counts.input_tokens or 0, *cached, counts.output_tokens or 0)


def blocks_in(content: Raw) -> list[Block]:
    """A tool's result is a text, or a list of blocks as a message is."""
    if bytes(memoryview(content)[:1]) != b"[":
        return [Block(text=content)]
    try:
        return msgspec.json.decode(content, type=list[Block])
    except DECODE_ERRORS:
        return []


def tools_in(listed: Raw) -> list[tuple[Tool, int]]:
    """Each with the bytes of its definition."""
    try:
        found = msgspec.json.decode(listed, type=list[Raw]) if listed else []
    except DECODE_ERRORS:
        return []
    return [(decode_as(Tool, memoryview(one)), len(one)) for one in found]


def is_time_ordered(uuid: str) -> bool:
    """A version 7 UUID starts with the time at which it was made."""
    return len(uuid) == 36 and uuid[13:15] == "-7"
