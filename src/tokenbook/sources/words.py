"""For a source's `openings`, the only code that reads what a user wrote. None of it is stored.

`openings` is a function from a log's path to its prompts. It may raise OSError.
"""

from collections.abc import Iterator

from tokenbook.sources.decoding import Wire
from tokenbook.sources.reader import MAX_LINE_BYTES

_BUFFER_BYTES = 2**18


def records(path: str) -> Iterator[bytes]:
    """A log's lines. One that is too long comes in parts, none of which is JSON."""
    with open(path, "rb", _BUFFER_BYTES) as file:
        yield from iter(lambda: file.readline(MAX_LINE_BYTES), b"")


class Part(Wire):
    text: str | None = None


Content = str | list[Part] | None


def text_in(content: Content) -> str:
    if isinstance(content, list):
        return " ".join(part.text for part in content if part.text)
    return content or ""
