"""`budget`. 2026-11-01 is a Sunday."""

import json
from datetime import datetime

import pytest

from tests.support.lines import reply
from tests.support.status import configure
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.reports.answer import ask
from tokenbook.reports.registry import report_named

GROUPS = '[groups.acme]\npaths = ["/work/acme"]\n[groups.idle]\npaths = ["/nowhere"]\n'
NOVEMBER = ("--since", "2026-11", "--until", "2026-11")


def spend(usd, when, folder="shop", session="s1"):
    """Haiku 4.5 costs a dollar for a million tokens of input."""
    given = {"model": "claude-haiku-4-5", "cwd": f"/work/{folder}", "session": session}
    return reply(f"{when}{session}", f"2026-{when}:00:00Z", i=int(usd * 10**6), **given)


@pytest.fixture
def history(world):
    world.write(spend(1, "10-31T12"), spend(2, "11-01T12"), spend(4, "11-02T23"))
    acme = [spend(usd, when, "acme/api", "s2") for usd, when in ((8, "11-05T12"), (16, "11-08T01"))]
    world.write(*acme, name="s2.jsonl")


def used(data):
    return [(one["name"], one["subject"], one["used"]) for one in data["budgets"]]


def at(now, **given):
    time = int(datetime.fromisoformat(now).timestamp() * 1000)
    return ask(user_workspace().changed(clock=lambda: time), report_named("budget"), given).data()


@pytest.mark.parametrize(
    ("config", "given", "week"),
    [
        ("", {}, ("2026-11-02", 28)),
        ('week_starts = "sunday"', {}, ("2026-11-08", 16)),
        ('week_starts = "sunday"', {"timezone": "America/New_York"}, ("2026-11-08", 0)),
        ('week_starts = "tuesday"', {"timezone": "Asia/Tokyo"}, ("2026-11-03", 28)),
        ('week_starts = "tuesday"', {}, ("2026-11-03", 24)),
    ],
)
def test_a_week_starts_on_the_chosen_day(world, history, config, given, week):
    configure(world, "budget_week=25")
    world.write_config(config)
    assert used(at("2026-11-08T12:00Z", **given)) == [("week", *week)]


def test_a_budget_for_a_group_or_a_person(world, history):
    ann = world.other("ann")
    ann.write(spend(32, "11-03T12", "acme", "s3"), spend(64, "11-03T12", "else", "s4"))
    world.run("merge", ann.dump())
    subjects = ["", 'group = "ACME"', 'person = "Ann"', 'person = "ann"\ngroup = "acme"']
    world.write_config(
        GROUPS + "".join(f"[[budgets]]\nusd_per_month = 60\n{s}\n" for s in subjects)
    )
    found = at("2026-11-20T12:00Z")["budgets"]
    assert [(one["group"], one["person"], one["used"], one["exceeded"]) for one in found] == [
        (None, None, 126, True),
        ("ACME", None, 56, False),
        (None, "Ann", 96, True),
        ("acme", "ann", 32, False),
    ]
    world.run("budget", "--on", "2026-11", "--check", "--where", "group=acme")
    world.run("budget", "--on", "2026-11", "--check", "--where", "person=ann", code=1)
    assert "for person bob" in world.run("budget", "--where", "person=bob", code=2).stderr


def test_a_budget_for_a_repo_or_for_all_of_an_owners(world):
    for usd, name in ((1, "Acme/API"), (2, "acme/web"), (4, "other/api")):
        git = world.root / name / ".git"
        git.mkdir(parents=True)
        (git / "config").write_text(f'[remote "origin"]\nurl = git@example.com:{name}.git\n')
        line = spend(usd, "11-05T12", session=f"s{usd}") | {"cwd": str(git.parent)}
        world.write(line, name=f"s{usd}.jsonl")
    repos = ("acme/api.git", "ACME/*", "acme/apj")
    world.write_config("".join(f'[[budgets]]\nusd_per_day = 3\nrepo = "{one}"\n' for one in repos))

    def amounts(*words):
        return [one["used"] for one in world.json("budget", "--on=2026-11-05", *words)["budgets"]]

    assert amounts() == [1, 3, None]
    assert amounts("--where", "repo=acme/web") == [3]


