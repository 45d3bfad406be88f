"""Cline CLI's sessions: a folder with a JSON document of messages for each thread."""

import os
import re
from collections.abc import Iterator
from datetime import datetime

from msgspec import Raw, field

from tokenbook.core import files
from tokenbook.core.text import encodable
from tokenbook.model.bounds import Amount, Count
from tokenbook.sources.collector import Conversation, Tokens, apart
from tokenbook.sources.decoding import Wire, decode_all, decode_as, milliseconds, usable
from tokenbook.sources.parsing import NO_COUNTS, LineParser, key_of, moment, side_file
from tokenbook.sources.reader import MAX_LINE_BYTES
from tokenbook.sources.source import Opening
from tokenbook.sources.words import Content, text_in


class _Metrics(Wire, rename="camel"):
    input_tokens: Count
    output_tokens: Count
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    cost: Amount | None = None


class _Model(Wire):
    id: str | None = None
    provider: str | None = None


class _Block(Wire):
    type: str | None = None


class _Marks(Wire, rename="camel"):
    display_only: bool | None = None  # such as an error, which is shown like a reply


class _Message(Wire, rename="camel"):
    id: str | None = None
    role: str | None = None
    ts: float | None = None
    content: str | list[_Block] | None = None
    model_info: _Model | None = None
    metrics: _Metrics | None = None
    metadata: _Marks = field(default_factory=_Marks)


class _Origin(Wire):
    version: str | None = None


class _Document(Wire):
    agent: str | None = None
    origin: _Origin = field(default_factory=_Origin)
    messages: list[Raw] | None = None  # decoded one by one, so that a bad one loses no other


class _Git(Wire):
    branch: str | None = None


class _Metadata(Wire):
    git: _Git = field(default_factory=_Git)


class _Session(Wire):
    started_at: datetime | None = None
    cwd: str | None = None
    metadata: _Metadata = field(default_factory=_Metadata)


class Parser(LineParser[_Document, Conversation]):
    source, shape, state_shape = "cline", _Document, Conversation
    usage_fields = (".messages",)

    def start(self) -> Conversation:
        folder, name = os.path.split(self.path)
        session, thread = os.path.basename(folder), name.removesuffix(".messages.json")
        about = side_file(_Session, os.path.join(folder, f"{session}.json"))
        return Conversation(
            encodable(session),
            usable(about.started_at),
            agent="" if thread == session else encodable(thread),
            cwd=about.cwd or "",
            branch=about.metadata.git.branch or "",
        )

    def take(self, document: _Document, number: int) -> str | None:
        if document.messages is None:
            return "no list of messages"
        where, reason, answers = self.state, None, []
        where.client_version = document.origin.version or ""
        where.agent_type = (document.agent or "") if where.agent else ""
        self.collector.begin(where)
        for nth, listed in enumerate(document.messages, number):
            messages, lost = decode_all(_Message, listed, lambda at, _: at.startswith(".metrics"))
            for message in messages:
                lost = self._message(message, nth) or lost
                if message.role == "assistant" and not message.metadata.display_only:
                    answers.append(message.metrics)
            reason = lost or reason
        return reason or (NO_COUNTS if answers and not any(answers) else None)

    def _message(self, message: _Message, number: int) -> str | None:
        where = self.state
        blocks = message.content if isinstance(message.content, list) else []
        if message.role == "user" and all(block.type != "tool_result" for block in blocks):
            where.prompt_id = message.id or ""
        if model := message.model_info:
            where.model, where.provider = model.id or "", model.provider or ""
        if (used := message.metrics) is None:
            return None
        read, write = used.cache_read_tokens, used.cache_write_tokens
        counts = used.input_tokens, read, write, used.output_tokens
        if not any(counts):
            return None
        # Input is as the provider gave it: Anthropic's API leaves the cache out.
        is_apart = where.provider == "anthropic" or read + write > used.input_tokens
        return self.collector.add(
            where,
            key_of(message.id or number, message.ts),
            moment(message.ts),
            number,
            apart(*counts) if is_apart else Tokens(*counts),
            cost_usd=used.cost or None,
        )


_WRAPPER = re.compile(r"\A<user_input[^>]*>|</user_input>")


class _Said(Wire):
    id: str | None = None
    role: str | None = None
    ts: float | None = None
    content: Content = None


class _Transcript(Wire):
    messages: list[_Said] | None = None


def openings(path: str) -> Iterator[Opening]:
    for message in decode_as(_Transcript, files.read(path, MAX_LINE_BYTES) or b"{}").messages or ():
        if message.role == "user" and (text := _WRAPPER.sub("", text_in(message.content))):
            yield Opening((message.id,), milliseconds(moment(message.ts)), text)
