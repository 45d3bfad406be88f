"""Budgets inside a session: in the hooks' messages and in the status line."""

import pytest

from tests.support.hooks import event, make_it_noon, now, send
from tests.support.lines import reply
from tests.support.status import configure, line, payload, segment

ACME = '[groups.acme]\npaths = ["/work/acme"]\n[[budgets]]\ngroup = "acme"\nusd_per_week = 2\n'
CROSSED = "$3.00 / $2.00 budget this week for group acme"


@pytest.fixture
def history(world, monkeypatch):
    """$1.50 in the shop, and $3 for acme."""
    make_it_noon(world, monkeypatch)
    world.write(reply("a", now(), o=100_000))
    world.write(reply("b", now(), o=200_000, session="s2", cwd="/work/acme"), name="s2.jsonl")


def told(world, session="s1", **fields):
    answer = send(world, event(world, "Stop", session_id=session, **fields))
    return answer and answer["systemMessage"]


def shown(world, session="s1", folder="/work/shop"):
    place = {"current_dir": folder, "project_dir": folder}
    lines = line(world, payload(session_id=session, workspace=place)).splitlines()
    return lines[-1].partition("⚠ ")[2] or None


def test_a_weekly_budget(world, history):
    configure(world, "budget_week=4")
    assert told(world) == "tokenbook: $4.50 / $4.00 budget this week, at list price."
    assert told(world) is None
    world.run("sync")
    assert shown(world) == "$4.50 / $4.00 budget this week"


def test_a_group_warns_only_its_own_sessions(world, history):
    world.write_config(ACME)
    assert told(world) is None
    assert told(world, "s2") == f"tokenbook: {CROSSED}, at list price."
    assert told(world, "s2") is None
    world.run("sync")
    assert shown(world) is None
    assert shown(world, "s2", "/tmp") == shown(world, "new", "/work/acme") == CROSSED
    configure(world, "show_mi=false")  # context-stats' line
    assert shown(world, "s2") == CROSSED
    world.write_config(ACME.replace("= 2", "= 20"))
    world.run("sync")
    assert shown(world, "s2") is None


def test_a_person_warns_only_that_person(world, history):
    ann = world.other("ann")
    ann.write(reply("c", now(), o=400_000, session="s3"))
    world.run("merge", ann.dump())
    budgets = "".join(f'[[budgets]]\nperson = "{who}"\nusd_per_day = 1\n' for who in ("ann", "me"))
    world.write_config(f'[people]\nme = ["{world.root.name}"]\n{budgets}')
    mine = "$4.50 / $1.00 budget today for person me"
    assert told(world) == f"tokenbook: {mine}, at list price."
    world.run("sync")
    assert shown(world) == mine


def test_a_warning_ends_with_its_period(world, history):
    world.write_config(ACME)
    world.run("sync")
    [summary] = world.data.rglob("summary.json")
    summary.write_text(summary.read_text().replace('"end":', '"end":1,"was":'))
    assert shown(world, "s2") is None


@pytest.mark.parametrize("config", ["discount = 10", "[[budgets]]\nusd_per_day = -1", "[budgets"])
def test_a_mistake_in_the_config_silences_nothing_else(world, history, config):
    world.write_config(config)
    configure(world, "budget_day=4\nsession_summary=true")
    first, *rest = told(world).splitlines()
    assert first == "tokenbook: $4.50 / $4.00 budget today, at list price."
    assert ["not every budget is being checked" in one for one in rest] == [True] * (
        "budgets" in config
    )
    assert told(world) is None
    assert "config.toml" not in send(world, event(world, "SessionStart"))["systemMessage"]
    send(world, event(world, "SessionEnd"))
    assert ("config.toml has a mistake" in shown(world)) == ("budgets" in config)
    assert "$4.50" in segment(world, "today", payload(cost=1.5))


def test_a_missing_exchange_rate_silences_nothing(world, history):
    world.write_config(f'currency = "EUR"\n[rates.EUR]\n"2020-01" = 0.9\n{ACME}')
    assert CROSSED in told(world, "s2")
    world.run("sync")
    assert shown(world, "s2") == CROSSED


def test_today_and_its_budget_are_one_figure(world, history):
    configure(world, "segments=today\nbudget_day=5\nbudget_week=5")
    world.run("sync")
    line(world, payload(cost=0))
    # The ledger has $1.50 of this session's $7.45, and $3 of another.
    assert line(world, payload(cost=7.45)).splitlines() == [
        "today $10.45",
        "⚠ $10.45 / $5.00 budget today, $10.45 / $5.00 budget this week",
    ]
