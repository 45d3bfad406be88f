"""The slow path, for a line that is not exactly one clean JSON object."""

import json
import re
from typing import Any

_GAP = re.compile(r"[\s\ufeff\0]*")  # a crash can leave a run of NULs before the next record
_DECODER = json.JSONDecoder(strict=False, parse_constant=str)
_CHUNK_BYTES = 2**18

MAX_VALUES = 2_000_000  # decoded, each may take 200 bytes
CROWDED = f"more than {MAX_VALUES:,} JSON values"
BEYOND_DECODING = "JSON nested too deeply, or with an enormous number"


def split_records(line: bytes) -> tuple[list[dict[str, Any]], str | None]:
    """The JSON objects on a line, and the reason if it also holds something else."""
    text = line.decode("utf-8", "replace")
    records: list[dict[str, Any]] = []
    position = _after_gap(text, 0)
    while position < len(text):
        try:
            value, end = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            records += _record_after_cut(text, position, error.pos)
            return records, f"not valid UTF-8 JSON, at column {error.pos + 1}"
        except (ValueError, RecursionError):
            return records, BEYOND_DECODING
        if not isinstance(value, dict):
            return records, "not a JSON object"
        records.append(value)
        position = _after_gap(text, end)
    return records, None


def is_whole(last_line: bytes) -> bool:
    """Whether a line with no line break yet is complete, and not still being written."""
    return last_line.rstrip().endswith(b"}") and split_records(last_line)[1] is None


def is_crowded(line: bytes) -> bool:
    """Whether a line has too many values to decode. What is inside a text does not count."""
    if len(line) <= MAX_VALUES or _count_values(line) <= MAX_VALUES:
        return False
    unescaped = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    values = quotes = 0
    for start in range(0, len(unescaped), _CHUNK_BYTES):
        parts = unescaped[start : start + _CHUNK_BYTES].split(b'"')
        values += _count_values(b"".join(parts[quotes % 2 :: 2]))
        quotes += len(parts) - 1
        if values > MAX_VALUES:
            return True
    return False


def _count_values(structure: bytes) -> int:
    """An upper bound: an object or array, and each further member of one."""
    return sum(map(structure.count, (b"{", b"[", b",")))


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _record_after_cut(text: str, start: int, error: int) -> list[dict[str, Any]]:
    """A writer that died in mid-line leaves the next record glued to its fragment."""
    opening = text.rfind('{"', start + 1, error + 2)
    # A cut inside a text swaps text and structure, so the reader's check has not seen this record.
    if opening < 0 or is_crowded(text[opening:].encode()):
        return []
    try:
        return [_DECODER.decode(text[opening:])]
    except (ValueError, RecursionError):
        return []
