import shutil

import pytest

from tests.support.lines import agent_reply, boundary, calling, line, reply, result
from tests.support.world import PUBLIC, public_only

HOUR = {"cache_creation": {"ephemeral_1h_input_tokens": 10**6}}


def found(world, *args):
    keys = ("cause", "basis", "tokens", "extra_usd")
    return [tuple(one[key] for key in keys) for one in world.json("cache", *args)["rebuilds"]]


def words(world):
    return " ".join(world.run("cache").stdout.split())


def because(reason):
    return {"message": {"diagnostics": {"cache_miss_reason": {"type": reason}}}}


@pytest.mark.parametrize(
    ("at", "fields", "expected"),
    [
        (302, {}, ("expired", "inferred", 40_000, 0.138)),  # 40,000 x (3.75 - 0.30)
        (300, {}, ("unknown", "inferred", 40_000, 0.138)),
        (9, {"model": "claude-opus-5-6"}, ("model_changed", "inferred", 40_000, 0.192)),
        (9, {"effort": "low"}, ("effort_changed", "inferred", 40_000, 0.138)),
        (9, {"more": {"speed": "fast"}}, ("speed_changed", "inferred", 40_000, 0.138)),
        (9, {"version": "2.2.0"}, ("version_changed", "inferred", 40_000, 0.138)),
        (999, because("tools_changed"), ("tools_changed", "recorded", 40_000, 0.138)),
        (999, because("unavailable"), ("expired", "inferred", 40_000, 0.138)),
        (999, {"more": HOUR}, ("expired", "inferred", 40_000, 0.228)),
        (999, {"model": "mystery"}, ("expired", "inferred", 40_000, None)),
    ],
)
def test_each_cause(world, at, fields, expected):
    world.write(
        reply("a", 1, w=50_000, effort="high"),
        reply("b", at, r=10_000, w=43_000, **{"effort": "high"} | fields),
    )
    assert found(world) == [expected]


def test_expiry_goes_by_the_lifetime_of_the_last_write_from_the_last_read(world):
    world.write(
        reply("a", 0, w=50_000, more=HOUR),
        reply("b", 3000, r=50_000),
        reply("c", 6000, w=50_000, more=HOUR),
        reply("d", 9700, w=50_000),
    )
    assert [one[0] for one in found(world)] == ["unknown", "expired"]
    assert found(world, "--until", "2026-12-19") == []


def test_growth_first_requests_rewinds_and_other_threads_are_no_rebuilds(world):
    world.write(
        reply("a", 0, w=20_000),
        agent_reply("x", 1, w=30_000),
        reply("b", 2, r=20_000, w=90_000),
        agent_reply("y", 3, agent="a2", w=5000),
        reply("c", 9999, r=109_900, w=3000),
        reply("rewound", 10_000, r=60_000, w=9000),
    )
    assert found(world) == []
    assert "never rebuilt, in 6 requests" in world.run("cache").stdout


def test_causes_are_ranked_by_cost(world):
    world.write(
        reply("a", 0, w=100_000),
        boundary(1),
        reply("b", 2, r=10_000, w=8000),
        reply("c", 999, i=20_000),
    )
    assert found(world) == [
        ("compaction", "inferred", 8000, 0.0276),
        ("expired", "inferred", 18_000, 0.0486),
    ]
    assert [one["cause"] for one in world.json("cache")["causes"]] == ["expired", "compaction"]


def test_top_keeps_the_totals_and_tables_use_plain_words(world):
    lost = because("previous_message_not_found")
    world.write(reply("a", 1, w=40_000), reply("b", 2, w=50_000), reply("c", 3, w=50_000, **lost))
    report = world.json("cache", "--top", "1")
    assert [one["cause"] for one in report["rebuilds"]] == ["previous_message_not_found"]
    assert report["totals"]["tokens"] == 90_000
    assert "earlier request not found" in world.run("cache").stdout


SEARCHED = [
    reply("a", 1, w=50_000, message=calling("ToolSearch")),
    result([{"type": "tool_reference", "tool_name": "mcp__a__b"}], at=2),
]


@pytest.mark.parametrize(
    ("at", "fields", "expected"),
    [
        (3, because("tools_changed"), ("tool_search", "recorded")),
        (3, {}, ("tool_search", "inferred")),
        (3, because("unavailable"), ("tool_search", "inferred")),
        (3, because("system_changed"), ("system_changed", "recorded")),
        (999, {}, ("expired", "inferred")),
    ],
)
def test_a_tool_search_is_named(world, at, fields, expected):
    world.write(*SEARCHED, reply("b", at, w=51_000, **fields))
    assert found(world) == [(*expected, 50_000, 0.1725)]
    assert ("ToolSearch" in words(world)) == (expected[0] == "tool_search")
    assert "MCP" not in words(world)


