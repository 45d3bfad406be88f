"""Reads a file that is one JSON document. The parser is given all of it as line 1."""

import os
from typing import BinaryIO

from tokenbook.sources.drivers.lines import read_whole
from tokenbook.sources.reader import Cursor, Slice
from tokenbook.sources.source import Source


def read(source: Source, path: str, _known: Cursor, _budget: int) -> Slice:
    return read_whole(source, path, _document)


def _document(file: BinaryIO, limit: int) -> list[bytes]:
    return [file.read(min(limit, os.fstat(file.fileno()).st_size))]
