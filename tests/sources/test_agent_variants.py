"""What the samples do not show: other versions' logs, and one request in two logs."""

import json
import shutil

from tests.sources.agent_samples import counted, expected, insert, install, owner, reasons
from tests.support import agents
from tokenbook.sources.drivers.zstd_lines import zstd

TIME = "2026-12-26T09:00:00Z"


def entry(output, **message):
    usage = {"input": 1, "output": output, "cacheWrite": 10, "cacheWrite1h": 4}
    message = {"role": "assistant", "model": "claude-sonnet-4-5", "usage": usage} | message
    return {"type": "message", "timestamp": TIME, "message": message}


def test_pi_counts_a_response_once_after_it_migrates_a_log(world):
    name = ".pi/agent/sessions/p/s.jsonl"
    world.write_at_home(name, entry(5))
    world.run("sync")
    world.write_at_home(name, {"type": "session", "id": "s"}, entry(5) | {"id": "0a1b2c3d"})
    assert counted(world) == (1, 1, 5, 10, 0)
    assert world.sql("SELECT cache_write_1h FROM responses") == [(4,)]


def test_pi_counts_usage_entries_and_reports_unknown_ones(world):
    kinds = enumerate(("usage", "branch_summary", "other"), 1)
    lines = [{"type": kind, "usage": {"input": 0, "output": n}} for n, kind in kinds]
    world.write_at_home(".pi/agent/sessions/p/s.jsonl", *lines)
    assert (world.totals()["output_tokens"], len(reasons(world))) == (3, 1)


def test_copilots_events_alone_give_everything(world):
    install(world, "copilot")
    for path in world.home.glob(".copilot/session-store.db*"):
        path.unlink()
    assert counted(world) == expected("copilot")


def test_copilots_totals_are_a_problem_unless_the_database_has_the_requests(world):
    install(world, "copilot")
    for path in world.home.rglob("events.jsonl"):
        lines = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join(line for line in lines if b"session.usage_record" not in line))
    older = world.other("older")
    shutil.copytree(world.home / ".copilot/session-state", older.home / ".copilot/session-state")
    assert counted(world) == expected("copilot")
    assert "only a session's totals" in reasons(older)[0]


def test_the_older_kimi_cli_is_a_problem(world):
    line = {"message": {"type": "StatusUpdate", "payload": {"token_usage": {"output": 1}}}}
    world.write_at_home(".kimi/sessions/a/b/wire.jsonl", line, line)
    [reason] = reasons(world)
    assert "older Kimi CLI" in reason


def test_openclaws_compressed_rows_and_archives_count_once(world):
    install(world, "openclaw")
    with owner(world, "openclaw") as db:
        rows = db.execute("SELECT rowid, event_json FROM transcript_events").fetchall()
        for rowid, event in rows:
            query = "UPDATE transcript_events SET event_json = NULL, event_zstd = ? WHERE rowid = ?"
            db.execute(query, (zstd.compress(event.encode()), rowid))
    assert counted(world) == expected("openclaw")
    archive = ".openclaw/agents/main/sessions/s.jsonl.reset.2026-12-26"
    world.write_at_home(archive, *(json.loads(event) for _, event in rows), entry(7))
    assert world.totals()["output_tokens"] == expected("openclaw")[2] + 7


def test_an_openclaw_subagent_joins_its_parent(world):
    install(world, "openclaw")
    with owner(world, "openclaw") as db:
        db.execute(
            "INSERT INTO session_windows (session_id, session_key, spawned_by, created_at,"
            " updated_at) VALUES ('child', 'sub', 'agent:main:main', 1798275000000, 0)"
        )
        insert(db, "transcript_events", ("child", 0, json.dumps(entry(7)), 0, None, 0, None))
    assert world.by("session") == {"a73080b2-947d-41b5-b7bb-b4a3fd3516dc": 410}


def test_a_turn_that_openclaw_ran_through_codex_counts_once(world):
    rollout = agents.ROLLOUT.replace(".codex", ".openclaw/agents/main/agent/codex-home")
    world.write_at_home(rollout, agents.meta(), agents.turn(), agents.count((10, 4, 1)))
    mirror = entry(1, idempotencyKey="codex-app-server:thread:turn:assistant")
    world.write_at_home(".openclaw/agents/main/sessions/s.jsonl", mirror)
    assert world.by("source", measure="responses") == {"codex": 1}


def test_a_cline_document_that_is_rewritten_as_it_grows(world):
    install(world, "cline")
    [path] = world.home.rglob("*xdthb.messages.json")
    document = json.loads(path.read_text())
    for length in range(len(document["messages"]) + 1):
        path.write_text(json.dumps(document | {"messages": document["messages"][:length]}))
        world.run("sync")
    assert counted(world) == expected("cline")


def test_cline_input_leaves_the_cache_out_for_anthropic(world):
    metrics = {"inputTokens": 50, "outputTokens": 2, "cacheReadTokens": 30}
    message = {"id": "m", "modelInfo": {"provider": "anthropic"}, "metrics": metrics}
    world.write_at_home(".cline/data/sessions/s/helper.messages.json", {"messages": [message]})
    assert counted(world) == (1, 50, 2, 0, 30)
    assert world.by("session") == {"s": 2}


def test_a_database_from_a_newer_sqlite_is_not_called_damaged(world):
    install(world, "opencode")
    with owner(world, "opencode") as db:
        db.execute("CREATE TABLE later (id INTEGER)")
        db.execute("PRAGMA writable_schema = ON")
        db.execute("UPDATE sqlite_master SET sql = sql || ' NEW WORDS' WHERE name = 'later'")
    [reason] = reasons(world)
    assert "may need a newer SQLite" in reason
