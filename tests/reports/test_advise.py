"""Sonnet 4.6 costs $3.75 and $6 for a million written tokens, and $0.30 for as many read ones."""

import json
import shlex
import subprocess
import sys
import tomllib

import pytest

from tests.support import agents
from tests.support.advice import DAY, OPUS, advice, growing, session, short, with_idle_tools
from tests.support.lines import agent_reply, boundary, calling, line, millis, prompt, reply, result
from tests.support.status import payload
from tests.support.world import DATA, PUBLIC, public_only
from tokenbook.analysis.replay.run import Replayer
from tokenbook.core import paths
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.present.formats import plain
from tokenbook.reports.advise import compute, kinds
from tokenbook.reports.advise.first_step import first_step
from tokenbook.statusline import readings
from tokenbook.statusline.payload import Payload

HOUR = {"cache_creation": {"ephemeral_1h_input_tokens": 10**7}}


def passed(world, code, *args):
    found = world.json("advise", *args)
    assert code not in [one["code"] for one in found["advice"]]
    return next(one["reason"] for one in found["not_worth_changing"] if one["code"] == code)


def three_cold_requests(world):
    world.write(
        prompt(promptId="p1"), *(reply(n, 600 * n, w=100_000, model=OPUS) for n in range(3))
    )


def test_an_hour_for_requests_ten_minutes_apart(world):
    three_cold_requests(world)
    one, other = advice(world).values()
    assert (one["trades_quality"], other["code"], other["trades_quality"]) == (
        False,
        "main_model",
        True,
    )
    assert (one["code"], one["basis"], one["saving_usd"]) == ("cache_lifetime", "replay", 0.775)
    assert one["settings"] == {"promptCacheTtl": "1h"} and '"promptCacheTtl": "1h"' in one["action"]
    assert one["sessions"] == [{"session": "s1", "saving_usd": 0.775}]
    assert one["prompts"] == [{"prompt": "p1", "saving_usd": 0.775}]
    assert "2 pauses" in one["evidence"] and one["weekly_limit_points"] is None
    text = world.run("advise").stdout
    assert "~$0.7750" in text and "No saving here was measured" in text
    assert not (world.claude / "settings.json").exists()


def test_it_can_say_that_an_hour_is_no_gain(world):
    world.write(reply("a", 0, w=80_000), reply("b", 10, r=80_000))
    assert passed(world, "cache_lifetime") == "keep five minutes. An hour would cost ~$0.1800 more."
    assert "Nothing is worth changing" in world.run("advise").stdout


def test_five_minutes_where_no_pause_needs_an_hour(world):
    world.write(reply("a", 0, w=80_000, more=HOUR), reply("b", 10, r=80_000))
    one = advice(world)["cache_lifetime"]
    assert (one["saving_usd"], one["settings"]) == (0.18, {"promptCacheTtl": "5m"})


@pytest.mark.parametrize("scope", [(), ("s1",), ("--until", "2026-12-20")])
def test_a_lifetime_that_the_user_has_since_chosen_is_not_advised(world, scope):
    three_cold_requests(world)
    world.write(reply("new", DAY, w=1000, more=HOUR, session="s2"), name="s2.jsonl")
    assert "latest session used an hour" in passed(world, "cache_lifetime", *scope)


def test_subagents_have_a_lifetime_of_their_own(world):
    world.write(reply(o=1), *(agent_reply(n, 600 * n + 2, w=80_000) for n in range(3)))
    one = advice(world)["subagent_cache_lifetime"]
    assert (one["saving_usd"], one["settings"]) == (0.372, {"subagentPromptCacheTtl": "1h"})


def test_a_long_pause_is_an_upper_bound_without_the_start_up_load(world):
    world.write(
        reply("a", 0, w=20_000), reply("b", 9, r=20_000, w=60_000), reply("c", 9000, w=80_000)
    )
    found = world.json("advise")
    [one] = found["advice"]
    assert (one["code"], one["basis"], one["saving_usd"]) == ("long_pauses", "upper bound", 0.225)
    assert (one["settings"], one["whatif_command"], found["combined"]) == (None, None, None)


