"""Files of OTLP JSON Lines that are given to `merge`, and what could not be read in them."""

import os
from collections.abc import Iterator

from tokenbook.ledger.exchange.dump_format import BadFile
from tokenbook.ledger.exchange.telemetry import machine_of
from tokenbook.ledger.read.view import Located
from tokenbook.sources.claude.telemetry import Event, events_in_file, is_telemetry

_LOCATED = 10  # further problems are only counted


def holds_events(path: str) -> bool:
    """False for a file that cannot be read, which the reader of dumps explains."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return is_telemetry(file)


class EventFiles:
    """Its figures are of the events that have been read so far."""

    def __init__(self) -> None:
        self.machines: set[str] = set()
        self.files = self.count = self.unreadable = 0
        self._problems: list[Located] = []

    def events(self, path: str, offset: int = 0, first_line: int = 1) -> Iterator[Event]:
        def note(line: int, reason: str) -> None:
            self._note(path, first_line + line - 1, reason)

        self.files += 1
        try:
            with open(path, "rb") as file:
                file.seek(offset)
                for event in events_in_file(file, note):
                    self.count += 1
                    self.machines.add(machine_of(event))
                    yield event
        except OSError as error:
            raise BadFile(f"cannot read {path}: {error.strerror}") from error

    def warnings(self) -> Iterator[str]:
        for file, line, reason in self._problems:
            yield f"skipped in {file}, line {line}: {reason}"
        if more := self.unreadable - len(self._problems):
            yield f"skipped {more:,} more lines or events that could not be read."

    def _note(self, path: str, line: int, reason: str) -> None:
        self.unreadable += 1
        if len(self._problems) < _LOCATED:
            self._problems.append(Located(path, line, reason))
