"""Files of OTLP JSON Lines that are given to `merge`, and what could not be read in them."""

import os
from collections.abc import Iterator
from functools import partial

from tokenbook.core.errors import TokenbookError
from tokenbook.ledger.telemetry import machine_of
from tokenbook.ledger.view import Located
from tokenbook.sources.claude.telemetry import Event, events_in_file, is_telemetry

_LOCATED = 10  # further problems are only counted


def holds_events(path: str) -> bool:
    """False for a file that cannot be read, which the reader of dumps explains."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return is_telemetry(file)


class EventFiles:
    """Its figures are whole once `events` has been read to the end."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        self.machines: set[str] = set()
        self.count = self.unreadable = 0
        self._problems: list[Located] = []

    def events(self) -> Iterator[Event]:
        for path in self.paths:
            try:
                with open(path, "rb") as file:
                    for event in events_in_file(file, partial(self._note, path)):
                        self.count += 1
                        self.machines.add(machine_of(event))
                        yield event
            except OSError as error:
                raise TokenbookError(
                    f"cannot read {path}: {error.strerror}. Nothing was merged."
                ) from error

    def warnings(self) -> Iterator[str]:
        for file, line, reason in self._problems:
            yield f"skipped in {file}, line {line}: {reason}"
        if more := self.unreadable - len(self._problems):
            yield f"skipped {more:,} more lines or events that could not be read."

    def _note(self, path: str, line: int, reason: str) -> None:
        self.unreadable += 1
        if len(self._problems) < _LOCATED:
            self._problems.append(Located(path, line, reason))