def long_session(world, start_up=20_000, **fields):
    """It grows to 320,000 tokens, and stays there for 100 responses."""
    grow = [reply(n, n, r=start_up + 10_000 * (n - 1), w=10_000, **fields) for n in range(1, 31)]
    stay = [reply(n, n, r=start_up + 300_000, **fields) for n in range(31, 131)]
    world.write(reply(0, 0, w=start_up, **fields), *grow, *stay)


def test_the_compaction_point(world):
    long_session(world)
    one = advice(world)["compact_at"]
    point = one["settings"]["autoCompactWindow"] - 33_000
    assert one["title"] == f"Compact at {point // 1000}k tokens" and "320k" in one["evidence"]
    assert 0 < one["saving_low_usd"] < one["saving_usd"] < one["saving_high_usd"]
    assert one["saving_high_usd"] < 130 * 300_000 * 0.3e-6  # every read beyond the start-up load


def test_no_compaction_point_that_would_thrash(world):
    long_session(world, start_up=150_000)
    assert "too little room" in passed(world, "compact_at")


def test_no_compaction_point_that_is_already_set(world):
    long_session(world)
    later = [reply("x", DAY, w=99_000), boundary(DAY + 1, trigger="auto", preTokens=100_500)]
    world.write(*(one | {"sessionId": "s2"} for one in later), name="s2.jsonl")
    assert "compact at about 100k" in passed(world, "compact_at")


def subagent(kind, model, at=2, output=100_000):
    name = f"{kind}{at}"
    return agent_reply(name, at, name, o=output, model=model, attributionAgent=kind)


def test_the_default_subagent_moves_and_a_cheaper_one_stays(world):
    world.write(
        reply(o=1), subagent("general-purpose", OPUS), subagent("Explore", "claude-haiku-4-5")
    )
    one = advice(world)["subagent_model"]
    assert one["settings"] == {"env": {"CLAUDE_CODE_SUBAGENT_MODEL": "sonnet"}}
    assert one["saving_usd"] == 1.5  # $25 less $10, for a tenth of a million


def test_forcing_the_model_pays_for_raising_a_cheaper_agent_and_leaves_forks(world):
    others = subagent("Explore", "claude-haiku-4-5"), subagent("fork", OPUS)
    world.write(reply(o=1), subagent("Plan", OPUS), *others)
    one = advice(world)["subagent_model"]
    assert one["settings"]["env"]["CLAUDE_CODE_SUBAGENT_MODEL_FORCE"] == "1"
    assert one["saving_usd"] == 1.5 - 0.5


def test_subagents_that_have_since_moved(world):
    world.write(reply(o=1), subagent("Plan", OPUS), subagent("Plan", "claude-sonnet-5-6", at=9))
    assert "cheaper model" in passed(world, "subagent_model")


def fast(name="a", at=1):
    return reply(name, at, o=100_000, model=OPUS, more={"speed": "fast"})  # twice the price


def test_fast_mode_until_it_is_off(world):
    world.write(fast())
    one = advice(world)["fast_mode"]
    assert (one["saving_usd"], one["settings"]) == (2.5, {"fastMode": False})
    world.append(reply("b", 5, o=1, model=OPUS))
    assert "off in your latest" in passed(world, "fast_mode")


def test_a_gain_under_one_per_cent_is_left_out(world):
    world.write(reply("big", 0, o=10**7, model=OPUS), fast())  # $2.50 of $255
    assert passed(world, "fast_mode") is None