def test_a_cause_is_ranked_by_its_recorded_and_inferred_rebuilds_together(world):
    searching = {"message": calling("ToolSearch", "t2") | because("tools_changed")["message"]}
    world.write(
        *SEARCHED,
        reply("b", 3, w=50_000, **searching),
        result("x", "t2", 4),
        reply("c", 5, w=70_000),
        reply("d", 999, w=70_000),
    )
    assert '"tool search" (recorded and inferred): $0.34' in words(world)  # 100,000 x 3.45


def test_an_earlier_request_that_was_not_found_gives_way_to_a_pause(world):
    lost = because("previous_message_not_found")
    world.write(reply("a", 1, w=50_000), reply("b", 4000, w=50_000, **lost))
    [one] = world.json("cache")["rebuilds"]
    assert (one["cause"], one["recorded_reason"]) == ("expired", "previous_message_not_found")


@pytest.mark.parametrize(
    ("fields", "cause"), [(because("system_changed"), "system_changed"), ({}, "resumed")]
)
def test_a_change_on_a_resume_is_not_blamed_on_settings(world, fields, cause):
    left = {"type": "cost-state", "sessionId": "s1", "totalCostUSD": 1, "startTime": 1}
    lines = [reply("a", 1, w=50_000), left, reply("b", 9, w=50_000, **fields)]
    world.write(*lines)
    [one] = world.json("cache")["rebuilds"]
    assert (one["cause"], one["follows_resume"]) == (cause, True)
    assert "right after a resume" in words(world) and "settings" not in words(world)
    stayed = world.other("stayed")
    stayed.write(lines[0], lines[2], left)
    assert "resume" not in words(stayed)


def test_with_automatic_caching_what_was_sent_before_could_have_been_read(world):
    gpt = {"model": "gpt-5"}  # $1.25 input and $0.125 reads; no lifetime is known
    world.write(
        reply("small", 0, i=900, **gpt),
        reply("a", 1, i=40_000, **gpt),
        reply("b", 9999, i=45_000, **gpt),
        reply("c", 10_000, r=44_928, i=3000, **gpt),
    )
    assert found(world) == [("pause", "inferred", 40_000, 0.045)]


def test_input_that_was_never_cached_is_no_rebuild_where_caching_is_asked_for(world):
    world.write(reply("a", 1, i=40_000), reply("b", 2, i=45_000))
    assert found(world) == []


def test_with_mostly_unpriced_responses_causes_are_ranked_by_tokens(world):
    world.write(reply("a", 1, w=2000), reply("b", 999, w=2000))
    unpriced = (reply(str(n), n, w=90_000, model="mystery", session="s2") for n in range(3))
    world.write(*unpriced, name="s2.jsonl")
    assert words(world).startswith("There is no price for 3 of 5 responses.")
    assert "The largest part has no known cause: 180,000 tokens." in words(world)
    assert found(world, "--top", "1") == [("unknown", "inferred", 90_000, None)]


@pytest.mark.parametrize(
    ("sort", "tokens"),
    [
        ("time", [10_000, 30_000, 20_000]),
        ("tokens", [30_000, 20_000, 10_000]),
        ("cost", [20_000, 30_000, 10_000]),  # at 5.70, 3.45 and 3.45 a million
        ("idle", [10_000, 20_000, 30_000]),
    ],
)
def test_sort(world, sort, tokens):
    world.write(
        reply("a", 0, w=10_000),
        reply("b", 900, w=30_000),
        reply("c", 901, w=30_000),
        reply("d", 950, r=10_000, w=20_000, more=HOUR),
    )
    assert [one[2] for one in found(world, "--sort", sort)] == tokens


GPT = {"model": "gpt-5"}


def test_a_shorter_prompt_that_misses_after_a_pause_is_blamed_on_the_pause(world):
    world.write(
        reply("a", 0, i=10_000, **GPT),
        reply("b", 5, r=9900, i=90_100, **GPT),
        reply("missed", 700, r=2000, i=88_000, **GPT),
        reply("lost only its reasoning", 1400, r=80_000, i=8000, **GPT),
        reply("soon", 1700, r=2000, i=85_000, **GPT),
        reply("start read", 1710, r=10_000, i=70_000, **GPT),
        reply("perhaps a summary", 2500, r=2000, i=9000, **GPT),
    )
    assert [one[:3:2] for one in found(world)] == [
        ("pause", 88_000),
        ("no_hit", 85_000),
        ("messages_changed", 70_000),
    ]


