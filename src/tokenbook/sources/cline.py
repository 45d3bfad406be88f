"""Cline's sessions: a folder with a JSON document of messages for each thread.

Its CLI, its desktop app and the newer runtime of its editor extension all write them.
"""

import os
import re
from collections.abc import Iterator
from datetime import datetime

from msgspec import Raw, Struct, field
from msgspec.structs import replace

from tokenbook.core import files
from tokenbook.core.text import encodable
from tokenbook.model import records
from tokenbook.model.bounds import Count
from tokenbook.sources.collector import Conversation, Tokens, apart
from tokenbook.sources.decoding import Wire, decode_all, decode_as, milliseconds, usable
from tokenbook.sources.parsing import (
    NO_COUNTS,
    Content,
    LineParser,
    is_before,
    key_of,
    moment,
    side_file,
    text_in,
)
from tokenbook.sources.reader import MAX_LINE_BYTES
from tokenbook.sources.source import Opening, version_numbers

# By the tool that Cline imported a session from, a provider of `RUN_THROUGH`.
_IMPORTED = {"claude-code": "claude-code", "codex": "codex-cli", "opencode": "opencode-cli"}
_REASONING_MODEL = re.compile(r"gpt-([5-9]|oss)|\bo\d|gemini-(2\.5|[3-9])|grok|reasoner|thinking")


class _Metrics(Wire, rename="camel"):
    input_tokens: Count
    output_tokens: Count
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    cost: float | None = None

    @property
    def cached(self) -> int:
        return self.cache_read_tokens + self.cache_write_tokens


class _Model(Struct, frozen=True):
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


class _Import(Wire, rename="camel"):
    tool: str | None = None
    imported_at: datetime | None = None


class _Metadata(Wire, rename="camel"):
    git: _Git = field(default_factory=_Git)
    imported_from: _Import = field(default_factory=_Import)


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
        self._import = about.metadata.imported_from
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
        where, reason = self.state, None
        where.client_version = document.origin.version or ""
        where.agent_type = (document.agent or "") if where.agent else ""
        self.collector.begin(where)
        messages: list[tuple[int, _Message]] = []
        for nth, listed in enumerate(document.messages, number):
            found, lost = decode_all(_Message, listed, _holds_usage)
            messages += ((nth, one) for one in found if not one.metadata.display_only)
            reason = lost or reason
        # A gateway may pass on a count that leaves the cache out. One such reply shows it.
        self._apart = {
            one.model_info
            for _, one in messages
            if one.metrics and one.metrics.cached > one.metrics.input_tokens
            if not self._is_imported(one)
        }
        for nth, message in messages:
            reason = self._message(message, nth) or reason
        answers = [one.metrics for _, one in messages if one.role == "assistant"]
        is_unknown = answers and not (any(answers) or self._import.tool)
        return reason or (NO_COUNTS if is_unknown else None)

    def _is_imported(self, message: _Message) -> bool:
        """The user may have gone on with the session in Cline."""
        at, time = usable(self._import.imported_at), moment(message.ts)
        if at and time:
            return bool(self._import.tool) and time <= at
        return bool(self._import.tool) and not (message.id or "").startswith("msg_")

    def _message(self, message: _Message, number: int) -> str | None:
        where, time = self.state, moment(message.ts)
        kinds = (
            {block.type for block in message.content} if isinstance(message.content, list) else ()
        )
        if message.role == "user" and "tool_result" not in kinds:
            where.prompt_id = message.id or ""
        if model := message.model_info:
            where.model, where.provider = model.id or "", model.provider or ""
        if (used := message.metrics) is None:
            return None
        read, write = used.cache_read_tokens, used.cache_write_tokens
        counts, key = (
            (used.input_tokens, read, write, used.output_tokens),
            key_of(message.id or number, message.ts),
        )
        is_copy = is_before(time, where.started)
        if self._is_imported(message):  # its counts are as the other agent logged them
            tool = self._import.tool or ""
            where = replace(where, provider=_IMPORTED.get(tool, where.provider))
            is_copy, is_apart = True, tool != "codex" or used.cached > used.input_tokens
        else:
            is_apart = model in self._apart or _is_known_apart(where)
        if not any(counts):
            if "text" in kinds and not is_copy:
                self.collector.omitted(where, key, time, records.NO_COUNTS)
            return None
        if not is_copy and _drops_reasoning(where, "thinking" in kinds):
            self.collector.omitted(where, key, time, records.NO_REASONING, part_of=key)
        return self.collector.add(
            where,
            key,
            time,
            number,
            apart(*counts) if is_apart else Tokens(*counts),
            cost_usd=used.cost,
            is_copy=is_copy,
        )


def _holds_usage(path: str, _record: object) -> bool:
    return path.startswith(".metrics") and path != ".metrics.cost"


def _is_known_apart(where: Conversation) -> bool:
    """Input includes the cache, with Anthropic's API too, but for MiniMax at Cline's gateway."""
    return where.provider in ("cline", "cline-pass") and where.model.startswith("minimax/")


def _drops_reasoning(where: Conversation, has_thought: bool) -> bool:
    """Since late 2026 it takes reasoning out of output, and does not log it. Claude's stays in."""
    version = version_numbers(where.client_version)
    if (
        version < (3, 0, 66)
        or (4,) <= version <= (4, 1, 21)
        or where.provider in records.RUN_THROUGH
    ):
        return False
    return "claude" not in where.model and (
        has_thought or bool(_REASONING_MODEL.search(where.model))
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
