"""Decodes a log's lines into declared shapes, saving what it can from odd ones."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from tokenbook.model.bounds import Amount as Amount
from tokenbook.model.bounds import Total as Total
from tokenbook.sources.damaged import BEYOND_DECODING, split_records

DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

# Whether the field at a path such as `.message.usage` of a record holds counts.
HoldsUsage = Callable[[str, dict[str, Any]], bool]

_ERROR_PATH = re.compile(r"at `\$(.*)`$")
_PATH_STEP = re.compile(r"\.([$\w]+)|\[(\d+)\]")
_MAX_MISFITS = 30


class Wire(Struct, gc=False):
    """The parts of a record that we read. msgspec passes over the rest without building it."""


_Shape = TypeVar("_Shape", bound=Wire)


def decode_all(
    shape: type[_Shape], line: bytes | memoryview | msgspec.Raw, holds_usage: HoldsUsage
) -> tuple[list[_Shape], str | None]:
    """The records on a line, and why any of it is lost."""
    try:
        return [msgspec.json.decode(line, type=shape, strict=False)], None
    except DECODE_ERRORS:
        mended, reason = salvage(shape, bytes(line), holds_usage)
        return [msgspec.json.decode(one, type=shape, strict=False) for one in mended], reason


def decode_as(shape: type[_Shape], record: bytes | memoryview) -> _Shape:
    """The fields of a record that fit a shape. Whatever does not fit is absent."""
    found, _ = decode_all(shape, record, lambda _path, _record: False)
    return found[0] if found else shape()


def salvage(
    shape: type[Wire], line: bytes, holds_usage: HoldsUsage
) -> tuple[list[bytes], str | None]:
    """The records of a line that does not decode as it is, mended, and why any of it is lost."""
    documents, reason = split_records(line)
    records = []
    for document in documents:
        try:
            records.append(_without_misfits(shape, document, holds_usage))
        except ValueError as error:
            reason = str(error)
    return records, reason


def _without_misfits(shape: type[Wire], document: dict[str, Any], holds_usage: HoldsUsage) -> bytes:
    """A record without its fields of an unexpected type. Raises if one of those holds usage."""
    for _ in range(_MAX_MISFITS):
        try:
            text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
            record = text.encode("utf-8", "replace")
            msgspec.json.decode(record, type=shape, strict=False)
        except msgspec.ValidationError as error:
            found = _ERROR_PATH.search(str(error))
            path = found[1].partition("[...]")[0] if found else ""
            if not path or holds_usage(path, document):
                raise ValueError(f"unusable token counts: {error}") from error
            _remove(document, path)
        except DECODE_ERRORS as error:
            raise ValueError(BEYOND_DECODING) from error
        else:
            return record
    raise ValueError("too many fields of an unexpected type")


def _remove(document: Any, path: str) -> None:
    *parents, last = (name or int(index) for name, index in _PATH_STEP.findall(path))
    for step in parents:
        document = document[step]
    del document[last]


_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)
_LATEST = datetime(2200, 1, 1, tzinfo=UTC)


def usable(moment: datetime | None) -> datetime | None:
    """A time without a zone is UTC; one that cannot be true is unknown."""
    if moment is None:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return moment if _EARLIEST < moment < _LATEST else None


def milliseconds(moment: datetime | None) -> int | None:
    # Adding a half makes `int` round: the seconds are a float, and may fall just short.
    return None if moment is None else int(moment.timestamp() * 1000 + 0.5)
