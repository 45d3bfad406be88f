"""SQLite's work, counted in its own steps, grows no faster than the number of sessions."""

import sqlite3

import pytest

from tests.support.events import event, merge
from tests.support.lines import millis, reply


@pytest.fixture
def steps(monkeypatch):
    connect, taken = sqlite3.connect, []

    def counting(*args, **options):
        db = connect(*args, **options)
        db.set_progress_handler(lambda: taken.append(None), 10)
        return db

    monkeypatch.setattr(sqlite3, "connect", counting)
    return taken


@pytest.mark.parametrize("report", ["daily", "daily --since 2026-12-20", "audit"])
def test_reports_on_sessions_with_counters(world, steps, report):
    def work(count):
        user = world.other(str(count))
        for n in range(count):
            counter = {"type": "cost-state", "sessionId": f"s{n}", "totalCostUSD": 0.5}
            counter["startTime"] = millis(n)
            user.write(reply(str(n), n + 1, o=9, session=f"s{n}"), counter, name=f"s{n}.jsonl")
        user.run("sync")
        steps.clear()
        user.run(*report.split())
        return len(steps)

    assert 0 < work(200) <= 5 * work(50)


@pytest.mark.parametrize(
    "report",
    ["whatif --model all=claude-haiku-4-5", "advise", "cache", "audit", "prompts", "overview"],
)
def test_reports_on_many_people(world, steps, report):
    def work(count):
        lead = world.other(str(count))
        people = ({"session": f"s{n}", "user.email": f"p{n}@example.com"} for n in range(count))
        merge(lead, *(event(str(n), n, o=9, cost_usd=0.5, **one) for n, one in enumerate(people)))
        steps.clear()
        lead.run(*report.split(), "--since", "2020-01-01")
        return len(steps)

    assert 0 < work(200) <= 5 * work(50)


def test_a_repeat_does_not_look_at_the_sessions_that_did_not_change(world, monkeypatch):
    connect, statements = sqlite3.connect, []

    def tracing(*args, **options):
        db = connect(*args, **options)
        db.set_trace_callback(statements.append)
        return db

    for n in range(30):
        counter = {"type": "cost-state", "sessionId": f"s{n}", "totalCostUSD": 0.5}
        counter["startTime"] = millis(-n * 86_400)
        world.write(reply(str(n), 1 - n * 86_400, session=f"s{n}"), counter, name=f"s{n}.jsonl")
    world.run("daily")
    world.append(reply("new", 9, session="s0"), name="s0.jsonl")
    monkeypatch.setattr(sqlite3, "connect", tracing)
    assert world.json("daily")["unitemised_usd"] == 15
    assert 0 < sum("sum(input)" in statement for statement in statements) < 10
