"""A plan's billing cycle, in `monthly` and the overview."""

import time
from datetime import datetime

import pytest

from tests.reports.test_budget import spend
from tests.support import agents
from tests.support.lines import millis, reply
from tests.support.site import serving

PLAN = "[plan]\nusd_per_month = 200\nrenews_on = 14\n"


@pytest.fixture
def now(monkeypatch):
    def set_to(when):
        seconds = int(datetime.fromisoformat(f"{when}:00Z").timestamp())
        monkeypatch.setattr(time, "time_ns", lambda: seconds * 10**9)

    set_to("2026-11-24T00")
    return set_to


@pytest.fixture
def history(world, now):
    """$90 in the first ten of the cycle's 30 days."""
    days = {"11-13T23": 50, "11-14T00": 20, "11-17T12": 30, "11-23T12": 40}
    world.write(*(spend(usd, when) for when, usd in days.items()))
    world.write_config(PLAN)


def plan(world, *args):
    return world.json("overview", *args)["plan"]


def said(world, *args):
    return " ".join(world.run(*args).stdout.split())


def test_the_cycle_against_the_fee(world, history):
    found = plan(world)
    assert (found["first_day"], found["last_day"]) == ("2026-11-14", "2026-12-13")
    assert (found["used_usd"], found["share_of_fee"], found["projected_usd"]) == (90, 0.45, 270)
    for command in ("monthly", "overview"):
        text = said(world, command)
        assert "$90.00 45% of the fee" in text and "Projection ~$270.00 ~135% of the fee" in text
    assert "fee" not in said(world, "daily") and "plan" not in world.json("daily")


def test_monthly_has_the_same_data(world, history):
    assert world.json("monthly")["plan"] == plan(world)
    world.write_config("")
    assert world.json("monthly")["plan"] is plan(world) is None


@pytest.mark.parametrize(
    ("renews_on", "today", "first", "last"),
    [
        (31, "2027-02-27", "2027-01-31", "2027-02-27"),
        (31, "2027-02-28", "2027-02-28", "2027-03-30"),
        (31, "2027-03-30", "2027-02-28", "2027-03-30"),
        (31, "2027-05-01", "2027-04-30", "2027-05-30"),
        (30, "2028-02-28", "2028-01-30", "2028-02-28"),
        (29, "2028-02-29", "2028-02-29", "2028-03-28"),
        (29, "2027-03-01", "2027-02-28", "2027-03-28"),
        (14, "2027-01-13", "2026-12-14", "2027-01-13"),
        (1, "2026-12-31", "2026-12-01", "2026-12-31"),
    ],
)
def test_a_short_month_renews_on_its_last_day(world, now, renews_on, today, first, last):
    world.write_config(PLAN.replace("14", str(renews_on)))
    now(f"{today}T12")
    found = plan(world)
    assert (found["first_day"], found["last_day"], found["used_usd"]) == (first, last, 0)


@pytest.mark.parametrize(("zone", "usd"), [("Europe/Paris", 140), ("America/New_York", 70)])
def test_it_renews_at_local_midnight(world, history, zone, usd):
    assert plan(world, "--timezone", zone)["used_usd"] == usd


def test_only_what_the_plan_pays_for_counts(world, history):
    for name, usd in (("ann", 80), ("laptop", 7)):
        other = world.other(name)
        other.write(spend(usd, "11-20T12", session=name))
        world.run("merge", other.dump())
    at = datetime.fromisoformat("2026-11-20T12:00Z").timestamp() - millis(0) / 1000
    used = agents.count((1000, 400, 100), at=at)  # $0.0062
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), used)
    sold = ("gpt-5", "us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5@20251001")
    world.append(*(reply(model, at, i=10**5, model=model) for model in sold))
    world.append(reply("dated", at, i=10**6, model="claude-haiku-4-5-20251001"))
    world.append(spend(60, "11-30T12"))
    found = plan(world)
    left_out = {why: one["responses"] for why, one in found["left_out"].items()}
    assert found["used_usd"] == 91
    assert left_out == {"other_people": 2, "other_agents": 1, "other_sellers": 3, "future": 1}
    assert "$60.00 dated in the future; $87.00 from other machines" in said(world, "monthly")

    world.write_config(f'{PLAN}[people]\nme = ["{world.root.name}", "Laptop"]')
    found = plan(world)
    assert (found["used_usd"], found["machines"]) == (98, ["laptop", world.root.name])
    world.write_config(f'{PLAN}source = "codex"')
    assert plan(world)["used_usd"] == pytest.approx(0.0062)


def test_filters_do_not_narrow_it_and_other_logs_do_not_show_it(world, history):
    for words in ("--where model=none", "--since 2026-11-20", "--source claude"):
        assert plan(world, *words.split())["used_usd"] == 90
        assert "do not change the plan" in said(world, "monthly", *words.split())
    ann = world.other("ann")
    ann.write(spend(80, "11-20T12", session="ann"))
    for words in (["--claude-dir", ann.claude], ["--source", "codex"]):
        assert plan(world, *words)["used_usd"] is None
        assert "your own Claude Code logs" in said(world, "monthly", *words)
    assert plan(world)["used_usd"] == 90


def test_it_is_never_the_billed_amount(world, history):
    world.write_config(f'currency = "EUR"\ndiscount = "50%"\n[rates]\nEUR = 0.8\n{PLAN}')
    assert "$90.00 45% of the fee" in said(world, "monthly")


def test_with_too_little_there_is_no_projection(world, history, now):
    for when, reason in (("11-16T23", "too_early"), ("11-22T00", "too_few_days")):
        now(f"2026-{when}")
        found = plan(world)
        assert (found["projected_usd"], found["projection_withheld"]) == (None, reason)
    assert "fewer than 3 days of the cycle have responses" in said(world, "monthly")


def test_a_newcomers_pace_is_from_the_first_response(world, now):
    world.write(*(spend(10, f"11-{day}T12") for day in (20, 21, 23)))
    world.write_config(PLAN)
    assert plan(world)["projected_usd"] == 30 / 4 * 24
    world.append(spend(1, "10-20T12"))
    assert plan(world)["projected_usd"] == 30 / 10 * 30


def test_unpriced_and_unfinished_responses_make_a_lower_bound(world, history):
    when = "2026-11-20T12:00:00Z"
    world.append(reply("cut", when, stop=None), reply("new", when, i=9, model="claude-opus-99"))
    text = said(world, "monthly")
    assert "≥$90.00 ≥45% of the fee" in text and "the projection is too low" in text
    world.append(*(reply(n, when, i=9, model="claude-opus-99") for n in range(5)))
    found = plan(world)
    assert (found["is_lower_bound"], found["projection_withheld"]) == (True, "unpriced")


def test_the_site_shows_a_plan_as_soon_as_it_is_saved(world):
    world.write(reply(o=1000))
    world.run("sync")
    with serving(world) as site:
        assert "billing cycle" not in site.get("/?since=all").text
        world.write_config(PLAN)
        assert "$200.00" in site.get("/?since=all").text


def test_a_report_is_not_saved_over_the_config(world, history):
    world.run("monthly", "-o", world.data / "config.toml", code=1)
    assert (world.data / "config.toml").read_text() == PLAN
