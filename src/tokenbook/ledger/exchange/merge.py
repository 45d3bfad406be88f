"""Folds dumps and files of telemetry into the ledger, in one transaction."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.exchange import shared_folder
from tokenbook.ledger.exchange.dump_format import (
    BadFile,
    Entry,
    MergedLines,
    read_news,
    starts_as_dump,
)
from tokenbook.ledger.exchange.dump_in import Arrival, held
from tokenbook.ledger.exchange.event_files import EventFiles, holds_events
from tokenbook.ledger.exchange.shared_folder import Content, Failure, FoundFile, SharedFolders
from tokenbook.ledger.exchange.telemetry import add_events
from tokenbook.ledger.forget.applying import remove_forgotten
from tokenbook.ledger.read.changes import unwatch
from tokenbook.ledger.read.view import open_view
from tokenbook.ledger.roots.coverage import covered
from tokenbook.ledger.write import hidden_keys
from tokenbook.ledger.write.store import pair_witnesses
from tokenbook.sources.claude.telemetry import Event

_HELD_BYTES = 8 * 2**20
_BULK_BYTES = (
    32 * 2**20
)  # of news, from which noting each change costs more than stored results save
_CACHE_KB = 40_000  # keys are random, so each new row touches any page of their index


class Merged(NamedTuple):
    """Numbers of responses, but for `machines` and `removed_sessions`."""

    machines: list[str]
    responses: int  # that reports now cover
    new: int = 0
    removed: int = 0  # because a dump's machine had forgotten them
    removed_here: int = 0  # those of them that this machine had read itself
    removed_sessions: Sequence[str] = ()
    doubted: int = 0  # that a dump with no identity calls forgotten
    held_elsewhere: int = 0  # that one machine forgot, and that stay because another holds them
    forgotten_machines: Sequence[str] = ()  # of which something was left out
    has_namesake: bool = False  # a dump is another ledger's, but has this machine's name
    has_lifted: bool = False  # a dump told of a forget that was undone


def merge(
    ledger: Ledger,
    own_roots: Sequence[Root],
    named: Sequence[str],
    telemetry: EventFiles,
    folders: SharedFolders,
    are_mine: bool = False,
) -> Merged:
    """If a named file is bad it raises, and nothing changes. One in a folder is left out alone.

    `own_roots` are those that reports cover. With `are_mine`, the dumps are the user's backups.
    """
    if not (named or folders.pending):
        return Merged([], _count(ledger, own_roots))
    db = ledger.db
    db.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
    with ledger.sole_writer():
        before = _count(ledger, own_roots)
        with ledger.transaction():
            if sum(file.size for file in folders.pending if not file.before) > _BULK_BYTES or (
                not before and sum(map(os.path.getsize, named)) > _BULK_BYTES
            ):
                unwatch(db)
            intake = _Intake(ledger, telemetry)
            for path in named:
                intake.add_named(path)
            for file in folders.pending:
                intake.add_listed(file, folders)
            if not (named or folders.merged):
                return Merged([], before)
            for dump in intake.dumps:
                dump.finish(are_mine, intake.dumps)
            hidden_keys.reunite(ledger)
            pair_witnesses(db)
            scopes = {scope for one in intake.dumps for scope in one.scopes}
            removed, has_removed = remove_forgotten(ledger, scopes)
            shown = covered(ledger, own_roots)
            doubted = held(db, (key for one in intake.dumps for key in one.doubted_keys), shown)
            elsewhere = held(db, (key for one in intake.dumps for key in one.confined_keys), shown)
            gone = [one for one in removed if one.key not in elsewhere]
        if has_removed:
            ledger.shrink()
        after, stored = _count(ledger, own_roots), ledger.roots()
    return Merged(
        sorted(
            (telemetry.machines - intake.forgotten_machines).union(
                *(one.machines for one in intake.dumps)
            )
        ),
        after,
        max(after - before + len({one.key for one in gone if one.root in shown}), 0),
        len({one.key for one in gone}),
        len({one.key for one in gone if not stored[one.root].machine}),
        sorted({one.session for one in gone}),
        len(doubted),
        len(elsewhere),
        sorted(intake.forgotten_machines.union(*(one.forgotten_machines for one in intake.dumps))),
        any(one.is_namesake for one in intake.dumps),
        any(one.has_lifted for one in intake.dumps),
    )


class _Intake:
    def __init__(self, ledger: Ledger, telemetry: EventFiles) -> None:
        self._ledger, self._telemetry = ledger, telemetry
        self.dumps: list[Arrival] = []
        self.forgotten_machines: set[str] = set()

    def _add_events(self, events: Iterator[Event]) -> set[int]:
        roots, forgotten = add_events(self._ledger, events)
        self.forgotten_machines |= forgotten
        return roots

    def add_named(self, path: str) -> None:
        if holds_events(path):
            self._add_events(self._telemetry.events(path))
        else:
            self.dumps.append(Arrival(self._ledger, read_news(path, MergedLines()), is_named=True))

    def add_listed(self, file: FoundFile, folders: SharedFolders) -> None:
        try:
            with open(file.path, "rb") as opened:
                content = shared_folder.content_of(file, opened)
            if file.before and file.before.sha256 == content.sha256:
                folders.keep(file, file.before)
                return
            self._add_changed(file, content, folders)
        except BadFile as error:
            folders.failures.append(Failure(file.path, error.problem))
        except OSError as error:
            folders.fail(file.path, error)
        finally:
            self._ledger.show_work()

    def _add_changed(self, file: FoundFile, content: Content, folders: SharedFolders) -> None:
        path = file.path
        if holds_events(path):  # if they break off, those that came before are still true
            roots = self._add_events(self._telemetry.events(path, content.offset, content.line))
            folders.remember(file, content, shared_folder.EVENTS, roots)
        elif shared_folder.is_named_as_data(path) or starts_as_dump(path):
            lines = MergedLines(folders.merged_lines(file))
            self.dumps.append(dump := self._whole_or_nothing(read_news(path, lines), file.size))
            for number in dump.incomplete_lines:
                lines.read_again(number)
            folders.remember(file, content, shared_folder.DUMP, dump.roots, lines.stored())
        else:
            folders.remember(file, content, shared_folder.STRAY, ())

    def _whole_or_nothing(self, entries: Iterator[tuple[int, Entry]], size: int) -> Arrival:
        """A savepoint copies every page that it touches, so only a large dump gets one."""
        if size <= _HELD_BYTES:
            return Arrival(self._ledger, list(entries), is_named=False)
        with _undone_on_error(self._ledger.db):
            return Arrival(self._ledger, entries, is_named=False)


@contextmanager
def _undone_on_error(db: sqlite3.Connection) -> Iterator[None]:
    """Any other error ends the whole transaction."""
    db.execute("SAVEPOINT file")
    try:
        yield
    except (BadFile, OSError):
        db.execute("ROLLBACK TO file")
        db.execute("RELEASE file")
        raise
    db.execute("RELEASE file")


def _count(ledger: Ledger, roots: Sequence[Root]) -> int:
    with open_view(ledger, roots) as view:
        return view.count()
