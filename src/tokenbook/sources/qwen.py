"""Qwen Code's chats. Only its telemetry lines have every request, so only they are counted."""

import os
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from tokenbook.core.text import encodable
from tokenbook.model.bounds import Count
from tokenbook.model.records import COMPACTION, REPLY
from tokenbook.sources.collector import Conversation, Tokens
from tokenbook.sources.decoding import Wire, decode_as, milliseconds, usable
from tokenbook.sources.parsing import NO_COUNTS, Content, LineParser, key_of, lines_of, text_in
from tokenbook.sources.source import Opening

_COMPRESSED = 1  # the other statuses are failures


class _Event(Wire):
    name: str | None = field(default=None, name="event.name")
    response_id: str | None = None
    model: str | None = None
    prompt_id: str | None = None
    subagent_id: str | None = None
    subagent_name: str | None = None
    input_token_count: Count | None = None  # includes the cache
    output_token_count: Count | None = None
    cached_content_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    total_token_count: Count | None = None


class _Compression(Wire, rename="camel"):
    original_token_count: Count | None = None
    new_token_count: Count | None = None
    compression_status: int | None = None
    trigger_reason: str | None = None


class _Payload(Wire, rename="camel"):
    ui_event: _Event | None = None
    info: _Compression | None = None
    custom_title: str | None = None


class _Origin(Wire, rename="camel"):
    session_id: str | None = None


class _Line(Wire, rename="camel"):
    uuid: str | None = None
    session_id: str | None = None
    timestamp: datetime | None = None
    type: str | None = None
    subtype: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    version: str | None = None
    forked_from: _Origin | None = None
    usage_metadata: Wire | None = None
    system_payload: _Payload = field(default_factory=_Payload)


class _State(Struct):
    where: Conversation
    has_begun: bool = False
    has_telemetry: bool = False


class Parser(LineParser[_Line, _State]):
    source, shape, state_shape = "qwen", _Line, _State
    usage_fields = (".systemPayload.uiEvent",)

    def start(self) -> _State:
        return _State(Conversation(encodable(os.path.basename(self.path)).removesuffix(".jsonl")))

    def take(self, line: _Line, number: int) -> str | None:
        self._follow(line)
        where, payload, time = self.state.where, line.system_payload, line.timestamp
        self.collector.title(where.session, payload.custom_title, time, number)
        if (info := payload.info) and info.compression_status == _COMPRESSED:
            sizes = info.original_token_count, info.new_token_count
            key = line.uuid or key_of(time, sizes)
            self.collector.compacted(where, key, time, number, info.trigger_reason, *sizes)
        if event := payload.ui_event:
            if event.name == "qwen-code.api_response":
                return self._count(line, event, number)
            if event.input_token_count or event.output_token_count:
                return "token counts in an event of a kind that this tokenbook does not know"
        if line.usage_metadata and not self.state.has_telemetry:
            return "a reply without the telemetry line from which its tokens are counted"
        return None

    def _follow(self, line: _Line) -> None:
        where = self.state.where
        where.session = line.session_id or where.session
        where.cwd, where.branch = line.cwd or where.cwd, line.git_branch or ""
        where.client_version = line.version or ""
        if not (self.state.has_begun or line.forked_from):
            self.state.has_begun, where.started = True, usable(line.timestamp)
            self.collector.begin(where)
        if line.type == "user" and not line.subtype:
            where.prompt_id = line.uuid or ""

    def _count(self, line: _Line, event: _Event, number: int) -> str | None:
        self.state.has_telemetry = True
        prompt, output = event.input_token_count, event.output_token_count
        if prompt is None or output is None:
            return NO_COUNTS
        # Thoughts are inside output, unless the provider's total shows that they are not.
        if event.total_token_count == prompt + output + (event.thoughts_token_count or 0):
            output += event.thoughts_token_count or 0
        tokens = Tokens(prompt, event.cached_content_token_count or 0, 0, output)
        if not any(tokens):
            return None
        where = replace(
            self.state.where,
            agent=event.subagent_id or event.subagent_name or "",
            agent_type=event.subagent_name or "",
            model=event.model or "",
        )
        return self.collector.add(
            where,
            line.uuid or key_of(line.timestamp, tokens),
            line.timestamp,
            number,
            tokens,
            event.response_id or "",
            COMPACTION if (event.prompt_id or "").startswith("compress-") else REPLY,
            thinking=event.thoughts_token_count or 0,
            made_by=(line.forked_from and line.forked_from.session_id) or "",
        )


class _Words(Wire):
    parts: Content = None


class _Said(Wire):
    uuid: str | None = None
    type: str | None = None
    timestamp: datetime | None = None
    message: _Words | None = None


def openings(path: str) -> Iterator[Opening]:
    for line in (decode_as(_Said, one) for one in lines_of(path) if b'"user"' in one):
        if line.type == "user" and line.message:
            time = milliseconds(usable(line.timestamp))
            yield Opening((line.uuid,), time, text_in(line.message.parts))
