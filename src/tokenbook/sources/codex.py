"""Codex CLI's rollouts. They log a running total, so a response is a rise in it."""

import os
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from operator import sub
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct, field

from tokenbook.core.text import encodable
from tokenbook.sources.collector import Collector, Conversation, Tokens
from tokenbook.sources.decoding import Count, Total, Wire, decode_all
from tokenbook.sources.source import Source
from tokenbook.sources.times import usable

_NAME, _VERSION, _VARIABLE = "codex", 1, "CODEX_HOME"
_REPLAY_PAUSE = timedelta(seconds=1)  # a replay is written at once; a real request takes longer
_MAX_RISE = 10**10


class _Totals(Wire):
    input_tokens: Total | None = None  # includes the next two
    cached_input_tokens: Total | None = None
    cache_write_input_tokens: Total | None = None
    output_tokens: Total | None = None  # includes reasoning


class _Last(_Totals):
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class _Info(Wire):
    total_token_usage: _Totals | None = None
    last_token_usage: _Last | None = None


class _Git(Wire):
    branch: str | None = None


class _Payload(Wire):
    type: str | None = None
    info: _Info | None = None
    turn_id: str | None = None
    model: str | None = None
    effort: str | None = None
    cwd: str | None = None
    # The rest is a `session_meta`'s.
    id: str | None = None
    timestamp: datetime | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    session_id: str | None = None  # of a subagent, its topmost parent's
    agent_role: str | None = None
    cli_version: str | None = None
    git: _Git | None = None


class _Line(Wire):
    timestamp: datetime | None = None
    type: str | None = None
    payload: _Payload = field(default_factory=_Payload)


class _State(Struct):
    where: Conversation
    thread: str
    last_time: datetime | None = None
    parent: str = ""
    is_replaying: bool = False  # a fork starts with its parent's lines, under new timestamps
    is_in_older_turn: bool = False
    total: Tokens | None = None
    restarts: int = 0


def _holds_usage(path: str, record: dict[str, Any]) -> bool:
    return path.startswith(".payload.info") and record["payload"].get("type") == "token_count"


class _RolloutParser:
    def __init__(self, path: str, state: bytes) -> None:
        self._collector = Collector(_NAME, _VERSION, path)
        self.findings = self._collector.findings
        name = encodable(os.path.basename(path).partition(".jsonl")[0])
        self._state = (
            msgspec.msgpack.decode(state, type=_State)
            if state
            else _State(Conversation(name), name)
        )

    def read(self, record: bytes | memoryview, number: int, /) -> str | None:
        lines, reason = decode_all(_Line, record, _holds_usage)
        for line in lines:
            payload = line.payload
            self._watch_replay(line)
            if line.type == "session_meta" and payload.id:
                self._meta(payload.id, payload, usable(payload.timestamp or line.timestamp))
            elif line.type == "turn_context":
                where = self._state.where
                where.model, where.effort = payload.model or "", payload.effort or ""
                where.cwd = payload.cwd or where.cwd
            elif payload.type == "token_count" and payload.info:
                reason = self._count(payload.info, line.timestamp, number) or reason
        return reason

    def finish(self) -> bytes:
        return msgspec.msgpack.encode(self._state)

    def _meta(self, thread: str, meta: _Payload, created: datetime | None) -> None:
        state, started = self._state, self._state.where.started
        if thread == state.thread:
            return
        is_older = bool(created and started and created < started)
        if thread == state.parent or (is_older and state.total is None):
            state.is_replaying = state.is_replaying or state.total is None
            return
        session = (meta.session_id or meta.parent_thread_id) if meta.parent_thread_id else thread
        where = Conversation(
            session or thread,
            created,
            thread if meta.parent_thread_id else "",
            meta.agent_role or "",
            meta.cwd or "",
            (meta.git.branch or "") if meta.git else "",
            client_version=meta.cli_version or "",
        )
        parent = meta.forked_from_id or meta.parent_thread_id or ""
        self._state = _State(where, thread, state.last_time, parent, bool(meta.forked_from_id))
        self._collector.begin(where)

    def _watch_replay(self, line: _Line) -> None:
        """A replay ends with the first turn that is newer than the thread, else with a pause."""
        state, turn = self._state, line.payload.turn_id or ""
        before, now = state.last_time, usable(line.timestamp)
        state.last_time = now or before
        if not state.is_replaying:
            return
        if _is_time_ordered(turn) and _is_time_ordered(state.thread):
            state.is_in_older_turn = state.is_replaying = turn < state.thread
        elif before and now and not state.is_in_older_turn:
            state.is_replaying = now - before < _REPLAY_PAUSE

    def _count(self, info: _Info, time: datetime | None, number: int) -> str | None:
        state, last = self._state, _tokens(info.last_token_usage)
        before = state.total
        if info.total_token_usage:
            total = _tokens(info.total_token_usage)
        else:
            total = Tokens(*map(sum, zip(before or Tokens(), last, strict=True)))
        if total == before:
            return None
        state.total, rise = total, Tokens(*map(sub, total, before or Tokens()))
        if before and (total == last or min(rise) < 0):
            state.restarts, rise = state.restarts + 1, last
        elif before is None and state.parent and any(last):
            rise = last  # the rest of the total is inherited
        if state.is_replaying or not any(rise):
            return None
        if max(rise) > _MAX_RISE:
            return f"unusable usage: the total rose by more than {_MAX_RISE:,}"
        key = f"{state.thread}/{state.restarts}/{total.prompt}/{total.output}"
        return self._collector.add(state.where, key, time, number, rise)


def _tokens(counts: _Totals | None) -> Tokens:
    return Tokens(*(count or 0 for count in msgspec.structs.astuple(counts or _Totals())))


def _is_time_ordered(uuid: str) -> bool:
    """A version 7 UUID starts with the time at which it was made."""
    return len(uuid) == 36 and uuid[13:15] == "-7"


def _directory() -> str:
    return os.environ.get(_VARIABLE) or os.path.expanduser(os.path.join("~", ".codex"))


def _is_rollout(path: str) -> bool:
    return path.endswith((".jsonl", ".jsonl.zst"))


def _decompressed(file: BinaryIO, limit: int) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    try:
        with zstd.ZstdFile(file) as lines:
            yield from iter(lambda: lines.readline(limit), b"")
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(f"not a whole zstd file: {error}") from error


CODEX = Source(
    _NAME,
    _VERSION,
    _VARIABLE,
    _directory,
    "sessions",
    _is_rollout,
    _RolloutParser,
    archives=("archived_sessions",),
    packed={".zst": _decompressed},
)
