"""The dump format: JSON Lines between a header and a checksum.

A row is an array of its record's fields. Each format only adds tables and trailing fields to the
one before, so one reader serves them all. After a release, any such addition needs a new `VERSION`.
"""
# ruff: noqa: RUF012  (a Struct copies an empty list for each instance)

import codecs
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from operator import gt
from typing import Any, BinaryIO, get_args, get_origin

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, fields

from tokenbook.core.errors import TokenbookError
from tokenbook.model import records
from tokenbook.model.bounds import MAX_RESPONSE_USD, MAX_TOTAL, NANO
from tokenbook.model.counters import ModelUsage
from tokenbook.model.facts import Facts
from tokenbook.model.records import NEVER, Record
from tokenbook.sources.damaged import CROWDED, is_crowded
from tokenbook.sources.decoding import DECODE_ERRORS
from tokenbook.sources.reader import MAX_LINE_BYTES
from tokenbook.sources.registry import SOURCES
from tokenbook.sources.status_line import plausible_reading

FORMAT, VERSION = "tokenbook dump", 3
_HEADER_BYTES = 1024
_MAX_TIME, _MAX_COUNT = 10**14, 10**11
_COUNTS = ("input", "output", "cache_write", "cache_read", "web_searches", "context")
_LINE_ID_BYTES = 12
_STARTS = {"started", "file_start"}
_TIMES = {"time", "until", "copied_until", *_STARTS}


class Directory(Struct, frozen=True, omit_defaults=True):
    machine: str
    source: str
    path: str
    ledger: str = ""  # the identity of the one that read it; empty if that is not known
    person: str = ""
    is_team: bool = False  # its names are stand-ins, and its forgets hold for its machine alone
    is_writers: bool = False  # the dump's writer counts it as its own
    heir: str = ""  # the identity of the ledger that restored it as its own, if any has


class Entry(Facts, omit_defaults=True, forbid_unknown_fields=True):
    """One line: a directory, or rows of the last directory that was named."""

    directory: Directory | None = None
    responses: list[records.ResponseGroup] = []
    forgotten_responses: list[records.ForgottenResponse] = []
    forgotten_sessions: list[records.ForgottenSession] = []
    undone_forgets: list[records.UndoneForget] = []
    old_keys: list[records.OldKey] = []


# The fields of an entry that hold only ids, and belong to no one session.
BARE_IDS = ("forgotten_responses", "forgotten_sessions", "undone_forgets", "old_keys")


class BadFile(TokenbookError):
    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}. Nothing was merged.")
        self.problem = problem


class MergedLines:
    """The lines of a file that the ledger has taken in whole, and that need no second reading."""

    def __init__(self, stored: bytes = b"") -> None:
        starts = range(0, len(stored), _LINE_ID_BYTES)
        self._before = {stored[start : start + _LINE_ID_BYTES] for start in starts}
        self._now: dict[int, bytes] = {}  # by the number of the line

    def has(self, number: int, context: bytes, line: bytes) -> bool:
        """A line means the same only in the same `context`."""
        self._now[number] = hashlib.sha256(context + line).digest()[:_LINE_ID_BYTES]
        return self._now[number] in self._before

    def read_again(self, number: int) -> None:
        self._now.pop(number, None)

    def stored(self) -> bytes:
        return b"".join(self._now.values())


class _Header(Struct):
    format: str
    version: int


_decode_line = msgspec.json.Decoder(Entry, strict=False).decode
_EMBEDDED: dict[str, Callable[[str], Any]] = {
    "inputs": msgspec.json.Decoder(list[records.Input]).decode,
    "listed": msgspec.json.Decoder(list[records.ListedItem]).decode,
    "models": msgspec.json.Decoder(dict[str, ModelUsage]).decode,
    "by_mode": msgspec.json.Decoder(dict[str, int]).decode,
}


def write_dump(file: BinaryIO, entries: Iterable[Entry]) -> None:
    file.write(msgspec.json.encode(_Header(FORMAT, VERSION)) + b"\n")
    digest = hashlib.sha256()
    for entry in entries:
        digest.update(line := msgspec.json.encode(entry) + b"\n")
        file.write(line)
    file.write(_ending(digest.hexdigest()) + b"\n")


def read_dump(path: str) -> Iterator[Entry]:
    """Raises, possibly after its last entry, unless the dump is whole."""
    return (entry for _, entry in read_news(path, MergedLines()))


def read_news(path: str, merged: MergedLines) -> Iterator[tuple[int, Entry]]:
    """As `read_dump`, but with each line's number, and without the rows that are `merged`."""
    try:
        with open(path, "rb") as file:
            _check_header(file.readline(_HEADER_BYTES))
            yield from _entries(file, merged)
    except OSError as error:
        raise BadFile(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise BadFile(f"{path} {error}") from error


def starts_as_dump(path: str) -> bool:
    """Whatever its version, and whether or not it is whole."""
    with open(path, "rb") as file:
        return _header(file.readline(_HEADER_BYTES)).format == FORMAT


def _ending(digest: str) -> bytes:
    return msgspec.json.encode({"sha256": digest})


def _header(line: bytes) -> _Header:
    try:
        return msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=_Header)
    except DECODE_ERRORS:
        return _Header("", 0)


