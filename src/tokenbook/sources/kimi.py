"""Kimi Code's logs: one `wire.jsonl` for each thread, and a `state.json` for each session."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePath

from msgspec import Struct, field
from msgspec.structs import replace

from tokenbook.core.text import encodable
from tokenbook.model.bounds import Count
from tokenbook.model.records import COMPACTION, MAIN_THREAD, REPLY
from tokenbook.sources.collector import Conversation, apart
from tokenbook.sources.decoding import Wire, decode_as, milliseconds, usable
from tokenbook.sources.parsing import (
    NO_COUNTS,
    Content,
    LineParser,
    is_before,
    key_of,
    lines_of,
    moment,
    side_file,
    text_in,
)
from tokenbook.sources.source import Opening

_PREFIX = "session_"  # left out of ids, since tables show only an id's start
_UNNAMED = "__kimi_env_model__"  # the alias of a model that a variable names


class _Usage(Wire, rename="camel"):
    input_other: Count
    output: Count
    input_cache_read: Count = 0
    input_cache_creation: Count = 0


class _OldPayload(Wire):
    token_usage: Wire | None = None


class _OldMessage(Wire):
    payload: _OldPayload = field(default_factory=_OldPayload)


class _Line(Wire, rename="camel"):
    type: str | None = None
    time: float | None = None
    kind: str | None = None
    model: str | None = None
    model_alias: str | None = None
    thinking_effort: str | None = None
    profile_name: str | None = None
    prompt_id: str | None = None
    usage: _Usage | None = None
    message: _OldMessage = field(default_factory=_OldMessage)


class _Session(Wire, rename="camel"):
    cwd: str | None = None
    work_dir: str | None = None  # its older name
    created_at: float | datetime | None = None  # text in older versions
    updated_at: float | datetime | None = None
    forked_from: str | None = None
    title: str | None = None
    is_custom_title: bool | None = None


class _State(Struct):
    where: Conversation
    kind: str = REPLY
    is_old: bool = False
    alias: str | None = None  # of the last request's model; None before the first


class Parser(LineParser[_Line, _State]):
    source, shape, state_shape = "kimi", _Line, _State
    usage_fields = (".usage",)

    def __init__(self, path: str, state: bytes) -> None:
        self._folder = PurePath(path).parent.parent.parent
        super().__init__(path, state)
        session, where = side_file(_Session, str(self._folder / "state.json")), self.state.where
        self._parent = (session.forked_from or "").removeprefix(_PREFIX)
        if (cwd := session.cwd or session.work_dir) or session.created_at:
            where.started, where.cwd = _time(session.created_at), cwd or ""
            self.collector.begin(where)
        if session.is_custom_title:
            self.collector.title(where.session, session.title, _time(session.updated_at), 0)

    def start(self) -> _State:
        session = encodable(self._folder.name).removeprefix(_PREFIX)
        agent = encodable(PurePath(self.path).parent.name)
        return _State(Conversation(session, agent=MAIN_THREAD if agent == "main" else agent))

    def take(self, line: _Line, number: int) -> str | None:
        state, where = self.state, self.state.where
        if line.type == "usage.record":
            return self._count(line, line.usage, number) if line.usage else NO_COUNTS
        if line.type == "llm.request":  # a usage record names only an alias of its model
            where.model = line.model or ""  # its `provider` names a protocol, and not a seller
            state.alias = line.model_alias or ""
            where.effort = line.thinking_effort or ""
            state.kind = COMPACTION if line.kind == "compaction" else REPLY
        elif line.type == "turn.prompt":
            where.prompt_id = prompt_id(line.prompt_id, line.time)
        elif line.type == "profile.bind" and where.agent:
            where.agent_type = line.profile_name or ""
        elif line.message.payload.token_usage and not state.is_old:
            state.is_old = True
            return "a log of the older Kimi CLI, which names no model, so it is not counted"
        return None

    def _count(self, line: _Line, used: _Usage, number: int) -> str | None:
        tokens = apart(
            used.input_other, used.input_cache_read, used.input_cache_creation, used.output
        )
        if not any(tokens):
            return None
        where, time = self.state.where, moment(line.time)
        alias = self.state.alias
        if line.model and (alias is None or alias not in ("", line.model)):
            # Older versions log no request. An alias is PROVIDER/MODEL, unless the user chose it.
            model = "" if line.model == _UNNAMED else line.model.rpartition("/")[2]
            where = replace(where, model=model)
        key = key_of(where.agent, line.time, tokens)
        if self.state.kind == COMPACTION:
            self.collector.compacted(where, key, time, number)
        made_by = self._parent if is_before(time, where.started) else ""
        return self.collector.add(
            where, key, time, number, tokens, kind=self.state.kind, made_by=made_by
        )


def _time(logged: float | datetime | None) -> datetime | None:
    return usable(logged) if isinstance(logged, datetime) else moment(logged)


def prompt_id(logged: str | None, time: float | None) -> str:
    """Kimi's own ids all start alike, and tables show only an id's start."""
    return key_of(logged, time)


class _Said(Wire, rename="camel"):
    type: str | None = None
    prompt_id: str | None = None
    time: float | None = None
    input: Content = None


def openings(path: str) -> Iterator[Opening]:
    for line in (decode_as(_Said, one) for one in lines_of(path) if b'"turn.prompt"' in one):
        if line.type == "turn.prompt":
            ids = (prompt_id(line.prompt_id, line.time),)
            yield Opening(ids, milliseconds(moment(line.time)), text_in(line.input))
