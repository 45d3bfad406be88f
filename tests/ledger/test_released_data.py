"""A ledger and a dump that the release ef47db8 wrote, with the figures that it reported."""

import gzip
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.lines import reply
from tests.support.repos import clone, link
from tests.support.world import DATA, counts
from tokenbook.sources.reader import file_stamp

RELEASED = DATA / "ef47db8"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
CODEX_SESSION = "01a29352-b200-7000-8000-000000000000"
FORGOTTEN = reply("secret", o=4000, session="secret", cwd="/work/secret")
SOMETIMES_EMPTY = {"problems", "worktrees", "copies"}
FACTS = (
    *("sessions", "titles", "agents", "compactions", "counters", "forks"),
    *("samples", "readings", "mode_changes", "past_reports"),
)


def unpack(user, release=RELEASED):
    user.data.mkdir()
    user.ledger.write_bytes(gzip.decompress((release / "ledger.sqlite.gz").read_bytes()))
    return user


def adopt(user):
    """The ledger's directories become this user's. Their logs are gone."""
    for number, path in user.sql("SELECT id, path FROM roots WHERE machine = ''"):
        here = path.replace(b"/home/dev", os.fsencode(user.root))
        here = here.replace(b"/", os.sep.encode())
        user.sql("UPDATE roots SET path = ? WHERE id = ?", here, number)
    return user


@pytest.fixture
def upgraded(world):
    return adopt(unpack(world))


def assert_reports_as_before(user):
    assert counts(user.totals()) == counts(EXPECTED["totals"])
    assert user.by("session") == EXPECTED["output_by_session"]
    assert user.json("audit")["totals"]["total_usd"] == EXPECTED["counter_usd"]


def rows(user, table, columns="*"):
    with closing(sqlite3.connect(user.ledger)) as db:
        cursor = db.execute(f"SELECT {columns} FROM {table}")
        return ", ".join(name for name, *_ in cursor.description), cursor.fetchall()


def assert_rows_survive(user, but=()):
    tables = user.sql("SELECT name FROM sqlite_master WHERE type = 'table'")
    before = {table: rows(user, table) for (table,) in tables if not table.startswith(but)}
    assert {table for table, (_, found) in before.items() if not found} <= SOMETIMES_EMPTY
    user.run("forget", "--machine", "none", code=1)  # opens the ledger, and syncs nothing
    for table, (columns, found) in before.items():
        assert sorted(rows(user, table, columns)[1], key=repr) == sorted(found, key=repr), table


def test_every_row_of_the_ledger_survives(world):
    assert_rows_survive(unpack(world))


def test_the_ledger_reports_as_before(upgraded):
    assert_reports_as_before(upgraded)
    listed = upgraded.json("directories")["rows"]
    assert [row["responses"] for row in listed if not row["is_covered"]] == [1]


def test_the_dump_opens_whole(world):
    original = unpack(world.other("original"))
    world.run("merge", RELEASED / "dump.jsonl")
    assert_reports_as_before(world)
    for table in FACTS:
        columns = rows(original, table)[0].removeprefix("root, ")
        dumped = set(rows(original, f"{table} WHERE session != 'theirs'", columns)[1])
        assert set(rows(world, table, columns)[1]) == dumped, table


def test_the_dump_adds_nothing_to_its_ledger(upgraded):
    assert upgraded.json("merge", RELEASED / "dump.jsonl")["new_responses"] == 0
    assert_reports_as_before(upgraded)


def test_an_old_forget_holds_after_a_move_and_travels_once_its_log_is_seen(upgraded):
    upgraded.write(FORGOTTEN, name="secret.jsonl")
    laptop = upgraded.other("new-laptop")
    shutil.copytree(upgraded.claude, laptop.claude)
    assert laptop.json("merge", upgraded.dump())["removed_responses"] == 1
    moved = upgraded.claude.rename(upgraded.root / "moved")
    assert upgraded.by("session", CLAUDE_CONFIG_DIR=str(moved)) == EXPECTED["output_by_session"]


def test_an_old_forget_that_may_be_of_merged_history_does_not_travel(upgraded):
    owner = upgraded.other("owner")
    owner.write(FORGOTTEN)
    owner.run("merge", upgraded.dump())
    assert owner.by("session")["secret"] == 4000


def test_a_dump_with_no_identity_deletes_nothing(world):
    world.write(FORGOTTEN)
    assert "Kept 1 response" in world.run("merge", RELEASED / "dump.jsonl").stdout
    assert world.by("session")["secret"] == 4000


def test_the_upgrade_finds_the_repo_of_a_session_whose_log_is_gone(upgraded):
    shop, sessions = clone(upgraded.root / "shop"), ("s1", CODEX_SESSION)
    upgraded.sql("UPDATE threads SET cwd = ? WHERE session IN (?, ?)", str(shop), *sessions)
    assert upgraded.sql("PRAGMA user_version") == [(7,)]
    with_repo = upgraded.by("session", "--where", "repo=acme/shop")
    assert with_repo == {name: EXPECTED["output_by_session"][name] for name in sessions}
    assert_reports_as_before(upgraded)


def test_the_upgrade_finds_a_pull_request_in_a_log_that_was_already_read(upgraded):
    output = EXPECTED["output_by_session"]["s1"]
    log = upgraded.write(reply("both", o=output), *link("s1", 7))
    upgraded.sql(
        "UPDATE files SET path = ?, stamp = ? WHERE root = 1 AND path = ?",
        os.fsencode(log),
        file_stamp(log.stat()),
        b"/home/dev/claude/projects/p/s1.jsonl",
    )
    assert upgraded.sql("SELECT parser FROM files WHERE path = ?", os.fsencode(log)) == [(2,)]
    assert upgraded.by("session", "--where", "pr=acme/shop#7") == {"s1": output}
    assert upgraded.by("repo", "--session", "s1") == {"acme/shop": output}
    assert upgraded.by("session") == EXPECTED["output_by_session"]
