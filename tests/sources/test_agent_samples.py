"""Each agent's real logs give what the mock served. The figures here are from its truth.json."""

import pytest

from tests.sources.agent_samples import (
    AGENTS,
    DATABASES,
    counted,
    expected,
    insert,
    install,
    owner,
    reasons,
)
from tests.support.lines import reply
from tests.support.world import counts

FORKS = {  # the output that each session made: the parent's, then the fork's
    "opencode": {"ses_d4e8c233fffea2R7m6pQYUo4eg": 1227, "ses_d4e8ad4c2ffeOMYzIlBHTuxk8W": 419},
    "pi": {
        "01a2b173-c02c-70d8-a26b-7dfc4128f247": 606,
        "01a2b173-e1b1-72fc-8b8d-f9d7067810c2": 615,
    },
    "qwen": {
        "97a7a739-241f-40cc-a736-b8d5f1dbdbd5": 1428,
        "e121727a-9f4a-4548-934e-091ffc73d61d": 838,
    },
    "kimi": {
        "0a725968-05ea-43a8-93b5-50ce61228439": 1221,
        "2c237700-2e98-4c9a-9be2-918ba17decf1": 207,
    },
}
SIDE_OUTPUT = {  # by subagent type, and by kind of response
    "opencode": {"general": 206, "compaction": 211},
    "copilot": {"general-purpose": 205, "compaction": 207},
    "pi": {"compaction": 411},
    "qwen": {"general-purpose": 206, "managed-auto-memory-extractor": 413, "compaction": 421},
    "kimi": {"coder": 205},
    "openclaw": {},
    "cline": {},
}


def logs(world):
    return sorted(world.home.rglob("*.jsonl"))


@pytest.mark.parametrize("agent", AGENTS)
def test_totals_threads_and_places(world, agent):
    install(world, agent)
    assert counted(world) == expected(agent)
    sides = {name: output for name, output in world.by("agent").items() if name != "main"}
    assert sides == SIDE_OUTPUT[agent]
    assert list(world.by("project")) == ["/home/dev/app"]
    assert len(world.sql("SELECT * FROM compactions")) == ("compaction" in sides)
    if agent in ("copilot", "qwen", "cline"):
        assert list(world.by("branch")) == ["main"]
    for session, output in world.by("session").items():
        assert world.totals("--session", session)["output_tokens"] == output


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("flags", [(), ("--redact",)])
def test_a_dump_gives_the_same_and_adds_nothing_to_the_logs(world, agent, flags):
    install(world, agent)
    other = world.other("other")
    other.run("merge", world.dump(*flags))
    assert counts(other.totals()) == expected(agent)
    install(other, agent)
    assert counts(other.totals()) == expected(agent)
    assert other.by("session") == world.by("session")


@pytest.mark.parametrize("agent", ["copilot", "pi", "qwen", "kimi"])
def test_logs_that_grow_give_the_same_ledger(world, agent):
    whole = world.other("whole")
    for user in (world, whole):
        install(user, agent)
    contents = {path: path.read_bytes() for path in logs(world)}
    for path in contents:
        path.write_bytes(b"")
    for part in range(7):
        for path, data in contents.items():
            with path.open("ab") as file:
                file.write(data[len(data) * part // 7 : len(data) * (part + 1) // 7])
        world.run("sync")
    assert counted(world) == counted(whole) == expected(agent)
    assert world.contents() == whole.contents()


@pytest.mark.parametrize("agent", DATABASES)
def test_a_database_that_grows_row_by_row(world, agent):
    whole, table = world.other("whole"), DATABASES[agent][1]
    for user in (world, whole):
        install(user, agent)
        for path in logs(user):
            path.unlink()
    with owner(world, agent) as db:
        rows = db.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall()
        db.execute(f"DELETE FROM {table}")
        for row in rows:
            insert(db, table, row)
            world.run("sync")
    assert counted(world) == counted(whole) == expected(agent)
    assert world.contents() == whole.contents()


@pytest.mark.parametrize("agent", ["pi", "qwen", "kimi"])
@pytest.mark.parametrize("late", [0, 1])
def test_a_fork_and_its_parent_in_either_order(world, agent, late):
    install(world, agent)
    session = list(FORKS[agent])[late]
    held = {path: path.read_bytes() for path in logs(world) if session in str(path)}
    for path in held:
        path.unlink()
    world.run("sync")
    for path, data in held.items():
        path.write_bytes(data)
    assert world.by("session") == FORKS[agent]


def test_an_opencode_fork_that_is_read_before_its_parent(world):
    install(world, "opencode")
    parent = next(iter(FORKS["opencode"]))
    with owner(world, "opencode") as db:
        rows = db.execute("SELECT * FROM message WHERE session_id = ?", (parent,)).fetchall()
        db.execute("DELETE FROM message WHERE session_id = ?", (parent,))
        world.run("sync")
        for row in rows:
            insert(db, "message", row)
    assert world.by("session") == FORKS["opencode"]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_prompts_words_are_shown_and_never_stored(world, agent):
    install(world, agent)
    for path in world.home.rglob("*"):
        if path.is_file() and path.suffix in (".json", ".jsonl", ".yaml"):
            path.write_bytes(path.read_bytes().replace(b"hello", b"MARKER"))
    if agent in DATABASES:
        table, column = {
            "opencode": ("part", "data"),
            "copilot": ("sessions", "summary"),
            "openclaw": ("transcript_events", "event_json"),
        }[agent]
        with owner(world, agent) as db:
            db.execute(f"UPDATE {table} SET {column} = replace({column}, 'hello', 'MARKER')")
    assert "MARKER" in world.run("prompts", "--text", "--json").stdout
    dumped = world.dump().read_bytes()
    assert b"MARKER" not in world.stored_bytes() + dumped


@pytest.mark.parametrize("agent", DATABASES)
def test_reading_changes_nothing(world, agent):
    install(world, agent)
    before = {path: path.read_bytes() for path in world.home.rglob("*") if path.is_file()}
    world.run("prompts", "--text")
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("agent", DATABASES)
@pytest.mark.parametrize("harm", ["locked", "damaged", "schema"])
def test_an_unusable_database_costs_only_its_source(world, agent, harm):
    install(world, agent)
    world.write(reply(o=7))
    path, table = DATABASES[agent]
    with owner(world, agent) as db:
        db.execute("PRAGMA journal_mode = WAL")
        if harm == "locked":
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; CREATE TABLE held (x)")
        elif harm == "schema":
            db.execute(f"ALTER TABLE {table} RENAME TO half_migrated")
        else:
            db.close()
            (world.home / path).write_bytes(b"x" * 5000)
        [reason] = reasons(world)
        assert harm in reason
        assert world.by("source")["claude"] == 7
    if harm == "locked":
        assert world.by("source")[agent] == expected(agent)[2]
