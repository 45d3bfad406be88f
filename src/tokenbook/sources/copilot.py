"""GitHub Copilot CLI. A session's events and the database both hold a request; it counts once.

Before 1.0.70 it logs only totals, each time it leaves a session. What they hold beyond the logged
requests is spread evenly over their number of requests, at the times of the session's replies.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from operator import sub
from typing import NamedTuple

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from tokenbook.core.remotes import repo_name
from tokenbook.core.text import encodable
from tokenbook.model.bounds import MAX_TOTAL, Amount, Count, Total
from tokenbook.model.records import COMPACTION, REPLY, Agent
from tokenbook.sources.collector import Collector, Conversation, Tokens, apart, origin_of
from tokenbook.sources.decoding import Wire, decode_as, milliseconds, usable
from tokenbook.sources.drivers.database import Bookmark, Guest, TableRow, UnknownSchema, look_up
from tokenbook.sources.parsing import NO_COUNTS, LineParser, key_of, lines_of, text_of
from tokenbook.sources.source import Opening

_USAGE = "assistant_usage_events"
_NANO_CREDITS_PER_USD = 10**11
_MAX_REQUESTS = 20_000  # between two totals


class _Accounting(Wire, rename="camel"):
    source_session_id: str | None = None


class _Bill(Wire, rename="camel"):
    total_nano_aiu: float | None = None


class _Usage(Wire, rename="camel"):
    input_tokens: Count | None = None  # includes the cache
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    model: str | None = None
    duration: Amount | None = None
    initiator: str | None = None
    reasoning_tokens: Count | None = None  # inside output
    total_nano_aiu: float | None = None
    reasoning_effort: str | None = None
    model_provider: str | None = None
    api_call_id: str | None = None
    accounting: _Accounting = field(default_factory=_Accounting)
    copilot_usage: _Bill = field(default_factory=_Bill)

    @property
    def nano_credits(self) -> float:
        return max(self.total_nano_aiu or self.copilot_usage.total_nano_aiu or 0, 0)


class _Totals(Wire, rename="camel"):
    input_tokens: Total
    output_tokens: Total
    cache_read_tokens: Total = 0
    cache_write_tokens: Total = 0


class _Requests(Wire):
    count: Count = 0


class _Metrics(Wire, rename="camel"):
    usage: _Totals
    requests: _Requests = field(default_factory=_Requests)
    total_nano_aiu: Amount | None = None


class _Sum(NamedTuple):
    """Of one model's requests."""

    requests: int = 0
    prompt: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    nano_credits: int = 0

    def plus(self, other: "_Sum") -> "_Sum":
        return _Sum(*(min(a + b, MAX_TOTAL) for a, b in zip(self, other, strict=True)))

    def minus(self, other: "_Sum") -> "_Sum":
        return _Sum(*map(sub, self, other))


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
    model_metrics: dict[str, _Metrics] | None = None


class _Event(Wire, rename="camel"):
    type: str | None = None
    id: str | None = None
    agent_id: str | None = None
    timestamp: datetime | None = None
    data: _Data = field(default_factory=_Data)


class _State(Struct):
    where: Conversation
    totals: dict[str, _Sum] = {}  # by model, as last logged
    totals_time: datetime | None = None
    recorded: dict[str, _Sum] = {}  # since then, like the next
    replies: list[tuple[datetime | None, str]] = []  # each with its prompt


