"""Counts a rollout's requests: from their own records, or in older logs from running totals."""

import os
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from tokenbook.core.remotes import repo_at
from tokenbook.core.text import encodable
from tokenbook.model import records
from tokenbook.model.records import COMPACTION, REPLY
from tokenbook.sources.codex.commits import Commits
from tokenbook.sources.codex.context import Context, uses_in
from tokenbook.sources.codex.edits import Edits
from tokenbook.sources.codex.limits import Limits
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
from tokenbook.sources.codex.wire import Info, Line, Payload, holds_usage, tokens, tools_in
from tokenbook.sources.collector import Conversation, Tokens
from tokenbook.sources.decoding import milliseconds, usable
from tokenbook.sources.migration import FirstKeys
from tokenbook.sources.parsing import LineParser, key_of, text_size

_TIER_NAMES = {"default": "", "auto": "", "fast": "priority"}
_MAX_UNMATCHED = 8


class _Request(Struct):
    where: Conversation
    key: str
    time: datetime | None
    line: int
    tokens: Tokens
    response_id: str = ""
    thinking: int = 0
    inputs: list[records.Input] = []


class _Compaction(Struct):
    time: datetime | None
    line: int
    tokens_before: int | None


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
    context: Context = field(default_factory=Context)
    commits: Commits = field(default_factory=Commits)
    edits: Edits = field(default_factory=Edits)
    uses: set[tuple[str, str]] = set()
    window: int | None = None
    told_window: tuple[str, int] | None = None  # the model and window that were last stored
    inherited: Tokens | None = None  # what its counter held before its own first request
    replies: list[int] = []  # the contexts of the last two requests
    is_prompted: bool = False  # in this turn, like the next two
    latest: _Request | None = None
    unprompted: list[_Compaction] = []  # those that came before the turn's prompt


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
        is_own = thread.replay.author != COPIED
        if is_own and line.type != "response_item" and (now := milliseconds(time)):
            thread.limits.read(payload, where.session, now, self.findings)
        if payload.type == "task_started":
            thread.is_prompted, thread.latest, thread.unprompted = False, None, []
        window = payload.model_context_window or (
            payload.info and payload.info.model_context_window
        )
        thread.window = window or thread.window
        if is_own and payload.type != "token_count":
            self._follow(line, time)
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
            self._compacted(payload, time, number)
        elif payload.thread_settings:
            tier = (payload.thread_settings.service_tier or "").lower()
            where.service_tier = _TIER_NAMES.get(tier, tier)
        elif payload.type == "token_count" and payload.info:
            return self._count(payload.info, time, number, old_key)
        return None

    def _follow(self, line: Line, time: datetime | None) -> None:
        """What one of the thread's own lines shows besides counts."""
        thread, payload, where = self.state.thread, line.payload, self.state.thread.where
        thread.context.read(line)
        for use in uses_in(payload):
            if use not in thread.uses and any(use):
                thread.uses.add(use)
                skill, tool = use
                server = records.server_of(tool)
                self.findings.uses.append(
                    records.Use(where.session, skill, server, "" if server else tool)
                )
        if payload.call_id or thread.commits.held:
            at = records.Commit(where.session, milliseconds(time) or 0, "", where.cwd, where.branch)
            self.findings.commits += thread.commits.read(payload, at, thread.context.counts_first)
        if edit := thread.edits.read(line):
            self.collector.edited(where, key_of(edit[0] or time), time, *edit[1])
        if payload.type == "web_search_call" and payload.action and payload.action.type == "search":
            self.collector.omitted(where, key_of(payload.id, time), time, records.SEARCH_FEE)
        if payload.type == "user_message" or (payload.item and payload.item.type == "UserMessage"):
            thread.is_prompted = True
            while thread.unprompted:  # the user's own command is a turn without a prompt
                self._add_compaction(thread.unprompted.pop(), "auto")
        if child := payload.started_thread:
            of_child = replace(where, agent=child, agent_type="")
            self.collector.omitted(of_child, child, time, records.SUBAGENT)

    def _compacted(self, payload: Payload, time: datetime | None, number: int) -> None:
        thread, latest = self.state.thread, self.state.thread.latest
        recent, named = [*thread.unmatched, latest], payload.compaction_response_id
        call = next((one for one in recent if one and one.response_id == named), None)
        # Without records, a summary that the model wrote here is the request just before.
        if not (call or thread.context.waiting) and text_size(payload.message):
            call = latest if latest and not latest.response_id else None
        if call:
            self._add(call, COMPACTION)
        if thread.replay.author != COPIED:
            before = thread.replies[:-1] if call else thread.replies
            compaction = _Compaction(time, number, before[-1] if before else None)
            is_auto = thread.is_prompted or bool(thread.where.agent)
            self._add_compaction(compaction, "auto" if is_auto else "manual")
            if not is_auto:
                thread.unprompted = [*thread.unprompted[-_MAX_UNMATCHED:], compaction]
        thread.latest, thread.replies = None, []

    def _add_compaction(self, one: _Compaction, cause: str) -> None:
        thread = self.state.thread
        key = key_of(thread.id, one.time or one.line)
        self.collector.compacted(thread.where, key, one.time, one.line, cause, one.tokens_before)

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
            provider=meta.model_provider or "",
        )
        self.state.thread = _Thread(name, where, Replay(name, created), meta.parent)
        self.state.thread.limits = Limits.of_creator(meta)
        context = self.state.thread.context
        context.list_instructions(
            text_size(meta.base_instructions.text) if meta.base_instructions else 0
        )
        context.list_tools(tools_in(meta.dynamic_tools))
        if meta.parent:
            self.state.thread.replay.begin(meta.parent)
        self.collector.begin(where)
        self.findings.commits.append(records.Commit(where.session))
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
        thinking = (record.usage and record.usage.reasoning_output_tokens) or 0
        request = _Request(where, "" if is_copy else key, time, number, used, response_id, thinking)
        thread.unmatched = [*thread.unmatched[-_MAX_UNMATCHED:], request]
        if is_copy:
            return None
        thread.recorded_turn = thread.turn
        return self._add_reply(request, tokens(record.thread_token_usage))

    def _add_reply(self, request: _Request, counter: Tokens) -> str | None:
        """`counter` is Codex's own total for the thread, with this request."""
        thread, where = self.state.thread, request.where
        request.inputs = thread.context.request()
        self.findings.commits += thread.commits.counted(milliseconds(request.time) or 0)
        thread.latest, thread.replies = request, [*thread.replies[-1:], request.tokens.prompt]
        if listed := thread.context.listing():
            listing = records.Listing(where.session, where.agent, request.line, listed)
            self.findings.listings.append(listing)
        told = (where.model, thread.window) if thread.window and not where.agent else None
        if told and told != thread.told_window and (now := milliseconds(request.time)):
            thread.told_window = told
            self.findings.readings.append(
                records.Reading(where.session, now, where.model, window=thread.window)
            )
        if any(counter):
            if thread.inherited is None:
                thread.inherited = minus(counter, request.tokens) if thread.parent else NOTHING
            self.collector.tallied(where, request.time, minus(counter, thread.inherited))
        return self._add(request, REPLY)

    def _add(self, request: _Request, kind: str) -> str | None:
        if not request.key:
            return None
        return self.collector.add(
            request.where,
            request.key,
            request.time,
            request.line,
            request.tokens,
            request.response_id,
            kind,
            thinking=request.thinking,
            inputs=request.inputs,
        )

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
            thinking = (
                info.last_token_usage and info.last_token_usage.reasoning_output_tokens
            ) or 0
            request = _Request(replace(thread.where), key, time, number, added, thinking=thinking)
            reason = self._add_reply(request, NOTHING if is_unsure else total)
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