def test_changes_that_overlap_are_replayed_together(world):
    world.write(
        *(reply(n, 600 * n, w=100_000, model=OPUS, more={"speed": "fast"}) for n in range(3))
    )
    found = world.json("advise")
    assert [one["saving_usd"] for one in found["advice"]] == [1.875, 1.55, 3]
    assert found["combined_same_work"]["saving_usd"] == 2.65  # $3.75 less $1.10
    assert found["combined_same_work"]["codes"] == ["fast_mode", "cache_lifetime"]
    assert found["combined"]["saving_usd"] == 3.33  # Sonnet writes for $0.40, and reads for $0.01
    assert found["combined"]["codes"] == ["fast_mode", "cache_lifetime", "main_model"]


@pytest.mark.parametrize(("tool", "code"), [("Bash", "bash_results"), ("mcp__a__b", "mcp_results")])
def test_a_long_result_is_an_upper_bound(world, tool, code):
    note = {"Bash": 2250}.get(tool, 1450)
    first = reply("a", 0, w=10_000, message=calling(tool)), result("x" * 24_000, at=1)
    world.write(*first, reply("b", 2, r=10_000, w=6000), reply("c", 3, r=16_000))
    one = advice(world)[code]
    assert (one["basis"], one["saving_low_usd"]) == ("upper bound", 0)
    assert one["saving_usd"] == pytest.approx((24_000 - note) / 4 * 4.05e-6, rel=0.001)


@pytest.mark.parametrize(("second", "saving"), [(24_000, 6000 * 4.05e-6), (24_100, None)])
def test_only_a_read_of_the_same_size_is_a_repeat(world, second, saving):
    world.write(
        reply("a", 0, w=10_000, message=calling("Read", "t1", file_path="/w/a.py")),
        result("x" * 24_000, "t1", 1),
        reply("b", 2, r=10_000, w=6000, message=calling("Read", "t2", file_path="/w/a.py")),
        result("x" * second, "t2", 3),
        reply("c", 4, r=16_000, w=6000),
        reply("d", 5, r=22_000),
    )
    assert advice(world).get("repeated_reads", {}).get("saving_usd") == pytest.approx(saving)
    rule = "Do not read a file again if you have read it and it has not changed."
    (world.claude / "CLAUDE.md").write_text(f"# Rules\n- {rule}\n")
    assert "repeated_reads" not in advice(world)


def loaded(world, number, skills, **fields):
    """A session whose skills are 1,000 tokens each, unless they are listed bare."""
    entries = [f"- {name}: ".ljust(3999, "x") if name != "bare" else "- bare" for name in skills]
    listing = {"type": "skill_listing", "content": "\n".join(entries), "names": skills}
    name, at = f"s{number}", 1000 * number
    world.write(
        line("attachment", at, name, attachment=listing),
        reply(number, at + 1, w=20_000, session=name, **fields),
        name=f"{name}.jsonl",
    )


def test_only_unused_skills_that_a_setting_can_hide(world):
    skills = ['id"le', "used", "kit:idle", "simplify"]
    for number in range(4):
        loaded(world, number, skills, attributionSkill="used")
    assert "5 sessions" in passed(world, "unused_start_up")
    loaded(world, 4, skills)
    one = advice(world)["unused_start_up"]
    assert one["settings"] == {"skillOverrides": {'id"le': "user-invocable-only"}}
    assert one["saving_usd"] == 0.01875  # 5 x 1,000 tokens written
    replayed = world.json(*shlex.split(one["whatif_command"])[1:])
    assert replayed["recorded_usd"] - replayed["replayed_usd"] == pytest.approx(0.01875)
    trial = tomllib.loads(world.run("trial", "init", "-", "--advice", "unused_start_up").stdout)
    assert trial["arms"][1]["settings"] == one["settings"]
    assert 'id\\"le' not in world.run("advise", "--redact", "--json").stdout
    loaded(world, 5, ["used"])
    assert "unused_start_up" not in advice(world)


def test_a_full_skill_listing_promises_nothing(world):
    for number in range(5):
        loaded(world, number, ["idle", "bare"])
    assert "unused_start_up" not in advice(world)


