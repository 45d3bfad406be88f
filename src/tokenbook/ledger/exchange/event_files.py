"""Files of OTLP JSON Lines and results of headless runs that are given to `merge`."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import BinaryIO

import msgspec
from msgspec import Struct

from tokenbook.ledger.exchange.dump_format import BadFile, starts_as_dump
from tokenbook.ledger.exchange.telemetry import machine_of
from tokenbook.ledger.read.view import Located
from tokenbook.ledger.sync import workers
from tokenbook.sources.claude.run_results import events_of_run, is_run
from tokenbook.sources.claude.telemetry import Event, events_in_file, is_telemetry

_LOCATED = 10  # further problems are only counted
_MOST_WORKERS = 2  # more would only wait for the ledger

_Note = Callable[[int, str], None]  # is given a line's number, and why it could not be read


def holds_events(path: str) -> bool:
    """False for a file that cannot be read, which the reader of dumps explains."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    if starts_as_dump(path):  # which is quicker to tell
        return False
    with open(path, "rb") as file:
        if is_run(file):
            return True
        file.seek(0)
        return is_telemetry(file)


class EventFiles:
    """Its figures are of the events that have been read so far."""

    def __init__(self, own_name: str = "") -> None:
        """With this machine's name, the results of runs count as its own."""
        self._own_name = own_name
        self.machines: set[str] = set()
        self.files = self.count = self.unreadable = 0
        self._problems: list[Located] = []

    def events(self, path: str, offset: int = 0, first_line: int = 1) -> Iterator[Event]:
        def note(line: int, reason: str) -> None:
            self._note(path, first_line + line - 1, reason)

        self.files += 1
        try:
            with open(path, "rb") as file:
                if is_run(file):
                    yield from self._of_run(path, file)
                    return
                for event in _telemetry(path, file, offset, note):
                    self.count += 1
                    self.machines.add(machine_of(event))
                    yield event
        except OSError as error:
            raise BadFile(f"cannot read {path}: {error.strerror}") from error

    def _of_run(self, path: str, file: BinaryIO) -> Iterator[Event]:
        file.seek(0)
        try:
            events = events_of_run(file, int(1000 * os.fstat(file.fileno()).st_mtime))
        except ValueError as error:
            raise BadFile(f"{path} looks like the output of `claude -p`, but {error}") from error
        for event in events:
            self.count += 1
            self.machines.add(self._own_name or machine_of(event))
            yield event._replace(is_own=bool(self._own_name))

    def warnings(self) -> Iterator[str]:
        for file, line, reason in self._problems:
            yield f"skipped in {file}, line {line}: {reason}"
        if more := self.unreadable - len(self._problems):
            yield f"skipped {more:,} more lines or events that could not be read."

    def _note(self, path: str, line: int, reason: str) -> None:
        self.unreadable += 1
        if len(self._problems) < _LOCATED:
            self._problems.append(Located(path, line, reason))


class _Stretch(Struct, array_like=True):
    events: list[Event]
    problems: list[tuple[int, str]]
    lines: int = 0


def _telemetry(path: str, file: BinaryIO, offset: int, note: _Note) -> Iterator[Event]:
    """Decoding takes as long as storing, so other processes decode a large file meanwhile."""
    size = os.fstat(file.fileno()).st_size
    if (count := min(workers.workers_for(size - offset) - 1, _MOST_WORKERS)) < 1:
        file.seek(offset)
        yield from events_in_file(file, note)
        return
    decode, lines = msgspec.msgpack.Decoder(_Stretch).decode, 0
    waiting = pairwise(_line_starts(file, offset, size))
    with workers.worker_pool(count) as pool:
        running = deque(pool.submit(_read, path, *one) for one in islice(waiting, 3 * count))
        while running:
            stretch = decode(running.popleft().result())
            running += (pool.submit(_read, path, *one) for one in islice(waiting, 1))
            for line, reason in stretch.problems:
                note(lines + line, reason)
            lines += stretch.lines
            yield from stretch.events


def _line_starts(file: BinaryIO, offset: int, size: int) -> Iterator[int]:
    """A stretch apart, and last the end."""
    while offset < size:
        yield offset
        file.seek(offset + workers.BATCH_BYTES // 4)  # nearly every line yields events
        while (rest := file.readline(2**20)) and not rest.endswith(b"\n"):
            pass
        offset = file.tell()
    yield size


def _read(path: str, start: int, end: int) -> bytes:
    stretch = _Stretch([], [])

    def events(file: BinaryIO) -> Iterator[Event]:
        stretch.lines = yield from events_in_file(
            file, lambda *one: stretch.problems.append(one), end
        )

    with open(path, "rb") as file:
        file.seek(start)
        stretch.events += events(file)
    return msgspec.msgpack.encode(stretch)
