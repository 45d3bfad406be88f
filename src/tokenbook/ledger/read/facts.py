"""What the ledger knows of a session besides its responses."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from itertools import starmap
from typing import Any, TypeVar

from msgspec.structs import replace

from tokenbook.core.pace import LATEST_SECONDS, LIMIT_SECONDS
from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.read.forks import UnnamedForks
from tokenbook.ledger.read.parts import RootRows, among_roots
from tokenbook.ledger.read.results import Results, ResultStore
from tokenbook.model.records import (
    MAIN_THREAD,
    NEVER,
    Checkout,
    Commit,
    CommitOutcome,
    Compaction,
    Copy,
    Counter,
    DefaultBranch,
    Edit,
    Fork,
    LimitHit,
    Listing,
    ModeChange,
    Omission,
    PastReport,
    PrefixChange,
    PullRequest,
    Reading,
    Record,
    Sample,
    Tag,
    Tally,
)

_Record = TypeVar("_Record", bound=Record)


class Level(Record, frozen=True):
    """A percentage of a limit's window, with when one session first and last saw it."""

    resets_at: int  # in seconds
    first: int
    last: int
    percent: float
    session: str
    account: str


class SessionFacts:
    """Lists run oldest first, and hold once what several roots have."""

    def __init__(self, store: ResultStore, roots: Collection[int], parts: list[RootRows]) -> None:
        self._db, self._forks = store.db, UnnamedForks(store.db, roots, parts)
        self.results = Results(store, roots, cache(self.relatives))
        self._among_roots = among_roots(roots)

    def compactions(self, session: str, agent: str | None = MAIN_THREAD) -> list[Compaction]:
        """Those of one thread, or with None of all, with any that a fork copied."""
        rest = "session = ? AND agent = coalesce(?, agent) GROUP BY key ORDER BY time, min(line)"
        return self._select("compactions", Compaction, rest, session, agent)

    def omissions(self, session: str) -> list[Omission]:
        return self._select(
            "omissions", Omission, "session = ? GROUP BY key ORDER BY time", session
        )

    def prefix_changes(self, session: str) -> list[PrefixChange]:
        rest = "session = ? GROUP BY time, agent, kind, name ORDER BY time, agent, kind, name"
        return self._select("prefix_changes", PrefixChange, rest, session)

    def tallies(self, session: str) -> list[Tally]:
        found = self._select("tallies", Tally, "session = ? ORDER BY time", session)
        return list({one.agent: one for one in found}.values())

    def edits(self, session: str) -> list[Edit]:
        return self._select("edits", Edit, "session = ? GROUP BY key ORDER BY time", session)

    def counters(self, session: str) -> list[Counter]:
        rest = "session = ? GROUP BY key ORDER BY line"
        return self._select("counters", Counter, rest, session)

    def earlier_counters(self, session: str, start_time: int, before: int) -> list[Counter]:
        """Other sessions' values of this run of the counter: what a fork may have begun with."""
        rest = "session != ? AND start_time = ? AND time < ? ORDER BY time, line"
        return self._select("counters", Counter, rest, session, start_time, before)

    def fork(self, session: str) -> Fork | None:
        """What the log names, unless the session holds a later response that another one made."""
        found = sorted(self._select("forks", Fork, "session = ?", session), reverse=True)
        copies = self._select("copies", Copy, "session = ?", session)
        if unnamed := self._forks.of(session, copies):
            found.append(unnamed)
        return max(found, key=lambda one: one.copied_until, default=None)

    def ancestry(self, session: str) -> list[Fork]:
        """What it forked, then what that session forked, and so on. It stops short of a circle."""
        forks: list[Fork] = []
        seen = {session}
        while (fork := self.fork(session)) and fork.parent not in seen:
            forks.append(fork)
            seen.add(session := fork.parent)
        return forks

    def relatives(self, session: str) -> list[str]:
        """The other sessions that its figures may depend on: those it may go on from."""
        same_run = self._db.execute(
            "SELECT DISTINCT session FROM counters WHERE start_time IN"
            " (SELECT start_time FROM counters WHERE session = ?)",
            (session,),
        )
        found = {fork.parent for fork in self.ancestry(session)}.union(*same_run)
        return sorted(found - {session})

    def listings(self, session: str) -> list[Listing]:
        rest = "session = ? GROUP BY agent, line ORDER BY agent, line"
        return self._select("listings", Listing, rest, session)

    def checkouts(self) -> list[Checkout]:
        """Of all sessions, the strongest first."""
        return self._select("checkouts", Checkout, "1 ORDER BY rank, repository")

    def default_branches(self) -> list[DefaultBranch]:
        return self._select("default_branches", DefaultBranch, "1 GROUP BY repository, branch")

    def commits(self) -> list[Commit]:
        """Of all sessions."""
        return self._select("commits", Commit, "1 GROUP BY session, time, sha ORDER BY time, sha")

    def outcomes(self) -> list[CommitOutcome]:
        """Of all sessions. Of several for one commit, the last is to be believed."""
        return self._select("outcomes", CommitOutcome, "1 ORDER BY outcome != '', checked")

    def tags(self, key: str) -> list[Tag]:
        """Of all sessions, without those that any root has as undone."""
        undone = "SELECT session, time FROM tags WHERE is_undone"
        rest = f"sets = ? AND (session, time) NOT IN ({undone}) ORDER BY time, value"
        return self._select("tags", Tag, rest, key)

    def pull_requests(self) -> list[PullRequest]:
        """Of all sessions. An earlier parser kept the letter case, and links with no repository."""
        links = self._select("pull_requests", PullRequest, "repository != ''")
        return [replace(link, repository=link.repository.lower()) for link in links]

    def counter_states(
        self, since: int = 0, among: Collection[str] | None = None
    ) -> dict[str, int]:
        """The sessions with a counter's value or a charge from `since` on, and their last times."""
        if among is not None or not since:
            return {one: time for one, time in self._last_counted(among) if time >= since}
        # Stored, so that a short period need not look at every session.
        stored = self.results.by_session("counted", None, tuple[str, int])
        return dict(
            stored.of_all(
                lambda sessions: {row[0]: (row, row[1]) for row in self._last_counted(sessions)},
                since,
            )
        )

    def _last_counted(self, among: Collection[str] | None) -> list[tuple[str, int]]:
        chosen = self._among_roots
        if among is not None:
            chosen += " AND session IN (SELECT value FROM json_each(?1))"
        return self._db.execute(
            "SELECT session, max(time) FROM ("
            f" SELECT session, coalesce(time, 0) AS time FROM counters WHERE {chosen} UNION ALL"
            f" SELECT session, (SELECT time FROM readings WHERE {self._among_roots}"
            "  AND session = known.session AND cost_usd IS NOT NULL ORDER BY time DESC LIMIT 1)"
            f"  FROM sessions AS known WHERE {chosen} UNION ALL"
            f" SELECT session, max(time) FROM charges WHERE {chosen} AND cost_usd IS NOT NULL"
            "  GROUP BY session"
            ") WHERE time >= 0 GROUP BY session",
            [] if among is None else [json_list(among)],
        ).fetchall()

    def live_costs(self, session: str) -> list[tuple[int, float]]:
        """The time and the value of the counter, in each reading that has one."""
        return self._db.execute(
            f"SELECT time, cost_usd FROM readings WHERE {self._among_roots} AND session = ?"
            " AND cost_usd IS NOT NULL GROUP BY time ORDER BY time",
            (session,),
        ).fetchall()

    def live_lines(self, session: str) -> list[tuple[int | None, int | None]]:
        """The lines added and removed so far, in each reading."""
        return self._db.execute(
            f"SELECT lines_added, lines_removed FROM readings WHERE {self._among_roots}"
            " AND session = ? GROUP BY time ORDER BY time",
            (session,),
        ).fetchall()

    def limit_readings(self, limit: str, resets_after: int) -> list[tuple[int, int, float]]:
        """When its window resets, the time and the percentage, of every session's readings."""
        resets, percent = f"{limit}_resets_at", f"{limit}_percent"
        return self._db.execute(
            f"SELECT {resets}, time, {percent} FROM readings WHERE {self._among_roots}"
            f" AND {resets} > ? AND {resets} < {LATEST_SECONDS}"
            f" AND {percent} IS NOT NULL ORDER BY 1, 2",
            (resets_after,),
        ).fetchall()

    def limit_levels(self, limit: str, resets_after: int, before: int) -> list[Level]:
        """From the status line, and from logs whose window has that length to within a minute."""

        def work_out(sessions: Collection[str] | None) -> dict[str, tuple[list[Level], int]]:
            found = defaultdict(list)
            for level in self._levels(limit, sessions, NEVER):
                found[level.session].append(level)
            return {session: (own, max(own).resets_at) for session, own in found.items()}

        levels: list[Level] = []
        stored = self.results.by_session(f"{limit} levels", None, list[Level])
        for own in stored.of_all(work_out, resets_after):
            is_cut = any(one.last >= before for one in own)
            levels += self._levels(limit, [own[0].session], before) if is_cut else own
        return sorted(one for one in levels if one.resets_at > resets_after)

    def _levels(self, limit: str, sessions: Collection[str] | None, before: int) -> Iterator[Level]:
        chosen = self._among_roots
        values: list[Any] = [LIMIT_SECONDS[limit], before]
        if sessions is not None:
            chosen += " AND session IN (SELECT value FROM json_each(?3))"
            values.append(json_list(sessions))
        rows = self._db.execute(
            "SELECT resets_at, min(time), max(time), percent, session, account FROM ("
            f" SELECT {limit}_resets_at AS resets_at, time, {limit}_percent AS percent, session,"
            f"  '' AS account FROM readings WHERE {chosen} UNION ALL"
            " SELECT resets_at, time, percent, session, account FROM limit_uses"
            f"  WHERE {chosen} AND abs(60 * minutes - ?1) <= 60"
            f") WHERE resets_at < {LATEST_SECONDS} AND time < ?2"
            " AND percent IS NOT NULL GROUP BY resets_at, percent, session, account",
            values,
        )
        return starmap(Level, rows)

    def limit_hits(self, start: int, end: int) -> list[LimitHit]:
        rest = "time >= ? AND time < ? GROUP BY time ORDER BY time"
        return self._select("limit_hits", LimitHit, rest, start, end)

    def samples(self, session: str) -> list[Sample]:
        rest = "session = ? GROUP BY time, nth ORDER BY time, nth"
        return self._select("samples", Sample, rest, session)

    def readings(self, session: str) -> list[Reading]:
        return self._select("readings", Reading, "session = ? GROUP BY time ORDER BY time", session)

    def latest_window(self, session: str) -> Reading | Sample | None:
        """The last word from a status line, or from the log, on the size of the context window."""
        rest = "session = ? AND window IS NOT NULL ORDER BY time DESC LIMIT 1"
        found: list[Reading | Sample] = [*self._select("readings", Reading, rest, session)]
        found += self._select("samples", Sample, rest, session)
        return found[0] if found else None

    def mode_changes(self, roots: Collection[int]) -> list[ModeChange]:
        """Those that name a session, and those that are for every session of `roots`."""
        rest = (
            f"(session != '' OR root IN {JSON_LIST})"
            " GROUP BY session, time, origin, nth ORDER BY time, origin, nth"
        )
        return self._select("mode_changes", ModeChange, rest, json_list(roots))

    def past_reports(self) -> list[PastReport]:
        """The newest of each session of which no transcript was ever seen.

        caveman could mistake a subagent's file for a session, so those are looked for too.
        """
        rest = (
            f"session NOT IN (SELECT session FROM sessions WHERE {self._among_roots})"
            " AND session NOT IN (SELECT 'agent-' || agent FROM threads) ORDER BY time"
        )
        reports = self._select("past_reports", PastReport, rest)
        return list({report.session: report for report in reports}.values())

    def _select(self, table: str, record: type[_Record], rest: str, *values: Any) -> list[_Record]:
        columns = ", ".join(record.__struct_fields__)
        query = f"SELECT {columns} FROM {table} WHERE {self._among_roots} AND {rest}"
        return [record(*row) for row in self._db.execute(query, values)]