def test_the_default_scope_is_the_last_thirty_days_of_activity(world):
    world.write(reply("old", -130 * DAY, o=1), reply("a", -129 * DAY, o=1), reply("b", -100 * DAY))
    assert world.json("advise")["totals"]["responses"] == 2
    assert world.json("advise", "--since", "2020-01")["totals"]["responses"] == 3
    assert world.json("advise", "s1")["totals"]["responses"] == 3


@pytest.mark.parametrize(("rise", "points"), [(4, 10), (2, None)])
def test_weekly_points_need_enough_readings(world, rise, points):
    world.write(*(fast(n, 10 * n) for n in range(5)))  # $5 each, half of which can be saved
    for n in range(5):
        week = {"used_percentage": 10 + rise * n, "resets_at": millis(DAY) // 1000}
        given = Payload(payload(9000 + n, rate_limits={"seven_day": week}))
        readings.record(paths.live_dir(str(world.claude)), given, millis(10 * n + 1) / 1000)
    # 16 points for $20, so $12.50 is 10 points.
    assert advice(world)["fast_mode"]["weekly_limit_points"] == points


def test_unpriced_and_unfinished_history_is_said_first(world):
    world.write(reply("a", 1, o=5, model="mystery"))
    found = world.json("advise")
    assert found["notes"][0].startswith("There is no price for 1 of 1") and not found["advice"]
    assert "Nothing is worth changing" not in world.run("advise").stdout
    world.append(*(reply(n, 2, o=5, stop=None) for n in range(3)))
    assert "no final count of output tokens for 3 of 4" in world.json("advise")["notes"][1]


def test_another_agent_gets_no_settings_of_claude_code(world):
    args = ("--dir", f"codex={DATA / 'cases/codex_fast_tier/.codex'}")
    found = world.json("advise", *args)
    assert all(one["source"] == "codex" for one in found["advice"]) and found["advice"]
    assert "settings.json" not in json.dumps(found) and not found["other_sources_responses"]


def test_no_history(world):
    assert "no responses" in world.run("advise").stdout


@pytest.mark.parametrize("document", ["report", "export"])
def test_documents_lead_with_it(world, document):
    three_cold_requests(world)
    assert world.run(document).stdout.partition("\n## ")[2].startswith("What should I change?")
    assert world.json(document)["advise"]["advice"][0]["saving_usd"] == 0.775


def test_a_trial_of_an_item_is_ready_to_plan(world):
    world.write(reply(o=1), subagent("general-purpose", OPUS))
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for args in (["init", "-q"], [*identity, "commit", "-qm", "start", "--allow-empty"]):
        subprocess.run(["git", *args], cwd=world.home, check=True)
    world.run(*shlex.split(advice(world)["subagent_model"]["trial_command"])[1:])
    file = world.home / "trial.toml"
    assert tomllib.loads(file.read_text())["arms"] == [
        {"name": "baseline"},
        {"name": "subagent_model", "settings": {"env": {"CLAUDE_CODE_SUBAGENT_MODEL": "sonnet"}}},
    ]
    file.write_text(f"claude = {json.dumps(sys.executable)}\n{file.read_text()}")
    assert "18 to do" in world.run("trial", "run", "--dry-run").stdout


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        (["--advice", "compact_at"], "not among the advice"),
        (["--advice", "Cache-Lifetime"], "a trial cannot test cache_lifetime"),
        (["--advice", "x", "--example", "terse"], "only one"),
        (["--since", "7d"], "needs --advice"),
    ],
)
def test_a_trial_that_cannot_be_written(world, args, problem):
    three_cold_requests(world)
    assert problem in world.run("trial", "init", *args, code=2).stderr
    assert not (world.home / "trial.toml").exists()


