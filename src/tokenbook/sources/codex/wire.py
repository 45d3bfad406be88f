"""The parts of a rollout's lines that are read."""

from datetime import datetime
from typing import Any

from msgspec import field
from msgspec.structs import astuple

from tokenbook.model.bounds import Amount, Count, Total
from tokenbook.sources.collector import Tokens
from tokenbook.sources.decoding import Wire


class Totals(Wire):
    input_tokens: Total | None = None  # includes the next two
    cached_input_tokens: Total | None = None
    cache_write_input_tokens: Total | None = None
    output_tokens: Total | None = None  # includes reasoning


class _OneRequest(Totals):
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class Info(Wire):
    total_token_usage: Totals | None = None
    last_token_usage: _OneRequest | None = None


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


class Payload(Wire):
    type: str | None = None
    error: _Error | None = None
    codex_error_info: Any = None
    role: str | None = None
    info: Info | None = None
    rate_limits: RateLimits | None = None
    turn_id: str | None = None
    root_turn_id: str | None = None  # in a subagent, the user's turn that set it off
    model: str | None = None
    effort: str | None = None
    cwd: str | None = None
    thread_settings: _Settings | None = None
    compaction_response_id: str | None = None
    # A `token_usage_record`'s.
    thread_id: str | None = None
    response_id: str | None = None
    usage: _OneRequest | None = None
    thread_token_usage: Totals | None = None
    # A `session_meta`'s.
    id: str | None = None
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


class Line(Wire):
    timestamp: datetime | None = None
    type: str | None = None
    payload: Payload = field(default_factory=Payload)


def holds_usage(path: str, record: dict[str, Any]) -> bool:
    if path.startswith(".payload.usage"):
        return record.get("type") == "token_usage_record"
    return path.startswith(".payload.info") and record["payload"].get("type") == "token_count"


def tokens(counts: Totals | None) -> Tokens:
    return Tokens(*(count or 0 for count in astuple(counts or Totals())))


def is_time_ordered(uuid: str) -> bool:
    """A version 7 UUID starts with the time at which it was made."""
    return len(uuid) == 36 and uuid[13:15] == "-7"
