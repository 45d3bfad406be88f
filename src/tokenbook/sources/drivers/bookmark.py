"""How far a table has been read, for a table whose new rows come last."""

from msgspec import Struct

from tokenbook.sources.drivers.database import Guest

_KEPT = 64  # an undo deletes the last few rows, and should not have the whole table read again


class Bookmark(Struct, array_like=True):
    """SQLite reuses and renumbers a `rowid`, so each is kept with its row's own identity."""

    last_rows: list[tuple[int, str]] = []

    def find(self, db: Guest, table: str, identity: str) -> int:
        """The last `rowid` that still is the row that was read. `identity` is an SQL expression."""
        query = f"SELECT {identity} FROM {table} WHERE rowid = ?"
        while self.last_rows:
            rowid, known = self.last_rows[-1]
            if [str(found) for (found,) in db.select(query, rowid)] == [known]:
                return rowid
            self.last_rows.pop()
        return 0

    def move_past(self, rowid: int, identity: object) -> None:
        if not self.last_rows or rowid > self.last_rows[-1][0]:
            self.last_rows.append((rowid, str(identity)))
            del self.last_rows[:-_KEPT]
