"""OpenCode's messages and sessions, which have one shape in its databases and its older files."""

from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec import field
from msgspec.structs import replace

from tokenbook.model.bounds import Amount, Count
from tokenbook.model.records import COMPACTION, REPLY
from tokenbook.sources.collector import Collector, Conversation, Tokens, apart
from tokenbook.sources.decoding import Wire
from tokenbook.sources.parsing import NO_COUNTS, is_before, key_of, moment, top_session


class Times(Wire):
    created: float | None = None
    completed: float | None = None
    updated: float | None = None


class _Cache(Wire):
    read: Count
    write: Count


class _Tokens(Wire):
    input: Count
    output: Count  # without reasoning
    cache: _Cache
    reasoning: Count = 0
    total: Count | None = None


class _Model(Wire):
    id: str | None = None
    provider: str | None = field(default=None, name="providerID")


class _Path(Wire):
    cwd: str | None = None


class Message(Wire):
    role: str | None = None
    session: str | None = field(default=None, name="sessionID")
    prompt: str | None = field(default=None, name="parentID")
    time: Times = field(default_factory=Times)
    tokens: _Tokens | None = None
    cost: Amount | None = None
    model_id: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")
    model: _Model = field(default_factory=_Model)  # since 2.0
    agent: str | None = None
    mode: str | None = None  # the older name of `agent`
    summary: bool | Wire | str | None = None  # true in a compaction
    path: _Path = field(default_factory=_Path)
    error: Wire | None = None

    def counts(self) -> Tokens:
        if (used := self.tokens) is None:
            return Tokens()
        counted = apart(used.input, used.cache.read, used.cache.write, used.output)
        # Some versions leave reasoning inside output. Their total shows it.
        if used.total == counted.prompt + used.output:
            return counted
        return counted._replace(output=used.output + used.reasoning)

    def key(self) -> str:
        """A fork gives its copies new ids. Empty if the message has used nothing."""
        counts, model = self.counts(), self.model_id or self.model.id
        return key_of(self.time.created, model, counts) if any(counts) else ""

    def may_change(self) -> bool:
        is_answer = self.role in ("assistant", COMPACTION)
        return is_answer and not (self.time.completed and (self.error or any(self.counts())))


class Session(Wire):
    parent: str | None = field(default=None, name="parentID")
    directory: str | None = None
    title: str | None = None
    version: str | None = None
    time: Times = field(default_factory=Times)


def holds_usage(path: str, _record: dict[str, Any]) -> bool:
    return path.startswith((".tokens", ".role"))


class Messages:
    def __init__(self, path: str, find_session: Callable[[str], Session]) -> None:
        self.collector = Collector("opencode", path)
        self._find = cache(find_session)
        self._threads: dict[str, Conversation] = {}

    def name(self, session_id: str, session: Session) -> None:
        is_placeholder = (session.title or "").startswith("New session - ")
        if not (session.parent or is_placeholder):
            self.collector.title(session_id, session.title, moment(session.time.updated), 0)

    def take(self, session_id: str, message: Message, number: int) -> str | None:
        if message.role not in ("assistant", COMPACTION):
            is_known = message.role and not message.tokens
            return None if is_known else "a message of a kind that this tokenbook does not know"
        if not (key := message.key()):
            has_answered = message.role == "assistant" and message.time.completed
            return NO_COUNTS if has_answered and not (message.tokens or message.error) else None
        thread, time = self._thread(session_id), moment(message.time.created)
        agent = message.agent or message.mode or ""
        is_compaction = message.summary is True or COMPACTION in (message.role, agent)
        where = replace(
            thread,
            agent_type=agent if thread.agent and not is_compaction else "",
            cwd=message.path.cwd or thread.cwd,
            model=message.model_id or message.model.id or "",
            provider=message.provider or message.model.provider or "",
            # A compaction answers a message that holds no prompt.
            prompt_id="" if is_compaction else message.prompt or "",
        )
        if is_compaction and not message.error:
            self.collector.compacted(where, key, time, number)
        return self.collector.add(
            where,
            key,
            time,
            number,
            message.counts(),
            kind=COMPACTION if is_compaction else REPLY,
            cost_usd=message.cost or None,
            is_copy=is_before(time, where.started),
        )

    def _thread(self, session_id: str) -> Conversation:
        """A subagent has a session of its own, which names its parent's."""
        if session_id not in self._threads:
            top_id = top_session(session_id, lambda one: self._find(one).parent)
            own, top = self._find(session_id), self._find(top_id)
            self.collector.begin(
                Conversation(top_id, moment(top.time.created), cwd=top.directory or "")
            )
            self.name(top_id, top)
            self._threads[session_id] = Conversation(
                top_id,
                moment(own.time.created),
                agent=session_id if own.parent else "",
                cwd=own.directory or "",
                client_version=own.version or "",
            )
        return self._threads[session_id]