@pytest.mark.parametrize("scope", [(), ("s1",), ("--project", "shop", "--until", "2026-12")])
def test_the_whatif_command_gives_the_same_figure(world, scope):
    long_session(world, model=OPUS, more={"speed": "fast"})
    cold = (agent_reply(f"c{n}", 600 * n + 2, w=90_000) for n in range(9))
    world.append(subagent("general-purpose", OPUS), *cold)
    found = advice(world, *scope)
    assert found.keys() == {
        *("compact_at", "fast_mode", "main_model", "subagent_model", "subagent_cache_lifetime")
    }
    for one in found.values():
        replayed = world.json(*shlex.split(one["whatif_command"])[1:])
        saving = replayed["recorded_usd"] - replayed["replayed_usd"]
        assert saving == pytest.approx(one["saving_usd"])


@public_only
@pytest.mark.parametrize(
    ("sample", "codes"),
    [
        ("claude-code-log", ["subagent_model", "main_model"]),
        ("spotter", ["main_model", "compact_at"]),
        ("git-ai", []),
    ],
)
def test_real_histories(world, sample, codes):
    assert list(advice(world, "--claude-dir", PUBLIC / sample)) == codes


def test_a_sure_gain_comes_before_a_larger_upper_bound(world):
    world.write(
        reply("a", 0, w=20_000), reply("b", 9, r=20_000, w=60_000), reply("c", 9000, w=80_000)
    )
    world.write(subagent("general-purpose", "claude-opus-5", output=10_000), name="agent.jsonl")
    found = advice(world)
    assert list(found) == ["subagent_model", "long_pauses"]
    assert found["long_pauses"]["saving_usd"] == 0.225 > found["subagent_model"]["saving_usd"]


@public_only
def test_a_range_with_a_loss_says_so_at_once(world):
    spotter = ("--claude-dir", PUBLIC / "spotter")
    assert advice(world, *spotter)["compact_at"]["saving_low_usd"] < 0
    text = " ".join(world.run("advise", "--detail", *spotter).stdout.split())
    assert ". Compact at 100k tokens (could also cost more)" in text
    assert "at worst ~$1.05 more" in text and "1 other session would cost more" in text


def test_a_variable_that_would_undo_the_advice_is_named(world):
    three_cold_requests(world)
    assert "is set here" not in world.run("advise").stdout
    world.env["FORCE_PROMPT_CACHING_5M"] = "1"
    assert "FORCE_PROMPT_CACHING_5M is set here, and overrides" in world.run("advise").stdout


@pytest.mark.parametrize("form", ["markdown", "html", "json"])
def test_a_redacted_report_names_no_skill(world, form):
    for number in range(5):
        loaded(world, number, ["qzxskill"])
    assert "qzxskill" in world.run("report", "--format", form).stdout
    text = world.run("report", "--format", form, "--redact").stdout
    assert "qzx" not in text and "has placeholders instead of names" in text


def test_a_redacted_command_gives_the_same_figure(world):
    three_cold_requests(world)
    one = advice(world, "--project", "shop", "--redact")["cache_lifetime"]
    assert "shop" not in one["whatif_command"] and one["apply_command"] is None
    assert world.json(*shlex.split(one["whatif_command"])[1:])["saving_usd"] == 0.775


def test_redaction_does_not_call_a_hidden_gain_too_small(world):
    world.write(reply(i=1), subagent("general-purpose", "claude-opus-5"))
    assert "subagent_model" in advice(world)
    assert "unknown, because --redact hides" in passed(world, "subagent_model", "--redact")


