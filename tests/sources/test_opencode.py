"""OpenCode's rows as they change, and its older and newer formats."""

import json

import pytest

from tests.sources.agent_samples import counted, expected, insert, install, owner, reasons

SESSION, TIME = "ses_d4e8c233fffea2R7m6pQYUo4eg", 1798273900000
OUTPUT = expected("opencode")[2]


def message(output, is_done=True, **more):
    tokens = {"input": 0, "output": output, "reasoning": 0, "cache": {"read": 0, "write": 0}}
    time = {"created": TIME} | ({"completed": TIME + 1} if is_done else {})
    return {"role": "assistant", "modelID": "gpt-5", "tokens": tokens, "time": time} | more


def add(db, name, data):
    insert(db, "message", (name, SESSION, TIME, TIME, json.dumps(data)))


def added(world):
    return world.totals()["output_tokens"] - OUTPUT


@pytest.fixture
def db(world):
    install(world, "opencode")
    with owner(world, "opencode") as db:
        yield db


def test_a_row_that_is_updated_in_place_ends_right(world, db):
    add(db, "open", message(0, is_done=False))
    add(db, "later", message(1000))
    assert added(world) == 1000
    for output, is_done in ((9, False), (5, True)):
        data = json.dumps(message(output, is_done))
        db.execute("UPDATE message SET data = ? WHERE id = 'open'", (data,))
        assert added(world) == 1000 + output


def test_a_row_that_takes_a_deleted_rows_number_is_read(world, db):
    add(db, "undone", message(10))
    assert added(world) == 10
    db.execute("DELETE FROM message WHERE id = 'undone'")
    add(db, "again", message(3))
    assert added(world) == 13


def test_a_later_sync_reads_only_the_new_row(world, db):
    first = world.json("sync")["bytes_read"]
    add(db, "new", message(3))
    assert 0 < world.json("sync")["bytes_read"] < first / 20


def test_a_session_is_renamed_without_a_new_message(world, db):
    world.run("sync")
    db.execute("UPDATE session SET title = 'Named', time_updated = ? WHERE id = ?", (TIME, SESSION))
    assert "Named" in world.run("sessions", "--json").stdout


def test_a_credential_reaches_no_file_of_ours(world, db):
    for table in ("account", "control_account", "credential", "session_share"):
        columns = db.execute(f"PRAGMA table_info({table})").fetchall()
        insert(db, table, [1 if one[2].lower() == "integer" else "PLANTED" for one in columns])
    shown = world.run("prompts", "--text").stdout_bytes
    assert counted(world) == expected("opencode")
    assert b"PLANTED" not in world.dump().read_bytes() + world.stored_bytes() + shown


def test_version_2_counts_a_message_in_both_tables_once(world, db):
    db.execute("CREATE TABLE session_v2 AS SELECT * FROM session")
    add(db, "old", message(10))
    for seq, output in enumerate((10, 7)):
        data = message(output, role=None, modelID=None, model={"id": "gpt-5", "providerID": "x"})
        row = (f"v2-{seq}", SESSION, "assistant", seq, TIME, TIME, json.dumps(data))
        insert(db, "session_message", row)
    assert (added(world), reasons(world)) == (17, [])


def test_files_from_before_the_database_count_once(world, db):
    add(db, "migrated", message(10))
    storage = ".local/share/opencode/storage"
    world.write_at_home(f"{storage}/message/{SESSION}/a.json", message(10))
    world.write_at_home(f"{storage}/message/ses_child/b.json", message(7, mode="explore"))
    world.write_at_home(f"{storage}/session/p/ses_child.json", {"parentID": SESSION})
    assert (added(world), reasons(world)) == (17, [])
    assert world.by("agent", "--session", SESSION)["explore"] == 7


@pytest.mark.parametrize(
    "data", [message(1, tokens=None, usage={"out": 1}), message(1, tokens={"out": 1}), message(-1)]
)
def test_counts_of_an_unknown_form_are_a_problem(world, db, data):
    add(db, "odd", data)
    assert (added(world), len(reasons(world))) == (0, 1)


def test_a_newer_table_beside_the_known_ones_is_a_problem(world, db):
    db.execute("CREATE TABLE session_message_v3 (id)")
    [reason] = reasons(world)
    assert "newer schema" in reason and added(world) == 0


def test_the_provider_and_the_logged_cost_are_kept(world, db):
    world.run("sync")
    query = (
        "SELECT provider, sum(logged_nanousd) FROM responses JOIN tariffs ON tariffs.id = tariff"
        " GROUP BY provider"
    )
    assert dict(world.sql(query)) == {"anthropic": 8_653_500 + 8_705_250 + 9_119_250, "mock": 0}
