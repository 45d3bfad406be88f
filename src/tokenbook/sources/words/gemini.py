"""The prompts in a chat of Gemini CLI."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import field

from tokenbook.core import files
from tokenbook.sources.decoding import Wire, decode_as
from tokenbook.sources.reader import MAX_LINE_BYTES
from tokenbook.sources.source import Opening
from tokenbook.sources.times import milliseconds, usable
from tokenbook.sources.words.parts import Content, text_in
from tokenbook.sources.words.reading import records


class _Record(Wire, rename="camel"):
    """A message, a `$set` of the list of them, or a whole document."""

    messages: "list[_Record] | None" = None
    update: "_Record | None" = field(default=None, name="$set")
    id: str | None = None
    type: str | None = None
    timestamp: datetime | None = None
    content: Content = None
    display_content: Content = None  # as typed, before a command was expanded


def openings(path: str) -> Iterator[Opening]:
    is_document = path.endswith(".json")
    for logged in [files.read(path, MAX_LINE_BYTES) or b""] if is_document else records(path):
        if b'"user"' not in logged:
            continue
        record = decode_as(_Record, logged)
        for message in (record, *((record.update or record).messages or ())):
            text = text_in(message.display_content or message.content)
            if message.type == "user" and text:
                yield Opening((message.id,), milliseconds(usable(message.timestamp)), text)