def test_another_agent_is_told_of_its_long_pauses(world):
    def used(hour, tokens, whole, cached=0):
        last, total = (
            {"input_tokens": n, "total_tokens": n, "cached_input_tokens": cached}
            for n in (tokens, whole)
        )
        info = {"last_token_usage": last, "total_token_usage": total}
        return hour, "event_msg", {"type": "token_count", "info": info}

    lines = [
        (10, "session_meta", {"id": "c1", "cwd": "/work/shop"}),
        (10, "turn_context", {"model": "gpt-5"}),
        used(10, 20_000, 20_000),
        used(11, 100_000, 120_000),
        used(14, 100_000, 220_000),
        used(14, 100_000, 320_000, cached=100_000),  # so there is a cache to lose
    ]
    (folder := world.root / "codex" / "sessions").mkdir(parents=True)
    records = [
        {"timestamp": f"2026-12-20T{h}:00:00Z", "type": t, "payload": p} for h, t, p in lines
    ]
    (folder / "rollout-c1.jsonl").write_text("".join(json.dumps(one) + "\n" for one in records))
    [one] = advice(world, "--dir", f"codex={folder.parent}").values()
    assert (one["code"], one["saving_usd"]) == ("long_pauses", 0.1)  # 80,000 at $1.25 a million
    assert "/clear" not in one["action"] and one["settings"] is None


def test_an_idle_compaction_says_nothing_of_the_compaction_point(world):
    long_session(world)
    before = advice(world)["compact_at"]["settings"]
    later = [reply("x", DAY, w=99_000), boundary(DAY + 55 * 60, trigger="auto", preTokens=99_500)]
    world.write(*(one | {"sessionId": "s2"} for one in later), name="s2.jsonl")
    assert advice(world)["compact_at"]["settings"] == before


def test_one_person_gets_the_same_advice_in_a_leads_view(world):
    ann, bob = world.other("ann"), world.other("bob")
    with_idle_tools(ann)
    session(ann, 11, growing(), ("Bash", "Workflow", "ListAgents"))
    # Bob calls a tool that Ann never does, and his summaries are large.
    cut = boundary(0, trigger="auto", preTokens=90_000)
    steps = [{"w": 9000, "message": calling("Workflow")}, result("x"), cut, {"w": 49_000}]
    session(bob, 40, steps, ("Workflow",))
    world.run("merge", ann.dump(), bob.dump())

    def savings(found):
        return {code: one["saving_usd"] for code, one in found.items()}

    assert savings(advice(world, "--where", "person=ann")) == savings(advice(ann))
    assert advice(ann).keys() == {"unused_tools", "compact_at"}
    replays = (
        one.json("whatif", "--compact-at", "100k", *args)["saving_usd"]
        for one, args in ((ann, ()), (world, ("--where", "person=ann")))
    )
    assert len(set(replays)) == 1


def test_unused_tools_need_ten_sessions_and_are_never_ones_that_work_depends_on(world):
    with_idle_tools(world)
    one = advice(world)["unused_tools"]
    assert one["settings"] == {"permissions": {"deny": ["ListAgents", "Workflow"]}}
    assert one["saving_usd"] == 0.093  # 10 x 2,000 tokens, written once and read three times
    assert "Workflow (runs scripts" in one["evidence"] and not one["trades_quality"]
    assert "10 sessions are needed" in passed(world, "unused_tools", "s1")
    session(world, 0, [{"w": 20_000, "message": calling("Workflow")}], ("Workflow", "ListAgents"))
    assert advice(world)["unused_tools"]["settings"] == {"permissions": {"deny": ["ListAgents"]}}


def test_the_main_model_is_the_next_cheaper_one_and_never_the_small_one(world):
    world.write(reply(i=10, o=100_000, model="claude-fable-5"))
    one = advice(world)["main_model"]
    assert (one["settings"], one["saving_usd"]) == ({"model": "opus"}, 3.00006)  # $50 less $20
    assert "Changes that trade quality for money" in world.run("advise").stdout
    world.write(reply("b", i=10, o=10**6, session="s2"), name="s2.jsonl")
    assert "no cheaper model that is made for" in passed(world, "main_model", "s2")


