"""Each setting that we recommend changes what the real client sends, against a control run."""

import json
import re

import pytest

from e2e.scripted import (
    Reply,
    add_agent,
    add_skill,
    converse,
    delegate,
    echo,
    furnish,
    servers,
    subscribe,
    update,
)
from tokenbook.agent_settings import claude as advised
from tokenbook.agent_settings.document import nested
from tokenbook.agent_settings.levers import Model, as_table
from tokenbook.model.records import AGENT, MCP_SERVER, SKILL

OPUS, SONNET = "claude-opus-5-6", "claude-sonnet-5-6"
LEVERS, ON_OPUS = advised.ClaudeLevers(), Model(OPUS, OPUS)
DEFAULT_MOVE, FORCED_MOVE = LEVERS.subagent_moves(SONNET, [advised.DEFAULT_AGENT], [], ON_OPUS)
ALLOWED = ("--permission-mode", "default", "--allowedTools", "Bash,Agent,mcp__shelf")


def compact_at(tokens):
    return as_table(LEVERS.compact_at(tokens))


def lifetime(length, is_main=True):
    return as_table(LEVERS.cache_lifetime(length, is_main))


def without(kind, *names):
    return as_table(entry for name in names for entry in LEVERS.without(kind, name))


def result_limit(code, characters):
    [limit] = (one for one in LEVERS.result_limits(characters) if one.code == code)
    return as_table(limit.entries)


def run(client, replies=(), settings=None, prompt="go"):
    given = ("--settings", json.dumps(settings)) if settings else ()
    return converse(client, ["-p", prompt, *given, *ALLOWED], replies)


def compare(client, settings, observe, replies=()):
    """What `observe` sees without the settings and with them, from a trial's arm or the file."""
    control = observe(run(client, replies))
    from_an_arm = observe(run(client, replies, settings))
    update(client.config / "settings.json", settings)
    assert observe(run(client, replies)) == from_an_arm
    return control, from_an_arm


def replies_before_compaction(requests):
    purposes = [request.purpose for request in requests]
    return purposes.index("compaction") if "compaction" in purposes else None


@pytest.mark.parametrize("tokens", [advised.MIN_COMPACT_AT, 150_000])
def test_it_compacts_at_the_chosen_size(client, tokens):
    replies = [echo(size) for size in (20_000, 30_000, tokens - 200, tokens)]
    seen = compare(client, compact_at(tokens), replies_before_compaction, replies)
    assert seen == (None, 4)


def test_the_default_and_the_greatest_compaction_points(client):
    default, greatest = advised.DEFAULT_COMPACT_AT, advised.MAX_COMPACT_AT
    replies = [echo(size) for size in (20_000, default - 200, default, greatest - 200, greatest)]
    seen = compare(client, compact_at(greatest), replies_before_compaction, replies)
    assert seen == (3, 5)


def test_a_compaction_point_below_the_least_is_refused_because_the_client_ignores_it(client):
    with pytest.raises(ValueError, match="from 67,000 to 967,000"):
        compact_at(66_999)
    replies = [echo(size) for size in (20_000, 30_000, 150_000)]
    assert replies_before_compaction(run(client, replies, {"autoCompactWindow": 99_999})) is None


def test_a_subagent_compacts_at_the_same_size(client):
    sizes = (20_000, 30_000, 99_800, 100_000)
    replies = [delegate("general-purpose"), *(echo(size, "subagent") for size in sizes)]
    seen = compare(client, compact_at(100_000), replies_before_compaction, replies)
    assert seen == (None, 5)


def lifetimes(requests):
    """The main thread's, then the subagent's."""
    return " ".join(
        length
        for thread in ("main", "subagent")
        for length in set().union(*(r.cache_lifetimes for r in requests if r.purpose == thread))
    )


@pytest.mark.parametrize(
    ("login", "settings", "before", "after"),
    [
        ("key", lifetime("1h"), "5m 5m", "1h 5m"),
        ("key", lifetime("1h", is_main=False), "5m 5m", "5m 1h"),
        ("key, opted in", lifetime("5m"), "1h 1h", "5m 1h"),
        ("key, opted in", lifetime("5m", is_main=False), "1h 1h", "1h 5m"),
        ("subscription", lifetime("5m"), "1h 5m", "5m 5m"),
        ("subscription", lifetime("1h", is_main=False), "1h 5m", "1h 1h"),
        ("subscription, opted in", lifetime("5m", is_main=False), "1h 1h", "1h 5m"),
        ("subscription, opted out", lifetime("1h"), "5m 5m", "1h 5m"),
    ],
)
def test_cache_lifetime(client, login, settings, before, after):
    if "subscription" in login:
        subscribe(client)
    if "opted in" in login:
        client.env["ENABLE_PROMPT_CACHING_1H"] = "1"
    if "opted out" in login:
        update(client.config / "settings.json", {"promptCacheTtl": "5m"})
    assert compare(client, settings, lifetimes, [delegate("general-purpose")]) == (before, after)


def subagent_models(requests):
    assert {request.body["model"] for request in requests if request.purpose == "main"} == {OPUS}
    return [request.body["model"] for request in requests if request.purpose == "subagent"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (as_table(FORCED_MOVE.entries), [SONNET] * 6),
        (as_table(DEFAULT_MOVE.entries), [SONNET] * 2 + [OPUS] * 4),
    ],
)
def test_subagent_model(client, settings, expected):
    add_agent(client.config, "plain")
    add_agent(client.config, "pinned", "model: opus\n")
    replies = [delegate(name) for name in ("general-purpose", "plain", "Explore", "Plan", "pinned")]
    replies.append(delegate("plain", model="opus"))
    assert compare(client, settings, subagent_models, replies) == ([OPUS] * 6, expected)


