"""Files of OTLP JSON Lines and results of headless runs that are given to `merge`."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from tokenbook.ledger.exchange.dump_format import BadFile
from tokenbook.ledger.exchange.telemetry import machine_of
from tokenbook.ledger.read.view import Located
from tokenbook.sources.claude.run_results import events_of_run, is_run
from tokenbook.sources.claude.telemetry import Event, events_in_file, is_telemetry

_LOCATED = 10  # further problems are only counted


def holds_events(path: str) -> bool:
    """False for a file that cannot be read, which the reader of dumps explains."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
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
                file.seek(offset)
                for event in events_in_file(file, note):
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
