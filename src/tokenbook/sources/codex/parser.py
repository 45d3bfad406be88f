"""Counts a rollout's requests: from their own records, or in older logs from running totals."""

import os
from datetime import datetime

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from tokenbook.core.remotes import repo_at
from tokenbook.core.text import encodable
from tokenbook.model.records import COMPACTION, REPLY
from tokenbook.sources.codex.limits import Limits
from tokenbook.sources.codex.migration import FirstKeys
from tokenbook.sources.codex.totals import (
    COPIED,
    MAX_RISE,
    NOTHING,
    UNSURE,
    Replay,
    RunningTotals,
    minus,
    total_of,
)
from tokenbook.sources.codex.wire import Info, Line, Payload, holds_usage, tokens
from tokenbook.sources.collector import Conversation, Tokens
from tokenbook.sources.decoding import milliseconds, usable
from tokenbook.sources.parsing import LineParser

_TIER_NAMES = {"default": "", "auto": "", "fast": "priority"}
_MAX_UNMATCHED = 8


class _Request(Struct):
    """A `token_usage_record`."""

    where: Conversation
    key: str
    time: datetime | None
    line: int
    tokens: Tokens
    response_id: str


class _Thread(Struct):
    id: str
    where: Conversation
    replay: Replay
    parent: str = ""
    totals: RunningTotals = field(default_factory=RunningTotals)
    turn: str = ""
    recorded_turn: str | None = None  # the latest that has a record
    unmatched: list[_Request] = []  # records that the running total has not shown yet
    awaits_reply: bool = False
    limits: Limits = field(default_factory=Limits)


class _State(Struct):
    thread: _Thread
    first_keys: FirstKeys


