"""Every agent's sessions work in every command, with or without Claude Code."""

import shutil
import time

import pytest

from tests.sources import agent_samples
from tests.support import agents
from tests.support.lines import millis, reply
from tests.support.status import configure, payload, segment
from tokenbook.engine.keys.short_names import short_ids


@pytest.mark.parametrize("command", ["session", "graph", "export", "prompts"])
def test_a_user_without_claude_code_gets_an_answer(world, command):
    world.write_at_home(
        agents.ROLLOUT, agents.meta(), agents.turn(), agents.count((1000, 400, 100))
    )
    assert "$0.0062" in world.run(command).stdout


def test_this_projects_session_comes_first_and_then_claude_codes(world):
    world.write(reply(at=-60, cwd="/work/other"))
    meta = agents.meta(cwd=str(world.home))
    world.write_at_home(agents.ROLLOUT, meta, agents.turn(), agents.count((1000, 400, 100)))
    assert world.json("session")["session"] == agents.uuid7(0)
    assert world.json("session", "--project", world.home)["session"] == agents.uuid7(0)
    world.write(reply("r2", at=-50, cwd=str(world.home), session="s2"), name="s2.jsonl")
    assert world.json("session")["session"] == "s2"


def test_it_does_not_call_claude_codes_session_the_newest_of_every_agents(world):
    world.write(reply(at=-(10**7), cwd="/work/other"))
    world.write_at_home(
        agents.ROLLOUT, agents.meta(), agents.turn(), agents.count((1000, 400, 100))
    )
    assert "This is the newest Claude Code session," in world.run("session").stdout


def test_a_file_of_any_agent_is_recognised(world):
    agents.write_both(world)
    for name, output in ((agents.ROLLOUT, 100), (agents.CHAT, 30)):
        copy = shutil.copy(world.home / name, world.root / "log.jsonl")
        for path in (world.home / name, copy):
            assert world.json("session", "--file", path)["totals"]["output_tokens"] == output
    assert not world.ledger.exists()


@pytest.mark.parametrize(
    ("whole", "short"),
    [
        ("3f2a9c10-0000-4000-8000-000000000001", "3f2a9c10"),
        ("019e5615-1ef8-7f80-b39c-0a21cc02088c", "019e5615-1ef8"),
        ("ses_d4e8ad4c2ffeOMYzIlBHTuxk8W", "ses_d4e8ad4c2ffe"),
        ("1798273887584_nktjh", "1798273887584"),
        ("12@3f2a9c10-0000-4000-8000-000000000001", "12@3f2a9c10"),
        ("s1", "s1"),
    ],
)
def test_a_short_id_goes_past_what_many_ids_share(whole, short):
    assert short_ids({whole}) == {whole: short}


def test_a_printed_id_differs_from_those_that_the_report_leaves_out(world):
    world.write(reply(o=7, session="abcdefgh-12-claude"))
    world.write_at_home(agents.CHAT, agents.header("abcdefgh-13-gemini"), agents.message(input=9))
    world.run("sync")
    for command in (["sessions", "--source", "claude"], ["audit", "--top", "1"]):
        assert " abcdefgh-12 " in f" {world.run(*command).stdout}".replace("\n", " ")
    assert world.json("session", "abcdefgh-12")["totals"]["output_tokens"] == 7


def test_a_kind_that_is_not_logged_is_never_shown_as_none_used(world):
    world.write(reply(w=5000))
    agents.write_both(world)
    found = world.json("usage", "--by", "source")
    kinds = {row["source"]: (row["cache_write_tokens"], row["not_logged"]) for row in found["rows"]}
    assert kinds == {"claude": (5000, []), "codex": (0, []), "gemini": (0, ["cache_write"])}
    assert found["totals"]["not_logged"] == ["cache_write"]
    lines = map(str.split, world.run("usage", "--by", "source").stdout.splitlines())
    writes = {words[0]: words[4] for words in lines if len(words) > 7}
    assert (writes["gemini"], writes["codex"], writes["Total"]) == ("-", "0", "≥5,000")


