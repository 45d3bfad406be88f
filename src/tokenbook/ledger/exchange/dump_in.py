"""Takes the rows of one dump into the ledger, in the caller's transaction."""

import sqlite3
from collections.abc import Iterable

from tokenbook.ledger.db.database import JSON_LIST, Ledger, Root, json_list
from tokenbook.ledger.exchange.dump_format import Directory, Entry
from tokenbook.ledger.roots.adding import add_root
from tokenbook.ledger.roots.coverage import bare_name
from tokenbook.ledger.roots.identity import ledger_id
from tokenbook.ledger.write import old_keys, tombstones
from tokenbook.ledger.write.store import Store
from tokenbook.ledger.write.tombstones import Forgotten
from tokenbook.model.facts import FACTS
from tokenbook.model.records import ForgottenSession, ResponseGroup

_NO_ROOT = 0


class Arrival:
    """One dump. A team dump's forgets, or an untrusted one's, hold only for its own machine."""

    def __init__(self, ledger: Ledger, entries: Iterable[Entry], is_trusted: bool) -> None:
        self._ledger, self._db = ledger, ledger.db
        self.machines: set[str] = set()
        self.roots: set[int] = set()  # that hold what it brought
        self.forgetting: set[int] = set()  # the roots that its confined forgets hold for
        self.confined_keys: set[str] = set()
        self.doubted_keys: set[str] = set()  # forgotten, with no identity to vouch for that
        self._confined: list[tuple[str, set[str], list[ForgottenSession]]] = []
        parts: list[_Directory] = []
        for entry in entries:
            if entry.directory:
                parts.append(_Directory(ledger, entry.directory))
            parts[-1].add(entry)
            if entry.forgotten_responses or entry.forgotten_sessions:
                self._add_forgets(entry, parts[-1], is_trusted)
            ledger.show_work()
        for part in parts:
            self.roots |= part.finish()
            self.machines.add(bare_name(part.directory.machine))
        self._mark_confined()

    def _add_forgets(self, entry: Entry, part: "_Directory", is_trusted: bool) -> None:
        new = old_keys.new_keys(self._db, (one.key for one in entry.forgotten_responses))
        keys = {key for one in entry.forgotten_responses if (key := new.get(one.key, one.key))}
        if not part.directory.ledger:
            self.doubted_keys |= keys
            root = add_root(self._ledger, part.merged)
            self._mark(root, keys, entry.forgotten_sessions, tombstones.DIRECTORY)
        elif is_trusted and not part.directory.is_team:
            self._mark(tombstones.RECEIVED, keys, entry.forgotten_sessions, tombstones.EVERYWHERE)
        else:
            self._confined.append((part.directory.ledger, keys, entry.forgotten_sessions))

    def _mark_confined(self) -> None:
        """At the end, when all of the machine's directories are known."""
        for identity, keys, sessions in self._confined:
            self.confined_keys |= keys
            for number, root in self._ledger.roots().items():
                if root.ledger == identity:
                    self.forgetting.add(number)
                    self._mark(number, keys, sessions, tombstones.DIRECTORY)

    def _mark(
        self, root: int, keys: set[str], sessions: list[ForgottenSession], reach: int
    ) -> None:
        tombstones.mark_responses(self._db, root, keys, reach)
        tombstones.mark_sessions(self._db, root, sessions, reach)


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
        self._local = self._own_roots() if self._is_ours else []
        self._store: Store | None = None  # none while it only repeats our history in stand-ins
        if not self._local:
            self._keep_apart()
        elif not directory.is_team:
            self._store = Store(self._db, self._local[0])

    def add(self, entry: Entry) -> None:
        known = old_keys.new_keys(self._db, (one.key for one in entry.old_keys))
        old_keys.replace(self._db, _NO_ROOT, [k for k in entry.old_keys if k.key not in known])
        groups = old_keys.updated(self._db, entry.responses)
        if self._local and self._has_news(groups):
            self._keep_apart()
        if self._store:
            self._store.add_responses(groups)
            for table in FACTS:
                self._store.merge(table, getattr(entry, table))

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
        return set(roots)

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
