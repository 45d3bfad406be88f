import shutil

import pytest

from tests.support.lines import agent_reply, reply
from tests.support.world import AFTER_ANY_FORGET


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

    world.append(reply("d", AFTER_ANY_FORGET, o=8))
    assert world.by("session") == {"s1": 8, "s2": 4}


@pytest.mark.parametrize("what", [("--session", "s1"), ("--project", "/w/secret")])
def test_no_name_is_left_in_the_file(world, what):
    shutil.rmtree(world.claude)
    world.run("forget", *what, "--yes")
    assert b"ecret" not in world.stored_bytes()
    assert world.by("session") == {"s2": 4}


def test_the_ledger_is_sound_afterwards(world):
    world.run("forget", "--session", "s1", "--yes")
    assert world.sql("PRAGMA quick_check") == [("ok",)]


def test_a_directory(world):
    colleague = world.other("colleague")
    colleague.write(reply("a", o=50), reply("z", o=60))
    assert world.totals("--claude-dir", colleague.claude)["responses"] == 2
    shutil.rmtree(colleague.claude)
    world.run("forget", "--claude-dir", colleague.claude, "--yes")
    assert b"colleague" not in world.stored_bytes()
    assert world.totals("--claude-dir", colleague.claude)["responses"] == 0
    assert world.totals()["output_tokens"] == 7


def test_a_forget_outlasts_its_directory(world):
    world.run("forget", "--session", "s1", "--yes")
    world.run("forget", "--claude-dir", world.claude, "--yes")
    assert world.by("session") == {"s2": 4}
    assert world.sql("SELECT * FROM titles") == []


def test_a_forget_outlasts_a_borrowed_directory_and_stays_within_it(world):
    colleague = world.other("colleague")
    colleague.write(reply("a", o=1), reply("z", o=60, session="s9"))
    theirs = ("--claude-dir", colleague.claude)
    world.run("forget", *theirs, "--session", "s1", "--yes")
    world.run("forget", *theirs, "--yes")
    assert b"colleague" not in world.stored_bytes()
    assert world.by("session", *theirs) == {"s9": 60}
    assert world.by("session") == {"s1": 3, "s2": 4}


def test_a_forget_outlasts_its_machine(world):
    laptop = world.other("laptop")
    laptop.write(reply("y", o=30, session="s8"), reply("z", o=60, session="s9"))
    world.run("merge", laptop.dump())
    world.run("forget", "--session", "s8", "--yes")
    world.run("forget", "--machine", "laptop", "--yes")
    world.run("merge", laptop.dump("--team", name="team"), laptop.dump())
    assert world.by("session") == {"s1": 3, "s2": 4}
    world.run("forget", "--undo", "--machine", "laptop")
    world.run("merge", laptop.dump())
    assert world.by("session") == {"s1": 3, "s2": 4, "s9": 60}


def test_a_response_from_before_the_forget_stays_out_though_it_was_never_stored(world):
    """As when a newer parser finds one that the older one passed over."""
    world.run("forget", "--session", "s1", "--yes")
    world.append(reply("overlooked", o=16))
    assert world.by("session") == {"s2": 4}

    laptop = world.other("laptop")
    shutil.copytree(world.claude, laptop.claude)
    world.run("merge", laptop.dump())
    assert world.by("session") == {"s2": 4}
    assert world.sql("SELECT * FROM titles") == []


def test_the_copies_in_a_forgotten_fork_do_not_take_its_parent_along(world):
    world.write(
        reply("c", 5, o=4, session="s3"), reply("e", 6, o=32, session="s3"), name="s3.jsonl"
    )
    world.run("forget", "--session", "s3", "--yes")
    world.run("forget", "--claude-dir", world.claude, "--yes")
    assert world.by("session") == {"s1": 3, "s2": 4}


@pytest.mark.parametrize(("is_forgotten", "output"), [(False, 71), (True, 7)])
def test_a_hidden_key_is_recognised_when_its_log_comes_later(world, is_forgotten, output):
    laptop = world.other("laptop")
    named = reply(o=64, session="abc123", message={"id": "named after my file"})
    laptop.write(named)
    dump = laptop.dump("--redact")
    assert "-hidden" in dump.read_text()
    world.run("merge", dump)
    if is_forgotten:
        world.run("forget", "--session", "abc123", "--yes")
    world.write(named, name="abc123.jsonl")
    assert world.totals()["output_tokens"] == output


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


def test_reading_forgotten_responses_again_stores_none_of_their_names(world):
    world.write(reply("gone", o=1, session="s9", gitBranch="qzx"), name="s9.jsonl")
    world.run("forget", "--session", "s9", "--yes")
    world.write(*[reply("gone", o=1, session="s9", gitBranch="qzx")] * 2, name="s9.jsonl")
    world.run("sync")
    assert world.sql("SELECT * FROM threads WHERE branch = 'qzx'") == []
