"""The prompts in a chat of Qwen Code."""

from collections.abc import Iterator
from datetime import datetime

from tokenbook.sources.decoding import Wire, decode_as
from tokenbook.sources.source import Opening
from tokenbook.sources.times import milliseconds, usable
from tokenbook.sources.words.parts import Content, text_in
from tokenbook.sources.words.reading import records


class _Message(Wire):
    parts: Content = None


class _Line(Wire):
    uuid: str | None = None
    type: str | None = None
    timestamp: datetime | None = None
    message: _Message | None = None


def openings(path: str) -> Iterator[Opening]:
    for line in (decode_as(_Line, one) for one in records(path) if b'"user"' in one):
        if line.type == "user" and line.message:
            time = milliseconds(usable(line.timestamp))
            yield Opening((line.uuid,), time, text_in(line.message.parts))
