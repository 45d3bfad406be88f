import shutil

import pytest

from tests.support.lines import agent_reply, reply


@pytest.fixture(autouse=True)
def history(world):
    title = {"type": "ai-title", "aiTitle": "Secret title", "sessionId": "s1"}
    world.write(reply("a", o=1, cwd="/w/secret", gitBranch="secret-branch"), title)
    world.write(agent_reply("b", o=2, cwd="/w/secret"), name="s1/subagents/agent-a1.jsonl")
    world.write(reply("c", o=4, session="s2"), name="s2.jsonl")
    world.run("sync")


@pytest.mark.parametrize("what", [("--session", "s1"), ("--project", "secret")])
def test_it_stays_forgotten_while_new_activity_counts(world, what):
    assert "2 responses" in world.run("forget", *what, "--yes").stdout
    assert world.by("session") == {"s2": 4}

    shutil.copy2(world.path(), world.path("restored.jsonl"))
    assert world.by("session") == {"s2": 4}
    assert world.sql("SELECT * FROM titles") == []

    world.append(reply("d", o=8))
    assert world.by("session") == {"s1": 8, "s2": 4}


@pytest.mark.parametrize("what", [("--session", "s1"), ("--project", "/w/secret")])
def test_no_name_is_left_in_the_file(world, what):
    shutil.rmtree(world.claude)
    world.run("forget", *what, "--yes")
    assert b"ecret" not in world.stored_bytes()
    assert world.by("session") == {"s2": 4}


def test_a_directory(world):
    colleague = world.other("colleague")
    colleague.write(reply("a", o=50), reply("z", o=60))
    assert world.totals("--claude-dir", colleague.claude)["responses"] == 2
    shutil.rmtree(colleague.claude)
    world.run("forget", "--claude-dir", colleague.claude, "--yes")
    assert b"colleague" not in world.stored_bytes()
    assert world.totals("--claude-dir", colleague.claude)["responses"] == 0
    assert world.totals()["output_tokens"] == 7


def test_forgetting_the_directory_undoes_forgetting_a_session(world):
    world.run("forget", "--session", "s1", "--yes")
    world.run("forget", "--claude-dir", world.claude, "--yes")
    assert world.by("session") == {"s1": 3, "s2": 4}


def test_it_asks_first(world):
    world.run("forget", "--session", "s1", stdin="n\n", code=1)
    world.run("forget", "--session", "s1", code=1)
    assert world.totals()["responses"] == 3
    world.run("forget", "--session", "s1", stdin="y\n")
    assert world.totals()["responses"] == 1


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ((), 2),
        (("--session", "s"), 1),
        (("--session", ""), 1),
        (("--project", "nowhere"), 1),
        (("--project", ""), 1),
        (("--claude-dir", "unseen"), 1),
    ],
)
def test_it_removes_nothing_unless_the_target_is_clear(world, args, code):
    world.run("forget", *args, "--yes", code=code)
    assert world.totals()["responses"] == 3
