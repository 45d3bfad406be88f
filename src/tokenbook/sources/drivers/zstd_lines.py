"""Reads compressed JSON Lines, which cannot be resumed."""

import sys
from collections.abc import Iterator
from typing import BinaryIO

from tokenbook.sources.drivers.lines import read_whole
from tokenbook.sources.reader import MAX_LINE_BYTES, Cursor, Slice
from tokenbook.sources.source import Source

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def read(source: Source, path: str, _known: Cursor, _budget: int) -> Slice:
    return read_whole(source, path, decompressed)


def unpacked(packed: bytes) -> bytes:
    """One compressed value. Empty if it is damaged or too long."""
    unpacker = zstd.ZstdDecompressor()
    try:
        value = unpacker.decompress(packed, MAX_LINE_BYTES)
    except zstd.ZstdError:
        return b""
    return value if unpacker.eof else b""


def decompressed(file: BinaryIO, limit: int) -> Iterator[bytes]:
    try:
        with zstd.ZstdFile(file) as lines:
            yield from iter(lambda: lines.readline(limit), b"")
    except (zstd.ZstdError, EOFError) as error:
        raise OSError(f"a damaged or incomplete zstd file: {error}") from error