@pytest.mark.parametrize(
    ("version", "not_logged"),
    [
        ("0.39.0", ["cache_write"]),
        ("0.146.2-alpha.1", ["cache_write"]),
        ("0.147.0-alpha.3", []),
        ("1.0.0", []),
    ],
)
def test_codex_logs_cache_writes_only_from_0_147(world, version, not_logged):
    start = agents.meta(cli_version=version)
    world.write_at_home(agents.ROLLOUT, start, agents.turn(), agents.count((900, 0, 10)))
    for command in ("daily", "daily", "sessions", "report --redact"):  # a repeat reads kept sums
        found = world.json(*command.split())
        assert found.get("recorded", found)["totals"]["not_logged"] == not_logged
    shown = "-" if not_logged else "0"
    assert f"Cache write {shown} " in " ".join(world.run("session").stdout.split())
    prompt = world.run("prompts", "--where", f"prompt={agents.uuid7(1)}", "--format", "markdown")
    assert f"| 900 | {shown} | 10 |" in prompt.stdout
    export = world.run("export").stdout
    assert f"| 900 | 10 | {shown} | 0 | 900 |" in export
    assert ("did not log these tokens" in export) == bool(not_logged)


def test_old_and_new_codex_on_one_day_give_a_lower_bound_of_writes(world):
    old, new = agents.meta(cli_version="0.100.0"), agents.meta(50, cli_version="0.147.0")
    world.write_at_home(agents.ROLLOUT, old, agents.turn(), agents.count((900, 0, 10)))
    later = agents.turn(51), agents.count((800, 0, 10, 700), at=52)
    world.write_at_home(".codex/sessions/new.jsonl", new, *later)
    assert world.run("daily").stdout.count("≥700") == 2  # the day and the total
    assert [row["not_logged"] for row in world.json("sessions")["rows"]] == [["cache_write"], []]


def test_a_report_says_why_it_leaves_an_agent_out(world):
    agents.write_both(world)
    why = "tokenbook does not get the size of each thing that was added to the context"
    assert f"leaves out Gemini CLI: {why}" in world.run("context").stderr
    assert f"leaves out Gemini CLI: {why}" in world.run("context", "g1", code=1).stderr
    assert "no session's id starts with" in world.run("context", "g2", code=1).stderr
    assert "covers only Claude Code, and not Codex CLI and Gemini" in world.run("blocks").stderr


def test_where_we_looked_names_one_missing_folder(world):
    said = world.run("daily").stderr
    assert said.count("no such folder") == 1 and "no logs of 10 other agents" in said


def test_a_setting_widens_the_budgets(world):
    now = time.time() - millis(0) / 1000
    world.write(reply(at=now, o=1000))  # $0.015
    used = agents.count((1000, 400, 100), at=now)  # $0.0062
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), used)
    world.write_at_home(agents.CHAT, agents.header(), agents.message(at=now, input=1000))  # $0.0015
    for setting, spent in (("", 0.015), ("claude, Codex", 0.0212), ("all", 0.0227)):
        conf = "budget_month=0.02" + (setting and f"\nbudget_sources={setting}")
        configure(world, conf)
        assert world.json("budget")["budgets"][0]["used"] == pytest.approx(spent)
        world.run("budget", "--check", code=int(spent > 0.02))
        world.run("sync")
        assert bool(segment(world, "budget", payload(), conf)) == (spent > 0.02)
    configure(world, "budget_day=1\nbudget_sources=codx")
    assert "'codx'" in world.run("budget", "--check", code=1).stderr


def test_doctor_lists_the_agents_and_does_not_ask_for_claude_code(world):
    agents.write_both(world)
    world.run("sync")
    said = world.run("doctor").stdout
    assert "Codex CLI: 1 file in" in said and "from 2026-12-20 to 2026-12-20" in said
    assert "Note on Gemini CLI" in said and "0 failures, 0 warnings" in said
    world.write(reply())
    assert "sets no status line" in world.run("doctor", code=1).stdout


def test_a_ledger_that_records_a_skill_is_sound(world):
    agents.write_both(world)
    world.run("sync")
    world.sql("INSERT INTO uses (root, session, skill, mcp_server) VALUES (1, 'g1', 'pdf', '')")
    assert "is not damaged" in world.run("doctor").stdout


