"""Counts OpenCode's messages, which have one shape in its databases and its older files."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache, lru_cache
from itertools import takewhile
from math import inf
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from tokenbook.model import records
from tokenbook.model.records import COMPACTION, REPLY, Input
from tokenbook.sources.collector import Collector, Conversation
from tokenbook.sources.decoding import milliseconds
from tokenbook.sources.opencode.counts import fingerprint, tokens_of
from tokenbook.sources.opencode.parts import (
    commits_of,
    has_text,
    inputs_from,
    lines_changed,
    subagents,
)
from tokenbook.sources.opencode.wire import Counts, Message, MessagePart, Model, Session
from tokenbook.sources.parsing import NO_COUNTS, is_before, key_of, moment, top_session

_REMEMBERED_PARTS = 16  # messages. Each one's are needed again for the next of its thread
_LEAST_PRUNED = 5000  # tokens. OpenCode prunes only if it reckons to gain 20,000


class Storage(Protocol):
    """Where the messages are. Each that it gives has its `id` and `session`."""

    def session(self, session_id: str, /) -> Session: ...

    def parts(self, message_id: str, /) -> list[MessagePart]: ...

    def earlier(self, message: Message, /) -> Iterator[Message]:
        """Those before it in its session, the nearest first."""

    def prompt_before(self, session_id: str, time: float | None, /) -> str:
        """The id of the session's last prompt up to that time. Empty if it is not known."""

    def maker(self, copy: Message, /) -> str:
        """The session from which a fork copied it. Empty if that is gone."""


class _Step(NamedTuple):
    """One request."""

    counts: Counts
    cost: float | None
    model: Model


