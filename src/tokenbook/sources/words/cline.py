"""The prompts in a session of Cline CLI."""

import re
from collections.abc import Iterator

from tokenbook.core import files
from tokenbook.sources.decoding import Wire, decode_as
from tokenbook.sources.parsing import moment
from tokenbook.sources.reader import MAX_LINE_BYTES
from tokenbook.sources.source import Opening
from tokenbook.sources.times import milliseconds
from tokenbook.sources.words.parts import Content, text_in

_WRAPPER = re.compile(r"\A<user_input[^>]*>|</user_input>")


class _Message(Wire):
    id: str | None = None
    role: str | None = None
    ts: float | None = None
    content: Content = None


class _Document(Wire):
    messages: list[_Message] | None = None


def openings(path: str) -> Iterator[Opening]:
    for message in decode_as(_Document, files.read(path, MAX_LINE_BYTES) or b"{}").messages or ():
        if message.role == "user" and (text := _WRAPPER.sub("", text_in(message.content))):
            yield Opening((message.id,), milliseconds(moment(message.ts)), text)
