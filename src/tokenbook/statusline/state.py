"""context-stats' state files: one row of 15 comma-separated fields for each request."""

import os

from tokenbook.core import files, paths
from tokenbook.core.pace import LATEST_SECONDS
from tokenbook.core.text import printable
from tokenbook.statusline.payload import Payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Row = list[Any]

(TIME, TOTAL_INPUT, TOTAL_OUTPUT, INPUT, OUTPUT, CACHE_WRITE, CACHE_READ, COST) = range(8)
(LINES_ADDED, LINES_REMOVED, SESSION, MODEL, PROJECT, WINDOW, API_MS) = range(8, 15)

MAX_LINES, KEPT_LINES = 10_000, 5000
_FIELDS = 15
_SHORTEST_LINE = 4
_TAIL_BYTES = 32_768
_LOCK_WAIT = 3.0


def state_file(claude: str, session: str) -> str:
    return os.path.join(paths.state_dir(claude), f"statusline.{session}.state")


def parse_row(line: bytes) -> "Row | None":
    """A row of 15, 14 or 2 fields, with None for those that it lacks. None if it is damaged."""
    fields = line.decode("utf-8", "replace").strip("\ufeff\r\n ").split(",")
    if len(fields) not in (2, _FIELDS - 1, _FIELDS):
        return None
    row: Row = [None] * _FIELDS
    for index, field in enumerate(fields):
        if SESSION <= index <= PROJECT:
            row[index] = field
            continue
        try:
            number = float(field) if index == COST else int(field)
        except ValueError:
            continue
        row[index] = number if 0 <= number < 1e13 else None
    return row if row[TIME] and row[TIME] < LATEST_SECONDS and used(row) is not None else None


def used(row: "Row") -> int | None:
    """The size of the context. The oldest rows hold nothing else."""
    counts = (row[TOTAL_INPUT],) if row[SESSION] is None else (row[INPUT], *row[CACHE_WRITE:COST])
    return None if None in counts else sum(counts)


def whole_lines(data: bytes) -> list[bytes]:
    """Without a last line that a writer left unfinished."""
    *lines, last = data.split(b"\n")
    commas = last.count(b",")
    is_whole = commas == lines[-1].count(b",") if lines else commas >= _FIELDS - 2
    return [*lines, last] if last and (is_whole or commas == _FIELDS - 1) else lines


def recent_rows(claude: str, payload: Payload, count: int, now: float, record: bool) -> "list[Row]":
    """The last `count` rows, ending with the payload's, which is saved if `record` is true."""
    path = state_file(claude, payload.session)
    rows, change = _with_payload(_Tail(path, count), payload, now)
    if record and change:
        with files.Lock(os.path.join(os.path.dirname(path), ".lock"), _LOCK_WAIT):
            rows, change = _with_payload(_Tail(path, count), payload, now)
            if change:
                _save(path, *change)
    return rows


class _Tail:
    """The end of a state file."""

    def __init__(self, path: str, count: int) -> None:
        data, start = b"", 0
        if os.path.isfile(path):
            with open(path, "rb") as file:
                start = file.seek(max(0, file.seek(0, 2) - max(_TAIL_BYTES, 512 * count)))
                data = file.read()
        lines = whole_lines(data)
        self.end = start + sum(map(len, lines)) + len(lines)  # as if every line had its break
        self.lacks_break = self.end > start + len(data)
        parsed = [parse_row(line) for line in lines[bool(start) :][-count:]]
        self.rows = [row for row in parsed if row and used(row)]
        self.last_start = None  # of the last line, if it is the last row and may be rewritten
        if self.rows and self.rows[-1] is parsed[-1]:
            self.last_start = self.end - len(lines[-1]) - 1
        elif start and not lines:
            self.end, self.lacks_break = start + len(data) + 1, True  # one huge damaged line


def _with_payload(
    tail: _Tail, payload: Payload, now: float
) -> "tuple[list[Row], tuple[int, bytes, bool] | None]":
    """The rows as they should be, and any change: its offset, its bytes and whether it appends."""
    rows, row = tail.rows, _row_of(payload, now)
    last = rows[-1] if rows else None
    if last and last[SESSION] is not None and payload.used in (None, used(last)):
        # The same request again, with its final output and cost; or a cost without a request.
        if payload.used is None or row[OUTPUT] < (last[OUTPUT] or 0):
            row = [*last[:COST], *row[COST:SESSION], *last[SESSION:]]
            row[COST:SESSION] = [
                max(a, b or 0) for a, b in zip(row[COST:SESSION], last[COST:SESSION], strict=True)
            ]
        row[TIME] = last[TIME]
        if payload.cost is None:
            row[COST] = last[COST]
        if row == last:
            return rows, None
        if tail.last_start is not None:
            return [*rows[:-1], row], (tail.last_start, _line(row), False)
        rows = rows[:-1]
    elif payload.used is None:
        return rows, None
    gap = b"\n" * tail.lacks_break
    return [*rows, row], (tail.end - len(gap), gap + _line(row), True)


def _row_of(payload: Payload, now: float) -> "Row":
    """The format has no way to say unknown: context-stats reads an empty field as 0 too."""
    return [
        int(now),
        payload.count("context_window", "total_input_tokens") or 0,
        payload.count("context_window", "total_output_tokens") or 0,
        *(payload.usage or [0] * 4),
        float(payload.cost or 0),
        payload.count("cost", "total_lines_added") or 0,
        payload.count("cost", "total_lines_removed") or 0,
        payload.session,
        _field(payload.model),
        _field(payload.project),
        payload.window or 0,
        payload.count("cost", "total_api_duration_ms") or 0,
    ]


def _field(text: str) -> str:
    if not text.isprintable():
        text = "".join(c if printable(c) == c else "_" for c in text)
    return text.replace(",", "_")


def _line(row: "Row") -> bytes:
    return ",".join("0" if field is None else str(field) for field in row).encode() + b"\n"


def _save(path: str, offset: int, line: bytes, appends: bool) -> None:
    descriptor = files.open_private(path, os.O_RDWR)
    try:
        with files.Uninterrupted():
            if os.fstat(descriptor).st_size > offset + len(line):
                os.ftruncate(descriptor, offset)
            files.write_at(descriptor, offset, line)
    finally:
        os.close(descriptor)
    if appends and offset > MAX_LINES * _SHORTEST_LINE:
        with open(path, "rb") as file:
            data = file.read()
        if data.count(b"\n") > MAX_LINES:
            files.replace(path, b"\n".join(data.rsplit(b"\n", KEPT_LINES + 1)[1:]))
