"""The ids that tie a response to its request and its prompt."""

import pytest

from tests.support.lines import agent_reply, prompt, relayed, reply, result


def prompts(world):
    world.run("sync")
    return dict(world.sql("SELECT substr(key, 5), prompt_id FROM responses"))


def test_a_running_subagent_stays_with_the_prompt_that_set_it_off(world):
    world.write(prompt(promptId="p1"), reply("a"), prompt(promptId="p2"))
    world.run("sync")
    world.append(reply("b"))
    world.write(
        prompt(promptId="p1"),
        agent_reply("c"),
        result("x", promptId="p2"),
        agent_reply("d"),
        prompt("resumed", promptId="p3"),
        agent_reply("e"),
        name="s1/subagents/agent-a1.jsonl",
    )
    assert prompts(world) == {"a": "p1", "b": "p2", "c": "p1", "d": "p1", "e": "p3"}


@pytest.mark.parametrize(
    "other",
    [
        result("x"),
        prompt(isMeta=True),
        prompt(isCompactSummary=True),
        prompt(isSidechain=True),
        prompt("<local-command-stdout>ok</local-command-stdout>"),
        prompt("<task-notification>done</task-notification>"),
        prompt([{"type": "text", "text": "[Request interrupted by user for tool use]"}]),
    ],
)
def test_older_clients_prompts_are_the_lines_that_the_user_typed(world, other):
    image = prompt([{"type": "image"}], uuid="second")
    world.write(
        reply("a"), prompt(uuid="first"), other | {"uuid": "no"}, reply("b"), image, reply("c")
    )
    assert prompts(world) == {"a": "", "b": "first", "c": "second"}


def test_an_older_clients_subagent_in_its_parents_file(world):
    world.write(prompt(uuid="first"), relayed(reply("a")), prompt(uuid="next"), relayed(reply("b")))
    assert prompts(world) == {"a": "first", "b": "first"}


def test_the_original_corrects_the_ids_that_a_fork_rewrote(world):
    world.write(
        prompt(uuid="typed", promptId="z", session="fork"),
        reply(o=1, requestId="req_z", requestSessionId="s1", session="fork"),
        name="fork.jsonl",
    )
    assert prompts(world) == {"a": "typed"}
    world.write(prompt(uuid="typed", promptId="p1"), reply(o=1))
    assert prompts(world) == {"a": "p1"}
    assert world.sql("SELECT request_id FROM responses") == [("req_a",)]
