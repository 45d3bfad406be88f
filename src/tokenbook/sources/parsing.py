"""What the parsers of agents' logs share."""

import hashlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from tokenbook.core import files
from tokenbook.sources.collector import Collector
from tokenbook.sources.decoding import DECODE_ERRORS, Wire, decode_all, decode_as, usable
from tokenbook.sources.reader import MAX_LINE_BYTES

NO_COUNTS = "a response with no token counts in a form that this tokenbook knows"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_MILLISECONDS = 10**13
_MAX_SIDE_FILE_BYTES = 2**24
_BUFFER_BYTES = 2**18
_MAX_DEPTH = 32  # of subagents that start subagents. It also ends a loop in the records

_Line = TypeVar("_Line", bound=Wire)
_State = TypeVar("_State", bound=Struct)


def moment(milliseconds: object) -> datetime | None:
    if isinstance(milliseconds, int | float) and 0 < milliseconds < _MAX_MILLISECONDS:
        return usable(_EPOCH + timedelta(milliseconds=milliseconds))
    return None


def is_before(time: datetime | None, start: datetime | None) -> bool:
    """A fork's copies keep their times, which are before the fork began."""
    time = usable(time)
    return bool(time and start and time < start)


def key_of(*parts: object) -> str:
    """For a request with no id that its copies share. A redacted dump keeps such a key as it is."""
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=12).hexdigest()


def top_session(session: str, parent_of: Callable[[str], str | None]) -> str:
    """The session that a subagent belongs to, where each subagent has a session of its own."""
    for _ in range(_MAX_DEPTH):
        if not (parent := parent_of(session)):
            break
        session = parent
    return session


def side_file(shape: type[_Line], path: str) -> _Line:
    """A small JSON document beside a log. If it cannot be read, its fields are absent."""
    return decode_as(shape, files.read(path, _MAX_SIDE_FILE_BYTES) or b"{}")


def text_of(value: object) -> str:
    """A database's column may hold a value of any type."""
    return value if isinstance(value, str) else ""


def text_size(text: Raw) -> int:
    """The bytes of a logged text as JSON, without its quotes. It is never decoded."""
    return 0 if bytes(memoryview(text)[:4]) == b"null" else max(len(text) - 2, 0)


def text_in_raw(text: Raw) -> str:
    """Empty if it is no text."""
    try:
        return msgspec.json.decode(text, type=str)
    except DECODE_ERRORS:
        return ""


def lines_in(text: Raw) -> list[str]:
    whole = text_in_raw(text)
    return whole.removesuffix("\n").split("\n") if whole else []


class _TextBlock(Wire):
    text: str | None = None


Content = str | list[_TextBlock] | None  # of a message, in most agents' logs


def text_in(content: Content) -> str:
    """Only for a source's `openings`. What a user wrote is never stored."""
    if isinstance(content, list):
        return " ".join(block.text for block in content if block.text)
    return content or ""


def lines_of(path: str) -> Iterator[bytes]:
    """One that is too long comes in parts, none of which is JSON."""
    with open(path, "rb", _BUFFER_BYTES) as file:
        yield from iter(lambda: file.readline(MAX_LINE_BYTES), b"")


class LineParser(Generic[_Line, _State]):
    """Decodes each line into a `shape`, and keeps a state between two syncs."""

    source: str
    shape: type[_Line]
    state_shape: type[_State]
    usage_fields: tuple[str, ...]  # a line in which one of these does not fit is a problem

    def __init__(self, path: str, state: bytes) -> None:
        self.path = path
        self.collector = Collector(self.source, path)
        self.findings = self.collector.findings
        self.state = msgspec.msgpack.decode(state, type=self.state_shape) if state else self.start()

    def start(self) -> _State:
        raise NotImplementedError

    def take(self, line: _Line, number: int, /) -> str | None:
        raise NotImplementedError

    def read(self, line: bytes | memoryview, number: int, /) -> str | None:
        records, reason = decode_all(self.shape, line, self.holds_usage)
        for record in records:
            reason = self.take(record, number) or reason
        return reason

    def finish(self) -> bytes:
        return msgspec.msgpack.encode(self.state)

    def holds_usage(self, path: str, record: dict[str, Any], /) -> bool:
        """Override it where `usage_fields` cannot say which fields hold counts."""
        return path.startswith(self.usage_fields) and ".cost" not in path
