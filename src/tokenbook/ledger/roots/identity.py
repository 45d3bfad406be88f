"""What tells one ledger from every other, whatever their machines and folders are called."""

import os
import sys

from tokenbook.core import paths
from tokenbook.core.text import encodable
from tokenbook.ledger.db.database import Ledger
from tokenbook.model.events import TELEMETRY

MACHINE_VARIABLE = "TOKENBOOK_MACHINE"
TAG = "#"


def ledger_id(ledger: Ledger) -> str:
    return str(ledger.db.execute("SELECT ledger FROM identity").fetchone()[0])


def make_final(ledger: Ledger) -> None:
    """Draw the identity again before its first dump, in case a disk image gave it to others too."""
    db = ledger.db
    unsettled = "SELECT ledger FROM identity WHERE NOT is_final"
    if not db.execute(unsettled).fetchall():
        return
    with ledger.sole_writer(), ledger.transaction():
        for (old,) in db.execute(unsettled).fetchall():
            db.execute("UPDATE identity SET ledger = lower(hex(randomblob(16))), is_final = 1")
            renamed = (ledger_id(ledger), old)
            db.execute(
                "UPDATE roots SET ledger = ? WHERE ledger = ? AND path = ?",
                (*renamed, TELEMETRY.encode()),
            )
            db.execute("UPDATE heirs SET heir = ? WHERE heir = ?", renamed)


def this_machine(ledger: Ledger, name: str | None = None) -> str:
    """What people call it: a name, and a tag for machines of the same name. It is no identity."""
    tag = paths.name_for(os.path.realpath(ledger.folder))
    return f"{encodable(name or host_name(ledger)) or 'unnamed'}{TAG}{int(tag, 16) % 0xFFF1:04x}"


def host_name(ledger: Ledger) -> str:
    # A Mac's domain changes with the network that it is on.
    return encodable(ledger.machine or _node().partition(".")[0])


def _node() -> str:
    if sys.platform == "win32":
        import platform  # slow to import, and elsewhere it only asks `os.uname`

        return platform.node()
    return os.uname().nodename


def notice_copy(ledger: Ledger) -> None:
    """Another file on another host is a copy, and gets an identity of its own.

    Either alone is the same ledger: one that was moved, or whose host was renamed.
    """
    if ledger.path is None:
        return
    inode, host = str(os.stat(ledger.path).st_ino), host_name(ledger)
    if ledger.db.execute("SELECT inode, host FROM identity").fetchone() != (inode, host):
        ledger.db.execute(
            "UPDATE identity SET inode = ?1, host = ?2, ledger = CASE"
            " WHEN inode IN ('', ?1) OR host = ?2 THEN ledger ELSE lower(hex(randomblob(16))) END",
            (inode, host),
        )