def limited(total, at, percent, **fields):
    """A count of Codex's, with a 5-hour window that resets four hours after time 0."""
    line = agents.count(total, (1000, 0, 100), at)
    window = {"used_percent": percent, "window_minutes": 300, "resets_at": millis(14_400) // 1000}
    line["payload"]["rate_limits"] = {"limit_id": "codex", "primary": window, **fields}
    return line


def test_codexs_limits_are_kept_apart_from_claude_codes(world):
    world.write(reply(at=30, o=1000))
    counts = [limited((1000, 0, 100), 2, 12.5), limited((2000, 0, 200), 60, 15.0)]
    counts.append(limited((3000, 0, 300), 90, 80.0, limit_id="codex_spark"))
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), *counts)
    both = world.json("limits")
    [codex] = both["other_sources"]
    assert (both["source"], both["windows"], both["blocks"][0]["cost_usd"]) == ("claude", [], 0.015)
    [window] = codex["windows"]
    assert [one["used_percentage"] for one in window["history"]] == [12.5, 15.0]
    assert (window["limit"], window["cost_usd"]) == ("five_hour", 0.024)
    for chosen in (["--source", "codex"], [agents.uuid7(0)]):
        assert world.json("limits", *chosen)["windows"] == [window]
    assert "tokenbook context" in world.run("limits", "--source", "codex").stdout
    assert world.json("blocks")["totals"]["responses"] == 1


def write_pi(world, *replies):
    """Each is a provider, a model and the agent's own cost, for a million input tokens."""
    lines = [{"type": "session", "id": "p1", "cwd": "/w", "timestamp": "2026-12-20T10:00:00Z"}]
    for n, (provider, model, cost) in enumerate(replies):
        usage = {"input": 10**6, "output": 0, "cost": {"total": cost}}
        message = {"role": "assistant", "provider": provider, "model": model, "usage": usage}
        when = f"2026-12-20T10:00:0{n}Z"
        lines.append(
            {"type": "message", "id": f"0000000{n}", "timestamp": when, "message": message}
        )
    world.write_at_home(".pi/agent/sessions/w/p1.jsonl", *lines)


def test_the_logged_provider_decides_the_price_and_is_named(world):
    write_pi(world, ("openrouter", "deepseek-r1", 0), ("acme-corp", "gpt-5.3-codex", 0))
    costs = {"openrouter": 0.7, "acme-corp": 1.75}
    assert world.by("provider", measure="cost_usd") == costs
    assert any("deepseek-r1 at openrouter" in note for note in world.json("daily")["notes"])
    dump, other = world.dump("--redact"), world.other("other")
    other.run("merge", dump)
    assert "acme" not in dump.read_text() and other.totals()["cost_usd"] == 2.45


def test_an_agents_own_cost_is_shown_only_where_we_have_no_price(world):
    write_pi(
        world, ("x", "house-model", 0.25), ("x", "house-model", 0.5), ("x", "gpt-5.3-codex", 9)
    )
    other = world.other("other")
    other.run("merge", world.dump())
    for user in (world, world, other):  # the second answer comes from the kept sums
        assert (user.totals()["cost_usd"], user.totals()["logged_usd"]) == (1.75, 0.75)
    assert "for some or all of those: $0.7500" in world.run("daily").stdout


def test_the_note_on_unpriced_responses_names_the_tier_or_the_size(world):
    first, second = (300_000, 0, 1), (300_010, 0, 2)
    lines = [agents.tier("priority"), agents.turn(), agents.count(first), agents.tier("odd", 3)]
    world.write_at_home(agents.ROLLOUT, agents.meta(), *lines, agents.count(second, (10, 0, 1), 4))
    assert (
        "(gpt-5.5 in the service tier odd or with prompts over 272,000 tokens in the service tier"
        " priority)"
    ) in " ".join(world.json("daily")["notes"])


def test_usage_by_mcp_says_what_it_measures(world):
    world.write(reply())
    assert "tokenbook context" in " ".join(world.json("usage", "--by", "mcp")["notes"])
    assert "tokenbook context" not in " ".join(world.json("daily")["notes"])


def test_the_price_table_has_the_ledgers_models_and_the_json_has_all(world):
    assert "claude-opus-4-6" in world.run("prices").stdout and not world.ledger.exists()
    agent_samples.install(world, "cline")
    world.run("sync")
    shown = world.run("prices").stdout
    assert "gpt-5 " in shown and "claude-opus-4-6" not in shown and "Priced models" in shown
    assert "claude-opus-4-6" in world.run("prices", "--all").stdout
    assert {"anthropic", "openai", "zai"} <= {row["maker"] for row in world.json("prices")["rows"]}
    rows = world.json("prices", "--maker", "deepseek", "--provider", "openrouter")["rows"]
    assert {(row["maker"], row["provider"]) for row in rows} == {("deepseek", "openrouter")}
    assert "several models" in world.run("prices", "grok-latest").stdout
