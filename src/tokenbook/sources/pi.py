"""pi's sessions: JSON Lines of entries. OpenClaw writes the same entries."""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from tokenbook.core.text import encodable
from tokenbook.model.bounds import Amount, Count
from tokenbook.model.records import COMPACTION, REPLY
from tokenbook.sources.collector import Conversation, apart
from tokenbook.sources.decoding import Wire, decode_as, milliseconds, usable
from tokenbook.sources.parsing import NO_COUNTS, LineParser, is_before, key_of
from tokenbook.sources.source import Opening
from tokenbook.sources.words import Content, records, text_in

_SUMMARIES = ("compaction", "branch_summary")


class _Cost(Wire):
    total: Amount | None = None


class _Usage(Wire, rename="camel"):
    input: Count
    output: Count
    cache_read: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count | None = field(default=None, name="cacheWrite1h")
    cost: _Cost = field(default_factory=_Cost)


class Message(Wire, rename="camel"):
    role: str | None = None
    provider: str | None = None
    model: str | None = None
    response_id: str | None = None
    usage: _Usage | None = None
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


class State(Struct):
    where: Conversation
    parent: str = ""


class Parser(LineParser[Entry, State]):
    source, shape, state_shape = "pi", Entry, State
    usage_fields = (".usage", ".message.usage")

    def start(self) -> State:
        return State(Conversation(_session_in(encodable(os.path.basename(self.path)))))

    def take(self, entry: Entry, number: int) -> str | None:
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
        if entry.usage and entry.type in ("usage", *_SUMMARIES):
            return self._count(entry, entry.usage, number)
        if entry.usage or message.usage:
            return "token counts in an entry of a kind that this tokenbook does not know"
        return None

    def follow(self, entry: Entry) -> None:
        """Note what an entry says about the requests after it."""
        where, message = self.state.where, entry.message
        if entry.type == "session":
            where.started, where.cwd = usable(entry.timestamp), entry.cwd or ""
            self.state.parent = _session_in(entry.parent_session or "")
            if not where.agent:
                where.session = entry.id or where.session
        elif entry.type == "model_change":
            where.model, where.provider = entry.model_id or "", entry.provider or ""
        elif message.role == "user":
            where.prompt_id = prompt_id(entry.id, entry.timestamp)
        elif message.role == "assistant" and message.provider != "openclaw":  # its own notices
            where.model, where.provider = message.model or "", message.provider or ""

    def _count(self, entry: Entry, used: _Usage, number: int) -> str | None:
        tokens = apart(used.input, used.cache_read, used.cache_write, used.output)
        if not any(tokens):
            return None
        where, time, response_id = self.state.where, entry.timestamp, entry.message.response_id
        if entry.model:
            where = replace(where, model=entry.model, provider=entry.provider or "")
        is_copy = is_before(time, where.started)
        return self.collector.add(
            where,
            # Not the entry's id: the oldest logs have none until pi loads and rewrites them.
            key_of(milliseconds(usable(time)) or entry.id, response_id, tokens),
            time,
            number,
            tokens,
            response_id or "",
            COMPACTION if entry.type in _SUMMARIES else REPLY,
            cost_usd=used.cost.total or None,
            cache_write_1h=used.cache_write_1h or 0,
            is_copy=is_copy,
            made_by=self.state.parent if is_copy else "",
        )


def prompt_id(entry_id: str | None, time: datetime | None) -> str:
    """An entry's id is short: it is unique only in its file, and may be all digits."""
    return key_of(entry_id, milliseconds(usable(time)))


def _session_in(path: str) -> str:
    """A file is named TIME_ID.jsonl. The path may be another system's."""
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
    return openings_in(records(path))


def openings_in(entries: Iterable[bytes]) -> Iterator[Opening]:
    for entry in (decode_as(_Said, one) for one in entries if b'"user"' in one):
        if entry.message and entry.message.role == "user":
            ids, time = (prompt_id(entry.id, entry.timestamp),), usable(entry.timestamp)
            yield Opening(ids, milliseconds(time), text_in(entry.message.content))
