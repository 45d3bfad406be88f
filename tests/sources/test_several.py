"""Several agents in one ledger."""

import json
import time

import pytest

from scripts import agents_table
from tests.support import agents
from tests.support.lines import millis, reply
from tests.support.status import configure, payload, segment


@pytest.fixture(autouse=True)
def three_agents(world):
    world.write(reply(at=-60, o=7))
    agents.write_both(world)


def test_usage_covers_every_source_unless_told_otherwise(world):
    assert world.by("source") == {"claude": 7, "codex": 100, "gemini": 30}
    assert world.totals("--source", "Codex")["cost_usd"] == 0.0062
    assert world.totals("--source", "gemini", "--source", "claude")["output_tokens"] == 37
    assert world.by("source", "--claude-dir", world.claude) == {"claude": 7}
    report = world.run("report").stdout
    assert "gpt-5.5" in report and "This covers only Claude Code and Codex CLI." in report
    export = world.run("export", "g1").stdout
    assert "Why was the cache rebuilt?" in export and "What used up" not in export
    assert "gpt-5.5" not in world.run("report", "--source", "claude").stdout


def test_a_session_is_claudes_unless_another_is_named(world):
    assert world.json("session")["session"] == "s1"
    assert world.json("session", "--source", "gemini")["session"] == "g1"
    assert world.json("session", agents.uuid7(0)[:6])["totals"]["output_tokens"] == 100
    rollout = world.home / agents.ROLLOUT
    assert world.json("session", "--source", "codex", "--file", rollout)["totals"]["responses"] == 1


def test_claudes_figures_never_include_the_others(world):
    now = time.time() - millis(0) / 1000
    world.write(reply(at=now, o=10_000))  # $0.15
    world.write_at_home(agents.CHAT, agents.header("s1"), agents.message(at=now, output=10**6))
    change = {"ts": millis(-99), "mode": "full"}
    (world.claude / ".caveman-mode-log.jsonl").write_text(json.dumps(change) + "\n")
    world.run("sync")

    assert world.json("session", "s1")["totals"]["output_tokens"] == 10_000
    assert world.json("modes", "--all")["output_tokens"] == 10_000
    assert world.by("mode") == {"full": 10_000, None: 1_000_100}
    assert world.json("audit")["totals"]["itemised_usd"] == 0.15
    assert "$0.15" in segment(world, "today", payload())
    configure(world, "budget_day=1")
    world.run("budget", "--check")


def test_an_empty_source_says_where_it_looked(world):
    run = world.run("daily", "--source", "codex", CODEX_HOME=str(world.root / "none"))
    assert "(no such folder)" in run.stderr and "CODEX_HOME" in run.stderr


def test_the_demo_reads_none_of_them(world):
    rows = json.loads(world.run("demo", "usage", "--by", "source", "--json").stdout)["rows"]
    assert [row["source"] for row in rows] == ["claude"]


def test_the_manuals_table_of_agents_follows_the_registry():
    assert agents_table.PAGE.read_text(encoding="utf-8") == agents_table.page(), (
        "run: make reference"
    )
