"""Adds findings to the ledger. Adding the same again, or in another order, changes nothing."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from msgspec.structs import astuple

from tokenbook.ledger.database import json_list
from tokenbook.ledger.rows import ResponseWriter, select_responses
from tokenbook.sources import records
from tokenbook.sources.records import Findings, Group, Record, Response, Usage
from tokenbook.sources.settle import settle


def _upsert(table: str, record: type[Record], compared: str, wins: str) -> str:
    """A stored row gives way to one whose `compared` columns are lower or higher, by `wins`."""
    fields = record.__struct_fields__
    columns, marks = ", ".join(fields), ", ".join("?" * len(fields))
    offered = ", ".join(f"excluded.{name}" for name in fields)
    rival = ", ".join(f"excluded.{name}" for name in compared.split(", "))
    return (
        f"INSERT INTO {table} (root, {columns}) VALUES (?, {marks}) ON CONFLICT"
        f" DO UPDATE SET ({columns}) = ({offered}) WHERE ({rival}) {wins} ({compared})"
    )


_UPSERTS = {
    "sessions": _upsert("sessions", records.Session, "started, cwd", "<"),
    "titles": _upsert("titles", records.Title, "rank, time, line, title", ">"),
    "agents": _upsert("agents", records.Agent, "agent_type", ">"),
    "compactions": _upsert("compactions", records.Compaction, "line", "<="),
    "counters": _upsert("counters", records.Counter, "after_response", ">="),
    "forks": _upsert("forks", records.Fork, "copied_until, parent", ">"),
}
SESSION_TABLES = (*_UPSERTS, "samples", "readings", "mode_changes", "past_reports")


class Store:
    """Writes for one root, inside the caller's transactions."""

    def __init__(self, db: sqlite3.Connection, root: int) -> None:
        self._db = db
        self._root = root
        self._writer = ResponseWriter(db, root)
        self._forgotten_until: dict[str, int] = dict(
            db.execute("SELECT session, until FROM forgotten_sessions WHERE root = ?", (root,))
        )
        [(self._any_forgotten,)] = db.execute("SELECT EXISTS (SELECT 1 FROM forgotten_responses)")

    def add(self, findings: Findings, last_change: int) -> int:
        """Returns the number of new responses. `last_change` is when their file last changed."""
        for table, upsert in _UPSERTS.items():
            facts: Sequence[Record] = getattr(findings, table)
            if self._forgotten_until:
                facts = [fact for fact in facts if not self._is_forgotten(fact, last_change)]
            if facts:
                self._db.executemany(upsert, [(self._root, *astuple(fact)) for fact in facts])
        return sum(map(self._add_group, findings.responses))

    def put(self, table: str, facts: Sequence[Record]) -> None:
        """Store facts that start with a session and a time, over any with the same key."""
        rows: list[Any] = [(self._root, *astuple(fact)) for fact in facts]
        if rows := [row for row in rows if row[2] > self._forgotten_until.get(row[1], -1)]:
            columns = ("root", *facts[0].__struct_fields__)
            marks = ", ".join("?" * len(columns))
            self._db.executemany(
                f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows
            )

    def _is_forgotten(self, fact: Record, last_change: int) -> bool:
        """A forgotten session is known again, with its title, only if the user goes on with it."""
        return last_change <= self._forgotten_until.get(astuple(fact)[0], -1)

    def _add_group(self, group: Group) -> int:
        usages = self._unforgotten(group.usages) if self._any_forgotten else group.usages
        added = self._writer.add_new(group.setting, usages)
        if added < len(usages):
            newest = "SELECT key FROM responses ORDER BY rowid DESC LIMIT ?"
            new_keys = {key for (key,) in self._db.execute(newest, (added,))}
            for usage in usages:
                if usage.key in new_keys:
                    new_keys.remove(usage.key)
                else:
                    self._settle(Response(group.setting, usage))
        return added

    def _settle(self, copy: Response) -> None:
        [stored] = select_responses(self._db, "key = ? AND root = ?", copy.usage.key, self._root)
        if (settled := settle(stored, copy)) != stored:
            self._writer.put(settled)

    def _unforgotten(self, usages: list[Usage]) -> list[Usage]:
        rows = self._db.execute(
            "SELECT key FROM forgotten_responses"
            " WHERE root = ? AND key IN (SELECT value FROM json_each(?))",
            (self._root, json_list(usage.key for usage in usages)),
        )
        forgotten = {key for (key,) in rows}
        return [usage for usage in usages if usage.key not in forgotten]
