"""The parts of the start-up load, from the log to the engine."""

import re
import shutil

import pytest

from tests.support.lines import agent_reply, calling, line, prompt, reply, result
from tests.support.world import DATA
from tokenbook.analysis.conversation.start_up import start_up
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.opening import open_book

PARENT, FORK = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"
SUBAGENT = "a54c09f65f9fbc8ca"


def asked(**query):
    with open_book(user_workspace(), Query(**query)) as book:
        return start_up(book)


def items(**query):
    return {one.name: one for one in asked(**query).items}


def attached(kind, session="s1", **fields):
    return line("attachment", session=session, attachment={"type": kind, **fields})


def entry(name, size):
    """An entry of `size` bytes, with the newline after it."""
    return f"- {name}: ".ljust(size - 1, "x")


def skills(session="s1", **sizes):
    content = "\n".join(entry(*one) for one in sizes.items())
    return attached("skill_listing", session, content=content, names=list(sizes))


def agents(**sizes):
    lines = [entry(*one) for one in sizes.items()]
    return attached("agent_listing_delta", addedTypes=list(sizes), addedLines=lines)


@pytest.fixture
def sample(world):
    shutil.copytree(DATA / "listings", world.claude)


def test_the_real_clients_listings(sample):
    found = {
        name: one for name, one in items().items() if one.kind not in ("tool", "system_prompt")
    }
    assert len(found) == 17 + 8 + 3 + 5
    assert {name for name, one in found.items() if one.is_used} == {
        "user-skill",
        "project-skill",
        "project-agent",
        "user-server",
    }
    assert {name for name, one in found.items() if one.plugin == "kit"} == {
        "kit:kit-skill",
        "kit:kit-agent",
        "plugin:kit:kit-server",
    }
    assert sum(one.is_built_in for one in found.values()) == 13 + 5
    assert {one.kind for one in found.values() if one.is_used is None} == {
        "memory_file",
        "auto_memory",
    }
    assert found["user-skill"].size == len("- user-skill: All about the user-skill skill.\n")
    everywhere = [(PARENT, ""), (PARENT, SUBAGENT), (FORK, "")]
    assert sorted(found["plugin:kit:kit-server"].threads) == everywhere
    assert sorted(found["Explore"].threads) == [(PARENT, ""), (FORK, "")]


def test_the_sizes_add_up_to_the_listing_and_a_fork_has_its_parents_load(sample):
    loads = asked().loads
    sizes = loads[PARENT, ""].sizes
    assert sum(size for (kind, _), size in sizes.items() if kind == "skill") == 6658 + 1
    assert sum(size for (kind, _), size in sizes.items() if kind == "agent") == 1664 + 1
    assert loads[FORK, ""] == loads[PARENT, ""]
    assert [loads[PARENT, one].recorded_tokens for one in ("", SUBAGENT)] == [19_910, 26_020]


def test_a_fork_is_bounded_by_its_parents_first_request_or_left_out(sample, world):
    (world.claude / "projects" / "-home-someone-sample-shop" / f"{PARENT}.jsonl").unlink()
    assert asked().loads[FORK, ""].recorded_tokens == 19_910
    world.run("forget", "--session", PARENT, "--yes")
    assert asked().loads == {}


def test_no_text_is_stored(sample, world):
    world.run("sync")
    assert b"user-skill" in world.stored_bytes() and b"All about" not in world.stored_bytes()