def test_money_settings_do_not_touch_a_budget(world, history):
    money = 'currency = "EUR"\ndiscount = "50%"\n[rates.EUR]\n"2020-01" = 0.9\n'
    world.write_config(money + "[[budgets]]\nusd_per_month = 30")
    said = world.run("budget", "--on", "2026-11", "--check", code=1).stdout
    assert "$30.00" in said and "dollars at list price" in said and "€" not in said


def test_the_same_budget_in_both_files_is_one(world, history):
    configure(world, "budget_day=3.5")
    world.write_config("[[budgets]]\nusd_per_day = 3.50\nusd_per_week = 3.5")
    assert [one["name"] for one in world.json("budget")["budgets"]] == ["day", "week"]


@pytest.mark.parametrize("typed", ["2026-11-05", "2026/11/5", "20261105", " 2026.11.05 "])
def test_on_a_day_each_period_is_whole(world, history, typed):
    configure(world, "budget_context=50\nbudget_session=20\nbudget_day=9\nbudget_week=9")
    world.write_config("[[budgets]]\nusd_per_month = 99")
    assert used(world.json("budget", "--on", typed)) == [
        ("session", "s2", 24),
        ("day", "2026-11-05", 8),
        ("week", "2026-11-02", 28),
        ("month", "2026-11", 30),
    ]


def test_a_month_has_each_of_its_days(world, history):
    configure(world, "budget_day=4\nbudget_week=100")
    data = world.json("budget", "--on", "2026-11")
    assert data == world.json("budget", *NOVEMBER) and len(data["budgets"]) == 30 + 6
    over = [one["subject"] for one in data["budgets"] if one["exceeded"]]
    assert over == ["2026-11-02", "2026-11-05", "2026-11-08"]
    assert used(data)[30] == ("week", "2026-10-26", 3)
    said = world.run("budget", *NOVEMBER, "--check", code=1).stdout
    assert "exceeded in 3 of 30 days" in said and "exceeded in 0 of 6 weeks" in said
    assert "$28.00" in said and "2026-11-03" not in said
    world.run("budget", "--since", "2026-11-09", "--check")


def test_a_range_is_cut_to_the_history_and_to_today(world, history):
    configure(world, "budget_month=5")
    data = at("2026-11-20T12:00Z", since="1990-01", until="2999-12")
    assert used(data) == [("month", "2026-10", 1), ("month", "2026-11", 30)]
    assert "The history begins on 2026-10-31." in data["notes"]
    [early] = world.json("budget", "--on", "2026-09-30")["budgets"]
    assert (early["used"], early["why_unknown"]) == (None, "before_history")


def test_a_name_that_matches_nothing_is_not_a_safe_zero(world, history):
    subjects = ['person = "nobody"', 'group = "idle"', 'group = "acme"']
    world.write_config(GROUPS + "".join(f"[[budgets]]\nusd_per_day = 1\n{s}\n" for s in subjects))
    done = world.run("budget", "--json")
    found = [(one["used"], one["why_unknown"]) for one in json.loads(done.stdout)["budgets"]]
    assert found == [(None, "matches_nothing"), (None, "matches_nothing"), (0, None)]
    assert "person nobody matches no response" in done.stderr and "acme" not in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--on 2999-01-01", "in the future"),
        ("--on 9999-12", "in the future"),
        ("--since 2998-01", "in the future"),
        ("--on November", "not a date"),
        ("--on 2026-02-30", "not a date"),
        ("--on 2026-11 --since 7d", "without --since"),
    ],
)
def test_a_period_that_cannot_be_looked_at(world, history, words, message):
    configure(world, "budget_day=1")
    assert message in world.run("budget", *words.split(), code=2).stderr


def test_a_mistake_in_the_config_fails_the_check(world, history):
    world.write_config("[[budgets]]\nusd_per_wek = 1")
    assert "usd_per_week" in world.run("budget", "--check", code=1).stderr
