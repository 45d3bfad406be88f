"""OpenCode before 1.2: a JSON document for each message, and one for each session."""

import os

from tokenbook.core.text import encodable
from tokenbook.sources.decoding import decode_all
from tokenbook.sources.opencode.messages import Message, Messages, Session, holds_usage
from tokenbook.sources.parsing import side_file
from tokenbook.sources.places import matches


class Parser:
    def __init__(self, path: str, _state: bytes) -> None:
        folder, session = os.path.split(os.path.dirname(path))
        self._storage, self._session = os.path.dirname(folder), encodable(session)
        self._messages = Messages(path, self._find_session)
        self.findings = self._messages.collector.findings

    def read(self, document: bytes | memoryview, number: int, /) -> str | None:
        messages, reason = decode_all(Message, document, holds_usage)
        for message in messages:
            reason = self._messages.take(self._session, message, number) or reason
        return reason

    def finish(self) -> bytes:
        return b""

    def _find_session(self, session_id: str) -> Session:
        is_name = session_id.replace("_", "").isalnum()
        found = matches(self._storage, f"session/*/{session_id}.json") if is_name else []
        return side_file(Session, found[0]) if found else Session()
