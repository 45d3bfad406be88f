"""Notes which directories are the user's own, and recognises one that has moved.

No row is moved. The places that a directory has had become a family, which reports cover together.
"""

import os
import sqlite3
from typing import NamedTuple

from tokenbook.core.text import encodable
from tokenbook.ledger.db.database import Ledger, Root
from tokenbook.ledger.roots.adding import add_root


class _Place(NamedTuple):
    id: int
    path: bytes
    is_own: int | None
    family: int | None
    usual_place: str
    inode: str
    modified: float


def recognise(ledger: Ledger, root: Root) -> None:
    """Call it inside a transaction."""
    db, number = ledger.db, add_root(ledger, root)
    query = f"SELECT {', '.join(_Place._fields)} FROM roots WHERE source = ? AND machine = ''"
    places = {row[0]: _Place(*row) for row in db.execute(query, (root.source,))}
    here, has_forgets = places.pop(number), False
    if root.with_merged:
        has_forgets = not here.is_own and _widen(db, number)
        here = _note_as_own(db, here, root)
    for old in places.values():
        is_apart = old.family is None or old.family != here.family
        if is_apart and (_leads_to(old, here) or (root.with_merged and _has_moved(db, old, here))):
            here = _join(db, old, here)
            has_forgets |= bool(here.is_own) and _widen(db, old.id)
    if has_forgets:
        from tokenbook.ledger.forget.applying import remove_forgotten

        remove_forgotten(ledger)


def _widen(db: sqlite3.Connection, root: int) -> bool:
    from tokenbook.ledger.write.tombstones import widen  # only a new or moved directory needs it

    return widen(db, root)


def _note_as_own(db: sqlite3.Connection, here: _Place, root: Root) -> _Place:
    now = here._replace(is_own=1, usual_place=encodable(root.usual_place) or here.usual_place)
    if os.path.isdir(root.path):
        status = os.stat(root.path)
        now = now._replace(inode=str(status.st_ino), modified=status.st_mtime)
    if now != here:
        db.execute(
            "UPDATE roots SET is_own = 1, usual_place = ?, inode = ?, modified = ? WHERE id = ?",
            (now.usual_place, now.inode, now.modified, now.id),
        )
    return now


def _leads_to(old: _Place, here: _Place) -> bool:
    return os.path.realpath(old.path) == here.path


def _has_moved(db: sqlite3.Connection, old: _Place, here: _Place) -> bool:
    """Never true of a borrowed directory, whatever it shares with the user's own."""
    if old.is_own == 0:
        return False
    if _is_same_folder(old, here):
        return True
    if os.path.exists(old.path):
        return False
    is_in_new_home = bool(old.usual_place) and old.usual_place == here.usual_place
    return is_in_new_home or (old.id < here.id and _shares_history(db, old, here))


def _is_same_folder(old: _Place, here: _Place) -> bool:
    """Inodes are reused, so it must also hold something that is no newer than the old folder."""
    if not old.inode or old.inode != here.inode:
        return False
    try:
        with os.scandir(here.path) as listing:
            times = [entry.stat(follow_symlinks=False).st_mtime for entry in listing]
    except OSError:
        return False
    # Two disks can use one inode number, and then the old folder is still in its place.
    is_in_place = os.path.exists(old.path) and str(os.stat(old.path).st_ino) == old.inode
    return not is_in_place and min([here.modified, *times]) <= old.modified


def _shares_history(db: sqlite3.Connection, old: _Place, here: _Place) -> bool:
    """Where it was not recorded whose `old` is, only its latest session is evidence."""
    sessions = "SELECT session FROM sessions WHERE root = ?1"
    sessions += "" if old.is_own else " ORDER BY started DESC LIMIT 1"
    query = f"""
        SELECT 1 FROM sessions AS seen CROSS JOIN threads USING (session)
        CROSS JOIN responses AS before ON before.thread = threads.id AND before.root = ?1
        CROSS JOIN responses AS after ON after.key = before.key AND after.root = ?2
        WHERE seen.root = ?2 AND seen.session IN ({sessions}) LIMIT 1
    """
    return bool(db.execute(query, (old.id, here.id)).fetchall())


def _join(db: sqlite3.Connection, old: _Place, here: _Place) -> _Place:
    [(family,)] = db.execute("SELECT coalesce(?, max(family) + 1, 1) FROM roots", (here.family,))
    db.execute(
        "UPDATE roots SET family = ? WHERE id IN (?, ?) OR family = ?",
        (family, old.id, here.id, old.family),
    )
    db.execute("DELETE FROM files WHERE root = ?", (old.id,))
    return here._replace(family=family)