class RolloutParser(LineParser[Line, _State]):
    source, shape, state_shape = "codex", Line, _State
    holds_usage = staticmethod(holds_usage)

    def start(self) -> _State:
        name = encodable(os.path.basename(self.path).partition(".jsonl")[0])
        return _State(_Thread(name, Conversation(name), Replay(name)), FirstKeys(name))

    def take(self, line: Line, number: int) -> str | None:
        thread, payload, time = self.state.thread, line.payload, usable(line.timestamp)
        where, old_key = thread.where, self.state.first_keys.read(line)
        thread.replay.watch(payload.turn_id or "", time)
        if line.type == "turn_context" or payload.type == "task_started":
            thread.turn = payload.turn_id or ""
            where.prompt_id = payload.root_turn_id or thread.turn
        # What a fork copies has the time of the copying, and the percentages of long before.
        if thread.replay.author != COPIED and (now := milliseconds(time)):
            thread.limits.read(payload, where.session, now, self.findings)
        if line.type == "session_meta" and payload.id:
            self._meta(payload.id, payload, usable(payload.timestamp) or time)
        elif line.type == "turn_context":
            where.model, where.effort = payload.model or "", payload.effort or ""
            where.cwd = payload.cwd or where.cwd
        elif line.type == "response_item":
            thread.awaits_reply = payload.role in ("user", "developer")
        elif line.type == "token_usage_record":
            return self._record(payload, time, number)
        elif line.type == "compacted":
            for request in thread.unmatched:
                if request.response_id == payload.compaction_response_id:
                    self._add(request, COMPACTION)
        elif payload.thread_settings:
            tier = (payload.thread_settings.service_tier or "").lower()
            where.service_tier = _TIER_NAMES.get(tier, tier)
        elif payload.type == "token_count" and payload.info:
            return self._count(payload.info, time, number, old_key)
        return None

    def _meta(self, name: str, meta: Payload, created: datetime | None) -> None:
        thread, started = self.state.thread, self.state.thread.where.started
        if name == thread.id:
            return
        is_fresh = thread.totals.latest is None and thread.recorded_turn is None
        is_older = bool(created and started and created < started)
        if name in (thread.parent, thread.replay.ancestor) or (is_older and is_fresh):
            if is_fresh:
                thread.replay.begin(meta.parent or name)
            return
        spawn = meta.spawn
        top = meta.session_id if meta.session_id != name else None
        where = Conversation(
            (top or spawn.parent_thread_id) if spawn.parent_thread_id else name,
            created,
            name if spawn.parent_thread_id else "",
            spawn.agent_role or "",
            meta.cwd or "",
            (meta.git.branch or "") if meta.git else "",
            client_version=meta.cli_version or "",
        )
        self.state.thread = _Thread(name, where, Replay(name, created), meta.parent)
        self.state.thread.limits = Limits.of_creator(meta)
        if meta.parent:
            self.state.thread.replay.begin(meta.parent)
        self.collector.begin(where)
        if meta.git:
            self.collector.checked_out(where, repo_at(meta.git.repository_url or ""))

    def _record(self, record: Payload, time: datetime | None, number: int) -> str | None:
        thread, used = self.state.thread, tokens(record.usage)
        is_copy = thread.replay.author == COPIED
        if thread.replay.ancestor and record.thread_id:
            is_copy = record.thread_id != thread.id
        if not any(used):
            return None
        where = replace(
            thread.where,
            model=record.model or thread.where.model,
            prompt_id=record.root_turn_id or record.turn_id or thread.where.prompt_id,
        )
        # A gateway may leave the response's id out, or use it twice.
        response_id, so_far = record.response_id or "", tokens(record.thread_token_usage).prompt
        key = f"{record.thread_id or thread.id}/{response_id or time}/{so_far}"
        request = _Request(where, "" if is_copy else key, time, number, used, response_id)
        thread.unmatched = [*thread.unmatched[-_MAX_UNMATCHED:], request]
        if not is_copy:
            thread.recorded_turn = thread.turn
        return self._add(request, REPLY)

    def _add(self, request: _Request, kind: str) -> str | None:
        where, key, time, line, used, response_id = msgspec.structs.astuple(request)
        return self.collector.add(where, key, time, line, used, response_id, kind) if key else None

    def _count(self, info: Info, time: datetime | None, number: int, old_key: str) -> str | None:
        thread, before = self.state.thread, self.state.thread.totals.latest
        total, last = total_of(info, before), tokens(info.last_token_usage)
        if before and max(minus(total, before)) > MAX_RISE:
            return f"unusable token counts: the total rose by more than {MAX_RISE:,}"
        added = thread.totals.advance(total, last)
        if before is None:
            if not (info.last_token_usage or thread.parent) and max(total) <= MAX_RISE:
                added = total
            elif thread.awaits_reply and total != last:
                added = NOTHING  # a turn may open by repeating the total that it inherits

        key, reason = "", None
        if any(added) and (request := self._take_record(last)):
            key = request.key
        elif any(added) and thread.replay.author != COPIED and thread.recorded_turn != thread.turn:
            # What may be a copy gets the key that its original would have, and so counts once.
            is_unsure = thread.replay.author == UNSURE
            key = _key(thread.replay.ancestor if is_unsure else thread.id, total)
            reason = self.collector.add(thread.where, key, time, number, added)
        elif old_key == _key(thread.id, total) and not (any(added) or self._is_foreign(before)):
            return None  # a repeat, whose key belongs to the request that it repeats
        if old_key:
            self.collector.replace(old_key, key)
        return reason

    def _is_foreign(self, before: Tokens | None) -> bool:
        """Whether the total is a parent's, and not from another file of this same thread."""
        thread = self.state.thread
        return thread.replay.author == COPIED or (before is None and bool(thread.parent))

    def _take_record(self, used: Tokens) -> _Request | None:
        unmatched = self.state.thread.unmatched
        request = next((one for one in reversed(unmatched) if one.tokens == used), None)
        if request:
            unmatched.remove(request)
        return request


def _key(thread: str, total: Tokens) -> str:
    return f"{thread}/0/{total.prompt}/{total.output}"