def test_effort_is_an_upper_bound_from_the_thinking_tokens(world):
    world.write(reply(i=10, o=100_000, effort="xhigh"))
    assert "count no thinking tokens" in passed(world, "effort")
    thinking = {"output_tokens_details": {"thinking_tokens": 40_000}}
    world.append(reply("b", 2, i=10, o=100_000, effort="xhigh", more=thinking))
    one = advice(world)["effort"]
    assert (one["basis"], one["saving_usd"], one["trades_quality"]) == ("upper bound", 0.6, True)
    assert one["settings"] == {"modelSettings": {"claude-sonnet-4-6": {"effortLevel": "medium"}}}
    replayed = world.json(*shlex.split(one["whatif_command"])[1:])
    assert replayed["recorded_usd"] - replayed["replayed_low_usd"] == pytest.approx(0.6)
    assert replayed["replayed_high_usd"] == replayed["recorded_usd"]


def test_a_change_in_the_middle_of_a_session(world):
    session(world, 0, [{"w": 50_000, "effort": "high"}, {"w": 50_000, "effort": "low"}])
    found = world.json("advise")
    [one] = found["advice"]
    assert (one["code"], one["saving_usd"]) == ("mid_session_changes", 0.1725)  # $3.75 less $0.30
    assert "the effort, 1 time" in one["evidence"] and "before the first prompt" in one["action"]
    [line] = (one for one in found["large_costs"] if one["report"] == "cache")
    assert (line["line"], line["codes"]) == ("effort_changed", ["mid_session_changes"])


def test_every_large_line_of_context_has_advice_or_a_reason(world):
    session(world, 0, short(), model=OPUS)
    [line] = world.json("advise")["large_costs"]
    assert (line["line"], line["cost_usd"], line["codes"]) == ("start_up", 0.155, [])
    assert line["reason"] in " ".join(world.run("advise").stdout.split())


def test_what_was_not_checked_is_not_called_too_small(world):
    world.write(reply(i=10, o=1000))
    found = world.json("advise")
    unchecked = {one["code"] for one in found["not_worth_changing"] if not one["is_checked"]}
    assert {"effort", "unused_tools", "unused_start_up", "bash_results"} <= unchecked
    assert "Nothing is worth changing, of what could be checked." in found["notes"][0]


def test_two_agents_get_the_same_kind_of_advice_with_their_own_settings(world):
    world.write(fast())
    lines = agents.meta(), agents.tier("priority"), agents.turn(), agents.record("a", (10**5, 0, 0))
    world.write_at_home(".codex/sessions/rollout-a.jsonl", *lines)
    found = world.json("advise")
    same = {one["source"]: one for one in found["advice"] if one["code"] == "fast_mode"}
    assert same["claude"]["settings"] == {"fastMode": False}
    assert same["codex"]["settings"] == {"service_tier": "default"}
    assert same["codex"]["saving_usd"] == 0.75  # $12.50 less $5, for a tenth of a million
    assert same["codex"]["apply_command"] == "tokenbook apply fast_mode --source codex"
    assert found["combined_same_work"]["saving_usd"] == 2.5 + 0.75


def test_a_repeat_replays_only_the_session_that_changed(world, monkeypatch):
    for number in range(3):
        session(world, number, growing(), model=OPUS)
    world.json("advise")
    world.append(reply("new", 9000, r=120_000, model=OPUS, session="s2"), name="s2.jsonl")
    replayed, replay_of = [], Replayer.of
    monkeypatch.setattr(
        Replayer, "of", lambda self, log: replayed.append(log.session) or replay_of(self, log)
    )
    stored = world.json("advise")
    assert set(replayed) == {"s2"}
    world.ledger.unlink()
    assert world.json("advise") == stored


@public_only
def test_real_codex_pauses(world):
    found = advice(world, "--dir", f"codex={PUBLIC / 'codex-long/.codex'}")
    assert (
        "18 of 20 pauses of over ten minutes, and that cost ~$4.58"
        in found["long_pauses"]["evidence"]
    )


def test_totals_without_conversations_are_not_called_checked(world):
    world.write(reply(o=100_000))
    passes = world.json("advise")["not_worth_changing"]
    assert passes and not any(one["is_checked"] for one in passes)


