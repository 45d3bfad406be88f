"""What the ledger needs of the SQLite that Python was built with."""

import sqlite3
from contextlib import closing

from tokenbook.core.errors import TokenbookError

MINIMUM_SQLITE = (3, 34, 0)

_ADVICE = "Install tokenbook with another Python, such as one from uv or python.org."


def check_sqlite() -> None:
    """Raise if this Python's SQLite cannot run the ledger's statements."""
    found = f"this Python has SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < MINIMUM_SQLITE:
        needed = ".".join(map(str, MINIMUM_SQLITE))
        raise TokenbookError(f"{found}, and the ledger needs {needed} or later. {_ADVICE}")
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("SELECT value FROM json_each('[]')")
        except sqlite3.OperationalError as error:  # they were optional before 3.38
            raise TokenbookError(
                f"{found} without the JSON functions, which the ledger needs. {_ADVICE}"
            ) from error
