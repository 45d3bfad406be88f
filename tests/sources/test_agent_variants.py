"""What the samples do not show: other versions' logs, and one request in two logs."""

import json
import shutil

import pytest

from tests.sources.agent_samples import counted, expected, insert, install, owner, reasons
from tests.support import agents
from tests.support.world import DATA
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


def test_copilots_totals_count_only_where_the_database_lacks_the_requests(world):
    install(world, "copilot")
    for path in world.home.rglob("events.jsonl"):
        lines = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join(line for line in lines if b"session.usage_record" not in line))
    older = world.other("older")
    shutil.copytree(world.home / ".copilot/session-state", older.home / ".copilot/session-state")
    assert counted(world) == counted(older) == expected("copilot")


def shutdown(time, requests, prompt, output, model="claude-sonnet-4.5"):
    usage = {"inputTokens": prompt, "outputTokens": output}
    metrics = {model: {"requests": {"count": requests}, "usage": usage}}
    return {"type": "session.shutdown", "timestamp": time, "data": {"modelMetrics": metrics}}


def test_copilots_totals_are_not_one_long_prompt_and_may_start_again(world):
    replied = {"type": "assistant.message", "timestamp": "2026-09-14T12:00:00Z"}
    events = [
        replied,
        shutdown("2026-09-15T12:00:00Z", 10, 1_000_000, 10),
        shutdown("2026-09-16T12:00:00Z", 10, 1_000_000, 10),
        shutdown("2026-09-17T12:00:00Z", 2, 1001, 7),
    ]
    world.write_at_home(".copilot/session-state/s/events.jsonl", *events)
    assert world.by("day", measure="input_tokens") == {"2026-09-14": 1_000_000, "2026-09-17": 1001}
    assert counted(world)[0] == 12
    assert world.totals()["cost_usd"] == pytest.approx(1_001_001 * 3e-6 + 17 * 15e-6)


def test_copilots_billed_credits_are_the_cost_of_a_model_without_a_price(world):
    usage = {"model": "new", "inputTokens": 5, "outputTokens": 1}
    usage["copilotUsage"] = {"totalNanoAiu": 25 * 10**9}
    record = {"type": "session.usage_record", "timestamp": TIME, "data": {"usage": usage}}
    world.write_at_home(".copilot/session-state/s/events.jsonl", record)
    assert world.totals()["cost_usd"] == 0.25


def test_kimi_takes_a_model_from_its_alias_only_without_a_request(world):
    def record(time, alias):
        usage = {"inputOther": 1, "output": time}
        return {"type": "usage.record", "model": alias, "usage": usage, "time": time * 10**11}

    request = {"type": "llm.request", "model": "kimi-k2.5", "modelAlias": "mine"}
    lines = [record(10, "moonshot-ai/kimi-k2.6"), request, record(11, "mine")]
    world.write_at_home(".kimi-code/sessions/wd/session_s/agents/main/wire.jsonl", *lines)
    assert world.by("model") == {"kimi-k2.6": 10, "kimi-k2.5": 11}


PI_PARENT = ".pi/agent/sessions/p/2026-12-26T08-00-00-000Z_parent"


def tool_result(output, **details):
    usage = {"input": 0, "output": output}
    return entry(
        0, role="toolResult", model=None, toolName="subagent", usage=usage, details=details
    )


@pytest.mark.parametrize("is_named", [False, True])
def test_a_pi_tools_sum_of_subagents_with_logs_is_not_counted_again(world, is_named):
    child = f"{PI_PARENT}/run/run-0/session.jsonl"
    world.write_at_home(child, entry(5))
    details = {"results": [{"sessionFile": f"/elsewhere/{child}"}]} if is_named else {}
    world.write_at_home(f"{PI_PARENT}.jsonl", entry(100), tool_result(5, **details))
    assert world.by("session") == {"parent": 105}
    assert not world.totals()["is_lower_bound"]


