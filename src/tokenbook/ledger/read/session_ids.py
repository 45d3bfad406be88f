"""The ids of sessions in the whole ledger, whichever source or directory they are from."""

from collections.abc import Collection

from tokenbook.ledger.db.database import Ledger, json_list

_STARTING = (
    "SELECT session FROM json_each(?1) CROSS JOIN {}"
    " WHERE session >= value AND session < value || char(1114111)"
)


def ids_starting(ledger: Ledger, prefixes: Collection[str]) -> set[str]:
    # Naming the roots lets SQLite use each table's key.
    of_roots = [
        f"{_STARTING.format(table)} AND {table}.root IN (SELECT id FROM roots)"
        for table in ("sessions", "samples", "readings")
    ]
    query = " UNION ".join([_STARTING.format("threads"), *of_roots])
    return {session for (session,) in ledger.db.execute(query, (json_list(prefixes),))}
