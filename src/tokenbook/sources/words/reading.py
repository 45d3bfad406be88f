"""What the readers of prompts' words share."""

from collections.abc import Iterator

from tokenbook.sources.reader import MAX_LINE_BYTES

_BUFFER_BYTES = 2**18


def records(path: str) -> Iterator[bytes]:
    """A log's lines. One that is too long comes in parts, none of which is JSON."""
    with open(path, "rb", _BUFFER_BYTES) as file:
        yield from iter(lambda: file.readline(MAX_LINE_BYTES), b"")
