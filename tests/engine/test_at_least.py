"""Whatever is known to be missing makes a figure a lower bound, with its reason."""

import shutil

import pytest

from tests.support import events
from tests.support.lines import agent_reply, boundary, calling, prompt, reply, result
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.grouping import grouped, totals

AGENT = "a1234567"
DAY = 86_400


def launch(status="completed", **more):
    return [
        prompt(promptId="p1", **more),
        reply("a", 1, o=1000, message=calling("Agent", subagent_type="Explore"), **more),
        result("done", at=2, toolUseResult={"status": status, "agentId": AGENT}, **more),
        reply("b", 3, o=1000, **more),
    ]


def search(**block):
    found = {"type": "tool_result", "tool_use_id": "t1", "content": "found", **block}
    return [
        reply("a", 1, o=1, message=calling("WebSearch")),
        prompt([found], 5),
        reply("b", 6, o=1),
    ]


def missing(world, *args):
    return world.totals(*args)["missing"]


def marked(world, key, *args):
    return world.by(key, *args, measure="is_lower_bound")


@pytest.mark.parametrize("status", ["completed", "async_launched"])
def test_a_subagent_without_a_log_is_counted_and_marked_until_the_log_comes(world, status):
    world.write(*launch(status))
    session = world.json("session")
    assert (session["subagent_count"], session["subagents"]["cost_usd"]) == (1, None)
    assert (session["totals"]["cost_usd"], session["totals"]["missing"]) == (0.03, {"subagent": 1})
    assert not session["main"]["is_lower_bound"]
    for command in ("session", "daily", "prompts"):
        text = " ".join(world.run(command).stdout.split())
        assert "≥$0.03" in text and "the logs lack the responses of 1 subagent" in text
    for command in ("context", "cache"):
        assert world.json(command)["totals"]["is_lower_bound"]
    world.write(agent_reply(at=2, agent=AGENT, o=1), name=f"agent-{AGENT}.jsonl")
    assert missing(world) == {} and "≥$" not in world.run("session").stdout


@pytest.mark.parametrize("redact", [False, True])
def test_only_the_rows_that_would_hold_it_are_marked(world, redact):
    world.write(*launch(), prompt(promptId="p2"), reply("c", DAY, o=1, gitBranch="next"))
    world.write(agent_reply(at=2, agent="other", o=1), name="agent-other.jsonl")
    with open_book(user_workspace(), Query(redact=redact)) as book:
        for key in ("day", "branch", "prompt", "role"):
            marks = [row.measures.is_lower_bound for row in grouped(book, [key]).rows]
            assert marks == ([False, True] if key == "role" else [True, False]), key
        assert totals(book.only("role", "main")).missing == {}
        assert totals(book.only("role", "subagent")).missing == {"subagent": 1}
    assert missing(world, "--since", "2026-12-21") == {}
    assert missing(world, "--where", "agent=explore") == {"subagent": 1}


def test_a_subagent_that_went_on_after_clear_is_not_missing(world):
    world.write(*launch("async_launched"))
    assert missing(world) == {"subagent": 1}
    world.write(agent_reply(at=9, agent=AGENT, o=1, session="s2"), name="s2.jsonl")
    assert missing(world) == {}


def test_a_fork_does_not_miss_what_it_copied(world):
    lines = [*launch(), boundary(4), reply("c", 5, o=1)]
    world.write(*lines)
    copies = [one | {"sessionId": "s2", "requestSessionId": "s1"} for one in lines]
    world.write(*copies, reply("d", 9, o=1, session="s2"), name="s2.jsonl")
    assert world.by("session", measure="missing") == {
        "s1": {"subagent": 1, "compaction": 1},
        "s2": {},
    }


def test_each_compaction_call_makes_good_the_nearest_compaction(world):
    world.write(reply("a", 1, o=1), boundary(2), reply("b", DAY, o=1), boundary(DAY + 9, "c2"))
    assert missing(world) == {"compaction": 2}
    world.write(agent_reply(at=DAY + 8, agent="acompact-1", o=1), name="agent-acompact-1.jsonl")
    assert marked(world, "day") == {"2026-12-20": True, "2026-12-21": False}


def test_a_search_is_missing_unless_it_failed_and_telemetry_leaves_only_its_fee(world):
    failed = world.other("failed")
    failed.write(*search(is_error=True))
    assert missing(failed) == {}
    world.write(*search())
    assert missing(world) == {"web_search": 1}
    events.merge(world, events.event("inner", 4, i=300, o=9, source="web_search_tool"))
    assert missing(world) == {"search_fee": 1}


@pytest.mark.parametrize("flags", [[], ["--redact"]])
def test_the_reason_travels_in_a_dump(world, flags):
    world.write(*launch())
    dump = world.dump(*flags)
    shutil.rmtree(world.claude)
    lead = world.other("lead")
    lead.run("merge", dump)
    assert missing(lead) == {"subagent": 1}


def attempt(kind, model, output):
    return {"type": kind, "model": model, "input_tokens": 1000, "output_tokens": output}


@pytest.mark.parametrize(
    ("output", "trigger", "cost", "lacks"),
    [
        (100, None, 0.006, {}),  # 1,000 x $4 and 100 x $20 a million
        (0, {"category": "bio"}, 0.004, {}),
        (0, {"category": "cyber"}, None, {}),
        (0, None, None, {"declined": 1}),
    ],
)
def test_each_billed_attempt_of_a_fallback_counts_at_its_own_model(
    world, output, trigger, cost, lacks
):
    opus, sonnet = "claude-opus-5-6", "claude-sonnet-4-6"
    steps = [attempt("message", opus, output), attempt("fallback_message", sonnet, 200)]
    block = {"type": "fallback", "from": {"model": opus}, "trigger": trigger}
    world.write(
        reply(i=1000, o=200, model=opus, more={"iterations": steps}, message={"content": [block]})
    )
    costs = world.by("model", measure="cost_usd")
    assert (costs.get(opus), costs[sonnet], missing(world)) == (cost, 0.006, lacks)


def test_a_compaction_stays_missing_when_a_copy_has_taken_the_reply_before_it(world):
    world.write(reply("a", o=5), boundary(1), reply("b", 2, o=5))
    world.write(reply("a", o=5, session="copy"), name="copy.jsonl")
    assert world.totals()["missing"] == {"compaction": 1}
    world.append(boundary(1) | {"sessionId": "copy"}, name="copy.jsonl")
    assert world.totals()["missing"] == {"compaction": 1}
