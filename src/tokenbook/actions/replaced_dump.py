"""Keeps a dump from losing what the file that it replaces holds.

A response that the new dump lacks, and that was not forgotten, is carried over. Where that would
put something in the file that the command did not select, the command is refused instead.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

from msgspec.structs import replace

from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.ledger.db.database import Ledger
from tokenbook.ledger.exchange.dump_format import (
    BARE_IDS,
    BadFile,
    Directory,
    Entry,
    read_dump,
    starts_as_dump,
)
from tokenbook.ledger.exchange.dump_out import current_keys
from tokenbook.ledger.roots.identity import this_machine
from tokenbook.ledger.write.tombstones import OF_ANY_PART, every_mark
from tokenbook.model.facts import FACTS
from tokenbook.model.records import ResponseGroup
from tokenbook.model.shared_ids import HIDDEN, id_in_older_dumps, is_stand_in

PLAIN, TEAM, REDACTED = "a full dump", "a team dump", "a redacted dump"
WAY_OUT = "Give another name, or --replace to let it go."


class Held(NamedTuple):
    """A response in a file."""

    key: str
    session: str
    time: int | None
    counts: tuple[int, ...]  # with its time, they find one whose key is hidden


class Comparison:
    """Of a file with the new dump, once every response of that has been given to `note`."""

    def __init__(
        self, path: str, ledger: Ledger, style: str, is_filtered: bool, shown: Callable[[str], str]
    ) -> None:
        self.path, self.style, self.is_filtered = path, style, is_filtered
        self._ledger, self._shown = ledger, shown
        self._keys: set[str] = set()
        self._sessions: set[str] = set()
        self._likenesses: set[int] = set()
        self.carried = self.deselected = 0
        self._backed_up: set[str] = set()

    def note_backup(self, directories: Iterable[Directory]) -> None:
        """Forgetting the machine that a file backs up undoes a restore, and must not empty it."""
        name = this_machine(self._ledger)  # all that formats 1 and 2 tell of their writer
        self._backed_up = {
            _reader(one)
            for one in directories
            if not one.is_team and (one.is_writers or one.heir or one.machine == name)
        }

    def note(self, one: Held) -> None:
        self._keys.add(one.key)
        self._sessions.add(one.session)
        self._likenesses.add(hash((one.time, one.counts)))

    def to_carry(self, held: Iterable[Held], style: str) -> set[str]:
        """The keys to carry over from a file of this style. Raises if that cannot be done."""
        lacking = {one.key for one in held if not (self._has(one) or self.is_forgotten(one))}
        if lacking and style != self.style:
            self.refuse(f"is {style}, with {counted(len(lacking), 'response')} that this one lacks")
        if lacking and self.is_filtered:
            # The user narrows what they share, and loses nothing while the ledger has it.
            if self.style != TEAM or any(not self._current.get(key) for key in lacking):
                self.refuse(f"holds {counted(len(lacking), 'response')} that this dump leaves out")
            self.deselected, lacking = len(lacking), set()
        self.carried = len(lacking)
        return lacking

    def refuse(self, reason: str) -> NoReturn:
        raise TokenbookError(f"{self.path} {reason}, and was left as it is. {WAY_OUT}")

    def is_forgotten(self, one: Held) -> bool:
        keys, sessions = self._marks
        return one.key in keys or (one.time or 0) <= sessions.get(one.session, -1)

    @cached_property
    def forgotten_sessions(self) -> tuple[set[str], set[str]]:
        """Those that were forgotten whole, and those of which a part was."""
        names = self._marks[1]
        parts = {name.rpartition("#")[0] for name in names if "#" in name}
        return set(names), parts | set(map(self._shown, parts))

    def _has(self, one: Held) -> bool:
        if one.key in self._keys or self._shown(one.key) in self._keys:
            return True
        if one.key.endswith(HIDDEN) and hash((one.time, one.counts)) in self._likenesses:
            return True
        if one.session in self._sessions and re.fullmatch(
            r"/r\d+", one.key.removeprefix(one.session)
        ):
            return True  # a headless run's result, which has given way to its responses
        current = self._current.get(one.key)
        return current == "" or current in self._keys

    @cached_property
    def _current(self) -> dict[str, str]:
        """By any id that the ledger knows for a response, its key in the new dump."""
        found = {}
        for known, key in current_keys(self._ledger):
            found[known] = found[self._shown(known)] = key and self._shown(key)
        return found

    @cached_property
    def _marks(self) -> tuple[set[str], dict[str, int]]:
        keys, sessions = every_mark(self._ledger.db, but=self._backed_up)
        shown = {self._shown(session): until for session, until in sessions.items()}
        return {*keys, *map(self._shown, keys), *map(id_in_older_dumps, keys)}, sessions | shown


class ReplacedDump:
    """A file of JSON Lines. It is read once here, and again only if something is carried over."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._held: list[Held] = []
        self._directories: list[Directory] = []
        try:
            for entry in read_dump(path):
                self._held += _held(entry.responses)
                if entry.directory:
                    self._directories.append(entry.directory)
        except BadFile as error:
            raise TokenbookError(f"{error.problem}. It was left as it is. {WAY_OUT}") from error
        self.sessions = {one.session for one in self._held}

    @staticmethod
    def is_at(path: str) -> bool:
        return os.access(path, os.R_OK) and starts_as_dump(path)

    def after(self, new: Iterable[Entry], comparison: Comparison) -> Iterator[Entry]:
        """The new entries, and then what is carried over."""
        readers = set()
        comparison.note_backup(self._directories)
        for entry in new:
            for one in _held(entry.responses):
                comparison.note(one)
            if entry.directory:
                readers.add(_reader(entry.directory))
            yield entry
        keys = comparison.to_carry(self._held, self._style())
        if comparison.is_filtered or comparison.style != self._style():
            return
        if keys or not readers.issuperset(map(_reader, self._directories)):
            yield from self._carried(keys, readers, comparison)

    def _style(self) -> str:
        if all(one.is_team for one in self._directories):
            return TEAM
        is_redacted = all(is_stand_in("machine", one.machine) for one in self._directories)
        return REDACTED if is_redacted else PLAIN

    def _carried(
        self, keys: set[str], readers: set[str], comparison: Comparison
    ) -> Iterator[Entry]:
        """Of a ledger that the new dump does not know, such as a lost one, a backup keeps all."""
        sessions = {one.session for one in self._held if one.key in keys}
        forgotten, in_part = comparison.forgotten_sessions
        waiting, is_unknown, is_whole = None, False, False

        def stays(row: Any) -> bool:
            is_wanted = row.session in sessions or (is_whole and row.session not in forgotten)
            may_name_part = hasattr(row, "cwd") or isinstance(row, OF_ANY_PART)
            return is_wanted and not (row.session in in_part and may_name_part)

        def goes_on(one: Held) -> bool:
            return one.key in keys or (is_whole and not comparison.is_forgotten(one))

        for entry in read_dump(self._path):
            if entry.directory:
                waiting, is_unknown = entry.directory, _reader(entry.directory) not in readers
                is_whole = is_unknown and comparison.style == PLAIN
            rows: dict[str, Any] = {
                name: list(filter(stays, getattr(entry, name))) for name in FACTS
            }
            rows["responses"] = list(_groups_with(entry.responses, goes_on))
            if is_unknown:
                rows |= {name: getattr(entry, name) for name in BARE_IDS}
            if any(rows.values()):
                yield Entry(waiting, **rows)
                waiting = None


def _reader(directory: Directory) -> str:
    return directory.ledger or directory.machine


def _held(groups: Iterable[ResponseGroup]) -> Iterator[Held]:
    for group in groups:
        for one in group.usages:
            counts = (one.input, one.output, one.cache_write, one.cache_read)
            yield Held(one.key, group.setting.claim.session, one.time, counts)


def _groups_with(
    groups: Iterable[ResponseGroup], wanted: Callable[[Held], bool]
) -> Iterator[ResponseGroup]:
    for group in groups:
        pairs = zip(group.usages, _held([group]), strict=True)
        if usages := [usage for usage, one in pairs if wanted(one)]:
            yield replace(group, usages=usages)
