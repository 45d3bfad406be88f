"""A source that is another program's database: one module, `acme.py`, and one registration."""

import json
import os
import sqlite3
import sys
from contextlib import closing

import pytest

import tokenbook
from tests.sources import acme
from tests.support.lines import reply
from tokenbook.sources import reader, registry
from tokenbook.sources.source import DATABASE, Format, Lazy, Source

ACME = Source(
    "acme",
    version=1,
    directory=("$ACME_HOME", "~/.acme"),
    folder="",
    formats=(Format((".db",), DATABASE, Lazy("tests.sources.acme", "Parser")),),
    patterns=("*.db",),
)


@pytest.fixture
def path(world, monkeypatch):
    monkeypatch.setitem(registry.SOURCES, "acme", ACME)
    # A command lists its choices when it is imported, which a real source comes before.
    monkeypatch.delitem(sys.modules, "tokenbook.frontends.cli.history.sync", raising=False)
    world.write(reply(o=7))
    (world.home / ".acme").mkdir()
    return world.home / ".acme" / "a ?#%.db"


@pytest.fixture(params=["wal", "delete"])
def owner(path, request):
    with closing(sqlite3.connect(path, isolation_level=None, timeout=0)) as db:
        db.executescript(f"""
            PRAGMA journal_mode = {request.param}; PRAGMA synchronous = OFF;
            CREATE TABLE usage (id, revision, output); CREATE TABLE secrets (token);
            INSERT INTO usage VALUES ('a', 1, 10), ('b', 2, 0);""")
        yield db


def problems(world):
    return [(one["line"], one["reason"]) for one in world.json("daily")["problems"]]


def test_the_command_line_and_the_api_reach_it(world, owner):
    assert world.by("source") == {"claude": 7, "acme": 10}
    assert "ACME_HOME" in registry.variables()
    assert tokenbook.open_ledger().usage(source="acme").totals.output_tokens == 10


def test_the_slash_command_reaches_it(world, owner):
    code = (
        "import sys; sys.path.insert(0, sys.argv.pop())\n"
        "from tests.sources.test_database import ACME, registry; registry.register(ACME)\n"
        "from tokenbook.__main__ import main; main()"
    )
    event = {"hook_event_name": "UserPromptSubmit", "prompt": "/tokenbook usage --by source"}
    event |= {"session_id": "s1", "transcript_path": str(world.path()), "cwd": str(world.home)}
    process = world.start("hook", os.path.dirname(acme.__file__) + "/../..", code=code, stdin=-1)
    out, errors = process.communicate(json.dumps(event).encode())
    assert out, errors
    assert "acme" in json.loads(out)["reason"]


def test_only_new_and_updated_rows_are_read(world, path, owner):
    for file in path.parent.iterdir():
        os.utime(file, (1e9, 1e9))
    first = world.json("sync", "--source", "acme")["bytes_read"]
    assert world.json("sync", "--source", "acme")["files_read"] == 0
    owner.execute("UPDATE usage SET output = 5, revision = 3 WHERE id = 'b'")
    assert world.json("sync", "--source", "acme")["bytes_read"] == first / 2
    assert world.by("source")["acme"] == 15


def test_a_visit_leaves_the_folder_as_it_was(world, path, owner):
    owner.close()
    before = path.read_bytes()
    assert world.by("source")["acme"] == 10
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_the_owner_can_write_while_we_read_in_slices(path, owner, monkeypatch):
    read, writes = acme.Parser.read, ["INSERT INTO usage VALUES ('c', 3, 4)"]

    def interrupted(self, row):
        while writes:
            owner.execute(writes.pop())
        return read(self, row)

    monkeypatch.setattr(acme.Parser, "read", interrupted)
    cursor, slices = reader.Cursor(), []
    while not cursor.stamp:
        found = reader.read_slice(ACME, str(path), cursor, 1)
        cursor = found.cursor
        slices.append([one.output for group in found.findings.responses for one in group.usages])
    assert slices == [[10], [0], [4], []]


@pytest.mark.parametrize("query", ["SELECT token FROM secrets", "DELETE FROM usage"])
def test_a_parser_can_only_read_and_only_its_own_tables(world, owner, monkeypatch, query):
    monkeypatch.setattr(acme.Parser, "changed", lambda _, db: db.select(query))
    [(_, reason)] = problems(world)
    assert "prohibited" in reason or "not authorized" in reason


def test_a_bad_row_costs_only_itself(world, owner):
    owner.execute("INSERT INTO usage VALUES ('c', 3, 'many'), ('d', 4, 1)")
    assert world.by("source")["acme"] == 11
    assert [line for line, _ in problems(world)] == [3]


@pytest.mark.parametrize(
    ("script", "word"),
    [
        ("PRAGMA locking_mode = EXCLUSIVE; UPDATE usage SET output = 1", "locked"),
        ("ALTER TABLE usage RENAME TO usage_v2", "schema"),
        ("ALTER TABLE usage RENAME output TO tokens", "schema"),
        ("", "damaged"),
    ],
)
@pytest.mark.parametrize("owner", ["wal"], indirect=True)
def test_an_unusable_database_costs_only_its_source(world, path, owner, script, word):
    owner.executescript(script)
    if word == "damaged":
        owner.close()
        path.write_bytes(b"x" * 5000)
    [(line, reason)] = problems(world)
    assert line is None and word in reason
    assert world.by("source") == {"claude": 7}


def test_a_repeat_question_imports_no_parser_and_no_driver(world):
    world.write(reply(o=7))
    world.run("daily")
    code = (
        "import sys; from tokenbook.engine.book.workspace import user_workspace\n"
        "with (space := user_workspace()).synced(space.roots()): print(*sys.modules)"
    )
    loaded = world.start(code=code).communicate()[0].decode().split()
    assert {name.split(".", 2)[2] for name in loaded if name.startswith("tokenbook.sources.")} == {
        *("source", "places", "registry", "discovery", "reader", "git", "git.files")
    }
