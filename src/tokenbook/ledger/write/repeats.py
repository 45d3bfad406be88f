"""Responses that are stored under a second key: an edited row's, or another agent's copy."""

import sqlite3
from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import cache, partial
from itertools import accumulate

from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.write.migration import new_keys, rekey
from tokenbook.model.facts import Findings
from tokenbook.model.records import RUN_THROUGH, OldKey, ResponseGroup

_NEAR_MS = 600_000  # between a copy's time and its original's
# The roots of other agents that are the same user's as root ?1.
_OTHER_SOURCES = """
    SELECT other.id FROM roots AS own JOIN roots AS other USING (machine, ledger)
    WHERE own.id = ?1 AND other.source != own.source AND (own.is_own IS 0) = (other.is_own IS 0)"""
_ACTIVE_THREADS = f"""
    SELECT DISTINCT root, session, agent FROM responses CROSS JOIN threads ON thread = threads.id
    WHERE tariff IN (SELECT id FROM tariffs) AND root IN ({_OTHER_SOURCES} AND other.source = ?2)
    AND time BETWEEN ?3 AND ?4"""
_COUNTS = "input + cache_write + cache_read, cache_read, output"


def retire_edited(db: sqlite3.Connection, root: int, findings: Findings) -> None:
    """Remove what rows of a database counted before they were edited.

    A row's key depends on its counts, and its `request_id` does not. The first parser stored no
    such id, so its responses are known by their row's number.
    """
    current = {usage.key for group in findings.responses for usage in group.usages}
    retired = [
        OldKey(key, usage.key)
        for group in findings.responses
        for usage in group.usages
        for (key,) in db.execute(
            "SELECT key FROM responses WHERE tariff IN (SELECT id FROM tariffs WHERE model = ?)"
            " AND root = ? AND time = ?"
            " AND (request_id = ? OR (request_id = '' AND (origin, line) = (?, ?)))",
            (
                group.setting.tariff.model,
                root,
                usage.time,
                usage.request_id,
                group.setting.origin,
                usage.line,
            ),
        )
        if key not in current
    ]
    for one in retired:  # a row may be edited again, or changed back
        db.execute("DELETE FROM old_keys WHERE key = ?", (one.new_key,))
        db.execute("UPDATE old_keys SET new_key = ? WHERE new_key = ?", (one.new_key, one.key))
    rekey(db, root, retired)


def without_repeats(db: sqlite3.Connection, root: int, findings: Findings) -> list[ResponseGroup]:
    """A copy stays in its log after its key was retired, and must not bring that key back.

    Two agents with one kind of database can also import each other's rows. The first keeps them.
    """
    groups = findings.responses
    copies = [one for one in groups if one.setting.claim.rank or _is_run_through(one)]
    repeated = set(new_keys(db, (one.key for copy in copies for one in copy.usages)))
    if findings.is_edited_in_place:
        held = db.execute(
            f"SELECT key FROM responses WHERE +root IN ({_OTHER_SOURCES})"
            " AND key IN (SELECT value FROM json_each(?2))",
            (root, json_list(one.key for group in groups for one in group.usages)),
        )
        repeated.update(key for (key,) in held)
    if not repeated:
        return groups
    left = (
        ResponseGroup(group.setting, [one for one in group.usages if one.key not in repeated])
        for group in groups
    )
    return [group for group in left if group.usages]


def _is_run_through(group: ResponseGroup) -> bool:
    return group.setting.tariff.provider in RUN_THROUGH


def retire_run_through(db: sqlite3.Connection) -> None:
    """Remove one agent's record of work that another ran, if that one's own responses are here.

    The copy has no id of theirs. It has the counts of one of them, or the sum of several in a row.
    """
    thread = cache(partial(_Thread, db))
    repeated = defaultdict(list)
    for root, provider, time, key, *counts in db.execute(
        f"SELECT root, provider, time, key, {_COUNTS}"
        " FROM tariffs CROSS JOIN responses ON tariff = tariffs.id"
        f" WHERE provider IN {JSON_LIST} AND time IS NOT NULL",
        (json_list(RUN_THROUGH),),
    ).fetchall():
        near = time - _NEAR_MS, time + _NEAR_MS
        active = db.execute(_ACTIVE_THREADS, (root, RUN_THROUGH[provider], *near)).fetchall()
        if any(thread(*one).has_run(*near, *counts) for one in active):
            repeated[root].append(OldKey(key, ""))
    for root, keys in repeated.items():
        rekey(db, root, keys)


class _Thread:
    """The running sums of its responses' counts. Two of them differ by the counts of a run."""

    def __init__(self, db: sqlite3.Connection, root: int, session: str, agent: str) -> None:
        rows = db.execute(
            f"SELECT time, {_COUNTS} FROM threads CROSS JOIN responses ON thread = threads.id"
            " WHERE (root, session, agent) = (?, ?, ?) AND time IS NOT NULL ORDER BY time, line",
            (root, session, agent),
        )
        self._times, *counts = zip(*rows, strict=True)
        self._sums = list(zip(*map(accumulate, counts), strict=True))
        self._by_prompt = {one[0]: one for one in [(0, 0, 0), *self._sums]}
        self._others = {(0, 0), *(one[1:] for one in self._sums)}

    def has_run(self, since: int, until: int, prompt: int, read: int, output: int) -> bool:
        """Whether responses in a row, of which the last is in this period, have these counts.

        Two of the three are enough: a copy may have caught the output while it streamed, or have
        converted the input wrongly.
        """
        first, after = bisect_left(self._times, since), bisect_right(self._times, until)
        for prompts, reads, outputs in self._sums[first:after]:
            start = self._by_prompt.get(prompts - prompt) if prompt else None
            if start and (reads - start[1] == read or outputs - start[2] == output):
                return True
            if read and (reads - read, outputs - output) in self._others:
                return True
        return False
