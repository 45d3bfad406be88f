"""What is dated in the future is counted on its day, and is never taken for the present."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.lines import millis, reply
from tokenbook.core.errors import BadInput
from tokenbook.engine.book.periods import typed_span
from tokenbook.frontends.context_stats.main import run
from tokenbook.model.records import NEVER

MINUTE, HOUR, DAY = 60, 3600, 86_400
YEAR = 365 * DAY


def work(world, session, *ahead):
    """A response of $0.015 at each of these seconds from now."""
    times = [(datetime.now(UTC) + timedelta(seconds=seconds)).isoformat() for seconds in ahead]
    lines = [reply(f"{session}{n}", at, o=1000, session=session) for n, at in enumerate(times)]
    world.write(*lines, name=f"{session}.jsonl")
    return times


@pytest.fixture
def times(world):
    work(world, "present", -2 * MINUTE, -MINUTE)
    return work(world, "ahead", YEAR, YEAR + MINUTE)


def test_it_is_counted_on_its_day_and_reported(world, times):
    report = world.json("daily")
    assert report["rows"][-1]["day"] == times[-1][:10]
    assert (report["totals"]["responses"], report["future_responses"]) == (4, 2)
    assert world.json("daily", "--session", "present")["future_responses"] == 0
    for command in (["daily"], ["blocks"], ["limits"], ["session", "ahead"], ["report"]):
        assert "Dated in the future: 2 responses" in world.run(*command).output


def test_it_is_not_the_newest_or_recent(world, times, capsys):
    assert world.json("session")["rows"][0]["session"] == "present"
    run(["sessions"])
    assert [line for line in capsys.readouterr().out.splitlines() if line[0] != " "] == ["present"]


def test_it_is_in_no_budget_of_today(world):
    work(world, "ahead", YEAR)
    (world.claude / "statusline.conf").write_text("budget_day=0.01\nbudget_month=0.01\n")
    world.run("budget", "--check", code=0)


def test_it_has_no_active_block(world, times):
    present, ahead = world.json("blocks")["blocks"]
    assert (present["is_active"], present["is_future"]) == (True, False)
    assert (ahead["is_active"], ahead["is_future"], ahead["projected_usd"]) == (False, True, None)
    assert world.json("limits")["last_block"]["sessions"][0]["name"] == "present"


def test_it_sets_no_pace_for_the_current_block(world):
    work(world, "s1", -MINUTE, 2 * HOUR)
    [block] = world.json("blocks")["blocks"]
    assert (block["is_active"], block["projected_usd"]) == (True, None)


def test_with_no_other_it_is_shown_and_marked(world):
    work(world, "ahead", YEAR)
    assert "Dated in the future: 1 response." in world.run("session").output
    assert "No block has begun yet" in world.run("limits").output


def test_a_clock_that_is_a_little_fast_is_believed(world):
    work(world, "present", -MINUTE)
    work(world, "fast", 3 * MINUTE)
    assert world.json("session")["rows"][0]["session"] == "fast"
    assert world.json("daily")["future_responses"] == 0


@pytest.mark.parametrize(
    ("since", "until", "span"),
    [
        (None, None, None),
        ("7d", None, (millis(-7 * DAY), millis(10 * MINUTE))),
        (" 12H", None, (millis(-12 * HOUR), millis(10 * MINUTE))),
        ("today", None, (millis(-12 * HOUR), millis(12 * HOUR))),
        ("yesterday", None, (millis(-36 * HOUR), millis(12 * HOUR))),
        ("2026-12-20", None, (millis(-12 * HOUR), NEVER)),
        (datetime(2026, 12, 20, 13), None, (millis(HOUR), NEVER)),
        ("7d", "2026-12-22", (millis(-7 * DAY), millis(60 * HOUR))),
        (None, "1h", (0, millis(-HOUR))),
    ],
)
def test_a_span_that_is_counted_back_from_now_ends_now(since, until, span):
    assert typed_span(since, until, UTC, millis(0)) == span


def test_a_bad_time_says_which_it_was():
    with pytest.raises(BadInput, match="'soon' is not a date") as caught:
        typed_span("7d", "soon", UTC, millis(0))
    assert caught.value.option == "--until"
