import time
from datetime import datetime, timedelta

import pytest

from tests.support.lines import millis, reply
from tests.support.world import posix_only


def test_the_json_contract(world):
    world.write(reply("a", i=100, o=10, w=300, r=600), reply("b", stop=None, model="mystery"))
    report = world.json("daily")
    measures = {
        "responses": 2,
        "input_tokens": 100,
        "output_tokens": 10,
        "cache_write_tokens": 300,
        "cache_read_tokens": 600,
        "cache_hit_rate": 0.6,
        "cost_usd": 0.001755,
        "unpriced_responses": 1,
        "unfinished_responses": 1,
    }
    [row] = report["rows"]
    assert row.items() >= {"day": "2026-12-20", **measures}.items()
    assert report["totals"].items() >= measures.items()
    assert report["problems"] == []


def test_no_prompt_tokens_means_no_hit_rate(world):
    world.write(reply(o=1))
    assert world.totals()["cache_hit_rate"] is None


@pytest.mark.parametrize(
    ("preset", "key"),
    [
        ("daily", "day"),
        ("weekly", "week"),
        ("monthly", "month"),
        ("sessions", "session"),
        ("projects", "project"),
        ("models", "model"),
    ],
)
def test_presets(world, preset, key):
    world.write(reply(o=1))
    assert world.json(preset)["rows"][0][key]
    assert world.json(preset) == world.json("usage", "--by", key)


def test_weeks_start_on_monday_and_cross_months_and_years(world):
    days = ("2026-12-27", "2026-12-28", "2026-12-31", "2027-01-03", "2027-01-04")
    world.write(*(reply(day, f"{day}T12:00:00Z", o=2**n) for n, day in enumerate(days)))
    assert world.by("week") == {"2026-12-21": 1, "2026-12-28": 14, "2027-01-04": 16}
    rows = world.json("usage", "--by", "Month, week")["rows"]
    assert [(row["month"], row["week"], row["output_tokens"]) for row in rows] == [
        ("2026-12", "2026-12-21", 1),
        ("2026-12", "2026-12-28", 6),
        ("2027-01", "2026-12-28", 8),
        ("2027-01", "2027-01-04", 16),
    ]


@pytest.mark.parametrize(
    ("zone", "last_moment", "day", "next_day"),
    [
        ("UTC", "2026-12-20T23:59:59.999Z", "2026-12-20", "2026-12-21"),
        ("asia/kathmandu", "2026-12-20T18:14:59.999Z", "2026-12-20", "2026-12-21"),
        ("America/New_York", "2026-11-02T04:59:59.999Z", "2026-11-01", "2026-11-02"),  # 25 hours
        ("America/Santiago", "2026-09-06T03:59:59.999Z", "2026-09-05", "2026-09-06"),  # no 00:00
    ],
)
def test_days_end_at_local_midnight(world, zone, last_moment, day, next_day):
    world.write(reply("a", last_moment, o=1), reply("b", stamp_after(last_moment), o=2))
    assert world.by("day", "--timezone", zone) == {day: 1, next_day: 2}
    assert world.by("day", "--timezone", zone, "--until", day) == {day: 1}
    assert world.by("day", "--timezone", zone, "--since", next_day) == {next_day: 2}


def stamp_after(moment):
    return (datetime.fromisoformat(moment) + timedelta(milliseconds=1)).isoformat()


@posix_only
def test_the_default_zone_is_the_machines(world):
    world.write(reply(at="2026-12-20T20:00:00Z"))
    world.env["TZ"] = "JST-9"
    assert b'"2026-12-21"' in world.start("daily", "--json").communicate(timeout=60)[0]


@pytest.mark.parametrize("day", ["2026-12-20", "20261220", "2026/12/20"])
def test_since_and_until_are_inclusive(world, day):
    world.write(*(reply(str(n), n * 43_200, o=2 ** (n + 2)) for n in range(-2, 2)))
    assert world.totals("--since", day, "--until", day)["output_tokens"] == 2 + 4