def test_a_pi_subagent_without_a_log_counts_from_the_result_or_is_missing(world):
    gone = {"sessionFile": f"/{PI_PARENT}/run/run-0/session.jsonl"}
    unlogged = {"model": "claude-haiku-4-5", "usage": {"input": 0, "output": 7, "cost": 0}}
    world.write_at_home(f"{PI_PARENT}.jsonl", entry(100), tool_result(12, results=[gone, unlogged]))
    assert world.by("model") == {"claude-sonnet-4-5": 100, "claude-haiku-4-5": 7}
    assert world.totals()["is_lower_bound"]


@pytest.mark.parametrize("folder", ["~/logs", "{home}/logs"])
def test_pis_setting_for_its_folder_is_followed(world, folder):
    world.write_at_home(".pi/agent/settings.json", {"sessionDir": folder.format(home=world.home)})
    world.write_at_home("logs/s.jsonl", entry(5))
    world.write_at_home(".pi/agent/sessions/p/older.jsonl", entry(7))
    assert world.by("source") == {"pi": 12}


@pytest.mark.parametrize("settings", [".pi/agent/settings.json", "shop/.pi/settings.json"])
def test_pis_folder_in_a_project_is_found_there_and_then_remembered(world, monkeypatch, settings):
    world.write_at_home(settings, {"sessionDir": ".pi/sessions"})
    log = world.write_at_home("shop/.pi/sessions/s.jsonl", entry(5))
    monkeypatch.chdir(log.parent)
    assert world.by("source") == {"pi": 5}
    monkeypatch.chdir(world.root)
    world.write_at_home("shop/.pi/sessions/later.jsonl", entry(7))
    assert world.by("source") == {"pi": 12}
    shutil.rmtree(world.home / "shop")
    assert world.by("source") == {"pi": 12}


@pytest.mark.parametrize("cost", [{"total": -5}, {"total": "free"}, None, 0.5])
def test_an_odd_cost_loses_no_response(world, cost):
    usage = {"input": 1, "output": 5, "cost": cost}
    world.write_at_home(".pi/agent/sessions/p/s.jsonl", entry(0, usage=usage))
    assert counted(world) == (1, 1, 5, 0, 0)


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
    count, usage = agents.count((10, 4, 1)), {"input": 6, "cacheRead": 4, "output": 1}
    mirror = entry(1, usage=usage, idempotencyKey="codex-app-server:thread:turn:assistant")
    mirror["timestamp"] = count["timestamp"]
    world.write_at_home(".openclaw/agents/main/sessions/s.jsonl", mirror)
    assert world.by("source", measure="responses") == {"openclaw": 1}
    world.write_at_home(rollout, agents.meta(), agents.turn(), count)
    assert world.by("source", measure="responses") == {"codex": 1}


def test_a_cline_document_that_is_rewritten_as_it_grows(world):
    install(world, "cline")
    [path] = world.home.rglob("*xdthb.messages.json")
    document = json.loads(path.read_text())
    for length in range(len(document["messages"]) + 1):
        path.write_text(json.dumps(document | {"messages": document["messages"][:length]}))
        world.run("sync")
    assert counted(world) == expected("cline")


def cline_reply(name, prompt, read=0, model="m", provider="anthropic", **more):
    metrics = {"inputTokens": prompt, "outputTokens": 2, "cacheReadTokens": read}
    return {"id": name, "modelInfo": {"id": model, "provider": provider}, "metrics": metrics} | more


def test_cline_input_includes_the_cache_unless_the_model_has_shown_otherwise(world):
    replies = [
        cline_reply("a", 50, 30),
        cline_reply("b", 50, 30, model="apart"),
        cline_reply("c", 5, 30, model="apart"),
    ]
    world.write_at_home(".cline/data/sessions/s/helper.messages.json", {"messages": replies})
    assert world.by("model", measure="input_tokens") == {"m": 20, "apart": 55}
    assert world.by("session") == {"s": 6}


