"""Responses that are stored under a second key: an edited row's, or another agent's copy."""

import sqlite3
from bisect import bisect_left

from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.write.migration import new_keys, rekey
from tokenbook.model.facts import Findings
from tokenbook.model.records import RUN_THROUGH, OldKey, ResponseGroup

_NEAR_MS = 600_000  # between a copy's time and its original's
# The roots of other agents that are the same user's as root ?1.
_OTHER_SOURCES = """
    SELECT other.id FROM roots AS own JOIN roots AS other USING (machine, ledger)
    WHERE own.id = ?1 AND other.source != own.source AND (own.is_own IS 0) = (other.is_own IS 0)"""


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

    The copy has no id of theirs, and may sum or convert their counts, so only time can tell.
    """
    copies: dict[tuple[int, str], list[tuple[int, str]]] = {}
    for root, provider, time, key in db.execute(
        "SELECT root, provider, time, key FROM tariffs CROSS JOIN responses ON tariff = tariffs.id"
        f" WHERE provider IN {JSON_LIST} AND time IS NOT NULL",
        (json_list(RUN_THROUGH),),
    ):
        copies.setdefault((root, RUN_THROUGH[provider]), []).append((time, key))
    for (root, runner), found in copies.items():
        times = _times(db, root, runner, min(found)[0] - _NEAR_MS, max(found)[0] + _NEAR_MS)
        repeated = [
            OldKey(key, "")
            for time, key in found
            if bisect_left(times, time - _NEAR_MS) < bisect_left(times, time + _NEAR_MS)
        ]
        rekey(db, root, repeated)


def _times(db: sqlite3.Connection, beside: int, source: str, since: int, until: int) -> list[int]:
    """Of the responses of a source, in the directories of the user whose root `beside` is."""
    found = db.execute(
        "SELECT time FROM responses WHERE tariff IN (SELECT id FROM tariffs)"
        f" AND root IN ({_OTHER_SOURCES} AND other.source = ?2) AND time BETWEEN ?3 AND ?4",
        (beside, source, since, until),
    )
    return sorted(time for (time,) in found)
