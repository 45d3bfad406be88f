"""Forks whose lines do not name their parent, as client 2.1.205 writes them."""

from itertools import permutations

import pytest

from tests.support.lines import agent_reply, line, millis, prompt, reply
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.opening import open_book

# Each response is named after the session that made it and its time.
HISTORIES = {
    "s5": ["s5x1", "s5x2", "s5x9"],
    "s4": ["s5x1", "s5x2", "s4x20", "s4x21"],
    "s3": ["s5x1", "s5x2", "s4x20", "s3x30"],
    "s2": ["s5x1", "s2x40"],
}
BEGAN = {"s5": 0, "s4": 19, "s3": 29, "s2": 39}
FORKS = {"s5": None, "s4": ("s5", millis(2)), "s3": ("s4", millis(20)), "s2": ("s5", millis(1))}


def write(world, session, *more):
    world.write(
        line("queue-operation", BEGAN[session], session),
        prompt(session=session),
        *(reply(one, int(one[3:]), i=1_000_000, session=session) for one in HISTORIES[session]),
        *more,
        name=f"{session}.jsonl",
    )
    world.run("sync")


def forks(sessions=HISTORIES):
    with open_book(user_workspace()) as book:
        found = {session: book.view.facts.fork(session) for session in sessions}
    return {session: one and (one.parent, one.copied_until) for session, one in found.items()}


@pytest.mark.parametrize("order", list(permutations(HISTORIES)), ids="".join)
def test_the_order_of_reading_does_not_matter(world, order):
    for session in order:
        write(world, session)
    assert forks() == FORKS


def test_files_that_begin_at_the_same_moment_follow_the_owner(world):
    for session in ("s2", "s1"):
        own = reply(session, 5, o=1, session=session)
        world.write(reply(o=1, session=session), own, name=f"{session}.jsonl")
    assert forks(["s1", "s2"]) == {"s1": None, "s2": ("s1", millis(1))}


def test_the_parents_file_may_be_gone(world):
    write(world, "s5")
    world.path("s5.jsonl").unlink()
    write(world, "s4")
    assert forks(["s4"]) == {"s4": FORKS["s4"]}


@pytest.mark.parametrize("elsewhere", [["s5"], ["s4"], ["s5", "s3"], ["s4", "s3"], list(HISTORIES)])
@pytest.mark.parametrize("flags", [[], ["--redact"]])
def test_across_a_merge(world, elsewhere, flags):
    other = world.other("other")
    for session in HISTORIES:
        write(other if session in elsewhere else world, session)
    world.run("merge", other.dump(*flags))
    assert forks() == FORKS


def test_a_shared_subagent_makes_no_fork(world):
    for session in ("s1", "s2"):
        world.write(agent_reply(o=1, session=session), name=f"{session}.jsonl")
    assert forks(["s1", "s2"]) == {"s1": None, "s2": None}


def test_forgetting(world):
    for session in ("s5", "s4"):
        write(world, session)
    world.run("forget", "--session", "s5", "--yes")
    assert forks(["s4"]) == {"s4": ("", millis(2))}
    world.run("forget", "--session", "s4", "--yes")
    assert world.sql("SELECT * FROM copies") == []


def readings(world, session, *costs):
    for at, cost in costs:
        world.sql(
            "INSERT INTO readings (root, session, time, model, cwd, cache_ttl, cost_usd)"
            " VALUES (1, ?, ?, '', '', '', ?)",
            *(session, millis(at), cost),
        )


@pytest.mark.parametrize("order", [1, -1])
def test_an_inherited_counter_is_no_hidden_cost(world, order):
    for session in ("s5", "s4")[::order]:
        write(world, session)
    # Each response costs $3. The fork begins with $6, and makes a hidden call for $0.25.
    readings(world, "s4", (19, 6), (20.5, 9), (22, 12.25))
    assert world.json("audit")["totals"]["unitemised_usd"] == 0.25


@pytest.mark.parametrize("goes_on", [True, False])
def test_a_parent_that_loses_a_tie_has_no_hidden_cost(world, goes_on):
    for session, own in (("s2", ["b"] * goes_on), ("s1", ["c"])):
        made = zip(["a", *own], (1, 9), strict=False)
        replies = (reply(name, at, i=1_000_000, session=session) for name, at in made)
        world.write(*replies, name=f"{session}.jsonl")
    world.run("sync")
    readings(world, "s2", (0, 0), (2, 3), *[(10, 6)] * goes_on)
    readings(world, "s1", (5, 3), (10, 6))
    assert not world.json("audit")["totals"]["unitemised_usd"]