@pytest.mark.parametrize(
    ("version", "model", "is_short"),
    [("3.0.76", "gpt-5", True), ("3.0.60", "gpt-5", False), ("3.0.76", "claude-opus-4-8", False)],
)
def test_reasoning_that_cline_drops_makes_a_lower_bound(world, version, model, is_short):
    replies = [cline_reply("a", 50, model=model, provider="", ts=1798273900000)]
    document = {"origin": {"version": version}, "messages": replies}
    world.write_at_home(".cline/data/sessions/s/s.messages.json", document)
    assert world.totals()["is_lower_bound"] == is_short


@pytest.mark.parametrize("name", ["cline_imported_session", "openclaw_claude_cli"])
def test_a_copy_of_claude_codes_work_counts_until_the_original_is_read_and_never_after(world, name):
    case = DATA / "cases" / name
    right = json.loads((case / "expected.json").read_text())["output_tokens"]
    shutil.copytree(case, world.home, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".claude"))
    assert list(world.by("source")) == [name.partition("_")[0]]
    assert world.totals()["is_lower_bound"] == name.startswith("openclaw")
    shutil.copytree(case / ".claude", world.claude, dirs_exist_ok=True)
    assert world.by("source") == {"claude": right}
    assert not world.totals()["is_lower_bound"]
    shutil.rmtree(world.claude)
    for log in world.home.rglob("*.json*"):
        log.write_bytes(b" " + log.read_bytes())
    assert world.by("source") == {"claude": right}


@pytest.mark.parametrize(
    ("counts", "is_copy"),
    [
        ((20, 150, 20000, 20200), True),  # the sum of the turn
        ((10, 1, 20000, 200), True),  # its last request, before the output was complete
        ((20010, 50, 20000, 200), True),  # with the cache's reads in the input too
        ((10, 70, 20000, 350), False),
        ((9, 50, 0, 0), False),
    ],
)
def test_other_work_of_claude_code_at_that_time_replaces_nothing(world, counts, is_copy):
    case = DATA / "cases/openclaw_claude_cli"
    shutil.copytree(case / ".claude", world.claude, dirs_exist_ok=True)
    usage = dict(zip(("input", "output", "cacheRead", "cacheWrite"), counts, strict=True))
    turn = entry(0, usage=usage, provider="claude-cli", api="cli")
    turn["timestamp"] = "2026-09-15T12:00:06Z"
    world.write_at_home(".openclaw/agents/main/sessions/s.jsonl", turn)
    assert world.by("source") == {"claude": 150} | ({} if is_copy else {"openclaw": counts[1]})


def test_what_cline_did_after_an_import_counts(world):
    case = DATA / "cases/cline_imported_session"
    shutil.copytree(case / ".cline", world.home / ".cline")
    shutil.copytree(case / ".claude", world.claude, dirs_exist_ok=True)
    [path] = world.home.rglob("*.messages.json")
    document = json.loads(path.read_text())
    document["messages"].append(cline_reply("msg_new", 50, 30, ts=1798614000000))
    path.write_text(json.dumps(document))
    assert world.by("source", measure="input_tokens") == {"claude": 31, "cline": 20}


def test_a_colleagues_folder_does_not_replace_ones_own_copy(world):
    case = DATA / "cases/openclaw_claude_cli"
    shutil.copytree(case / ".openclaw", world.home / ".openclaw")
    shutil.copytree(case / ".claude", world.root / "theirs")
    world.run("sync", "--claude-dir", world.root / "theirs")
    assert world.by("source") == {"openclaw": 50}


def test_a_database_from_a_newer_sqlite_is_not_called_damaged(world):
    install(world, "opencode")
    with owner(world, "opencode") as db:
        db.execute("CREATE TABLE later (id INTEGER)")
        db.execute("PRAGMA writable_schema = ON")
        db.execute("UPDATE sqlite_master SET sql = sql || ' NEW WORDS' WHERE name = 'later'")
    [reason] = reasons(world)
    assert "may need a newer SQLite" in reason
