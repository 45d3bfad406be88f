"""OpenCode's rows as they change, and its older and newer formats."""

import json
import os
import shutil

import pytest

from tests.sources.agent_samples import (
    DATABASES,
    counted,
    expected,
    insert,
    install,
    owner,
    reasons,
)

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


@pytest.mark.parametrize("output", [2, 5000])
@pytest.mark.parametrize("is_synced_between", [False, True])
def test_a_finished_row_that_is_edited_counts_once_as_edited(world, db, output, is_synced_between):
    """A fork holds a copy of this row, with its 202 tokens."""
    edit = "UPDATE message SET data = json_set(data, '$.tokens.output', ?) WHERE rowid = 2"
    assert added(world) == 0
    db.execute(edit, (output,))
    if is_synced_between:
        assert added(world) == output - 202
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    db.close()
    path = world.home / DATABASES["opencode"][0]
    os.replace(shutil.copy(path, world.root / "copy"), path)
    assert (added(world), counted(world)[0]) == (output - 202, expected("opencode")[0])
    with owner(world, "opencode") as again:
        again.execute(edit, (202,))
        assert added(world) == 0
        again.execute(edit, (output,))
        assert added(world) == output - 202
        again.execute("DELETE FROM message WHERE session_id = ?", (SESSION,))
        again.execute("UPDATE message SET rowid = rowid + 100")
    assert added(world) == output - 202


def test_an_unfinished_row_is_watched_however_many_follow(world, db):
    add(db, "waiting", message(0, is_done=False))
    for n in range(300):
        add(db, f"user{n}", {"role": "user"})
    assert added(world) == 0
    db.execute("UPDATE message SET data = ? WHERE id = 'waiting'", (json.dumps(message(4)),))
    assert added(world) == 4


def test_an_old_row_is_read_again_when_its_time_says_that_it_changed(world, db):
    add(db, "old", message(10))
    for n in range(300):
        add(db, f"user{n}", {"role": "user"})
    assert added(world) == 10
    changed = json.dumps(message(4)), TIME + 9
    db.execute("UPDATE message SET data = ?, time_updated = ? WHERE id = 'old'", changed)
    assert added(world) == 4


@pytest.mark.parametrize(
    ("version", "provider", "total", "right"),
    [
        ("1.0.61", "openai", None, (70, 20)),
        ("1.0.61", "anthropic", None, (100, 20)),
        ("1.1.34", "openai", None, (100, 20)),
        ("1.1.34", "google", None, (100, 25)),
        ("1.1.34", "openai", 155, (100, 25)),  # a later version went on with the session
        ("1.3.5", "anthropic", 150, (70, 20)),
        ("1.3.15", "openai", 150, (100, 20)),
        ("1.3.16", "openai", None, (100, 25)),
    ],
)
def test_what_a_count_includes_depends_on_version_and_provider(
    world, version, provider, total, right
):
    tokens = {"input": 100, "output": 20, "reasoning": 5, "cache": {"read": 30, "write": 0}}
    logged = message(0, tokens=tokens | {"total": total}, providerID=provider)
    storage = ".local/share/opencode/storage"
    world.write_at_home(f"{storage}/message/ses_a/msg_a.json", logged)
    world.write_at_home(f"{storage}/session/p/ses_a.json", {"version": version})
    assert counted(world)[1:3] == right


def test_equal_steps_in_old_files_all_count(world):
    storage, logged = ".local/share/opencode/storage", message(10)
    world.write_at_home(f"{storage}/message/ses_a/msg_a.json", logged)
    for n in range(3):
        step = {"type": "step-finish", "tokens": logged["tokens"]}
        world.write_at_home(f"{storage}/part/msg_a/prt_{n}.json", step)
    assert counted(world) == (3, 0, 30, 0, 0)


def test_a_reply_without_counts_makes_a_lower_bound(world, db):
    assert not world.totals()["is_lower_bound"]
    add(db, "silent", message(0))
    insert(db, "part", ("p", "silent", SESSION, TIME, TIME, '{"type": "text", "text": "Hi"}'))
    assert world.totals()["is_lower_bound"] and added(world) == 0


