import json
import os
import shutil

import pytest

from tests.support.lines import encode, prompt, reply
from tests.support.status import line, payload
from tests.support.world import DATA, counts
from tokenbook.core import files
from tokenbook.sources.claude import responses
from tokenbook.sources.claude.parser import CLAUDE
from tokenbook.sources.registry import SOURCES
from tokenbook.statusline import readings

PADDING = prompt("x" * 10_000)


def bytes_read(world):
    return world.json("sync")["bytes_read"]


def test_only_new_bytes_are_read(world):
    size = world.write(reply("a", o=1)).stat().st_size
    assert (bytes_read(world), bytes_read(world)) == (size, 0)
    world.append(reply("b", o=2))
    assert bytes_read(world) == len(encode([reply("b", o=2)]))
    assert world.totals()["output_tokens"] == 3


def test_a_moved_file_is_not_read_again(world):
    path = world.write(reply("a", o=1), b"bad\n")
    world.run("sync")
    moved = path.rename(world.path("elsewhere/s1.jsonl"))
    assert bytes_read(world) == 0
    world.append(reply("b", o=2), name="elsewhere/s1.jsonl")
    report = world.json("daily")
    assert report["totals"]["output_tokens"] == 3
    assert [one["file"] for one in report["problems"]] == [str(moved)]


REPLACEMENTS = {
    "shorter": [reply("c", o=4)],
    "longer": [reply("c", o=4), PADDING, PADDING, PADDING],
    "same size, changed only in the middle": [PADDING, reply("c", o=4), PADDING],
    "longer, with the same start": [PADDING, prompt(), reply("c", o=4), PADDING, prompt()],
}


@pytest.mark.parametrize("name", REPLACEMENTS)
@pytest.mark.parametrize("in_place", [True, False])
def test_a_replaced_file_adds_its_responses_and_loses_none(world, name, in_place):
    path = world.write(PADDING, reply("a", o=1), PADDING)
    os.utime(path, (1, 1))
    world.run("sync")
    world.write(*REPLACEMENTS[name], name="s1.jsonl" if in_place else "new").replace(path)
    assert world.totals()["output_tokens"] == 5


def test_deleting_transcripts_loses_no_history(world):
    shutil.copytree(DATA / "client" / "interactive_basic", world.claude)
    commands = (["sessions"], ["usage", "--by", "day,agent,model"], ["session", "4961"])
    before = [world.json(*command) for command in commands]
    shutil.rmtree(world.claude)
    assert [world.json(*command) for command in commands] == before
    assert before[0]["totals"]["responses"] == 12


def test_a_newer_parser_corrects_what_is_on_disk_and_keeps_what_is_not(world, monkeypatch):
    world.write(reply("kept", o=10))
    gone = world.write(reply("gone", o=300, session="s2"), name="s2.jsonl")
    world.write(reply("gone", o=0, session="s3", requestSessionId="s2"), name="s3.jsonl")
    world.run("sync")
    gone.unlink()
    world.sql("UPDATE responses SET output = 9999, inputs = 'wrong' WHERE key = 'msg_kept'")
    assert world.totals()["output_tokens"] == 10_299

    monkeypatch.setattr(responses, "VERSION", CLAUDE.version + 1)
    monkeypatch.setitem(SOURCES, "claude", CLAUDE._replace(version=CLAUDE.version + 1))
    assert world.by("session") == {"s1": 10, "s2": 300}
    assert world.sql("SELECT inputs FROM responses WHERE key = 'msg_kept'") == [("",)]
    assert bytes_read(world) == 0


def test_looking_at_a_colleagues_files_changes_no_total_of_ones_own(world):
    world.write(reply("mine", o=1), reply("shared", at=5, o=10))
    colleague = world.other("colleague")
    colleague.write(reply("theirs", o=200, session="s2"), reply("shared", at=2, o=30, session="s2"))
    before = world.json("sessions")

    assert world.by("session", "--claude-dir", colleague.claude) == {"s2": 230}
    both = ("--claude-dir", colleague.claude, "--claude-dir", world.claude)
    assert counts(world.totals(*both)) == (3, 0, 231, 0, 0)
    assert world.json("session", "s1", *both)["totals"]["output_tokens"] == 31
    assert world.json("sessions") == before


def test_two_spellings_of_one_directory_are_one(world):
    world.write(reply(o=1))
    world.run("sync")
    shutil.rmtree(world.claude / "projects")
    assert (
        world.totals("--claude-dir", "../claude/", "--claude-dir", world.claude)["responses"] == 1
    )


def test_the_default_directory_is_in_the_home(world):
    world.write(reply(o=1))
    world.claude.rename(world.home / ".claude")
    report = json.loads(world.run("daily", "--json", CLAUDE_CONFIG_DIR="").stdout)
    assert report["totals"]["responses"] == 1


def test_a_stuck_status_line_does_not_stop_a_report(world, monkeypatch):
    world.write(reply(o=7))
    line(world, payload())
    monkeypatch.setattr(readings, "_LOCK_WAIT", 0)
    [live] = world.data.glob("live/*")
    with files.Lock(str(live / readings._LOCK), 0):
        report = world.json("daily")
    assert (report["totals"]["output_tokens"], report["problems"][0]["file"]) == (7, str(live))
    assert world.json("sync")["problems"] == []
    assert world.sql("SELECT count(*) FROM readings") == [(1,)]