def test_a_server_is_its_instructions_and_its_tools(world):
    loaded = {"name": "mcp__a_b__load", "description": "x" * 358}  # 400 bytes as JSON
    deferred = {"name": "mcp__a_b__wait_9", "description": "x" * 999, "defer_loading": True}
    names = ["WebFetch", "mcp__a_b__wait_9999", "mcp__c_d__wait_9999", "mcp__e__wait_999999"]
    world.write(
        attached("mcp_instructions_delta", addedNames=["a.b"], addedBlocks=["x" * 79]),
        attached("deferred_tools_delta", addedNames=names, addedLines=names),
        line("api-request-shape", shape={"tools": [{"name": "Bash"}, loaded, deferred]}),
        reply(w=9000, message=calling("mcp__a_b__load")),
        reply("b", 2, r=9000, message=calling("ReadMcpResourceTool", server="e")),
    )
    assert [(one.name, one.tokens, one.is_used, one.is_name_exact) for one in asked().items] == [
        ("a.b", (80 + 20 + 400) // 4, True, True),
        ("c_d", 5, False, False),
        ("e", 5, True, True),
        ("Bash", 3, False, True),
    ]


@pytest.mark.parametrize(("context", "tokens"), [(9000, (300, 100)), (200, (150, 50))])
def test_the_parts_never_exceed_the_recorded_load(world, context, tokens):
    world.write(skills(big=1200, small=400), reply(w=context), reply("b", 2, r=50_000))
    found = asked()
    assert tuple(one.tokens for one in found.items) == tokens
    assert found.tokens_added(found.items, "s1") == sum(tokens)
    assert found.tokens_added(found.items[1:] * 2, "s1") == tokens[1]
    assert found.tokens_added(found.items, "s1", "no such subagent") == 0


def test_removing_a_skill_from_a_full_listing_saves_nothing(world):
    full = attached("skill_listing", content=f"{entry('a', 400)}\n- b", names=["a", "b"])
    world.write(full, reply(w=9000))
    world.write(skills("s2", a=400), reply("b", w=9000, session="s2"), name="s2.jsonl")
    found = asked()
    assert found.items[0].is_capped
    assert [found.tokens_added(found.items, one) for one in ("s1", "s2")] == [0, 100]


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"names": ["a", "ab"]}, {"a": 6, "ab": 2}),
        ({"skillCount": 3}, {"a": 2, "Secret": 4, "ab": 2}),
        ({"skillCount": 2}, {"": 8}),
    ],
)
def test_a_description_that_looks_like_an_entry(world, fields, names):
    content = "- a: 12\n- Secret: 12345\n- ab: 1"
    world.write(attached("skill_listing", content=content, **fields), reply(w=9000))
    assert {name: one.tokens for name, one in items().items()} == names


def test_odd_listings_lose_no_response(world):
    world.write(
        attached("skill_listing", content=5, names="a"),
        attached("instructions", files=[None, {"path": "/a", "content": "é" * 63}]),
        line("api-request-shape", shape={"tools": ["mcp__x", {"name": 3}]}),
        reply(w=9000, message=calling("Skill", skill={})),
    )
    assert world.totals()["responses"] == 1
    assert items()["/a"].tokens == (127 + 3 + 70) // 4


def test_only_what_precedes_the_first_response_counts_however_the_file_grows(world):
    for one in (skills(a=40), agents(b=40), reply(w=9000), skills(late=40), reply("b", 2, r=9000)):
        world.append(one)
        world.run("sync")
    assert set(items()) == {"a", "b"}


@pytest.mark.parametrize("redact", [False, True])
def test_use_is_looked_for_beyond_the_query(world, redact):
    listed = [skills(called=400, typed=300, idle=200), agents(sent=100, left=40)]
    world.write(*listed, reply(w=9000))
    world.write(
        reply("b", message=calling("Skill", skill="called"), session="s2"),
        reply("c", 2, attributionSkill="typed", session="s2"),
        agent_reply(attributionAgent="sent", session="s2"),
        name="s2.jsonl",
    )
    found = asked(where={"session": ("s1",)}, redact=redact).items
    assert [one.is_used for one in found] == [True, True, False, True, False]
    assert ("called" in {one.name for one in found}) != redact


def test_a_subagent_of_unknown_type_leaves_agents_use_unknown(world):
    world.write(agents(a=40), reply(w=9000), agent_reply(w=9))
    assert items()["a"].is_used is None
    assert asked().unlisted_threads == 1


def test_a_server_that_an_earlier_parser_saw_in_use_is_used(world):
    tools = attached("deferred_tools_delta", addedNames=["mcp__db__ask"])
    world.write(tools, reply(w=9, message=calling("mcp__db__ask")), result("x"), reply("b", 2, r=9))
    world.run("sync")
    world.sql("DELETE FROM uses")
    assert items()["db"].is_used


@pytest.mark.parametrize("flags", [[], ["--redact"]])
def test_listings_travel_in_a_dump(sample, world, flags):
    def described():
        return sorted(
            (one.kind, one.tokens, str(one.is_used), one.threads) for one in asked().items
        )

    before, dump = described(), world.dump(*flags)
    shutil.rmtree(world.claude)
    shutil.rmtree(world.data)
    world.run("merge", dump)
    world.run("merge", dump)
    assert described() == before


