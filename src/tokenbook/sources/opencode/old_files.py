"""OpenCode before 1.2: a JSON document for each session, each message and each part."""

import os
from collections.abc import Iterator

from tokenbook.core.text import encodable
from tokenbook.sources.decoding import decode_all
from tokenbook.sources.opencode.messages import Messages
from tokenbook.sources.opencode.wire import Message, MessagePart, Session, holds_usage
from tokenbook.sources.parsing import side_file
from tokenbook.sources.places import matches


class Parser:
    def __init__(self, path: str, _state: bytes) -> None:
        self._path, self._folder = path, os.path.dirname(path)
        self._storage = os.path.dirname(os.path.dirname(self._folder))
        self._messages = Messages("opencode", path, self)
        self.findings = self._messages.collector.findings

    def read(self, document: bytes | memoryview, number: int, /) -> str | None:
        messages, reason = decode_all(Message, document, holds_usage)
        for message in messages:
            reason = self._messages.take(_named(message, self._path), number) or reason
        return reason

    def finish(self) -> bytes:
        return b""

    def session(self, session_id: str) -> Session:
        found = self._files("session/*/{}.json", session_id)
        return side_file(Session, found[0]) if found else Session()

    def parts(self, message_id: str) -> list[MessagePart]:
        return [side_file(MessagePart, path) for path in self._files("part/{}/*.json", message_id)]

    def earlier(self, _message: Message) -> Iterator[Message]:
        """Their ids, which name their files, are in the order of time."""
        paths = (path for path in reversed(matches(self._folder, "*.json")) if path < self._path)
        return (_named(side_file(Message, path), path) for path in paths)

    def prompt_before(self, _session_id: str, _time: float | None) -> str:
        return ""

    def maker(self, _copy: Message) -> str:
        return ""  # only reading every file would find it, and a copy has its original's key

    def _files(self, pattern: str, name: str) -> list[str]:
        is_plain = name.replace("_", "").isalnum()
        return matches(self._storage, pattern.format(name)) if is_plain else []


def _named(message: Message, path: str) -> Message:
    folder, name = os.path.split(encodable(path))
    message.id, message.session = name.removesuffix(".json"), os.path.basename(folder)
    return message
