"""A fork goes on from its parent's conversation, and each response is still paid for once."""

from tests.support.lines import agent_reply, boundary, prompt, reply
from tests.support.world import DATA

CHANGED = {"message": {"diagnostics": {"cache_miss_reason": {"type": "system_changed"}}}}


def copy(line, session):
    marks = {"requestSessionId": line.get("requestSessionId", line["sessionId"])}
    return line | {"sessionId": session} | (marks if line["type"] == "assistant" else {})


def fork(world, session, copied, *own):
    lines = [*(copy(line, session) for line in copied), *(o | {"sessionId": session} for o in own)]
    world.write(*lines, name=f"{session}.jsonl")
    return lines


def rebuilds(world, *args):
    found = world.json("cache", *args)["rebuilds"]
    return [(one["session"], one["cause"], one["tokens"], one["extra_usd"]) for one in found]


def items(world, *args):
    return {one["kind"]: one["tokens"] for one in world.json("context", *args)["items"]}


PARENT = [reply("a", 1, w=40_000), reply("b", 2, r=40_000, w=160_000)]


def test_a_fork_rebuilds_what_it_inherited_up_to_the_fork_point(world):
    world.write(*PARENT, reply("later", 3, r=200_000, w=500_000))
    fork(world, "s2", PARENT, prompt(at=8), reply("c", 9, r=10_000, w=191_000, **CHANGED))
    # 190,000 x (3.75 - 0.30)
    assert rebuilds(world, "s2") == rebuilds(world) == [("s2", "system_changed", 190_000, 0.6555)]
    assert items(world, "s2") == {"start_up": 40_000, "inherited": 160_000, "prompt": 1000}
    assert world.json("cache")["totals"]["requests"] == 4
    assert world.json("audit", "s2")["totals"]["itemised_usd"] == 0.71925


def test_a_fork_of_a_fork_has_the_first_start_up_load(world):
    world.write(*PARENT)
    second = fork(world, "s2", PARENT, reply("c", 9, r=200_000, w=5000))
    fork(world, "s3", second, reply("d", 999, w=205_000))
    assert rebuilds(world) == [("s3", "expired", 205_000, 0.70725)]
    assert items(world, "s3") == {"start_up": 40_000, "inherited": 165_000}


def test_a_copied_compaction_counts_only_where_it_happened(world):
    compacted = [boundary(3), reply("c", 4, r=40_000, w=5000)]
    world.write(*PARENT, *compacted)
    fork(world, "s2", compacted, reply("d", 9, w=45_000))
    fork(world, "s3", [boundary(3), PARENT[1]], reply("e", 9, r=40_000, w=6000))
    assert [one[:2] for one in rebuilds(world, "s3")] == [("s3", "compaction")]
    assert "compaction" not in [one[1] for one in rebuilds(world, "s2")]
    assert items(world, "s2") == {"start_up": 40_000, "inherited": 5000}
    assert items(world, "s3") == {"start_up": 40_000, "summary": 6000}


def test_sessions_that_name_each_other_as_parent_are_read(world):
    first, second = reply("a", 1, w=1000), reply("b", 2, r=1000, w=500, session="s2")
    world.write(first, copy(second, "s1"))
    world.write(copy(first, "s2"), second, name="s2.jsonl")
    assert world.json("context")["totals"]["recorded_input_tokens"] == 2500


def test_what_goes_on_from_an_unseen_conversation_is_no_start_up_load(world):
    world.write(reply("a", 1, w=300_000, **CHANGED))
    world.write(
        boundary(1) | {"sessionId": "s2"}, reply("b", 2, w=90, session="s2"), name="2.jsonl"
    )
    assert items(world) == {"inherited": 300_090}
    assert "first request) averages" not in world.run("context").stdout


def test_a_fork_subagent_goes_on_from_the_step_that_launched_it(world):
    world.write(
        *PARENT,
        reply("went-on", 3, r=200_000, w=90_000),
        agent_reply("x", 4, r=200_000, w=3000, attributionAgent="fork"),
        agent_reply("y", 5, "a2", w=7000, attributionAgent="Explore"),
    )
    assert rebuilds(world) == []
    assert items(world, "--where", "agent=fork") == {"start_up": 40_000, "inherited": 160_000}
    assert items(world, "--where", "agent=Explore") == {"start_up": 7000}


def test_a_fork_subagent_of_another_subagent_has_no_known_start_up_load(world):
    world.write(*PARENT[1:], agent_reply("x", 4, r=9000, w=3000, attributionAgent="fork"))
    assert rebuilds(world) == []
    assert items(world, "--where", "agent=fork") == {"inherited": 12_000}


def test_the_real_clients_fork_holds_its_parents_conversation(world):
    # The parent's first request had 22,012 tokens and its last before the fork 28,024.
    args = ("143741e2", "--claude-dir", DATA / "client/print_resume")
    found = items(world, *args)
    assert (found["start_up"], found["inherited"]) == (22_012, 6012)


def test_the_real_clients_fork_subagent_is_known_with_its_type_redacted(world):
    def rows(*args):
        text = world.run("report", "--claude-dir", DATA / "client/subagent_edges", *args).stdout
        return [row for row in text.splitlines() if "(inherited conversation)" in row]

    assert rows("--redact") == rows() != []