def loaded(requests):
    """The descriptions, instructions and MCP tools of `furnish`, and two built-in entries."""
    return set(
        re.findall(r"(?<=All about the )\S+|mcp__[\w-]+|- Plan:|- simplify:", requests[0].text)
    )


def server(name, in_tools=None):
    return {name, *(f"mcp__{in_tools or name}__{tool}" for tool in ("fetch", "count"))}


KIT_SERVER = server("kit-server", "plugin_kit_kit-server")
LEFT_OUT = {
    "user skill": (without(SKILL, "user-skill"), {"user-skill"}),
    "project skill": (without(SKILL, "project-skill"), {"project-skill"}),
    "user server": (without(MCP_SERVER, "user-server"), server("user-server")),
    "project server": (without(MCP_SERVER, "project-server"), server("project-server")),
    "plugin server": (without(MCP_SERVER, "plugin:kit:kit-server"), KIT_SERVER),
    "user agent": (without(AGENT, "user-agent"), {"user-agent"}),
    "plugin agent": (without(AGENT, "kit:kit-agent"), {"kit-agent"}),
    "several at once": (
        without(SKILL, "user-skill", "project-skill")
        | without(AGENT, "user-agent", "kit:kit-agent")
        | without(MCP_SERVER, "user-server", "plugin:kit:kit-server"),
        {
            "user-skill",
            "project-skill",
            "user-agent",
            "kit-agent",
            *server("user-server"),
            *KIT_SERVER,
        },
    ),
}


@pytest.mark.parametrize("case", LEFT_OUT)
def test_one_thing_leaves_the_start_up_load(client, case):
    settings, gone = LEFT_OUT[case]
    furnish(client)
    before, after = compare(client, settings, loaded)
    assert before ^ after == gone <= before


def test_a_skill_that_was_left_out_can_still_be_typed(client):
    add_skill(client.config, "tidy")
    [request] = run(client, settings=without(SKILL, "tidy"), prompt="/tidy")
    assert "Do it well." in request.text and "All about the tidy" not in request.text


def result_sizes(requests):
    return ["short" if len(text) < 2500 else len(text) for text in requests[-1].tool_results]


@pytest.mark.parametrize("limit", [advised.MIN_BASH_CHARACTERS, 10_000])
def test_long_bash_output_is_kept_out(client, limit):
    default = advised.DEFAULT_BASH_CHARACTERS
    sizes = [limit - 100, limit + 100, default - 100, default + 100]
    replies = [Reply("Bash", {"command": f"printf %0{size}d 0"}) for size in sizes]
    seen = compare(client, result_limit("bash_results", limit), result_sizes, replies)
    assert seen == ([*sizes[:3], "short"], [sizes[0], "short", "short", "short"])


def test_long_mcp_results_are_kept_out(client):
    update(client.home / ".claude.json", servers("shelf"))
    sizes = [7900, 8100, 49_000]
    replies = [Reply("mcp__shelf__count", {"size": size}) for size in sizes]
    seen = compare(client, result_limit("mcp_results", 8000), result_sizes, replies)
    assert seen == (sizes, [7900, "short", "short"])


@pytest.mark.parametrize(
    ("settings", "speed"), [({}, "fast"), (as_table(LEVERS.standard_speed()), None)]
)
def test_fast_mode_is_off_in_a_terminal(client, settings, speed):
    # The mock has no organisation to ask whether fast mode is allowed.
    client.env["CLAUDE_CODE_SKIP_FAST_MODE_ORG_CHECK"] = "1"
    update(client.config / "settings.json", {"fastMode": True} | settings)
    client.start()
    client.type("hello")
    client.see("Reply")
    served = client.mock.served
    assert [one["requested_speed"] for one in served if one["purpose"] == "main"] == [speed]


def test_the_main_model_and_its_effort(client):
    def chosen(requests):
        [body] = (one.body for one in requests if one.purpose == "main")
        return body["model"], body["output_config"]["effort"]

    entries = *LEVERS.main_model(SONNET, ON_OPUS), *LEVERS.effort("low", Model(SONNET, SONNET))
    before, after = compare(client, as_table(entries), chosen)
    assert (before[0], after) == (OPUS, (SONNET, "low")) and before[1] != "low"
    [effort] = LEVERS.effort("medium", Model(SONNET, SONNET))
    update(client.project / ".claude/settings.json", {effort.project_keys[0]: effort.value})
    assert chosen(run(client)) == (SONNET, "medium")


def test_what_wins_over_a_setting(client):
    """`apply` counts on this order."""
    replies = [echo(size) for size in (20_000, 30_000, 100_000)]
    [entry] = LEVERS.compact_at(100_000, [ON_OPUS])
    settings = as_table([entry]) | nested(entry.stronger[0], 500_000)
    update(client.config / "settings.json", settings)
    assert replies_before_compaction(run(client, replies)) is None
    client.env[entry.variable] = "500000"
    update(client.config / "settings.json", {"env": {entry.variable: str(entry.value)}})
    assert replies_before_compaction(run(client, replies)) == 3