class EventParser(LineParser[_Event, _State]):
    source, shape, state_shape = "copilot", _Event, _State
    usage_fields = (".data.usage", ".data.compactionTokensUsed", ".data.modelMetrics")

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
        elif event.type == "assistant.message":
            if not self.state.recorded and len(self.state.replies) < _MAX_REQUESTS:
                self.state.replies.append((usable(event.timestamp), where.prompt_id))
        elif event.type == "session.usage_record":
            if not data.usage:
                return NO_COUNTS
            _add_up(self.state.recorded, data.usage)
            return self._count(event, data.usage, number)
        elif event.type == "session.compaction_complete":
            return self._compaction(event, number)
        elif data.model_metrics:
            return self._totals(event, data.model_metrics, number)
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

    def _totals(self, event: _Event, metrics: dict[str, _Metrics], number: int) -> str | None:
        """They go on across resumes, but older versions start again after a compaction."""
        state, time, reason = self.state, usable(event.timestamp), None
        totals = {model: _sum_of(one) for model, one in metrics.items()}
        goes_on = all(
            min(totals.get(model, _Sum()).minus(was)) >= 0 for model, was in state.totals.items()
        )
        before = state.totals if goes_on else {}
        rises = {model: total.minus(before.get(model, _Sum())) for model, total in totals.items()}
        logged = state.recorded
        if not logged and any(map(any, rises.values())):
            logged = self._stored(state.totals_time, time)
        # The totals may name a model otherwise than its requests do.
        if sum(one.output for one in rises.values()) > sum(one.output for one in logged.values()):
            for model, rise in rises.items():
                rest = _Sum(*(max(one, 0) for one in rise.minus(logged.get(model, _Sum()))))
                if rest.prompt or rest.output:
                    reason = self._spread(rest, model, event, number) or reason
        state.totals, state.totals_time, state.recorded, state.replies = totals, time, {}, []
        return reason

    def _spread(self, rest: _Sum, model: str, event: _Event, number: int) -> str | None:
        """One large response would get the price of a long prompt."""
        replies = self.state.replies or [(event.timestamp, self.state.where.prompt_id)]
        count, reason = min(rest.requests or 1, _MAX_REQUESTS), None
        _, prompt, read, write, output, credits = rest
        fresh = prompt - read - write if prompt >= read + write else prompt
        for nth in range(count):
            time, prompt_id = replies[nth * len(replies) // count]
            *tokens, share = ((one + nth) // count for one in (fresh, read, write, output, credits))
            reason = reason or self.collector.add(
                replace(self.state.where, model=model, prompt_id=prompt_id),
                key_of(event.id, usable(event.timestamp), model, nth),
                time,
                number,
                apart(*tokens),
                cost_usd=share / _NANO_CREDITS_PER_USD,
                is_billed=True,
                is_average=count > 1,
            )
        return reason

    def _stored(self, after: datetime | None, until: datetime | None) -> dict[str, _Sum]:
        """The session's rows in the database. If that is locked, the next sync tries again."""

        def add_up(db: Guest) -> dict[str, _Sum]:
            sums: dict[str, _Sum] = {}
            query = f"SELECT created_at, {_usage_columns(db)} FROM {_USAGE} WHERE session_id = ?"
            for created, *counts in db.select(query, self.state.where.session):
                time = _time(created)
                if not (time and ((after and time <= after) or (until and time > until))):
                    with suppress(msgspec.ValidationError):  # the database's own parser reports it
                        _add_up(sums, _usage_in(counts))
            return sums

        store = os.path.normpath(os.path.join(self.path, "../../../session-store.db"))
        try:
            return look_up(store, (_USAGE,), add_up)
        except (FileNotFoundError, UnknownSchema):
            return {}


def _sum_of(metrics: _Metrics) -> _Sum:
    used = metrics.usage
    tokens = used.input_tokens, used.cache_read_tokens, used.cache_write_tokens, used.output_tokens
    return _Sum(metrics.requests.count, *tokens, round(metrics.total_nano_aiu or 0))


def _add_up(sums: dict[str, _Sum], used: _Usage) -> None:
    """The totals leave compactions out."""
    if used.initiator != COMPACTION:
        one = _Sum(1, *_tokens(used), round(min(used.nano_credits, MAX_TOTAL)))
        sums[used.model or ""] = sums.get(used.model or "", _Sum()).plus(one)


def _tokens(used: _Usage) -> Tokens:
    cached = used.cache_read_tokens or 0, used.cache_write_tokens or 0
    return Tokens(used.input_tokens or 0, *cached, used.output_tokens or 0)


def _usage_columns(db: Guest) -> str:
    """What to select for `_usage_in`."""
    newer = (
        one if one in db.columns[_USAGE] else "NULL"
        for one in ("reasoning_tokens", "total_nano_aiu")
    )
    counts = "input_tokens, output_tokens, cache_read_tokens, cache_write_tokens"
    model = "model"
    if "copilot_usage_model" in db.columns[_USAGE]:  # the one that answered
        model = "coalesce(nullif(nullif(model, ''), 'auto'), copilot_usage_model, model)"
    return f"{counts}, {model}, duration_ms, initiator, {', '.join(newer)}"


def _usage_in(columns: Sequence[object]) -> _Usage:
    return msgspec.convert(
        dict(zip(_Usage.__struct_encode_fields__, columns, strict=False)), _Usage
    )


class StoreParser:
    """For the requests that no events hold. The events know more, so a row is their copy."""

    tables = (_USAGE, "sessions")

    def __init__(self, path: str, position: bytes) -> None:
        self._bookmark = msgspec.msgpack.decode(position, type=Bookmark) if position else Bookmark()
        self._collector = Collector("copilot", path)
        self.findings = self._collector.findings
        self._begun: set[str] = set()

    def changed(self, db: Guest) -> Iterator[TableRow]:
        return db.select(
            f"""SELECT used.rowid, used.created_at, session_id, agent_id, cwd, branch,
                sessions.created_at, {_usage_columns(db)}
            FROM {_USAGE} AS used LEFT JOIN sessions ON sessions.id = session_id
            WHERE used.rowid > ? ORDER BY used.rowid""",
            self._bookmark.find(db, _USAGE, "created_at"),
        )

    def read(self, row: TableRow) -> str | None:
        rowid, created = row[:2]
        self._bookmark.move_past(rowid, created)
        session, agent, cwd, branch = map(text_of, row[2:6])
        where = Conversation(session, _time(row[6]), agent, cwd=cwd, branch=branch)
        if session not in self._begun:
            self._begun.add(session)
            self._collector.begin(where)
        used = _usage_in(row[7:])
        # Whichever copy wins, its prompt's words are in the session's events.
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
    if not any(tokens := _tokens(used)):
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
        where,
        key,
        time,
        number,
        tokens,
        request_id,
        kind,
        cost_usd=used.nano_credits / _NANO_CREDITS_PER_USD,
        is_billed=True,
        thinking=used.reasoning_tokens or 0,
        is_copy=is_copy,
        made_by=made_by,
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
    for event in (decode_as(_Said, one) for one in lines_of(path) if b'"user.message"' in one):
        if event.type == "user.message" and event.data and event.data.content:
            yield Opening((event.id,), milliseconds(usable(event.timestamp)), event.data.content)