class Messages:
    def __init__(self, source: str, path: str, storage: Storage) -> None:
        self.collector = Collector(source, path, key_prefix="opencode")  # each imports the other's
        self.collector.findings.is_edited_in_place = True
        self.threads: dict[str, Conversation] = {}  # by session, of the messages that were taken
        self._source, self._storage = source, storage
        self._find = cache(storage.session)
        self._stored_parts = lru_cache(_REMEMBERED_PARTS)(storage.parts)

    def name(self, session_id: str, session: Session) -> None:
        is_placeholder = (session.title or "").startswith("New session - ")
        if not (session.parent or is_placeholder):
            self.collector.title(session_id, session.title, moment(session.time.updated), 0)

    def take(self, message: Message, number: int) -> str | None:
        if not message.is_answer:
            is_known = message.role and message.tokens is None
            return None if is_known else "a message of a kind that this tokenbook does not know"
        parts, time = self._parts(message), moment(message.time.created)
        steps = _steps(message, parts)
        if not (steps or has_text(parts)):
            has_answered = message.role == "assistant" and message.time.completed
            return (
                NO_COUNTS if has_answered and message.tokens is None and not message.error else None
            )
        where = self._where(message)
        is_copy = is_before(time, where.started)
        if is_copy and (maker := self._storage.maker(message)):
            self.collector.forked(where, time, maker)
            return None
        if not is_copy and (calls := [part for part in parts if part.state]):
            self._note_calls(message, where, calls, time)
        if steps:
            return self._count(message, where, steps, time, number)
        if message.provider == "legacy":  # Kilo copied it from its older editor extension
            return None
        key = key_of(message.time.created, message.model_name)
        if message.time.completed and not (is_copy or message.is_compaction):
            self.collector.omitted(where, key, time, records.NO_COUNTS)
        elif message.time.completed and message.is_compaction and not message.error:
            self._compacted(message, where, key, number)
        return None

    def _note_calls(
        self, message: Message, where: Conversation, calls: list[MessagePart], time: datetime | None
    ) -> None:
        self.collector.edited(where, message.id or "", time, *lines_changed(calls))
        if message.time.completed:  # the next message may begin in that very millisecond
            ended = milliseconds(moment(message.time.completed)) or 1
            made_at = max(ended - 1, milliseconds(time) or 0)
            at = records.Commit(where.session, made_at, cwd=where.cwd)
            self.collector.findings.commits += commits_of(calls, at)
        for child in subagents(calls):
            of_child = replace(where, agent=child, agent_type="")
            self.collector.omitted(of_child, child, time, records.SUBAGENT)

    def _count(
        self,
        message: Message,
        where: Conversation,
        steps: list[_Step],
        time: datetime | None,
        number: int,
    ) -> str | None:
        """A fork gives its copies new ids, so a request is known by its time, model and counts."""
        keys = [
            key_of(message.time.created, message.model_name, fingerprint(step.counts))
            for step in steps
        ]
        if message.is_compaction and not message.error:
            self._compacted(message, where, keys[-1], number)
        reason = None
        for nth, (key, (counts, cost, model)) in enumerate(zip(keys, steps, strict=True)):
            reason = reason or self.collector.add(
                replace(
                    where,
                    model=model.model_id or where.model,
                    provider=model.provider or where.provider,
                ),
                key_of(key, nth) if key in keys[nth + 1 :] else key,
                time,
                number,
                tokens_of(counts, message, self._source, where.client_version),
                f"{message.id}/{nth}",
                COMPACTION if message.is_compaction else REPLY,
                cost_usd=cost,
                thinking=counts.reasoning,
                inputs=() if nth or message.is_compaction else self._inputs(message),
                is_copy=is_before(time, where.started),
            )
        return reason

    def _parts(self, message: Message) -> list[MessagePart]:
        return self._stored_parts(message.id or "") if message.content is None else message.content

    def _since_last_request(self, message: Message) -> Iterator[Message]:
        """The earlier messages, back to the one that holds that request."""
        for earlier in self._storage.earlier(message):
            yield earlier
            if earlier.tokens:
                return

    def _inputs(self, message: Message) -> list[Input]:
        before = list(self._since_last_request(message))[::-1]
        inputs = [one for earlier in before for one in inputs_from(earlier, self._parts(earlier))]
        is_pruned = before and self._was_pruned(before[0], message)
        return [*inputs, Input(records.PRUNING, 0)] if is_pruned else inputs

    def _was_pruned(self, last: Message, message: Message) -> bool:
        """Whether old tool results were cleared between these two requests."""
        if (
            not (last.tokens and message.tokens)
            or last.tokens.prompt + last.tokens.output - message.tokens.prompt < _LEAST_PRUNED
        ):
            return False
        held = takewhile(lambda one: not one.is_compaction, self._storage.earlier(message))
        calls = (part.state for one in held for part in self._parts(one) if part.state)
        times = (call.time.compacted or 0 for call in calls if call.time)
        since, until = last.time.created or 0, message.time.completed or inf
        return any(since < time < until for time in times)

    def _compacted(self, message: Message, where: Conversation, key: str, number: int) -> None:
        """The message before it says why. Its own request is far smaller than the context."""
        cause, size = message.reason, None
        for earlier in self._since_last_request(message):
            for part in self._parts(earlier):
                if part.type == COMPACTION:
                    cause = "auto" if part.auto else "manual"
            if earlier.tokens:
                size = tokens_of(earlier.tokens, earlier, self._source, where.client_version).prompt
        time = moment(message.time.created)
        self.collector.compacted(where, key, time, number, cause, size or None)

    def _where(self, message: Message) -> Conversation:
        thread = self._thread(message.session or "")
        is_typed, variant = (
            thread.agent and not message.is_compaction,
            message.variant or message.model.variant,
        )
        prompt = message.prompt or ""
        if thread.agent:  # its own is the task that it was given
            prompt = self._storage.prompt_before(thread.session, message.time.created)
        return replace(
            thread,
            agent_type=(message.agent or message.mode or "") if is_typed else "",
            cwd=message.path.cwd or thread.cwd,
            model=message.model_name or "",
            provider=message.provider_name,
            effort="" if variant == "default" else variant or "",
            # A compaction answers a message that holds no prompt.
            prompt_id="" if message.is_compaction else prompt,
        )

    def _thread(self, session_id: str) -> Conversation:
        """A subagent has a session of its own, which names its parent's."""
        if session_id not in self.threads:
            top_id = top_session(session_id, lambda one: self._find(one).parent)
            own, top = self._find(session_id), self._find(top_id)
            self.collector.begin(
                Conversation(top_id, moment(top.time.created), cwd=top.directory or "")
            )
            self.name(top_id, top)
            self.collector.findings.commits.append(records.Commit(top_id))
            self.threads[session_id] = Conversation(
                top_id,
                moment(own.time.created),
                agent=session_id if own.parent else "",
                cwd=own.directory or "",
                client_version=own.version or "",
            )
        return self.threads[session_id]


def _steps(message: Message, parts: list[MessagePart]) -> list[_Step]:
    """Each step of a message overwrites its counts and adds to its cost."""
    steps = [_Step(part.tokens, part.cost, part.model) for part in parts if part.tokens is not None]
    if message.tokens:
        if len(steps) > 1:
            steps[-1] = steps[-1]._replace(counts=message.tokens)
        else:
            steps = [_Step(message.tokens, message.cost, steps[0].model if steps else Model())]
    return [step for step in steps if step.counts]
