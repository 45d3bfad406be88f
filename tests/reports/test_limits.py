import hashlib
import time

import pytest

from tests.support.lines import agent_reply, millis, reply
from tests.support.status import payload
from tokenbook.core import paths
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.reports.answer import ask
from tokenbook.reports.registry import report_named
from tokenbook.statusline import readings
from tokenbook.statusline.payload import Payload

HOUR = 3600


@pytest.fixture(autouse=True)
def three_in_the_afternoon(monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: millis(3 * HOUR) * 10**6)


def told(world, at, percentage, resets=5 * HOUR, session="s1"):
    limits = {"five_hour": {"used_percentage": percentage, "resets_at": millis(resets) // 1000}}
    given = Payload(payload(9000 + at % 1000, rate_limits=limits, session_id=session))
    readings.record(paths.live_dir(str(world.claude)), given, millis(at) / 1000)


def test_a_window_its_pace_and_what_filled_it(world):
    world.write(
        reply("before", -60, o=10**6),
        reply("a", 60, w=800_000),  # $3
        reply("b", 3000, w=800_000),  # $3, of which $2.76 is a rebuild
        agent_reply(at=3100, o=100_000, attributionAgent="Explore"),  # $1.50
    )
    world.write(
        reply("c", 3200, o=125_000, model="claude-opus-5-6", session="s2"), name="s2.jsonl"
    )  # $2.50
    told(world, -50, 90, resets=0)
    for at, percentage in ((61, 10), (3201, 40), (3 * HOUR, 75)):
        told(world, at, percentage, resets=5 * HOUR + at % 7)
    told(world, 4000, 10, session="idle")

    earlier, window = world.json("limits")["windows"]
    assert (earlier["used_percentage"], earlier["is_current"], window["cost_usd"]) == (
        90,
        False,
        10,
    )
    assert [one["used_percentage"] for one in window["history"]] == [10, 40, 75]
    assert window["runs_out_at"][:16] in ("2026-12-20T15:59", "2026-12-20T16:00")
    shares = {
        key: {one["name"]: one["share"] for one in window[key]}
        for key in ("sessions", "agents", "models")
    }
    assert shares == {
        "sessions": {"s1": 0.75, "s2": 0.25},
        "agents": {"main": 0.85, "Explore": 0.15},
        "models": {"claude-sonnet-4-6": 0.75, "claude-opus-5-6": 0.25},
    }
    assert window["rebuilds"]["share"] == pytest.approx(0.276)
    assert [one["points"] for one in window["rises_without_local_activity"]] == [35]
    text = world.run("limits").stdout
    assert (
        text.startswith("The 5-hour limit is 75% used")
        and "rose 35 percentage points with no activity in your logs" in text
    )


def test_blocks_follow_ccusages_rule_and_invent_no_quota(world):
    times = (-30 * HOUR + 1800, -25 * HOUR, -25 * HOUR + 1, HOUR + 600, 2 * HOUR + 600)
    world.write(*(reply(str(at), at, o=200_000) for at in times))
    blocks = world.json("blocks")["blocks"]
    assert [(one["start"][8:16], one["responses"], one["is_active"]) for one in blocks] == [
        ("19T06:00", 2, False),
        ("19T11:00", 1, False),
        ("20T13:00", 2, True),
    ]
    assert (blocks[-1]["cost_per_hour_usd"], blocks[-1]["projected_usd"]) == (6, 24)
    report = world.json("limits")
    assert (report["basis"], report["windows"], report["blocks"]) == ("inferred", [], blocks)
    assert "inferred" in world.run("limits").stdout


@pytest.mark.parametrize("command", ["audit", "cache", "context", "limits", "blocks"])
@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown"])
def test_with_no_data_each_says_where_it_looked(world, command, form):
    assert "Looked in" in world.run(command, "--format", form).stderr


@pytest.mark.parametrize(
    ("good", "bad"), [("23.75", "1798282612"), (str(millis(5 * HOUR + 7) // 1000), "4000000000")]
)
def test_a_bad_reading_that_an_old_dump_brought_is_not_believed(world, good, bad):
    world.write(reply("a", 60, o=1000))
    told(world, 61, 10)
    told(world, 70, 23.75, resets=5 * HOUR + 7)
    assert [one["used_percentage"] for one in world.json("limits")["windows"]] == [23.75]
    dump, other = world.dump(), world.other("other")
    header, *lines, _ = dump.read_bytes().splitlines(keepends=True)
    body = b"".join(lines).replace(good.encode(), bad.encode())
    checksum = f'{{"sha256":"{hashlib.sha256(body).hexdigest()}"}}\n'
    dump.write_bytes(header + body + checksum.encode())
    other.run("merge", dump)
    assert [one["used_percentage"] for one in other.json("limits")["windows"]] == [10]


def test_money_outside_a_filter_is_not_listed_twice(world):
    world.write(reply("a", 60, o=200_000), agent_reply(at=90, o=100_000))  # $3 and $1.50
    told(world, 91, 10)
    text = world.run("limits", "--where", "role=subagent", "--format", "markdown").stdout
    assert "| agent main | $3.00 |" in text and "| usage outside" not in text
    assert "They include $3.00 (67%) of usage outside the filters." in text


@pytest.mark.parametrize("period", [{}, {"since": "2026-12-01"}])
def test_a_view_needs_only_the_windows_that_it_shows(world, period):
    starts = [-6 * HOUR * n for n in range(20, -1, -1)]
    world.write(*(reply(at, at + 60, w=50_000) for at in starts))
    for n, at in enumerate(starts):
        told(world, at + 61, 99 if n == 2 else n + 1, resets=at + 5 * HOUR)
    whole, drawn = (
        ask(user_workspace(), report_named("limits"), period, form=form) for form in ("", "html")
    )
    assert (len(whole.result.windows.every), len(drawn.result.windows.every)) == (21, 11)
    assert drawn.blocks() == whole.blocks()
    assert ("21 recorded 5-hour windows reached 99%" in drawn.text("markdown")) == bool(period)
    page = ask(user_workspace(), report_named("report"), period, form="html")
    assert len(page.result.why.limits.windows.every) == 11
    assert len(world.json("report")["why"]["limits"]["windows"]) == 21


def test_what_a_filter_leaves_out_is_said(world):
    world.write(reply("a", 60, o=200_000))  # $3
    world.write(reply("b", 90, i=10**6, model="claude-haiku-4-5", session="s2"), name="s2.jsonl")
    told(world, 91, 10)
    for args in (["s1"], ["--where", "model=claude-sonnet-4-6"]):
        [window] = world.json("limits", *args)["windows"]
        assert (window["cost_usd"], window["outside_filters"]["share"]) == (4, 0.25)
        assert "$1.00 (25%) of usage outside" in " ".join(world.run("limits", *args).stdout.split())
    assert world.json("limits")["windows"][0]["outside_filters"] is None


def three_days(world):
    world.write(reply("out", -72 * HOUR, o=10**6), reply("a", -48 * HOUR, o=600_000))  # $15, $9
    world.write(reply("b", -24 * HOUR, o=200_000, session="s2"), name="s2.jsonl")  # $3


def words(world, *args):
    return " ".join(world.run(*args).stdout.split())


def test_a_period_without_readings_is_answered_as_a_whole(world):
    three_days(world)
    args = ("limits", "--since", "2026-12-18", "--until", "2026-12-19")
    period = world.json(*args)["period"]
    assert [(one["name"], one["share"]) for one in period["sessions"]] == [
        ("s1", 0.75),
        ("s2", 0.25),
    ]
    text = words(world, *args)
    assert text.startswith("All usage in this period was $12.00, in 2 responses.")
    assert "The largest of 2 blocks began at 2026-12-18 12:00, and used $9.00." in text
    assert "Session s1 was 75% of the period's" in text and "last block" not in text
    assert world.json("limits")["period"] is None


def test_a_period_with_readings_names_its_fullest_window(world):
    three_days(world)
    told(world, -48 * HOUR, 90, resets=-45 * HOUR)
    told(world, -24 * HOUR, 10, resets=-21 * HOUR)
    text = words(world, "limits", "--since", "2026-12-18")
    assert "$12.00, in 2 responses. The fullest of 2 recorded 5-hour windows reached 90%" in text


@pytest.mark.parametrize("command", ["limits", "blocks"])
def test_sort_orders_blocks(world, command):
    world.write(*(reply(str(n), -n * 24 * HOUR, o=o) for n, o in enumerate((2, 3, 1))))
    for sort, outputs in (("output", [3, 2, 1]), ("time", [1, 3, 2])):
        blocks = world.json(command, "--sort", sort)["blocks"]
        assert [one["output_tokens"] for one in blocks] == outputs


def test_sort_orders_windows(world):
    told(world, -48 * HOUR, 10, resets=-45 * HOUR)
    told(world, -24 * HOUR, 90, resets=-21 * HOUR)
    windows = world.json("limits", "--sort", "used")["windows"]
    assert [one["used_percentage"] for one in windows] == [90, 10]


def test_with_mostly_unpriced_responses_shares_are_of_tokens(world):
    world.write(*(reply(str(n), n, o=4500, model="mystery") for n in (1, 2)))
    world.write(reply("b", 3, o=1000, session="s2"), name="s2.jsonl")
    for command in ("limits", "blocks", "audit"):
        assert words(world, command).startswith("There is no price for 2 of 3 responses")
    assert "Session s1 was 90% of the block's recorded tokens." in words(world, "limits")


@pytest.mark.parametrize(("written", "rises"), [(1000, [20]), (400_000, [])])
def test_a_large_request_after_a_pause_explains_a_rise(world, written, rises):
    world.write(reply("a", 60, w=1000), reply("b", 4000, w=written))
    told(world, 61, 10)
    told(world, 4001, 30)
    [window] = world.json("limits")["windows"]
    assert [one["points"] for one in window["rises_without_local_activity"]] == rises


def test_what_filled_a_block_is_marked_if_it_is_a_lower_bound(world):
    world.write(reply("cut", o=100_000, stop=None))
    [row] = (one for one in world.run("limits").stdout.splitlines() if one.startswith("agent main"))
    assert "≥$1.50" in row
