"""Adds findings to the ledger. Adding the same again, or in another order, changes nothing."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

from msgspec.structs import astuple, replace

from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.read.forks import lost_claim
from tokenbook.ledger.read.rows import ResponseWriter, select_responses
from tokenbook.ledger.write import migration, repeats
from tokenbook.ledger.write.tombstones import Forgotten
from tokenbook.model import records
from tokenbook.model.events import is_event
from tokenbook.model.facts import DATED, FACTS, TABLES, Findings
from tokenbook.model.records import Record, Response, ResponseGroup, ResponseUsage
from tokenbook.model.settle import settle


def _offered(columns: str) -> str:
    return re.sub(r"\w+", r"excluded.\g<0>", columns)


@cache
def _upsert(table: str, is_reread: bool) -> str:
    """In a tie, a file that was read again corrects the row. Otherwise the values decide."""
    record, rule = FACTS[table], TABLES[table]
    compared, wins = (rule.least, "<") if rule.least else (rule.greatest, ">")
    columns = ", ".join(record.__struct_fields__)
    offered, rival = _offered(columns), _offered(compared)
    better = (
        f"({rival}) {wins}= ({compared})"
        if is_reread
        else f"({rival}, json_array({offered})) {wins} ({compared}, json_array({columns}))"
    )
    marks = ", ".join("?" * len(record.__struct_fields__))
    if rule.is_view:
        key = f"root, {rule.key}"
        return (
            f"INSERT OR REPLACE INTO {table} (root, {columns})"
            f" WITH excluded (root, {columns}) AS (VALUES (?, {marks}))"
            f" SELECT * FROM excluded WHERE NOT EXISTS (SELECT 1 FROM {table}"
            f" WHERE ({key}) = ({_offered(key)}) AND NOT {better})"
        )
    return (
        f"INSERT INTO {table} (root, {columns}) VALUES (?, {marks})"
        f" ON CONFLICT (root, {rule.key})"
        f" DO UPDATE SET ({columns}) = ({offered}) WHERE {better}"
    )


def _of_one_file(*copies: Response) -> list[Response]:
    """Two dumps' copies from one directory, so that a newer parser corrects an older one.

    Their `origin` cannot show that they are, since a shared dump hides it.
    """
    newest = max((one.setting for one in copies), key=attrgetter("parser"))
    return [
        replace(one, setting=replace(one.setting, origin=newest.origin))
        if one.setting.parser < newest.parser
        else one
        for one in copies
    ]


def pair_witnesses(db: sqlite3.Connection) -> None:
    """Call it before committing new responses. Without telemetry it costs two lookups."""
    repeats.retire_run_through(db)
    if db.execute("SELECT 1 FROM charges LIMIT 1").fetchall():
        from tokenbook.ledger.write.pairing import pair

        pair(db)


class Store:
    """Writes for one root, inside the caller's transactions."""

    def __init__(self, db: sqlite3.Connection, root: int) -> None:
        self._db = db
        self.root = root
        self._writer = ResponseWriter(db, root)
        self.forgotten = Forgotten(db, root)
        self.has_new_marks = False  # that may apply to what is already stored
        self.left_out = 0  # rows, because they were forgotten
        merged = db.execute("SELECT 1 FROM roots WHERE machine != '' LIMIT 1").fetchall()
        self._may_have_hidden_keys = bool(merged or self.forgotten.has_responses)

    def add(self, findings: Findings) -> int:
        """Returns the number of new responses."""
        if findings.is_edited_in_place:
            repeats.retire_edited(self._db, self.root, findings)
        if findings.old_keys:
            migration.rekey(self._db, self.root, findings.old_keys)
        if self._may_have_hidden_keys:
            from tokenbook.ledger.write.hidden_keys import reveal

            reveal(self._db, (usage for group in findings.responses for usage in group.usages))
        groups = repeats.without_repeats(self._db, self.root, findings)
        added = sum(self._add_group(group, is_from_log=True) for group in groups)
        for table in FACTS:
            if facts := getattr(findings, table):
                self.merge(table, facts, is_reread=True)
        return added

    def holds_forgotten(self, findings: Findings) -> bool:
        """Whether a stretch of a file tells of a session or a response that was forgotten."""
        sessions = {one.session for one in findings.sessions}
        sessions |= {group.setting.claim.session for group in findings.responses}
        keys = (usage.key for group in findings.responses for usage in group.usages)
        is_marked = (self.forgotten.until(session) is not None for session in sessions)
        return any(is_marked) or bool(self.forgotten.among(keys))

    def add_responses(self, groups: list[ResponseGroup]) -> int:
        return sum(map(self._add_group, groups))

    def add_events(self, groups: Iterable[ResponseGroup]) -> None:
        """They have none of the keys that `add` corrects, so it would only be slower."""
        for group in groups:
            self._add_group(group, is_from_log=True)

    def merge(self, table: str, facts: Sequence[Record], is_reread: bool = False) -> None:
        offered = len(facts)
        if table == "charges" and self.forgotten.has_responses:
            request = attrgetter("request_id")
            gone = self.forgotten.among(map(request, facts))
            facts = [fact for fact in facts if request(fact) not in gone]
        if self.forgotten.has_sessions:
            facts = [fact for fact in facts if not self._is_forgotten(table, fact)]
        self.left_out += offered - len(facts)
        if facts:
            rows = [(self.root, *astuple(fact)) for fact in facts]
            self._db.executemany(_upsert(table, is_reread), rows)

    def put(self, table: str, facts: Sequence[Record]) -> None:
        """Store facts that start with a session and a time, over any with the same key."""
        if self.forgotten.has_sessions:
            facts = [fact for fact in facts if not self.forgotten.may_name_part(fact)]
        rows: list[Any] = [(self.root, *astuple(fact)) for fact in facts]
        if rows := [row for row in rows if row[2] > (self.forgotten.until(row[1]) or -1)]:
            columns = ("root", *facts[0].__struct_fields__)
            marks = ", ".join("?" * len(columns))
            self._db.executemany(
                f"INSERT OR REPLACE INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows
            )

    def _is_forgotten(self, table: str, fact: Record) -> bool:
        """A forgotten session is known again, with its title, only once it has a new response."""
        session = astuple(fact)[0]
        if self.forgotten.may_name_part(fact):
            return True
        if (until := self.forgotten.until(session)) is None:
            return False
        time: int | None = getattr(fact, "time", None) if table in DATED else None
        if time is not None and time <= until:
            return True
        return TABLES[table].is_from_logs and not self.forgotten.has_gone_on(session)

    def _add_group(self, group: ResponseGroup, is_from_log: bool = False) -> int:
        session, usages = group.setting.claim.session, group.usages
        if gone := self.forgotten.among(usage.key for usage in usages):
            if is_from_log and not is_event(group.setting):
                self._learn_from_log(session, [one for one in usages if one.key in gone])
            usages = [usage for usage in usages if usage.key not in gone]
        usages = self.forgotten.since_forgetting(
            session, usages, is_from_log, is_event(group.setting)
        )
        self.left_out += len(group.usages) - len(usages)
        if not usages:
            return 0  # the writer would store their directory, branch and labels
        added = self._writer.add_new(group.setting, usages)
        if added < len(usages):
            newest = "SELECT key FROM responses ORDER BY rowid DESC LIMIT ?"
            new_keys = {key for (key,) in self._db.execute(newest, (added,))}
            copies = []
            for usage in usages:
                if usage.key in new_keys:
                    new_keys.remove(usage.key)
                else:
                    copies.append(Response(group.setting, usage))
            self._settle(copies, is_from_log)
        return added

    def _learn_from_log(self, session: str, gone: list[ResponseUsage]) -> None:
        migration.let_travel(self._db, self.root, session, (usage.key for usage in gone))
        if self.forgotten.until(session) is None:
            self.has_new_marks |= migration.complete_marks(self._db, session, gone)

    def _settle(self, copies: list[Response], is_from_log: bool) -> None:
        """All at once, since a fork repeats its parent's responses in long runs."""
        keys = json_list(copy.usage.key for copy in copies)
        where = f"key IN {JSON_LIST} AND +root = ?"
        stored = {one.usage.key: one for one in select_responses(self._db, where, keys, self.root)}
        settled: dict[str, Response] = {}
        lost: dict[str, records.Copy] = {}
        for copy in copies:
            key = copy.usage.key
            known = settled.get(key, stored[key])
            if not is_from_log:
                known, copy = _of_one_file(known, copy)
            settled[key] = settle(known, copy)
            if one := lost_claim(known, copy):
                lost[one.session] = max(one, lost.get(one.session, one))
        self.merge("copies", list(lost.values()))
        self._writer.put(*(one for key, one in settled.items() if one != stored[key]))
