"""The prompts in a session of pi."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from tokenbook.sources.decoding import Wire, decode_as
from tokenbook.sources.pi import prompt_id
from tokenbook.sources.source import Opening
from tokenbook.sources.times import milliseconds, usable
from tokenbook.sources.words.parts import Content, text_in
from tokenbook.sources.words.reading import records


class _Message(Wire):
    role: str | None = None
    content: Content = None


class _Entry(Wire):
    id: str | None = None
    timestamp: datetime | None = None
    message: _Message | None = None


def openings(path: str) -> Iterator[Opening]:
    return openings_in(records(path))


def openings_in(entries: Iterable[bytes]) -> Iterator[Opening]:
    for entry in (decode_as(_Entry, one) for one in entries if b'"user"' in one):
        if entry.message and entry.message.role == "user":
            ids, time = (prompt_id(entry.id, entry.timestamp),), usable(entry.timestamp)
            yield Opening(ids, milliseconds(time), text_in(entry.message.content))
