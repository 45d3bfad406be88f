"""Decodes lines into the shapes of `wire`, saving what it can from odd ones."""

import json
import re
from typing import Any, TypeVar

import msgspec

from tokenbook.sources.claude import wire
from tokenbook.sources.damaged import split_records

DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
decode_line = msgspec.json.Decoder(wire.Line, strict=False).decode

_Shape = TypeVar("_Shape", bound=wire.Wire)
_ERROR_PATH = re.compile(r"at `\$(.*)`$")
_PATH_STEP = re.compile(r"\.(\w+)|\[(\d+)\]")
_COUNT_PATH = re.compile(r"(\.usage|_tokens|_requests|\.iterations(\[\d+\])?)$")
_MAX_MISFITS = 30


def salvage(line: bytes) -> tuple[list[bytes], str | None]:
    """The records of a line that `decode_line` refused, mended, and why any of it is lost."""
    documents, reason = split_records(line)
    records = []
    for document in documents:
        try:
            records.append(_without_misfits(wire.Line, document))
        except ValueError as error:
            reason = str(error)
    return records, reason


def decode_as(shape: type[_Shape], record: bytes | memoryview) -> _Shape:
    """The fields of a record that fit a shape. Whatever does not fit is absent."""
    try:
        return msgspec.json.decode(record, type=shape, strict=False)
    except DECODE_ERRORS:
        try:
            [document], _ = split_records(bytes(record))
            return msgspec.json.decode(_without_misfits(shape, document), type=shape, strict=False)
        except ValueError:
            return shape()


def _without_misfits(shape: type[wire.Wire], document: dict[str, Any]) -> bytes:
    """A record without its fields of an unexpected type. Raises if one of those holds usage."""
    for _ in range(_MAX_MISFITS):
        try:
            text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
            record = text.encode("utf-8", "replace")
            msgspec.json.decode(record, type=shape, strict=False)
        except msgspec.ValidationError as error:
            found = _ERROR_PATH.search(str(error))
            path = found[1].partition("[...]")[0] if found else ""
            is_response = path == ".message" and document.get("type") == "assistant"
            if not path or is_response or _COUNT_PATH.search(path):
                raise ValueError(f"unusable usage: {error}") from error
            _remove(document, path)
        except DECODE_ERRORS as error:
            raise ValueError("JSON nested too deeply, or with an enormous number") from error
        else:
            return record
    raise ValueError("too many fields of an unexpected type")


def _remove(document: Any, path: str) -> None:
    *parents, last = (name or int(index) for name, index in _PATH_STEP.findall(path))
    for step in parents:
        document = document[step]
    del document[last]
