"""Keeps forgotten names out of cursors, where a parser's state may hold paths and titles."""

import sqlite3

import msgspec

from tokenbook.sources.reader import Cursor


def stateless(cursor: Cursor) -> Cursor:
    """The file still counts as read. If it changes, it is read again from its start."""
    return Cursor(cursor.stamp, cursor.parser, skipped=cursor.skipped)


def drop_states(db: sqlite3.Connection) -> None:
    """Of every file, since nothing records which sessions a file has held."""
    rows = db.execute("SELECT stamp, parser, skipped, id FROM files").fetchall()
    db.executemany(
        "UPDATE files SET cursor = ? WHERE id = ?",
        (
            (msgspec.msgpack.encode(stateless(Cursor(stamp, parser, skipped=skipped))), file)
            for stamp, parser, skipped, file in rows
        ),
    )