def test_a_listing_is_stored_once_and_goes_with_its_last_session(world):
    for name in ("s1", "s2"):
        world.write(
            skills(name, qzxskill=40),
            reply(name, w=9, session=name, message=calling("Skill", skill="qzxcalled")),
            name=f"{name}.jsonl",
        )
    world.run("sync")
    assert world.sql("SELECT count(*) FROM listing_contents") == [(1,)]
    world.run("forget", "--session", "s1", "--yes")
    assert items()["qzxskill"].sessions == ["s2"]
    world.run("forget", "--session", "s2", "--yes")
    world.append(prompt(session="s2"), name="s2.jsonl")
    world.run("sync")
    assert b"qzxskill" not in world.stored_bytes()


def test_the_part_of_the_report(world):
    world.write(skills(a=400, b=200), agents(c=80), reply(w=1000))
    world.write(skills("s2", a=400), reply("b", w=3000, session="s2"), name="s2.jsonl")
    world.write(reply("c", w=70_000, session="s3"), name="s3.jsonl")
    assert world.json("context", "--top", 1)["start_up"] == {
        "threads": 2,
        "unlisted_threads": 1,
        "recorded_tokens": 2000,
        "estimated_other_tokens": 1865,
        "kinds": [
            {"kind": "skill", "items": 2, "estimated_tokens": 125},
            {"kind": "agent", "items": 1, "estimated_tokens": 10},
        ],
        "items": [
            {
                "kind": "skill",
                "name": "a",
                "estimated_tokens": 100,
                "bytes": 400,
                "calls": None,
                "sessions": 2,
                "threads": 2,
                "plugin": None,
                "is_used": False,
                "is_built_in": False,
                "is_name_exact": True,
                "is_capped": False,
            }
        ],
        "rows_left_out": 2,
    }
    assert re.search(r"\bb +skill +~50 +1 +never", world.run("context").stdout)


def test_without_listings_the_load_is_unknown(world):
    world.write(reply(w=9000))
    assert world.json("context")["start_up"]["recorded_tokens"] is None
    assert "Loaded at start-up" not in world.run("context").stdout


def tool(name, size):
    """A definition of `size` bytes as JSON."""
    return {"name": name, "description": "x" * (size - len(name) - 28)}


SYSTEM = ["g" * 600, "# Memory\n" + "m" * 390]  # 400 bytes as JSON
TOOLS = [tool("Bash", 1000), tool("Workflow", 3000)]
SNAPSHOT = attached("prompt_snapshot", systemPrompt=SYSTEM)
CALLS = [
    reply("a", 1, w=2000, message=calling("Bash")),
    result("ok"),
    reply("b", 2, r=2000, message=calling("Bash", "t2")),
    result("ok", "t2"),
    reply("c", 3, r=2000),
]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            [
                line(
                    "api-request-shape",
                    shape={"system": [{"text": t} for t in SYSTEM], "tools": TOOLS},
                )
            ],
            [],
        ),
        ([SNAPSHOT, line("api-request-shape", shape={"tools": TOOLS})], []),
        (
            [SNAPSHOT],
            [
                attached(
                    "prompt_snapshot",
                    systemPrompt=SYSTEM,
                    tools=[{**t, "schema": t} for t in TOOLS],
                )
            ],
        ),
    ],
)
def test_a_whole_request_shares_its_tokens_by_size(world, before, after):
    world.write(prompt("p" * 1000), *before, *CALLS[:2], *after, *CALLS[2:])
    load = world.json("context")["start_up"]
    assert [
        (one["name"], one["bytes"], one["estimated_tokens"], one["calls"]) for one in load["items"]
    ] == [
        ("Workflow", 3000, 1000, 0),  # 2,000 tokens for 6,000 bytes
        ("Bash", 1000, 333, 2),
        ("general instructions", 600, 200, None),
        ("Memory", 400, 133, None),
    ]
    assert load["estimated_other_tokens"] == 334


def test_a_call_that_no_request_follows_is_a_use(world):
    world.write(
        line("api-request-shape", shape={"tools": TOOLS}),
        reply(w=9000, message=calling("Workflow")),
    )
    assert {name: one.is_used for name, one in items().items()} == {"Workflow": True, "Bash": False}
