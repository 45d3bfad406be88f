"""Responses that came through a proxy or a gateway."""

from itertools import permutations

import pytest

from tests.support.lines import agent_reply, prompt, relayed, reply, result, usage
from tests.support.world import counts
from tokenbook.sources import reader
from tokenbook.sources.registry import CLAUDE

RANDOM = "gen-1796123456-aBcDeFgH"
any_id = pytest.mark.parametrize("given", ["chatcmpl", RANDOM])


def through(given, at, make=reply, **fields):
    return make(f"line{at}", at, requestId=None, message={"id": given}, **fields)


def test_the_finished_line_beats_an_estimate_and_a_zeroed_copy_in_any_order(world):
    copies = [reply(i=55_000, stop=None), reply(i=1000, o=500), reply()]
    for number, order in enumerate(permutations(copies)):
        user = world.other(str(number))
        user.write(*order)
        totals = user.totals()
        assert (*counts(totals), totals["unfinished_responses"]) == (1, 1000, 500, 0, 0, 0)


@any_id
@pytest.mark.parametrize("between", [[], [result("early")]], ids=["adjacent", "tool result"])
def test_an_estimate_is_no_response_of_its_own(world, given, between):
    lines = [through(given, 1, i=55_000, stop=None), *between, through(given, 2, i=1000, o=500)]
    world.write(*lines, *lines)
    assert counts(world.totals()) == (1, 1000, 500, 0, 0)


@any_id
def test_a_repeated_id_counts_each_response_once_in_copied_history(world, given):
    def history(session):
        return [through(given, n, i=i, o=n, session=session) for n, i in enumerate([10, 20, 10], 1)]

    world.write(*history("s1"))
    world.write(*history("s2"), through(given, 4, i=40, o=4, session="s2"), name="s2.jsonl")
    assert counts(world.totals()) == (4, 80, 10, 0, 0)


@any_id
def test_a_repeated_id_on_lines_that_are_never_finished(world, given):
    first, second, third = (through(given, n, i=10 * n, o=1, stop=None) for n in (1, 2, 3))
    world.write(first, result("x"), second, prompt(), third)
    assert counts(world.totals()) == (3, 60, 3, 0, 0)


def test_two_sessions_that_ask_the_same_of_a_relay_both_count(world):
    world.write(through("chatcmpl", 1, i=10, o=5))
    world.write(through("chatcmpl", 2, i=10, o=5, session="s2"), name="s2.jsonl")
    assert counts(world.totals()) == (2, 20, 10, 0, 0)


@any_id
def test_a_progress_record_that_lacks_the_first_line(world, given):
    lines = [through(given, n, agent_reply, i=10, o=n) for n in (1, 2)]
    world.write(*lines, name="s1/subagents/agent-a1.jsonl")
    world.write(relayed(lines[1]))
    assert counts(world.totals()) == (1, 10, 2, 0, 0)


def test_every_released_key_is_led_to_its_response(world):
    extra = {"iterations": [usage(o=3, type="compaction")]}
    path = world.write(
        prompt(at=1),
        through("r", 0),  # a zeroed copy
        through("r", 1, i=90, stop=None),
        through("r", 2, i=10, r=7, o=5, more=extra),
        reply(o=1),
    )
    found = reader.read_slice(CLAUDE, str(path), reader.Cursor(), 10**6).findings
    keys = {one.output: one.key for group in found.responses for one in group.usages}
    assert {old.key: old.new_key for old in found.old_keys} == {
        "s1//r/0/0/0/1": "",
        "s1//r/90/0/0/1": keys[5],
        "s1//r/10/0/7/1": keys[5],
        "s1//r/10/0/7/1#compaction1": keys[3],
    }
