import sqlite3

import pytest

from tests.support.lines import reply
from tests.support.world import posix_only
from tokenbook.ledger import migrations


@pytest.fixture
def synced(world):
    world.write(reply(o=7))
    world.run("sync")
    world.path().unlink()
    return world


def test_it_is_in_wal_mode_and_versioned(synced):
    assert synced.sql("PRAGMA journal_mode") == [("wal",)]
    assert synced.sql("PRAGMA user_version") == [(len(migrations.MIGRATIONS),)]


@posix_only
def test_it_is_private(synced):
    assert {path.stat().st_mode & 0o077 for path in [synced.data, *synced.data.iterdir()]} == {0}


def test_a_migration_keeps_the_rows(synced, monkeypatch):
    step = "ALTER TABLE responses ADD COLUMN later INTEGER"
    monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, step))
    assert synced.totals()["output_tokens"] == 7
    assert synced.sql("SELECT later FROM responses") == [(None,)]


def test_a_failed_migration_changes_nothing(synced, monkeypatch):
    with monkeypatch.context() as patch:
        step = "DELETE FROM responses; SELECT * FROM missing"
        patch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, step))
        synced.run("daily", code=1)
    assert synced.totals()["output_tokens"] == 7


def refused_untouched(world):
    world.write(reply("new", o=1))
    before = world.ledger.read_bytes()
    for command in (["daily"], ["sync"], ["forget", "--claude-dir", world.claude, "--yes"]):
        run = world.run(*command, code=1)
        assert (run.stdout, world.ledger.read_bytes()) == ("", before)
        assert str(world.ledger) in run.stderr
    return run.stderr


def test_a_newer_ledger(synced):
    synced.sql("PRAGMA user_version = 999")
    assert "Upgrade tokenbook" in refused_untouched(synced)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: b"x",
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
    ],
    ids=["replaced", "one byte", "cut", "overwritten"],
)
def test_a_damaged_ledger(synced, damage):
    synced.ledger.write_bytes(damage(synced.ledger.read_bytes()))
    message = refused_untouched(synced)
    assert "damaged" in message and "move it aside" in message


def test_another_programs_database(world):
    world.data.mkdir()
    sqlite3.connect(world.ledger).execute("CREATE TABLE theirs (x)").connection.close()
    assert "another program" in refused_untouched(world)


def test_a_data_folder_that_cannot_be_made(world):
    world.data.write_text("a file is in the way")
    assert "TOKENBOOK_HOME" in world.run("daily", code=1).stderr
