"""Stores what became of the user's own commits. Git is asked only when a clone has changed."""

import math
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import msgspec
from msgspec.structs import replace

from tokenbook.core.folders import is_on_this_disk, worktree_by_name
from tokenbook.ledger.db.database import Busy, Ledger
from tokenbook.model.records import MERGED, REVERTED, Commit, CommitOutcome
from tokenbook.sources.git.files import git_folder, pull_request_repo, stamp_of

_SECONDS_FOR_A_CLONE = 30.0
_RETRY_SECONDS = 600  # after git has failed
_WAIT_SECONDS = 1.0  # for another writer; what is not stored is asked for again by the next sync
# A borrowed directory's paths, like a merged one's, are another disk's.
_OWN = """sha != '' AND root IN (SELECT id FROM roots WHERE machine = ''
    AND (is_own OR family IN (SELECT family FROM roots WHERE is_own)))"""
_KEY = "(root, session, time, sha) = (?, ?, ?, ?)"

_Stored = tuple[int, Commit]  # with its root


def update_outcomes(ledger: Ledger, now: int, seconds: float | None = None) -> None:
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    db, failed = ledger.db, f"failed {now // 1000 // _RETRY_SECONDS}"
    new: dict[str, list[_Stored]] = defaultdict(list)
    clone_at = cache(git_folder)
    for root, commit in _commits(db, None):
        found = filter(None, map(clone_at, _places(db, commit)))
        # One that is missing is noted where it would be, so that its return is noticed.
        new[next(found, os.path.join(commit.cwd, ".git"))].append((root, commit))
    stamps = {os.fsdecode(c): one for c, one in db.execute("SELECT clone, stamp FROM clone_checks")}
    for clone in sorted({*new, *stamps}):
        stamp = stamp_of(clone) if is_on_this_disk(clone) else ""
        if (left := deadline - time.monotonic()) <= 0:
            return
        if clone in new or stamps[clone] not in (stamp, failed):
            with suppress(Busy):
                _look(ledger, clone, new[clone], (stamp, failed), now, left)


def _commits(db: sqlite3.Connection, clone: bytes | None) -> list[_Stored]:
    columns = ", ".join(Commit.__struct_fields__)
    rows = db.execute(f"SELECT root, {columns} FROM commits WHERE clone IS ? AND {_OWN}", (clone,))
    return [(root, Commit(*row)) for root, *row in rows]


def _places(db: sqlite3.Connection, commit: Commit) -> Iterator[str]:
    """Its folder may have been a worktree that is gone, whose project still has the commit."""
    if not (is_on_this_disk(commit.cwd) and os.path.isdir(commit.cwd)):
        query = "SELECT project FROM worktrees WHERE session = ?1 AND instr(?2, cwd) = 1"
        yield from (project for (project,) in db.execute(query, (commit.session, commit.cwd)))
        yield from (worktree_by_name(commit.cwd) or ())[1:]
    yield commit.cwd


def _look(
    ledger: Ledger, clone: str, new: list[_Stored], stamps: tuple[str, str], now: int, left: float
) -> None:
    """`stamps` has the one to note if git answers, then the one if it does not."""
    from tokenbook.ledger.write.store import Store
    from tokenbook.sources.git.checks import Looked, look
    from tokenbook.sources.git.clone import GitFailed

    db, name, (stamp, failed) = ledger.db, os.fsencode(clone), stamps
    before = {stored: _outcome(db, stored) for stored in (*_commits(db, name), *new)}
    known = {commit: (one.whole_sha, one.outcome) for (_, commit), one in before.items()}
    row = db.execute("SELECT looked FROM clone_checks WHERE clone = ?", (name,)).fetchone()
    looked, found = msgspec.json.decode(row[0], type=Looked) if row else Looked(), None
    if stamp:
        try:
            found, looked = look(clone, known, looked, min(left, _SECONDS_FOR_A_CLONE))
        except GitFailed:
            stamp = failed
    repository = pull_request_repo(clone) if found else ""
    with ledger.sole_writer(_WAIT_SECONDS), ledger.transaction():
        for root, one in new:
            key = (root, one.session, one.time, one.sha)
            db.execute(f"UPDATE commits SET clone = ? WHERE {_KEY}", (name, *key))
        changed = defaultdict(list)
        for root, commit in _commits(db, name) if found else ():  # some may be forgotten by now
            if not (found and commit in found and (old := before.get((root, commit)))):
                continue
            sha, fate = found[commit]
            if not fate.outcome and old.outcome in (MERGED, REVERTED):
                continue  # what was found outlives the commit
            outcome = replace(old, whole_sha=sha, outcome=fate.outcome)
            if fate.number:
                outcome = replace(outcome, repository=repository, number=fate.number)
            if outcome != old:
                changed[root].append(replace(outcome, checked=max(now, old.checked + 1)))
        for root, outcomes in changed.items():
            Store(db, root).merge("outcomes", outcomes)
        db.execute(
            "INSERT OR REPLACE INTO clone_checks SELECT ?1, ?2, ?3"
            " WHERE EXISTS (SELECT 1 FROM commits WHERE clone = ?1 AND sha != '')",
            (name, stamp, msgspec.json.encode(looked)),
        )


def _outcome(db: sqlite3.Connection, stored: _Stored) -> CommitOutcome:
    root, commit = stored
    key, columns = (commit.session, commit.time, commit.sha), CommitOutcome.__struct_fields__
    query = f"SELECT {', '.join(columns)} FROM outcomes WHERE {_KEY}"
    row = db.execute(query, (root, *key)).fetchone()
    return CommitOutcome(*row) if row else CommitOutcome(*key, commit.cwd)
