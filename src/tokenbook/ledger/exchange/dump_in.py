"""Takes the rows of one dump into the ledger, in the caller's transaction."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from tokenbook.ledger.db.database import JSON_LIST, Ledger, Root, json_list
from tokenbook.ledger.exchange.dump_format import Directory, Entry
from tokenbook.ledger.forget.marking import drop_if_emptied, is_forgotten_machine
from tokenbook.ledger.roots.adding import add_root
from tokenbook.ledger.roots.coverage import bare_name
from tokenbook.ledger.roots.identity import ledger_id, this_machine
from tokenbook.ledger.roots.ownership import heirs, inherit, line_of, note_heir, reader_of
from tokenbook.ledger.write import migration, tombstones
from tokenbook.ledger.write.store import Store
from tokenbook.ledger.write.tombstones import Forgotten
from tokenbook.model.events import TELEMETRY
from tokenbook.model.facts import FACTS
from tokenbook.model.records import ForgottenResponse, ForgottenSession, ResponseGroup
from tokenbook.sources.migration import corrected

_NO_ROOT = 0
_Marks = tuple[list[ForgottenResponse], list[ForgottenSession]]


class Arrival:
    """One dump. Unless it is trusted, its forgets hold only for its machine and collected events.

    One that was named is trusted, and so is a backup of one's own. A team dump never is.
    """

    def __init__(
        self, ledger: Ledger, entries: Iterable[tuple[int, Entry]], is_named: bool
    ) -> None:
        self._ledger, self._db, self._is_named = ledger, ledger.db, is_named
        self.machines: set[str] = set()
        self.roots: set[int] = set()  # that hold what it brought
        self.forgotten_machines: set[str] = set()  # of which something was left out
        self.scopes: set[int] = set()  # in which its confined forgets hold
        self.confined_keys: set[str] = set()
        self.doubted_keys: set[str] = set()  # forgotten, with no identity to vouch for that
        self.incomplete_lines: list[int] = []  # of which something was left out
        self.has_lifted = False
        self.is_namesake = False  # another ledger wrote it, under this machine's name
        self._waiting: list[tuple[Directory, _Marks]] = []
        self._parts: list[_Directory] = []
        for number, entry in entries:
            for undone in entry.undone_forgets:
                self._lift(undone.forget)
            if entry.directory:
                self._parts.append(_Directory(ledger, entry.directory))
            left_out = self._parts[-1].left_out
            self._parts[-1].add(entry)
            if self._parts[-1].left_out != left_out:
                self.incomplete_lines.append(number)
            if entry.forgotten_responses or entry.forgotten_sessions:
                self._add_forgets(entry, self._parts[-1])
            ledger.show_work()
        for part in self._parts:
            self.roots |= part.finish()
            name = bare_name(part.directory.machine)
            if part.roots:
                self.machines.add(name)
            if part.left_out and is_forgotten_machine(self._db, reader_of(part.merged)):
                self.forgotten_machines.add(name)

    def finish(self, is_mine: bool, fellows: Sequence["Arrival"]) -> None:
        """Call it when all dumps are in. With `is_mine`, the user says that it is their backup."""
        name, identity = this_machine(self._ledger), ledger_id(self._ledger)
        plain = [part for part in self._parts if not part.directory.is_team]
        writers = [part for part in plain if part.directory.is_writers]
        # Formats 1 and 2 do not say which directories are the writer's.
        writers = writers or [part for part in plain if part.directory.machine == name]
        readers = {reader_of(part.merged) for part in writers}
        has_our_name = any(part.directory.machine == name for part in writers)
        if is_mine or (has_our_name and self._ends_in_our_logs(readers)):
            inherit(self._ledger, readers)
        known = heirs(self._db)
        is_ours = all(line_of(known, one)[-1] == identity for one in readers)
        self.is_namesake = has_our_name and not is_ours

        @cache
        def is_backup(directory: Directory) -> bool:
            return not directory.is_team and (
                directory.machine == name
                or line_of(known, directory.ledger)[-1] == identity
                or self._ends_in_our_logs({directory.ledger})
                or self._is_all_there_is(directory.ledger, fellows)
            )

        for directory, marks in self._waiting:
            if is_backup(directory):
                self._mark(tombstones.RECEIVED, marks, tombstones.EVERYWHERE)
                continue
            self.confined_keys |= {one.key for one in marks[0]}
            for scope in (tombstones.machine_scope(directory.ledger), tombstones.COLLECTED):
                self.scopes.add(scope)
                self._mark(scope, marks, tombstones.SCOPE)

    def _ends_in_our_logs(self, readers: Collection[str]) -> bool:
        """Whether the last work that these ledgers read was done here.

        Sharing some history is not enough, since a disk image may come with a transcript.
        """
        theirs = [
            number
            for number, root in self._ledger.roots().items()
            if root.machine and reader_of(root) in readers and root.path != TELEMETRY
        ]
        own = [number for (number,) in self._db.execute("SELECT id FROM roots WHERE is_own")]
        rows = f"FROM responses WHERE tariff IN (SELECT id FROM tariffs) AND root IN {JSON_LIST}"
        query = f"SELECT key {rows} AND time = (SELECT max(time) {rows})"
        last = {key for (key,) in self._db.execute(query, (json_list(theirs),) * 2)}
        return bool(last) and held(self._db, last, own) == last

    def _is_all_there_is(self, reader: str, fellows: Sequence["Arrival"]) -> bool:
        """Whether the ledger holds only what this reader's dumps have brought, as after a loss."""
        its_dumps = [one for one in fellows if reader in one._readers()]
        query = (
            f"SELECT 1 FROM roots WHERE id NOT IN {JSON_LIST} AND EXISTS (SELECT 1 FROM responses"
            " WHERE tariff IN (SELECT id FROM tariffs) AND root = roots.id) LIMIT 1"
        )
        brought = json_list(root for one in its_dumps for root in one.roots)
        return not self._db.execute(query, (brought,)).fetchall()

    def _readers(self) -> set[str]:
        return {part.directory.ledger for part in self._parts}

    def _lift(self, forget: int) -> None:
        """Only this ledger's user undoes a forget that was made here."""
        if not self._db.execute("SELECT 1 FROM forgets WHERE forget = ?", (forget,)).fetchall():
            self.has_lifted |= tombstones.lift(self._db, forget, travels=True)

    def _add_forgets(self, entry: Entry, part: "_Directory") -> None:
        directory, undated = part.directory, tombstones.undated_id(reader_of(part.merged))
        own_undated = tombstones.undated_id(ledger_id(self._ledger))

        def dated(forget: int) -> int:
            return tombstones.UNDATED if (forget or undated) == own_undated else forget or undated

        new = migration.new_keys(self._db, (one.key for one in entry.forgotten_responses))
        marks = (
            [
                ForgottenResponse(key, dated(one.forget))
                for one in entry.forgotten_responses
                if (key := new.get(one.key, one.key))
            ],
            [replace(one, forget=dated(one.forget)) for one in entry.forgotten_sessions],
        )
        if not directory.ledger:
            self.doubted_keys |= {one.key for one in marks[0]}
            self._mark(add_root(self._ledger, part.merged), marks, tombstones.SCOPE)
        elif self._is_named and not directory.is_team:
            self._mark(tombstones.RECEIVED, marks, tombstones.EVERYWHERE)
        else:
            self._waiting.append((directory, marks))

    def _mark(self, scope: int, marks: _Marks, reach: int) -> None:
        tombstones.mark_responses(self._db, scope, marks[0], reach)
        tombstones.mark_sessions(self._db, scope, marks[1], reach)


