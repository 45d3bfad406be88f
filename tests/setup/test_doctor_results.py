"""`doctor` checks what the hooks and the telemetry achieve, not that they are there."""

import json
import os
import shutil
import sys
import time
from datetime import UTC, datetime

import pytest

import tokenbook
from tests.support.events import body, event
from tests.support.lines import reply
from tests.support.receiver import choose_port, post
from tests.support.world import posix_only
from tokenbook.ledger.db.database import open_ledger
from tokenbook.ledger.exchange.telemetry import receive
from tokenbook.sources.claude.telemetry import events_in
from tokenbook.statusline import receiver_files


def findings(world, area, code):
    checks = json.loads(world.run("doctor", "--json", code=code).stdout)["checks"]
    return [(one["status"], one["finding"], one["fix"]) for one in checks if one["area"] == area]


def ago(minutes):
    return datetime.fromtimestamp(time.time() - 60 * minutes, UTC).isoformat()


@pytest.fixture
def older_copy(world):
    """This program without its last schema step."""
    package = world.root / "older/tokenbook"
    shutil.copytree(os.path.dirname(tokenbook.__file__), package)
    max(package.glob("ledger/db/schema/*.sql")).unlink()
    return f"PYTHONPATH={package.parent} {sys.executable} -P -m tokenbook"


@posix_only
@pytest.mark.parametrize("part", ["hooks", "statusLine"])
def test_an_older_copy_that_refuses_the_ledger_is_a_failure(world, older_copy, part):
    world.write(reply(o=5))
    world.run("install")
    world.run("sync")
    path = world.claude / "settings.json"
    older = {
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": f"{older_copy} hook"}]}]},
        "statusLine": {"type": "command", "command": f"{older_copy} statusline"},
    }
    path.write_text(json.dumps(json.loads(path.read_text()) | {part: older[part]}))
    [(status, finding, fix)] = findings(world, "Hooks", 1)
    assert (status, fix) == ("failed", "tokenbook install")
    assert "cannot open this ledger" in finding and "written by a newer tokenbook" in finding


@posix_only
def test_an_older_copys_mcp_server_is_a_failure_that_install_mends(world):
    world.run("install", "--mcp")
    path, older = world.claude / ".claude.json", world.root / "tokenbook"
    older.write_text("#!/bin/sh\necho too old >&2\n")
    older.chmod(0o700)
    installed = path.read_text()
    entry = {"command": str(older), "args": ["mcp"]}
    path.write_text(json.dumps({"mcpServers": {"tokenbook": entry}}))
    status, finding, fix = findings(world, "MCP server", 1)[-1]
    assert (status, fix) == ("failed", "tokenbook install") and "too old" in finding
    world.run("install")
    now, then = (
        json.loads(one)["mcpServers"]["tokenbook"] for one in (path.read_text(), installed)
    )
    assert now["command"] == then["command"]


@posix_only
def test_another_copy_that_works_passes_and_another_ledger_is_named(world):
    world.write(reply(o=5))
    world.run("install")
    path = world.claude / "settings.json"
    command = f"TOKENBOOK_HOME={world.root}/other {sys.executable} -m tokenbook hook"
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"hooks": hooks}))
    warning, passed = findings(world, "Hooks", 0)
    assert f"fill the ledger in {world.root}/other" in warning[1] and passed[0] == "ok"
    assert not (world.root / "other").exists()


def test_responses_without_an_event_are_a_gap(world):
    def heard(name, minutes):
        with open_ledger(str(world.ledger)) as ledger:
            receive(ledger, events_in(body(event(name, ago(minutes), o=5, cost_usd=0.1)), print), 1)

    choose_port(world)
    world.run("install", "--telemetry")
    os.utime(world.data / "telemetry.token", (time.time() - 3600,) * 2)
    world.write(reply("before", ago(90), o=5, session="old"), name="old.jsonl")
    world.write(reply("a", ago(50), o=5))
    world.run("sync")
    heard("a", 50)
    assert [status for status, *_ in findings(world, "Telemetry", 0)] == ["ok"]

    world.append(reply("b", ago(40), o=5), reply("c", ago(30), o=5), reply("now", ago(0), o=5))
    status, finding, _ = findings(world, "Telemetry", 1)[-1]
    assert status == "failed" and "no event came for 2 responses" in finding
    report = world.run("daily", "--json")
    assert "no event came for 2 responses" in report.stderr
    assert json.loads(report.stdout)["responses_without_event"] == 2
    assert "no event" not in world.run("daily", "--session", "old").stderr
    heard("now", 0)
    status, finding, _ = findings(world, "Telemetry", 0)[-1]
    assert status == "warning" and "2 responses" in finding and "have come again" in finding


def test_an_install_that_starts_no_receiver_is_a_failure(world):
    choose_port(world)
    world.run("install", "--telemetry")
    (world.data / "telemetry.port").unlink()
    status, finding, _ = findings(world, "Telemetry", 1)[0]
    assert status == "failed" and "no receiver is running" in finding
    port = world.env.pop("TOKENBOOK_OTLP_PORT")
    assert "start the telemetry receiver" in world.run("install").stdout  # as after any upgrade
    assert (world.data / "telemetry.port").read_text() == port


def test_a_hook_starts_the_receiver_and_uninstall_ends_it(world):
    choose_port(world)
    world.run("install", "--telemetry")
    world.env["TOKENBOOK_BACKGROUND_SYNC"] = "1"
    try:
        world.start("hook", stdin=-1).communicate(b'{"hook_event_name": "SessionStart"}', 60)
        assert post(world, body(event("a", o=5))).status == 200
        assert world.totals()["output_tokens"] == 5
        os.utime(lock := world.data / receiver_files.LOCK, (1, 1))  # it began before an upgrade
        world.start("hook", stdin=-1).communicate(b'{"prompt": "go"}', 60)
        assert post(world, body(event("b", o=5))).status == 200 and lock.stat().st_mtime > 1
    finally:
        world.run("uninstall")
    receiver_files.wait_until(str(world.data), runs=False)
    assert not receiver_files.is_running(str(world.data))


def test_a_model_in_use_that_has_no_price_is_a_warning(world):
    world.run("install")
    world.run("sync")
    world.write(reply("a", ago(5), o=5), reply("b", ago(1), o=5, model="claude-new-9"))
    status, finding, _ = findings(world, "Prices", 0)[-1]
    assert status == "warning" and "claude-new-9 has no price for 1 response " in finding


def test_the_status_line_is_redrawn_while_a_subagent_works(world):
    world.run("install")
    path = world.claude / "settings.json"
    settings = json.loads(path.read_text())
    assert settings["statusLine"].pop("refreshInterval") == 5
    path.write_text(json.dumps(settings))
    assert "stands still" in findings(world, "Claude Code settings", 0)[-1][1]