def test_claude_through_copilot_does_not_log_cache_writes(world, db):
    add(db, "own", message(5, modelID="gpt-5", providerID="github-copilot"))
    assert world.totals()["not_logged"] == []
    add(db, "claude", message(6, modelID="claude-sonnet-4.5", providerID="github-copilot"))
    assert world.totals()["not_logged"] == ["cache_write"]


def test_a_subagent_serves_its_parents_prompt(world, db):
    world.run("sync")
    query = "SELECT prompt_id FROM responses JOIN threads ON threads.id = thread WHERE agent != ''"
    assert world.sql(query) == [("msg_2b1749fe1001N1W9QLDKb9QHdP",)]


def test_a_subagent_whose_messages_are_gone_makes_a_lower_bound(world, db):
    db.execute("DELETE FROM message WHERE session_id = 'ses_d4e8b14ceffet56XhBhXvg1FGw'")
    assert world.totals()["missing"] == {"subagent": 1}


def test_messages_that_kilo_also_holds_count_once(world):
    install(world, "opencode")
    (kilo := world.home / ".local/share/kilo").mkdir()
    for path in world.home.glob(".local/share/opencode/opencode.db*"):
        shutil.copy(path, kilo / path.name.replace("opencode", "kilo"))
    assert counted(world) == expected("opencode")


def test_a_compaction_has_its_cause_and_the_context_before_it(world, db):
    world.run("sync")
    # The request before it was served 108 new tokens and 5,800 from the cache.
    assert world.sql("SELECT cause, tokens_before FROM compactions") == [("manual", 5908)]


def test_the_window_is_assumed_from_the_model(world, db):
    context = world.json("session", SESSION)["context"]
    assert (context["window"], context["window_basis"]) == (272_000, "assumed")


def test_a_free_model_costs_nothing(world):
    logged = message(5, modelID="minimax-m2.5-free", providerID="opencode")
    world.write_at_home(".local/share/opencode/storage/message/ses_a/msg_a.json", logged)
    assert (world.totals()["cost_usd"], world.totals()["unpriced_responses"]) == (0, 0)


@pytest.mark.parametrize("name", ["work.db", "{home}/.local/share/opencode/work.db"])
def test_the_variable_names_a_database_in_the_data_folder_or_anywhere(world, name):
    install(world, "opencode")
    for path in world.home.glob(".local/share/opencode/opencode.db*"):
        path.rename(path.with_name(path.name.replace("opencode", "work")))
    world.env["OPENCODE_DB"] = name.format(home=world.home)
    assert counted(world) == expected("opencode")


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


def test_pruned_results_leave_the_context_and_newer_ones_stay(world, db):
    """A read of 30,000 tokens is cleared before the fourth request. A search of 20,000 is not."""
    db.executescript("DELETE FROM message; DELETE FROM part")
    results = {0: ("read", 30_000, {"compacted": TIME + 2500}), 1: ("grep", 20_000, {})}
    cached = 0
    for n, context in enumerate([1000, 31_010, 51_020, 21_030, 21_040]):
        read, time = 1000 if n == 3 else cached, {"created": TIME + 1000 * n}
        tokens = {"input": context - read, "output": 10, "cache": {"read": read, "write": 0}}
        add(db, f"m{n}", message(0, tokens=tokens, time=time | {"completed": time["created"] + 9}))
        cached = context
        if n in results:
            tool, size, times = results[n]
            state = {"status": "completed", "output": "word" * size, "time": times}
            part = json.dumps({"type": "tool", "tool": tool, "state": state})
            insert(db, "part", (f"p{n}", f"m{n}", SESSION, TIME, TIME, part))
    items = {one["tool"]: one for one in world.json("context", SESSION)["items"]}
    assert (items["read"]["carried_tokens"], items["grep"]["carried_tokens"]) == (30_000, 40_000)
    assert [one["cause"] for one in world.json("cache", SESSION)["causes"]] == ["results_pruned"]
