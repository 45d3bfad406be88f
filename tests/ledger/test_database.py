import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.lines import reply
from tests.support.world import DATA, counts, posix_only
from tokenbook.ledger.db import database

MIGRATIONS = [database.schema_step(name) for name in database.STEPS]


@pytest.fixture
def synced(world):
    world.write(reply(o=7))
    world.run("sync")
    world.path().unlink()
    return world


def test_it_is_in_wal_mode_and_versioned(synced):
    assert synced.sql("PRAGMA journal_mode") == [("wal",)]
    assert synced.sql("PRAGMA user_version") == [(len(MIGRATIONS),)]


@posix_only
def test_it_is_private(synced):
    assert {path.stat().st_mode & 0o077 for path in [synced.data, *synced.data.iterdir()]} == {0}


def add_step(patch, step):
    steps = dict(zip(database.STEPS, MIGRATIONS, strict=False)) | {"later.sql": step}
    patch.setattr(database, "schema_step", steps.get)
    patch.setattr(database, "STEPS", [*database.STEPS, "later.sql"])


def test_a_migration_keeps_the_rows(synced, monkeypatch):
    step = "ALTER TABLE responses ADD COLUMN later INTEGER"
    add_step(monkeypatch, step)
    assert synced.totals()["output_tokens"] == 7
    assert synced.sql("SELECT later FROM responses") == [(None,)]


def test_a_failed_migration_changes_nothing(synced, monkeypatch):
    with monkeypatch.context() as patch:
        step = "DELETE FROM responses; SELECT * FROM missing"
        add_step(patch, step)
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
        lambda data: data.replace(b"CREATE TABLE", b"CREATE \xffABLE"),
    ],
    ids=["replaced", "one byte", "cut", "overwritten", "no text in its schema"],
)
def test_a_damaged_ledger(synced, damage):
    synced.ledger.write_bytes(damage(synced.ledger.read_bytes()))
    message = refused_untouched(synced)
    assert "damaged" in message and "Rename it" in message


def test_another_programs_database(world):
    world.data.mkdir()
    sqlite3.connect(world.ledger).execute("CREATE TABLE theirs (x)").connection.close()
    assert "another program" in refused_untouched(world)


def test_a_data_folder_that_cannot_be_made(world):
    world.data.write_text("a file is in the way")
    assert "TOKENBOOK_HOME" in world.run("daily", code=1).stderr


def test_the_first_format_gains_later_detail_and_loses_nothing(world):
    """The dump was made by the first schema and parser, from transcripts of which one is gone."""
    sample = DATA / "client" / "print_resume"
    shutil.copytree(sample, world.claude, ignore=shutil.ignore_patterns("calls.jsonl.record"))
    world.data.mkdir()
    with closing(sqlite3.connect(world.ledger)) as db, db:
        db.executescript(MIGRATIONS[0] + (DATA / "ledger-1.sql").read_text())
        db.execute("INSERT INTO roots VALUES (1, 'claude', ?)", (os.fsencode(world.claude),))
    assert counts(world.totals()) == counts(json.loads((sample / "expected.json").read_text()))
    assert world.sql("SELECT count(*) FROM forks") == [(2,)]
    assert world.json("audit")["totals"]["total_usd"] == 0.158554


def test_an_upgrade_gives_back_the_room_that_readings_took(world):
    world.data.mkdir()
    with closing(sqlite3.connect(world.ledger)) as db, db:
        db.executescript(";".join([*MIGRATIONS[:7], "PRAGMA user_version = 7"]))
        db.execute(f"PRAGMA application_id = {int.from_bytes(b'TKBK')}")
        db.executemany(
            "INSERT INTO readings (root, session, time, model, cwd, cache_ttl, cost_usd)"
            " VALUES (1, ?, ?, 'claude-sonnet-4-6', '/home/dev/code/shop', '1h', ?)",
            [(f"{time // 100:036}", time, time / 7) for time in range(20_000)],
        )
    size, readings = world.ledger.stat().st_size, world.sql("SELECT * FROM readings ORDER BY time")
    world.run("daily")
    assert world.ledger.stat().st_size < size / 2
    assert world.sql("SELECT * FROM readings ORDER BY time") == readings


def test_a_ledger_from_before_machines_keeps_its_directories(world):
    world.data.mkdir()
    with closing(sqlite3.connect(world.ledger)) as db, db:
        db.executescript(MIGRATIONS[0] + (DATA / "ledger-1.sql").read_text())
        db.executescript(";".join([*MIGRATIONS[1:5], "PRAGMA user_version = 5"]))
        db.execute("INSERT INTO roots VALUES (1, 'claude', ?)", (os.fsencode(world.claude),))
        [stored] = db.execute("SELECT sum(output) FROM responses").fetchone()
    assert stored and world.by("machine") == {world.root.name: stored}