def test_lengths_of_time_count_back_from_now(world, monkeypatch):
    world.write(*(reply(str(h), -3600 * h, o=o) for h, o in ((11, 1), (13, 2), (167, 4), (169, 8))))
    monkeypatch.setattr(time, "time_ns", lambda: millis(0) * 10**6)
    assert world.totals("--since", "12h")["output_tokens"] == 1
    assert world.totals("--since", "7D")["output_tokens"] == 7
    assert world.totals("--since", "7d", "--until", "12h")["output_tokens"] == 6
    assert world.totals("--since", "yesterday")["output_tokens"] == 3
    assert world.totals("--since", "999999d", "--until", "9999-12-31")["output_tokens"] == 15


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("daily", "--since", "2x"), "7d"),
        (("daily", "--since", "01/02/2026"), "year first"),
        (("daily", "--until", "2026-02-30"), "not a date"),
        (("daily", "--since", "2026-02-02", "--until", "2026-02-01"), "after"),
        (("daily", "--timezone", "Mars/Olympus"), "not a time zone"),
        (("daily", "--timezone", "../etc"), "not a time zone"),
        (("daily", "--json", "--format", "csv"), "contradicts"),
        (("usage", "--by", "colour"), "not one of"),
        (("dialy",), "Did you mean daily?"),
    ],
)
def test_usage_errors(world, args, cause):
    run = world.run(*args, code=2)
    assert (run.stdout, cause in run.stderr) == ("", True)


@pytest.fixture
def three_sessions(world):
    for n, (session, cwd) in enumerate([("abc1", "/a/app"), ("abc2", "/b/app"), ("def", "/a/Web")]):
        world.write(reply(session, o=2**n, session=session, cwd=cwd), name=f"{session}.jsonl")


@pytest.mark.parametrize(
    ("option", "typed", "output"),
    [
        ("--project", "/a/app/", 1),
        ("--project", "b/app", 2),
        ("--project", "web", 4),
        ("--session", "abc2", 2),
        ("--session", "D", 4),
    ],
)
def test_filters(world, three_sessions, option, typed, output):
    assert world.totals(option, typed)["output_tokens"] == output


@pytest.mark.parametrize(
    ("option", "typed", "cause"),
    [
        ("--project", "app", "/a/app, /b/app"),
        ("--session", "abc", "abc1, abc2"),
        ("--project", "nothing", "Looked in"),
        ("--session", "%", "Looked in"),
    ],
)
def test_a_filter_that_fits_several_or_none(world, three_sessions, option, typed, cause):
    assert cause in world.run("daily", option, typed, code=1).stderr


def test_options_may_come_before_the_command(world, three_sessions):
    assert world.run("--project", "web", "--json", "daily").stdout == (
        world.run("daily", "--project", "web", "--json").stdout
    )


def test_with_no_data_it_says_where_it_looked(world):
    run = world.run("daily")
    assert f"{world.claude / 'projects'} (no such folder)" in run.stderr
    assert "$0" not in run.stdout
    assert world.json("sessions")["rows"] == []


def test_sessions_end_with_count_averages_and_trend(world):
    for n, read in enumerate((100, 300, 700, 900)):
        world.write(
            reply(str(n), n, i=1000 - read, r=read, o=100, session=f"s{9 - n}"), name=f"{n}.jsonl"
        )
    summary = world.json("sessions")["summary"]
    assert summary == {
        "sessions": 4,
        "responses_per_session": 1,
        "tokens_per_session": 1100,
        "cost_per_session_usd": 0.00315,  # (2000 x 3 + 2000 x 0.3 + 400 x 15) / 4
        "cache_trend": {
            "earlier": 0.2,
            "later": 0.8,
            "direction": "rising",
            "points": [0.1, 0.3, 0.7, 0.9],
        },
    }
    assert "rising  ▂▃▆▇ hit rate 20.0%, then 80.0%" in world.run("sessions").stdout


def test_projects_compare_efficiency(world):
    world.write(reply("a", i=1000, o=100), reply("b", i=2000, o=100))
    world.write(reply("c", i=6000, o=100, session="s2"), name="s2.jsonl")
    [row] = world.json("projects")["rows"]
    assert (row["sessions"], row["context_per_response"], row["output_per_response"]) == (
        2,
        3000,
        100,
    )
    assert row["cost_per_session_usd"] == pytest.approx(0.01575)
    assert row["cost_per_response_usd"] == pytest.approx(0.0105)


@pytest.mark.parametrize(
    ("keys", "words"), [("pr", "pull request"), ("week,mcp", "week and MCP server")]
)
def test_the_heading_names_its_keys_in_words(world, keys, words):
    world.write(reply(o=1))
    assert world.run("usage", "--by", keys).stdout.splitlines()[0] == f"Usage by {words}"


def test_the_total_keeps_its_name_when_a_narrow_table_drops_its_first_column(world):
    world.write(reply(i=123_456, o=123_456, w=123_456, r=123_456, cwd="/work/a-long-project-name"))
    text = world.run("sessions", "--top", "1", COLUMNS="60").stdout
    assert "Last active" not in text and "\nTotal " in text