def _check_header(line: bytes) -> None:
    if line.startswith(b"PAR1"):
        raise ValueError(
            "is Parquet, which is for other tools. Write the dump again, to a name that does not"
            " end in .parquet"
        )
    header = _header(line)
    if header.format != FORMAT or header.version < 1:
        raise ValueError(
            "is not a tokenbook dump. A dump is UTF-8 JSON Lines, written by"
            " `tokenbook dump -o FILE`"
        )
    if header.version > VERSION:
        raise ValueError(
            f"is from a newer tokenbook (format {header.version}; this one reads up to {VERSION})."
            " Upgrade tokenbook"
        )


def _entries(file: BinaryIO, merged: MergedLines) -> Iterator[tuple[int, Entry]]:
    undone, context = b"", b""
    digest, has_directory, has_ended = hashlib.sha256(), False, False
    for number, given in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 2):
        if not (line := given.strip()):  # a copy may have gained CRLF or blank lines
            continue
        if has_ended:
            raise ValueError(f"is damaged: line {number} comes after its end")
        if has_ended := line.startswith(b'{"sha256"'):
            if line != _ending(digest.hexdigest()):
                raise ValueError("is damaged: its checksum is wrong")
            continue
        digest.update(line + b"\n")
        if merged.has(number, context, line):
            continue
        if is_crowded(given):
            raise ValueError(f"is damaged at line {number}: {CROWDED}")
        try:
            entry = _decode_line(line)
            _check_rows(entry)
        except (*DECODE_ERRORS, ValueError) as error:
            raise ValueError(f"is damaged at line {number}: {error}") from error
        if entry.directory and entry.directory.source not in SOURCES:
            raise ValueError(
                f"has the unknown source {entry.directory.source!r}. Upgrade tokenbook"
            )
        if not (
            has_directory := has_directory or bool(entry.directory and entry.directory.machine)
        ):
            raise ValueError(f"is damaged at line {number}: it names no machine")
        entry.readings = list(map(plausible_reading, entry.readings))
        if entry.undone_forgets:  # rows that it kept out may now come in
            undone = msgspec.json.encode(entry.undone_forgets)
        if entry.directory:
            context = hashlib.sha256(undone + msgspec.json.encode(entry.directory)).digest()
        if entry.directory or entry.forgotten_responses or entry.forgotten_sessions:
            merged.read_again(number)
        yield number, entry
    if not has_ended:
        raise ValueError("is damaged: it was cut short")


def _check_rows(entry: Entry) -> None:
    """A checksum shows that nothing changed on the way, not that the writer was tokenbook."""
    for rows in astuple(entry):
        if rows and isinstance(rows, list):
            _check_records(rows)


def _check_records(rows: Sequence[Record]) -> None:
    """They are of one type, and are checked a column at a time, which is several times quicker."""
    kind = type(rows[0])
    columns = dict(zip(kind.__struct_fields__, zip(*map(astuple, rows), strict=True), strict=True))
    for name, check in _checks(kind):
        if values := list(filter(None, columns[name])):
            check(name, values)
    if kind is records.ResponseUsage and (
        any(max(columns[name]) >= _MAX_COUNT for name in _COUNTS)
        or any(map(gt, columns["cache_write_1h"], columns["cache_write"]))
        or max(columns["finished"]) > 1
        or max(columns["logged_nanousd"]) > MAX_RESPONSE_USD * NANO
    ):
        raise ValueError("a response has impossible counts")


@cache
def _checks(kind: type[Record]) -> list[tuple[str, Callable[[str, list[Any]], None]]]:
    """For each field that needs one, the check of its values that are not empty."""
    found: list[tuple[str, Callable[[str, list[Any]], None]]] = []
    for field in fields(kind):
        if field.name in _EMBEDDED:
            found.append((field.name, _check_embedded))
        elif get_origin(field.type) is list:
            found.append((field.name, lambda _, lists: _check_records(list(chain(*lists)))))
        elif {int, float} & {field.type, *get_args(field.type)}:
            found.append((field.name, _check_numbers))
        elif isinstance(field.type, type) and issubclass(field.type, Record):
            found.append((field.name, lambda _, parts: _check_records(list(set(parts)))))
    return found


def _check_numbers(name: str, values: list[float]) -> None:
    if name in _STARTS:
        values = [0, *(value for value in values if value != NEVER)]
    if min(values) < 0 or max(values) > (_MAX_TIME if name in _TIMES else MAX_TOTAL):
        raise ValueError(f"`{name}` is out of range")


def _check_embedded(name: str, texts: list[str]) -> None:
    for text in set(texts):
        if is_crowded(text.encode()):  # to the check of its line, this was one text
            raise ValueError(CROWDED)
        embedded = _EMBEDDED[name](text)
        if embedded and name == "listed":
            _check_records(embedded)