class _Directory:
    """Takes in the rows of one directory of a dump.

    A directory of this machine never gains a response from a dump, even from one with this
    ledger's identity, which a cloned disk shares. So any merge can be undone, and no merged
    response can pass for one whose forget may travel.
    """

    def __init__(self, ledger: Ledger, directory: Directory) -> None:
        self._ledger, self._db, self.directory = ledger, ledger.db, directory
        self.merged = Root(directory.source, directory.path, directory.machine, directory.ledger)
        self._is_ours = directory.ledger == ledger_id(ledger)
        if directory.ledger and not self._is_ours:  # its host may have been renamed
            rename = "UPDATE OR IGNORE roots SET machine = ? WHERE ledger = ?"
            self._db.execute(rename, (directory.machine, directory.ledger))
        if directory.heir:
            note_heir(ledger, reader_of(self.merged), directory.heir)
        self.roots: set[int] = set()
        self._local = self._own_roots() if self._is_ours else []
        self._store: Store | None = None  # none while it only repeats our history in stand-ins
        if not self._local:
            self._keep_apart()
        elif not directory.is_team:
            self._store = Store(self._db, self._local[0])

    def add(self, entry: Entry) -> None:
        known = migration.new_keys(self._db, (one.key for one in entry.old_keys))
        migration.rekey(self._db, _NO_ROOT, [k for k in entry.old_keys if k.key not in known])
        mended = [corrected(self.directory.source, group) for group in entry.responses]
        groups = migration.under_new_keys(self._db, mended)
        if self._local and self._has_news(groups):
            self._keep_apart()
        if self._store:
            self._store.add_responses(groups)
            for table in FACTS:
                if facts := getattr(entry, table):
                    self._store.merge(table, facts)

    def finish(self) -> set[int]:
        """Notes whose it is. Returns the roots that hold its responses."""
        roots = self._local or [add_root(self._ledger, self.merged)]
        if self.directory.is_team and not self._local:
            self._db.execute("UPDATE roots SET is_team = 1 WHERE id = ?", roots)
        if self.directory.person:
            self._db.execute(
                f"UPDATE roots SET person = ? WHERE id IN {JSON_LIST}"
                " OR (ledger != '' AND (ledger, machine) = (?, ?))",
                (self.directory.person, json_list(roots), self.merged.ledger, self.merged.machine),
            )
        self.roots = {root for root in roots if not drop_if_emptied(self._ledger, root)}
        return self.roots

    @property
    def left_out(self) -> int:
        return self._store.left_out if self._store else 0

    def _own_roots(self) -> list[int]:
        """Those that it may be a dump of. A team dump's path does not tell which."""
        source = self.directory.source
        if self.directory.is_team:
            query = "SELECT id FROM roots WHERE source = ? AND (machine = '' OR ledger = ?)"
            found = self._db.execute(f"{query} AND NOT is_team", (source, self.directory.ledger))
            return [number for (number,) in found]
        return list(filter(None, [self._ledger.root_id(Root(source, self.directory.path))]))

    def _has_news(self, groups: list[ResponseGroup]) -> bool:
        keys = {usage.key for group in groups for usage in group.usages}
        keys -= held(self._db, keys, self._local)
        return bool(keys and keys - Forgotten(self._db, self._local[0]).among(keys))

    def _keep_apart(self) -> None:
        self._local, self._store = [], Store(self._db, add_root(self._ledger, self.merged))


def held(db: sqlite3.Connection, keys: Iterable[str], roots: Iterable[int]) -> set[str]:
    """Those of these responses that any of these roots holds."""
    query = f"SELECT key FROM responses WHERE key IN {JSON_LIST} AND +root IN {JSON_LIST}"
    return {key for (key,) in db.execute(query, (json_list(keys), json_list(roots)))}