def test_a_new_kind_of_advice_is_one_module(world, monkeypatch):
    (world.root / "kind.py").write_text(
        """
from tokenbook.reports.advise.advice import Advice, Adviser, at_most

class ADVISER(Adviser):
    def see(self, steps, tally):
        tally.charge("talk", steps[0], 0.5)

    def conclude(self, seen, replays):
        words = dict.fromkeys(("code", "title", "evidence", "action", "risk"), "talk_less")
        yield Advice(worth=at_most(seen.amounts("talk")), trades_quality=True, **words)
"""
    )
    monkeypatch.setattr(kinds, "__path__", [*kinds.__path__, str(world.root)])
    monkeypatch.setattr(compute, "advisers", kinds.advisers.__wrapped__)
    world.write(reply(i=10, o=100_000))
    assert advice(world)["talk_less"]["saving_usd"] == 0.5
    assert "1. talk_less: ≤$0.50" in world.run("advise").stdout


def test_a_compaction_point_is_set_only_for_models_that_have_held_it(world):
    session(world, 0, growing())
    session(world, 1, short(), model="claude-haiku-4-5")
    world.run("apply", "compact_at", "--yes")
    [change] = json.loads((world.data / "applied.json").read_text())
    assert [keys[1] for keys in change["entries"][0]["stronger"]] == ["claude-sonnet-4-6"]


@pytest.mark.parametrize(
    ("short_misses", "length"), [(False, "ten minutes"), (True, "five minutes")]
)
def test_without_a_published_lifetime_the_users_own_misses_count(world, short_misses, length):
    cached = {0: 0, 10: 19_000, 400: 0 if short_misses else 99_000, 1200: 0, 9000: 0}
    records = [
        agents.record(f"r{at}", (100_000 if at else 20_000, read, 1), at + 2)
        for at, read in cached.items()
    ]
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), *records)
    one, count = advice(world)["long_pauses"], 2 + short_misses
    assert f"lost in {count} of {count} pauses of over {length}" in one["evidence"]
    assert one["saving_usd"] == pytest.approx(count * 80_000 * 5e-6)


def test_the_first_screen_has_one_thing_to_do_without_a_replay(demo, monkeypatch):
    monkeypatch.delattr(Replayer, "of")
    with open_book(user_workspace(), Query()) as book:
        found = first_step(book)
    assert "Sessions with a long context cost" in plain(found.statement)
    assert found.detail == "tokenbook advise"


def test_one_persons_latest_work_says_nothing_of_anothers(world):
    ann, bob = world.other("ann"), world.other("bob")
    ann.write(fast(), subagent("general-purpose", OPUS))
    for number in range(2, 9):
        session(bob, number, short(), model="claude-haiku-4-5")
    bob.append(
        subagent("general-purpose", "claude-haiku-4-5", 9 * 3600, 1) | {"sessionId": "s8"},
        name="s8.jsonl",
    )
    world.run("merge", ann.dump(), bob.dump())
    assert advice(world).keys() >= {"fast_mode", "main_model", "subagent_model"}


def test_compactions_and_forks_follow_the_main_model(world):
    usage = {"r": 100_000, "o": 1000, "model": OPUS}
    world.write(
        reply("a", 0, w=100_000, model=OPUS),
        agent_reply("b", 5, attributionAgent="fork", **usage),
        agent_reply("c", 20, agent="acompact-1", **usage),
    )
    # The write costs $0.375 less, each of two reads $0.04, and each of two outputs $0.015.
    assert advice(world)["main_model"]["saving_usd"] == 0.485


def test_subagents_on_an_earlier_sonnet_add_nothing_to_the_saving(world):
    usage = {"o": 10_000, "attributionAgent": "general-purpose"}
    world.write(
        reply("a", 0, i=1),
        agent_reply("b", 5, agent="old", model="claude-sonnet-4-5", **usage),
        agent_reply("c", 20, agent="new", model=OPUS, **usage),
    )
    assert advice(world)["subagent_model"]["saving_usd"] == 0.15
