"""pi's sessions: JSON Lines of entries. OpenClaw writes the same entries."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from tokenbook.core.text import encodable
from tokenbook.model.bounds import Count
from tokenbook.model.records import COMPACTION, OTHER_AGENT, REPLY, RUN_THROUGH, SUBAGENT
from tokenbook.sources.collector import Conversation, Tokens, apart
from tokenbook.sources.decoding import Wire, decode_as, milliseconds, usable
from tokenbook.sources.parsing import (
    NO_COUNTS,
    Content,
    LineParser,
    is_before,
    key_of,
    lines_of,
    text_in,
)
from tokenbook.sources.source import Opening

_SUMMARIES = ("compaction", "branch_summary")
# A log is named TIME_ID.jsonl. The logs of its subagents are anywhere below a folder TIME_ID.
_SESSION_NAME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d)-(\d{3}Z)_([^/]+)/(.+)\.jsonl$")


class _Cost(Wire):
    total: float | None = None  # negative for a router, whose price pi does not know


class _Usage(Wire, rename="camel"):
    input: Count
    output: Count
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count | None = field(default=None, name="cacheWrite1h")
    reasoning: Count | None = None  # inside output
    cost: _Cost | float = field(default_factory=_Cost)

    @property
    def tokens(self) -> Tokens:
        return apart(self.input, self.cache_read, self.cache_write, self.output)

    @property
    def usd(self) -> float:
        return (self.cost.total or 0) if isinstance(self.cost, _Cost) else self.cost


class _Run(Wire, rename="camel"):
    """What a tool says of its work. The tools that start subagents list one for each."""

    model: str | None = None
    agent: str | None = None
    session_file: str | None = None
    usage: _Usage | None = None
    results: "list[_Run] | None" = None


class Message(Wire, rename="camel"):
    role: str | None = None
    provider: str | None = None
    model: str | None = None
    response_model: str | None = None  # the one that answered, after a fallback or a router
    response_id: str | None = None
    usage: _Usage | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    details: _Run | None = None
    api: str | None = None
    idempotency_key: str | None = None  # OpenClaw's


class Entry(Wire, rename="camel"):
    type: str | None = None
    id: str | None = None
    timestamp: datetime | None = None
    cwd: str | None = None
    parent_session: str | None = None  # a path
    name: str | None = None
    provider: str | None = None
    model: str | None = None
    model_id: str | None = None
    tokens_before: Count | None = None
    message: Message = field(default_factory=Message)
    usage: _Usage | None = None
    record_type: str | None = None  # in a subagent's debug transcript, which repeats its log


class State(Struct):
    where: Conversation
    parent: str = ""
    began: datetime | None = None  # this log. A subagent's `where` has its session's start


class Parser(LineParser[Entry, State]):
    source, shape, state_shape = "pi", Entry, State
    usage_fields = (".usage", ".message.usage")

    def start(self) -> State:
        path = encodable(self.path)
        return State(_subagent_at(path) or Conversation(_session_in(path)))

    def take(self, entry: Entry, number: int) -> str | None:
        if entry.record_type:
            if entry.message.usage:
                self.collector.replace(_key(entry, entry.message.usage), "")
            return None
        self.follow(entry)
        where, message, time = self.state.where, entry.message, entry.timestamp
        if entry.type == "session" and not where.agent:
            self.collector.begin(where)
        elif entry.type == "session_info" and not where.agent:
            self.collector.title(where.session, entry.name, time, number)
        elif entry.type == "compaction":
            key = key_of(entry.id, milliseconds(usable(time)))
            self.collector.compacted(where, key, time, number, before=entry.tokens_before)
        if message.role == "assistant":
            return self._count(entry, message.usage, number) if message.usage else NO_COUNTS
        if message.role == "toolResult" and message.usage:
            return self._count_tool(entry, message.usage, number)
        if entry.usage and entry.type in ("usage", *_SUMMARIES):
            return self._count(entry, entry.usage, number)
        if entry.usage or message.usage:
            return "token counts in an entry of a kind that this tokenbook does not know"
        return None

    def follow(self, entry: Entry) -> None:
        """Note what an entry says about the requests after it."""
        where, message = self.state.where, entry.message
        if entry.type == "session":
            self.state.began, where.cwd = usable(entry.timestamp), entry.cwd or ""
            if not (where.agent and where.started):
                where.started = self.state.began
            self.state.parent = _session_in(entry.parent_session or "")
            if not where.agent:
                where.session = entry.id or where.session
        elif entry.type == "model_change":
            where.model, where.provider = entry.model_id or "", entry.provider or ""
        elif message.role == "user" and not where.agent:  # a subagent's task is no prompt
            where.prompt_id = prompt_id(entry.id, entry.timestamp)
        elif message.role == "assistant" and message.provider != "openclaw":  # its own notices
            where.model, where.provider = message.model or "", message.provider or ""

    def _count(self, entry: Entry, used: _Usage, number: int) -> str | None:
        where, message = self.state.where, entry.message
        if entry.model:
            where = replace(where, model=entry.model, provider=entry.provider or "")
        elif message.response_model:
            where = replace(where, model=message.response_model)
        key = _key(entry, used)
        if message.api == "cli" and where.provider in RUN_THROUGH and any(used.tokens):
            # These are the counts of the turn's last request alone.
            self.collector.omitted(where, key, entry.timestamp, OTHER_AGENT, part_of=key)
        return self._add(where, entry, key, used, number)

    def _count_tool(self, entry: Entry, used: _Usage, number: int) -> str | None:
        """A tool's own requests, as one sum, without those of subagents whose logs are read."""
        message, key = entry.message, _key(entry, used)
        details = message.details or _Run()
        runs = details.results or [details]
        is_copy = is_before(entry.timestamp, self.state.began)
        unlogged = [run for run in runs if not self._has_log(run, message.tool_name or "")]
        for run in runs:
            if not is_copy and (child := _subagent_at(run.session_file or "")):
                child.session, child.agent_type = self.state.where.session, run.agent or ""
                self.collector.omitted(child, child.agent, entry.timestamp, SUBAGENT)
        if len(unlogged) == len(runs):
            models = {run.model for run in runs}
            shares = [(key, used, message.model or (models.pop() if len(models) == 1 else None))]
        else:
            shares = [
                (key_of(key, n), run.usage, run.model)
                for n, run in enumerate(unlogged)
                if run.usage
            ]
        where = replace(
            self.state.where, agent=key, agent_type=message.tool_name or "", provider=""
        )
        reasons = [
            self._add(replace(where, model=model or ""), entry, share, usage, number)
            for share, usage, model in shares
        ]
        return next(filter(None, reasons), None)

    def _has_log(self, run: _Run, tool: str) -> bool:
        if run.session_file:
            is_beside = os.path.dirname(run.session_file) == os.path.dirname(self.path)
            return is_beside or _subagent_at(run.session_file) is not None
        # Without names, the logs in this session's own folder are taken for those that it sums.
        own_folder = self.path.removesuffix(".jsonl")
        return run.usage is None and "agent" in tool.lower() and os.path.isdir(own_folder)

    def _add(
        self, where: Conversation, entry: Entry, key: str, used: _Usage, number: int
    ) -> str | None:
        if not any(used.tokens):
            return None
        is_copy = is_before(entry.timestamp, self.state.began)
        return self.collector.add(
            where,
            key,
            entry.timestamp,
            number,
            used.tokens,
            entry.message.response_id or "",
            COMPACTION if entry.type in _SUMMARIES else REPLY,
            cost_usd=used.usd,
            cache_write_1h=used.cache_write_1h or 0,
            thinking=used.reasoning or 0,
            is_copy=is_copy,
            made_by=self.state.parent if is_copy else "",
        )


