"""Reads the ledger as one snapshot, limited to some roots, with each response in it once."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import TYPE_CHECKING, NamedTuple

from tokenbook.ledger.db.database import JSON_LIST, Ledger, Root, json_list
from tokenbook.ledger.read import overlap
from tokenbook.ledger.read.calls import CallsReader
from tokenbook.ledger.read.facts import SessionFacts
from tokenbook.ledger.read.omissions import OmissionsReader
from tokenbook.ledger.read.parts import RootRows
from tokenbook.ledger.read.requests import RequestsReader
from tokenbook.ledger.read.results import ResultStore
from tokenbook.ledger.read.sums import Span as Span
from tokenbook.ledger.read.sums import SumsReader
from tokenbook.ledger.roots.coverage import covered, machine_names
from tokenbook.model.events import EVENT_RANK
from tokenbook.model.records import (
    Labels,
    Session,
    Tariff,
    Thread,
    Worktree,
)

if TYPE_CHECKING:
    from tokenbook.ledger.roots.ownership import Known


class StoredThread(NamedTuple):
    id: int
    session: str
    thread: Thread
    noted_type: str  # the subagent's type according to its parent or its meta file
    is_event: bool = False  # only telemetry tells of its responses


class Located(NamedTuple):
    file: str
    line: int | None
    reason: str


@contextmanager
def open_view(ledger: Ledger, roots: Sequence[Root]) -> Iterator["View"]:
    """It never waits for a writer."""
    for is_last_try in (False, True):
        with ledger.transaction("DEFERRED"):
            stored = covered(ledger, roots)
            if (parts := overlap.parts(ledger.db, stored)) is not None:
                store = ResultStore(ledger.db, stored)
                yield View(ledger, stored, parts, store)
                store.save()
                return
            if is_last_try:
                with overlap.settled_privately(ledger.db, stored) as parts:
                    yield View(ledger, stored, parts, ResultStore(ledger.db, stored))
                return
        overlap.settle_unless_busy(ledger, stored)


class View(SumsReader, RequestsReader, OmissionsReader, CallsReader):
    """It names the threads and sessions, and its bases read their responses."""

    def __init__(
        self, ledger: Ledger, roots: dict[int, Root], parts: list[RootRows], store: ResultStore
    ) -> None:
        super().__init__(ledger.db, roots, parts)
        self.roots, self._ledger, self._store = roots, ledger, store
        self.facts = SessionFacts(store, roots, parts)
        self.results = self.facts.results

    def of_sources(self, sources: Collection[str]) -> "View":
        return self.of_roots([n for n, root in self.roots.items() if root.source in sources])

    def of_roots(self, numbers: Collection[int]) -> "View":
        """A response that several roots hold stays with the one that it was credited to."""
        roots = {number: root for number, root in self.roots.items() if number in numbers}
        parts = [part for part in self._parts if part.root in roots]
        return View(self._ledger, roots, parts, self._store)

    def machines(self, own_name: str | None = None) -> dict[int, str]:
        """The name of each root's machine."""
        return machine_names(self._ledger, self.roots, own_name)

    def sessions_starting_alike(self, length: int) -> set[str]:
        """Of the whole ledger, whichever source or directory they are from."""
        tables = ("threads", "sessions", "samples", "reading_sessions")
        ids = " UNION ".join(f"SELECT session FROM {table}" for table in tables)
        query = (
            f"WITH ids AS ({ids}) SELECT session FROM ids WHERE substr(session, 1, ?1) IN"
            " (SELECT substr(session, 1, ?1) FROM ids GROUP BY 1 HAVING count(*) > 1)"
        )
        return {session for (session,) in self._db.execute(query, (length,))}

    def people(self) -> "Known":
        from tokenbook.ledger.roots.ownership import known_people

        return known_people(self._db, self.roots)

    def disks(self) -> dict[str, set[str]]:
        """By session, names for the machines that hold it. A borrowed directory is one apart."""
        found: dict[str, set[str]] = {}
        for session, disk in self._db.execute(
            "SELECT session, CASE WHEN machine != '' THEN machine || ledger"
            " WHEN is_own = 0 THEN '/' || id ELSE '' END"
            f" FROM sessions CROSS JOIN roots ON id = root WHERE {self._in_roots}"
        ):
            found.setdefault(session, set()).add(disk)
        return found

    def roots_of(self, session: str) -> list[int]:
        query = f"SELECT root FROM sessions WHERE session = ? AND {self._among_roots}"
        return [root for (root,) in self._db.execute(query, (session,))]

    def tariffs(self) -> dict[int, Tariff]:
        return {row[0]: Tariff(*row[1:]) for row in self._db.execute("SELECT * FROM tariffs")}

    def labels(self) -> dict[int, Labels]:
        return {row[0]: Labels(*row[1:]) for row in self._db.execute("SELECT * FROM labels")}

    def threads(self, sessions: Collection[str] | None = None) -> list[StoredThread]:
        """The threads that have responses, in these sessions or in all."""
        used = [f"EXISTS (SELECT 1 FROM {part} AND thread = threads.id)" for part in self._joined]
        rows = self._db.execute(
            "SELECT id, session, agent, agent_type, kind, cwd, branch, claim_rank,"
            f" (SELECT max(agent_type) FROM agents WHERE {self._in_roots}"
            "   AND agents.session = threads.session AND agents.agent = threads.agent)"
            f" FROM threads WHERE ({' OR '.join(used) or 0})"
            + ("" if sessions is None else f" AND session IN {JSON_LIST}"),
            () if sessions is None else (json_list(sessions),),
        )
        found = []
        for row in rows:
            thread, is_event = Thread(*row[2:7]), row[7] == EVENT_RANK
            if is_event:
                from tokenbook.ledger.read.event_places import placed  # only telemetry needs it

                thread = placed(self._db, self._among_roots, row[1], row[0], thread)
            found.append(StoredThread(row[0], row[1], thread, row[8] or "", is_event))
        return found

    def are_most_threads(self, threads: Collection[int]) -> bool:
        """Of the whole ledger, roughly."""
        [(newest,)] = self._db.execute("SELECT coalesce(max(id), 0) FROM threads")
        return bool(2 * len(threads) > newest)

    def sessions_of(self, threads: Collection[int]) -> set[str]:
        query = f"SELECT DISTINCT session FROM threads WHERE id IN {JSON_LIST}"
        return {session for (session,) in self._db.execute(query, (json_list(threads),))}

    def sessions_starting(self, prefix: str) -> list[str]:
        """The known sessions whose id starts so, with or without responses."""
        starts = "session >= ?1 AND session < ?1 || char(1114111)"
        named = self._db.execute(f"SELECT DISTINCT session FROM threads WHERE {starts}", (prefix,))
        found = {thread.session for thread in self.threads([session for (session,) in named])}
        seen = " UNION ".join(
            f"SELECT session FROM {table} WHERE {starts} AND {self._in_roots}"
            for table in ("sessions", "samples", "readings")
        )
        return sorted(found.union(session for (session,) in self._db.execute(seen, (prefix,))))

    def sessions(self) -> list[Session]:
        """Every session that a file was seen for, oldest first."""
        query = f"SELECT session, started, cwd FROM sessions WHERE {self._in_roots} ORDER BY 2, 1"
        return [Session(*row) for row in self._db.execute(query)]

    def worktrees(self) -> list[Worktree]:
        """Every worktree that a session is known to have worked in."""
        query = f"SELECT session, cwd, project FROM worktrees WHERE {self._in_roots} ORDER BY 2, 3"
        return list(starmap(Worktree, self._db.execute(query)))

    def titles(self, sessions: Collection[str]) -> dict[str, str]:
        rows = self._db.execute(
            f"SELECT session, title FROM titles WHERE {self._in_roots} AND session IN {JSON_LIST}"
            " ORDER BY rank, time, line, title",
            (json_list(sessions),),
        )
        return dict(rows)

    def active_threads(self, span: Span | None, threads: Collection[int] | None) -> set[int]:
        """Those, of `threads` or of all, that have a response in `span`."""
        if span is None:  # one pass over an index, and not one for each root
            queries = [f"SELECT DISTINCT thread FROM {part}" for part in self._joined]
        else:
            within = "tariff IN (SELECT id FROM tariffs) AND time >= ? AND time < ?"
            queries = [f"SELECT DISTINCT thread FROM {part} AND {within}" for part in self._parts]
        found = {thread for query in queries for (thread,) in self._db.execute(query, span or ())}
        return found if threads is None else found.intersection(threads)

    def sampled_sessions(self) -> list[Session]:
        """Those that only a state file tells of, with their last time, oldest first."""
        rows = self._db.execute(
            f"SELECT session, max(time), cwd FROM samples WHERE {self._in_roots} GROUP BY session"
            " ORDER BY 2, 1"
        ).fetchall()
        counted = {stored.session for stored in self.threads([row[0] for row in rows])}
        return [Session(*row) for row in rows if row[0] not in counted]

    def problems(self) -> list[Located]:
        rows = self._db.execute(
            "SELECT path, line, reason FROM problems CROSS JOIN files ON files.id = file"
            f" WHERE {self._in_roots} ORDER BY path, line"
        )
        return [Located(os.fsdecode(path), line, reason) for path, line, reason in rows]

    def skipped_lines(self) -> int:
        query = f"SELECT total(skipped) FROM files WHERE {self._in_roots} AND skipped > 0"
        return int(self._db.execute(query).fetchone()[0])
