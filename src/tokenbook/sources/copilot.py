"""GitHub Copilot CLI. A session's events and the database both hold a request; it counts once."""

import os
from collections.abc import Iterator
from datetime import datetime

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from tokenbook.core.remotes import repo_name
from tokenbook.core.text import encodable
from tokenbook.model.bounds import Amount, Count
from tokenbook.model.records import COMPACTION, REPLY, Agent
from tokenbook.sources.collector import Collector, Conversation, Tokens, origin_of
from tokenbook.sources.decoding import Wire, decode_as, milliseconds, usable
from tokenbook.sources.drivers.database import Bookmark, Guest, Row, look_up
from tokenbook.sources.parsing import NO_COUNTS, LineParser, key_of, text_of
from tokenbook.sources.source import Opening
from tokenbook.sources.words import records

_USAGE = "assistant_usage_events"


class _Accounting(Wire, rename="camel"):
    source_session_id: str | None = None


class _Usage(Wire, rename="camel"):
    input_tokens: Count | None = None  # includes the cache
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    model: str | None = None
    duration: Amount | None = None
    initiator: str | None = None
    reasoning_effort: str | None = None
    model_provider: str | None = None
    api_call_id: str | None = None
    accounting: _Accounting = field(default_factory=_Accounting)


class _Context(Wire):
    cwd: str | None = None
    branch: str | None = None
    repository: str | None = None  # owner/name


class _Data(Wire, rename="camel"):
    copilot_version: str | None = None
    start_time: datetime | None = None
    context: _Context | None = None
    agent_name: str | None = None
    usage: _Usage | None = None
    compaction_tokens_used: _Usage | None = None
    success: bool | None = None
    trigger: str | None = None
    pre_compaction_tokens: Count | None = None
    post_compaction_tokens: Count | None = None
    model_metrics: dict[str, Wire] | None = None


class _Event(Wire, rename="camel"):
    type: str | None = None
    id: str | None = None
    agent_id: str | None = None
    timestamp: datetime | None = None
    data: _Data = field(default_factory=_Data)


class _State(Struct):
    where: Conversation
    has_records: bool = False


class EventParser(LineParser[_Event, _State]):
    source, shape, state_shape = "copilot", _Event, _State
    usage_fields = (".data.usage", ".data.compactionTokensUsed")

    def start(self) -> _State:
        return _State(Conversation(encodable(os.path.basename(os.path.dirname(self.path)))))

    def take(self, event: _Event, number: int) -> str | None:
        where, data = self.state.where, event.data
        if data.context:
            where.cwd, where.branch = data.context.cwd or "", data.context.branch or ""
            self.collector.checked_out(where, repo_name(data.context.repository or ""))
        if event.type == "session.start":
            where.started, where.client_version = (
                usable(data.start_time),
                data.copilot_version or "",
            )
            self.collector.begin(where)
        elif event.type == "user.message" and not event.agent_id:
            where.prompt_id = event.id or ""
        elif event.type == "subagent.started" and event.agent_id and data.agent_name:
            self.findings.agents.append(Agent(where.session, event.agent_id, data.agent_name))
        elif event.type == "session.usage_record":
            self.state.has_records = True
            return self._count(event, data.usage, number) if data.usage else NO_COUNTS
        elif event.type == "session.compaction_complete":
            return self._compaction(event, number)
        elif data.model_metrics and not (self.state.has_records or self._is_in_store()):
            return "only a session's totals, which cannot be split by day, so they are not counted"
        return None

    def _compaction(self, event: _Event, number: int) -> str | None:
        data, where = event.data, replace(self.state.where, agent=event.agent_id or "")
        if data.success:
            sizes = data.pre_compaction_tokens, data.post_compaction_tokens
            key = event.id or key_of(event.timestamp, sizes)
            self.collector.compacted(where, key, event.timestamp, number, data.trigger, *sizes)
        if (used := data.compaction_tokens_used) is None:
            return None
        return self._count(event, replace(used, initiator=COMPACTION), number)

    def _count(self, event: _Event, used: _Usage, number: int) -> str | None:
        where = replace(self.state.where, agent=event.agent_id or "")
        return _add(self.collector, where, used, event.timestamp, number, is_copy=False)

    def _is_in_store(self) -> bool:
        store = os.path.normpath(os.path.join(self.path, "../../../session-store.db"))
        query = f"SELECT 1 FROM {_USAGE} WHERE session_id = ? LIMIT 1"
        try:
            session = self.state.where.session
            return look_up(store, (_USAGE,), lambda db: any(db.select(query, session)))
        except OSError:
            return False


