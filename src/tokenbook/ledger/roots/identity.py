"""What tells one ledger from every other, whatever their machines and folders are called."""

import os
import sys

from tokenbook.core.text import encodable
from tokenbook.ledger.db.database import Ledger

MACHINE_VARIABLE = "TOKENBOOK_MACHINE"


def ledger_id(ledger: Ledger) -> str:
    return str(ledger.db.execute("SELECT ledger FROM identity").fetchone()[0])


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