def _key(entry: Entry, used: _Usage) -> str:
    """Not the entry's id: the oldest logs have none until pi loads and rewrites them."""
    time = milliseconds(usable(entry.timestamp))
    return key_of(time or entry.id, entry.message.response_id, used.tokens)


def _subagent_at(path: str) -> Conversation | None:
    """The thread whose log has this path, which may be another system's, if it is a subagent."""
    if not (found := _SESSION_NAME.search(path.replace("\\", "/"))):
        return None
    try:
        started = usable(datetime.fromisoformat("{}:{}:{}.{}".format(*found.groups())))
    except ValueError:
        return None
    return Conversation(found[5], started, agent=key_of(found[5], found[6]))


def prompt_id(entry_id: str | None, time: datetime | None) -> str:
    """An entry's id is short: it is unique only in its file, and may be all digits."""
    return key_of(entry_id, milliseconds(usable(time)))


def _session_in(path: str) -> str:
    """The path may be another system's."""
    name = path.replace("\\", "/").rpartition("/")[2]
    return name.partition(".jsonl")[0].split("Z_", 1)[-1]


class _Words(Wire):
    role: str | None = None
    content: Content = None


class _Said(Wire):
    id: str | None = None
    timestamp: datetime | None = None
    message: _Words | None = None


def openings(path: str) -> Iterator[Opening]:
    return openings_in(lines_of(path))


def openings_in(entries: Iterable[bytes]) -> Iterator[Opening]:
    for entry in (decode_as(_Said, one) for one in entries if b'"user"' in one):
        if entry.message and entry.message.role == "user":
            ids, time = (prompt_id(entry.id, entry.timestamp),), usable(entry.timestamp)
            yield Opening(ids, milliseconds(time), text_in(entry.message.content))