class StoreParser:
    """For the requests that no events hold. The events know more, so a row is their copy."""

    tables = (_USAGE, "sessions")

    def __init__(self, path: str, position: bytes) -> None:
        self._bookmark = msgspec.msgpack.decode(position, type=Bookmark) if position else Bookmark()
        self._collector = Collector("copilot", path)
        self.findings = self._collector.findings
        self._begun: set[str] = set()

    def changed(self, db: Guest) -> Iterator[Row]:
        return db.select(
            f"""SELECT used.rowid, used.created_at, session_id, agent_id, cwd, branch,
                sessions.created_at, input_tokens, output_tokens, cache_read_tokens,
                cache_write_tokens, model, duration_ms, initiator
            FROM {_USAGE} AS used LEFT JOIN sessions ON sessions.id = session_id
            WHERE used.rowid > ? ORDER BY used.rowid""",
            self._bookmark.find(db, _USAGE, "created_at"),
        )

    def read(self, row: Row) -> str | None:
        rowid, created = row[:2]
        self._bookmark.move_past(rowid, created)
        session, agent, cwd, branch = map(text_of, row[2:6])
        where = Conversation(session, _time(row[6]), agent, cwd=cwd, branch=branch)
        if session not in self._begun:
            self._begun.add(session)
            self._collector.begin(where)
        used = msgspec.convert(
            dict(zip(_Usage.__struct_encode_fields__, row[7:], strict=False)), _Usage
        )
        # Whichever copy is kept, its prompt's words are in the session's events.
        self._collector.origin = origin_of(os.path.join(session, "events.jsonl"))
        return _add(self._collector, where, used, _time(created), rowid, is_copy=True)

    def position(self) -> bytes:
        return msgspec.msgpack.encode(self._bookmark)


def _add(
    collector: Collector,
    where: Conversation,
    used: _Usage,
    time: datetime | None,
    number: int,
    is_copy: bool,
) -> str | None:
    if used.input_tokens is None or used.output_tokens is None:
        return NO_COUNTS
    cached = used.cache_read_tokens or 0, used.cache_write_tokens or 0
    tokens = Tokens(used.input_tokens, *cached, used.output_tokens)
    if not any(tokens):
        return None
    # A subagent's accounting names a session of its own, which is in no other record.
    maker = (not where.agent and used.accounting.source_session_id) or where.session
    kind = COMPACTION if used.initiator == COMPACTION else REPLY
    # A row has no id of the API's. A compaction's event does not say which session made it.
    key = key_of(kind or where.agent or maker, tokens, int(used.duration or 0))
    where.model, where.provider = used.model or "", used.model_provider or ""
    where.effort = used.reasoning_effort or ""
    made_by = "" if maker == where.session else maker
    request_id = used.api_call_id or ""
    return collector.add(
        where, key, time, number, tokens, request_id, kind, is_copy=is_copy, made_by=made_by
    )


def _time(value: object) -> datetime | None:
    try:
        return usable(datetime.fromisoformat(text_of(value)))
    except ValueError:
        return None


class _Words(Wire):
    content: str | None = None


class _Said(Wire):
    type: str | None = None
    id: str | None = None
    timestamp: datetime | None = None
    data: _Words | None = None


def openings(path: str) -> Iterator[Opening]:
    for event in (decode_as(_Said, one) for one in records(path) if b'"user.message"' in one):
        if event.type == "user.message" and event.data and event.data.content:
            yield Opening((event.id,), milliseconds(usable(event.timestamp)), event.data.content)
