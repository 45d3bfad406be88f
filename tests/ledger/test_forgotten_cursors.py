"""A parser's state holds names, which must go when their session is forgotten."""

from tests.support import agents
from tests.support.lines import calling, prompt, reply


def test_no_cursor_keeps_a_forgotten_name(world):
    here = {"cwd": "/qzxproject", "gitBranch": "qzxbranch"}
    world.write(
        {"type": "summary", "summary": "qzxsummary", "leafUuid": "elsewhere"},
        reply(o=1, message=calling("qzxtool", path="/qzxfile"), **here),
    )
    world.write_at_home(
        agents.ROLLOUT,
        agents.meta(id="cx", cwd="/qzxcodex"),
        agents.turn(model="qzxmodel"),
        agents.count((9, 0, 1)),
    )
    chat = agents.message("key", model="qzxgemini", output=1)
    world.write_at_home(agents.CHAT, agents.header("gm", summary="qzxchat"), chat)
    for session in ("s1", "cx", "gm"):
        world.run("forget", "--session", session, "--yes")
    assert world.totals()["responses"] == 0
    assert b"qzx" not in world.stored_bytes()


def test_other_files_stay_read_and_go_on_with_all_that_they_knew(world):
    world.write(prompt(promptId="p1"), reply(o=1), b"not JSON\n")
    world.write(reply("b", o=20, session="s2"), name="s2.jsonl")
    world.run("forget", "--session", "s2", "--yes")
    assert world.json("sync")["files_read"] == 0
    world.append(reply("c", 2, o=300))
    assert world.by("prompt") == {"p1": 301}
    assert world.json("daily")["skipped_lines"] == 1


def test_reading_a_forgotten_file_again_brings_no_name_back(world):
    world.write(reply(o=1, cwd="/qzxproject", message=calling("qzxtool")))
    world.run("forget", "--session", "s1", "--yes")
    world.append({"type": "last-prompt"})
    assert world.json("sync")["files_read"] == 1
    assert b"qzx" not in world.stored_bytes()
    assert world.json("sync")["files_read"] == 0
