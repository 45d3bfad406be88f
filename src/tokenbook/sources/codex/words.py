"""The prompts in a rollout of Codex."""

from collections.abc import Iterator
from datetime import datetime

from tokenbook.sources.decoding import Wire, decode_as, milliseconds, usable
from tokenbook.sources.parsing import Content, lines_of, text_in
from tokenbook.sources.reader import MAX_LINE_BYTES
from tokenbook.sources.source import Opening

_SIGNS = (b'"task_started"', b'"turn_context"', b'"user_message"', b'"UserMessage"')
_HEAD_BYTES = 1024


class _Item(Wire):
    type: str | None = None
    content: Content = None


class _Payload(Wire):
    type: str | None = None
    turn_id: str | None = None
    message: str | None = None
    item: _Item | None = None


class _Line(Wire):
    timestamp: datetime | None = None
    payload: _Payload | None = None


def openings(path: str) -> Iterator[Opening]:
    """From the events. Messages in the user's role also hold instructions that Codex adds."""
    turn = None
    for record in _unpacked(path) if path.endswith(".zst") else lines_of(path):
        if not any(record.find(sign, 0, _HEAD_BYTES) >= 0 for sign in _SIGNS):
            continue
        line = decode_as(_Line, record)
        if not (payload := line.payload):
            continue
        turn, text = payload.turn_id or turn, None
        if payload.type == "user_message":
            text = payload.message
        elif payload.item and payload.item.type == "UserMessage":
            text = text_in(payload.item.content)
        if text:
            yield Opening((turn,), milliseconds(usable(line.timestamp)), text)


def _unpacked(path: str) -> Iterator[bytes]:
    from tokenbook.sources.drivers.zstd_lines import decompressed

    with open(path, "rb") as file:
        yield from decompressed(file, MAX_LINE_BYTES)
