"""The prompts in the events of a session of GitHub Copilot CLI."""

from collections.abc import Iterator
from datetime import datetime

from tokenbook.sources.decoding import Wire, decode_as
from tokenbook.sources.source import Opening
from tokenbook.sources.times import milliseconds, usable
from tokenbook.sources.words.reading import records


class _Data(Wire):
    content: str | None = None


class _Event(Wire):
    type: str | None = None
    id: str | None = None
    timestamp: datetime | None = None
    data: _Data | None = None


def openings(path: str) -> Iterator[Opening]:
    for event in (decode_as(_Event, one) for one in records(path) if b'"user.message"' in one):
        if event.type == "user.message" and event.data and event.data.content:
            yield Opening((event.id,), milliseconds(usable(event.timestamp)), event.data.content)
