import sqlite3

import pytest

from tokenbook.core.errors import TokenbookError
from tokenbook.ledger.db.database import check_sqlite


def test_the_oldest_version_passes_and_an_older_one_is_named(world, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 0))
    check_sqlite()
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 33, 9))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.33.9")
    assert (
        "SQLite 3.33.9, and the ledger needs 3.34.0" in world.run("doctor", "--json", code=1).stdout
    )


def test_a_build_without_json_is_named(monkeypatch):
    class WithoutJson(sqlite3.Connection):
        def execute(self, statement):
            return super().execute(statement.replace("json_", "absent_"))

    monkeypatch.setattr(sqlite3, "connect", WithoutJson)
    with pytest.raises(TokenbookError, match="without the JSON functions"):
        check_sqlite()
