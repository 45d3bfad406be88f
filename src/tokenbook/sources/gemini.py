"""Gemini CLI's chats: JSON Lines, or in older versions one JSON document."""

import hashlib
import os
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, field

from tokenbook.core import files
from tokenbook.core.text import encodable
from tokenbook.model.bounds import Count
from tokenbook.sources.collector import Conversation, Tokens
from tokenbook.sources.decoding import (
    DECODE_ERRORS,
    Wire,
    decode_all,
    decode_as,
    milliseconds,
    usable,
)
from tokenbook.sources.parsing import Content, LineParser, lines_of, text_in
from tokenbook.sources.reader import MAX_LINE_BYTES
from tokenbook.sources.source import Opening

_CHATS = "chats"
_MAX_LIST_BYTES = 2**22


class _Tokens(Wire):
    input: Count | None = None  # includes `cached`
    cached: Count | None = None
    tool: Count | None = None
    output: Count | None = None
    thoughts: Count | None = None


class _Record(Wire, rename="camel"):
    """A header, a message, a `$set` of the header's fields, or a whole document."""

    session_id: str | None = None
    start_time: datetime | None = None
    messages: list[Raw] | None = None  # decoded one by one, so that a bad one loses no other
    update: "_Record | None" = field(default=None, name="$set")
    id: str | None = None
    type: str | None = None
    content: Raw = field(default_factory=Raw)
    timestamp: datetime | None = None
    model: str | None = None
    tokens: _Tokens | None = None


class _Part(Wire, rename="camel"):
    function_response: Wire | None = None


class _Projects(Wire):
    projects: dict[str, Raw] = field(default_factory=dict)  # by path


class ChatParser(LineParser[_Record, Conversation]):
    source, shape, state_shape = "gemini", _Record, Conversation

    def __init__(self, path: str, state: bytes) -> None:
        self._name = encodable(os.path.splitext(os.path.basename(path))[0])
        super().__init__(path, state)

    def holds_usage(self, path: str, _record: dict[str, Any], /) -> bool:
        return path.startswith(".tokens") or path.endswith(".messages")

    def take(self, record: _Record, number: int) -> str | None:
        if not self.state.started and record.session_id:
            self._begin(record)
        reason = self._message(record, number, 0)
        for nth, listed in enumerate((record.update or record).messages or (), 1):
            messages, lost = decode_all(_Record, listed, self.holds_usage)
            for message in messages:
                lost = self._message(message, number, nth) or lost
            reason = lost or reason
        return reason

    def start(self) -> Conversation:
        """A subagent's chat is in a folder that is named after its parent session."""
        folder = os.path.dirname(self.path)
        where = Conversation(self._name)
        if os.path.basename(folder) != _CHATS:
            where = Conversation(encodable(os.path.basename(folder)), agent=self._name)
            folder = os.path.dirname(folder)
        where.cwd = _project(os.path.dirname(folder))
        return where

    def _begin(self, header: _Record) -> None:
        where = self.state
        where.started = usable(header.start_time)
        if not where.agent:
            where.session = header.session_id or where.session
        self.collector.begin(where)

    def _message(self, message: _Record, number: int, nth: int) -> str | None:
        if message.type == "user" and not _is_tool_result(message.content):
            self.state.prompt_id = message.id or ""
        if (counts := message.tokens) is None:
            return None
        tokens = Tokens(
            prompt=(counts.input or 0) + (counts.tool or 0),
            cache_read=counts.cached or 0,
            output=(counts.output or 0) + (counts.thoughts or 0),
        )
        if not any(tokens):
            return None
        self.state.model = message.model or ""
        key = message.id or f"{self._name}/{number}/{nth}"
        return self.collector.add(
            self.state, key, message.timestamp, number, tokens, thinking=counts.thoughts or 0
        )


def _is_tool_result(content: Raw) -> bool:
    """The result of a tool is logged as a message from the user, but begins no turn."""
    try:
        parts = msgspec.json.decode(content, type=list[_Part])
    except DECODE_ERRORS:  # plain text
        return False
    return any(part.function_response is not None for part in parts)


def _project(folder: str) -> str:
    """A chat has only a hash of its project's path. Older versions name the folder after it."""
    if marker := files.read(os.path.join(folder, ".project_root"), 4096):
        return marker.decode("utf-8-sig", "replace").strip()
    logs, name = os.path.split(folder)
    listed = files.read(os.path.join(os.path.dirname(logs), "projects.json"), _MAX_LIST_BYTES)
    paths = decode_as(_Projects, listed).projects if listed else {}
    return next((path for path in paths if hashlib.sha256(path.encode()).hexdigest() == name), "")


class _Said(Wire, rename="camel"):
    """A message, a `$set` of the list of them, or a whole document."""

    messages: "list[_Said] | None" = None
    update: "_Said | None" = field(default=None, name="$set")
    id: str | None = None
    type: str | None = None
    timestamp: datetime | None = None
    content: Content = None
    display_content: Content = None  # as typed, before a command was expanded


def openings(path: str) -> Iterator[Opening]:
    is_document = path.endswith(".json")
    for logged in [files.read(path, MAX_LINE_BYTES) or b""] if is_document else lines_of(path):
        if b'"user"' not in logged:
            continue
        record = decode_as(_Said, logged)
        for message in (record, *((record.update or record).messages or ())):
            text = text_in(message.display_content or message.content)
            if message.type == "user" and text:
                yield Opening((message.id,), milliseconds(usable(message.timestamp)), text)
