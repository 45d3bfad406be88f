import json
import sqlite3
import time

import pytest

from tests.support.lines import reply
from tests.support.status import line, payload, rows, segment, state_file
from tokenbook.ledger.db.database import STEPS, schema_step

GLM = {"id": "glm-5"}
NOW = 0


@pytest.fixture(autouse=True)
def _as_the_test_starts(monkeypatch):
    """The tests are collected long before some of them run."""
    monkeypatch.setitem(globals(), "NOW", int(time.time()))


def limited(percentage, resets=None, **fields):
    limit = {"used_percentage": percentage, "resets_at": resets or NOW + 600}
    return payload(rate_limits={"five_hour": limit}, **fields)


def share(world, given):
    return segment(world, "5h", given).split()[1]


def stored(world, columns):
    world.run("sync")
    return world.sql(f"SELECT {columns} FROM readings ORDER BY time")


@pytest.mark.parametrize("percentage", [1798282612, 201, -5])
def test_an_impossible_percentage_is_left_out(world, percentage):
    assert segment(world, "5h", limited(percentage)) is None
    assert stored(world, "five_hour_percent") == [(None,)]
    assert share(world, limited(103)) == "103%"


@pytest.mark.parametrize("fault", ["tomorrow", "milliseconds", "a duration", "negative"])
def test_an_impossible_reset_is_left_out(world, fault):
    resets = {"tomorrow": NOW + 86_400, "milliseconds": 1000 * NOW, "a duration": 3600}.get(
        fault, -1
    )
    assert segment(world, "5h", limited(40, resets)) == "5h 40%"
    assert stored(world, "five_hour_percent, five_hour_resets_at") == [(40, None)]


def test_an_impossible_cost_and_cache_expiry_are_left_out(world):
    given = payload(cost=1798282612, prompt_cache={"warm": True, "expires_at": NOW + 86_400})
    assert segment(world, "cost cache", given) == "cache active"
    assert stored(world, "cost_usd, cache_expires_at") == [(None, None)]


def test_an_idle_session_does_not_lower_a_limit(world):
    world.write(reply(i=5))
    line(world, limited(92, session_id="busy"))
    assert share(world, limited(5, NOW + 603)) == "92%"
    assert stored(world, "five_hour_percent") == [(92,), (None,)]
    assert "92%" in world.run("graph", "s1").stdout
    assert share(world, limited(5, NOW + 18_000)) == "5%"  # the next window


def test_a_fall_that_comes_with_a_reply_is_believed(world):
    line(world, limited(92, api=1000))
    assert share(world, limited(5, api=1000)) == "92%"
    assert share(world, limited(5, api=2000)) == "5%"


def test_a_window_smaller_than_its_contents(world):
    world.write(reply(r=320_000, model="claude-opus-4-6"))
    given = payload(320_000, percent=100)
    for _ in ("before a sync", "after"):
        assert segment(world, "context warning", given) == "680,000 (68.0%)·Dump·ᗣ (1M assumed)"
        assert stored(world, "window") == [(None,)]
    assert rows(world)[0][13] == "0"
    for model in ("glm-5", "claude-haiku-4-5"):
        other = payload(320_000, model={"id": model}, session_id="s2")
        assert segment(world, "context", other) == "320,000 used, window unknown"


@pytest.mark.parametrize("has_transcript", [True, False])
def test_a_stored_window_smaller_than_its_contents(world, has_transcript):
    if has_transcript:
        world.write(reply(r=320_000, model="claude-opus-4-6"))
    row = "1780000000,0,0,0,9,0,320000,1,0,0,s1,claude-opus-4-6,/work/shop,200000,0\n"
    state_file(world).write_text(row)
    context = world.json("session", "s1")["context"]
    assert (context["window"], context["window_basis"], context["zone"]) == (
        10**6,
        "assumed",
        "Dump",
    )
    world.run("export", "s1", "-o", world.home / "s.md")
    assert "160.0%" not in (world.home / "s.md").read_text()


def test_an_older_status_lines_spool_is_not_believed(world):
    line(world, limited(40))
    [spool] = world.data.glob("live/*/readings.jsonl")
    spool.write_text(json.dumps(json.loads(spool.read_text()) | {"five_hour_percent": 1e9}) + "\n")
    assert stored(world, "five_hour_percent") == [(None,)]


def test_an_older_ledgers_readings_are_not_believed():
    db = sqlite3.connect(":memory:")
    db.executescript("".join(map(schema_step, STEPS[:7])))
    for n, values in enumerate([(1798282612, NOW + 60), (40, NOW + 10**6), (92, NOW + 60)]):
        db.execute(
            "INSERT INTO readings (root, session, time, model, cwd, cache_ttl, five_hour_percent,"
            " five_hour_resets_at) VALUES (1, 's1', ?, '', '', '', ?, ?)",
            (1000 * NOW + n, *values),
        )
    db.executescript("".join(map(schema_step, STEPS[7:])))
    found = db.execute("SELECT five_hour_percent, five_hour_resets_at FROM readings ORDER BY time")
    assert found.fetchall() == [(None, NOW + 60), (40, None), (92, NOW + 60)]
    db.close()


def test_a_guessed_cost_stays_marked_after_a_change_of_model(world):
    assert segment(world, "cost", payload(cost=0, model=GLM)) == "$0.00"
    assert segment(world, "cost", payload(cost=1)) == "$1.00"
    assert segment(world, "cost", payload(9000, cost=2, model=GLM)) == "$2.00 (Claude Code's guess)"
    assert segment(world, "cost", payload(cost=3)) == "$3.00 (Claude Code's guess)"
    assert line(world, payload(cost=3, session_id="s2")).endswith("$3.00")
    assert segment(world, "budget", payload(cost=3), "budget_session=2").endswith("guess)")
    world.run("sync")
    assert world.json("session", "s1")["sampled"]["is_client_guess"]
    assert "by Claude Code's guess" in world.run("session", "s1").stdout
    assert world.run("sessions").stdout.count("(guess)") == 1