@public_only
def test_the_misses_after_a_pause_in_real_codex_logs(world):
    shutil.copytree(PUBLIC / "codex-long" / ".codex", world.home / ".codex")
    [pause] = [one for one in world.json("cache")["causes"] if one["cause"] == "pause"]
    assert (pause["rebuilds"], round(pause["extra_usd"], 2)) == (18, 4.58)


@pytest.mark.parametrize("model", ["gemini-2.5-pro", "claude-sonnet-4-6"])
def test_a_cache_that_never_served_a_request_was_never_lost(world, model):
    times = (0, 5, 4000)
    world.write(*(reply(str(at), at, i=40_000 + at, model=model) for at in times))
    assert found(world) == []
    assert "No request was served from the cache" in words(world)


def test_first_requests_alone_say_nothing_about_the_cache(world):
    world.write(reply(w=9000))
    assert "Each was the first of its conversation." in words(world)


@pytest.mark.parametrize(
    ("first", "second", "change"),
    [({}, HOUR, "5 minutes to 1 hour"), (HOUR, {}, "1 hour to 5 minutes")],
)
def test_a_change_of_lifetime(world, first, second, change):
    world.write(reply("a", 0, w=50_000, more=first), reply("b", 9, w=51_000, more=second))
    [one] = world.json("cache")["rebuilds"]
    assert (one["cause"], one["change"]) == ("lifetime_changed", change)


def shape(name, tools, system="Be good.\n# Memory\nRemember."):
    defined = [{"name": tool, "description": text} for tool, text in tools.items()]
    return line(
        "api-request-shape", shapeHash=name, shape={"system": [{"text": system}], "tools": defined}
    )


def request(name, shape_name):
    return line("api-request", id=name, shapeHash=shape_name)


@pytest.mark.parametrize("is_read_in_steps", [False, True])
def test_a_rebuild_names_the_tool_or_the_part_of_the_prompt_that_changed(world, is_read_in_steps):
    tools, other = {"Bash": "x", "Workflow": "y"}, {"Bash": "z", "mcp__db__a": "", "mcp__db__b": ""}
    lines = [
        *(shape("1", tools), request("a", "1")),
        *(shape("2", other), request("b", "2")),  # written before the first response
        *(reply(name, at, w=50_000, requestRef=name) for at, name in enumerate("ab")),
        *(request("c", "1"), reply("c", 3, w=50_000, requestRef="c")),
        shape("3", tools, "Be good.\n# Memory\nForget.\n# My secret plan\nWin."),
        *(request("d", "3"), reply("d", 4, w=50_000, requestRef="d", **because("system_changed"))),
        *(request("e", "3"), reply("e", 5, w=50_000, requestRef="e", model="claude-opus-5-6")),
    ]
    for one in lines:
        world.append(one)
        if is_read_in_steps:
            world.run("sync")
    assert [(one["cause"], one["change"]) for one in world.json("cache")["rebuilds"]] == [
        ("tools_changed", "Bash changed, Workflow removed, tools of db added"),
        ("tools_changed", "Bash changed, Workflow added, tools of db removed"),
        ("system_changed", "Memory changed, other sections added"),
        ("model_changed", "claude-sonnet-4-6 to claude-opus-5-6"),
    ]
    assert b"secret" not in world.stored_bytes()


def test_a_rebuild_names_no_tool_of_another_project(world):
    world.write(
        *(shape("1", {"mcp__zebra__a": ""}), request("a", "1")),
        reply("a", 1, w=50_000, requestRef="a", cwd="/work/other"),
        *(shape("2", {"Bash": ""}), request("b", "2")),
        reply("b", 2, w=50_000, requestRef="b", cwd="/work/shop"),
    )
    assert "tools of zebra removed" in words(world)
    assert found(world, "-p", "/work/shop") == [("tools_changed", "inferred", 50_000, 0.1725)]
    assert "zebra" not in world.run("cache", "-p", "/work/shop", "--json").stdout


def test_a_subagents_wait_is_not_called_the_users_pause(world):
    world.write(agent_reply("x", 1, w=50_000), agent_reply("y", 999, w=50_000))
    assert "A subagent waited" in words(world) and "finish the task" not in words(world)
    world.append(reply("a", 1, w=50_000), reply("b", 999, w=50_000))
    assert "In 1 of these 2, a subagent waited" in words(world)
    assert "As for the rest: before a long pause, finish the task" in words(world)
