"""Claude Code names its session in the environment of every command that it runs."""

import os
import shutil

import pytest

import tokenbook
from tests.support.hooks import now
from tests.support.lines import prompt, reply
from tests.support.status import configure
from tests.support.world import DATA

VARIABLE = "CLAUDE_CODE_SESSION_ID"


@pytest.fixture(autouse=True)
def two_in_one_folder(world, monkeypatch):
    """`mine` runs the commands, and `other` replied last."""
    (folder := world.home / "shop").mkdir()
    for line, (session, size) in enumerate([("mine", 100), ("other", 7000)]):
        where = {"session": session, "cwd": str(folder)}
        answer = reply(session, now(10 - line), i=size, o=size, **where)
        world.write(prompt(at=now(10), **where), answer, name=f"{session}.jsonl")
    os.chdir(folder)
    assert world.json("session")["session"] == "other"
    monkeypatch.setenv(VARIABLE, "mine")


@pytest.mark.parametrize("folder", ["shop", "."])
@pytest.mark.parametrize("command", ["session", "graph", "export", "modes"])
def test_a_report_on_one_session_is_the_callers(world, command, folder):
    os.chdir(world.home / folder)
    run = world.run(command, "--json")
    assert '"mine"' in run.stdout and '"other"' not in run.stdout
    assert VARIABLE not in run.output and "directory has no sessions" not in run.output


def test_so_are_the_budget_the_first_request_and_the_python_api(world):
    configure(world, "budget_session=5")
    assert '"mine"' in world.run("budget", "--json").stdout
    assert "recorded in session mine" in world.run("docs").stdout
    assert tokenbook.open_ledger().report("session")["totals"]["output_tokens"] == 100


def test_so_is_context_stats(world):
    code = "from tokenbook.frontends.context_stats.main import main; main()"
    out, _ = world.start("export", "-o", "-", code=code).communicate(timeout=60)
    assert b"mine" in out


@pytest.mark.parametrize(
    "command", ["daily", "sessions", "cache", "audit", "context", "whatif", "prompts", "advise"]
)
def test_a_report_on_all_sessions_is_not_narrowed(world, command):
    shutil.copytree(DATA / "agents/codex", world.home / ".codex")
    assert world.run(command).output == world.run(command, **{VARIABLE: None}).output


def test_what_is_asked_for_comes_first(world):
    assert world.json("session", "other")["session"] == "other"
    assert world.json("session", "--project", "shop")["session"] == "other"
    assert world.json("session", "--source", "claude")["session"] == "mine"
    colleague = world.other("colleague")
    colleague.write(reply("c", session="theirs"))
    run = world.run("session", "--claude-dir", colleague.claude)
    assert "Session theirs" in run.stdout and VARIABLE not in run.output
    assert VARIABLE not in world.run("demo", "session").output


@pytest.mark.parametrize("words", ["session", "session --json", "--format env", "graph", "export"])
@pytest.mark.parametrize("unknown", ["gone", "mi"])
def test_an_unknown_id_is_said(world, words, unknown):
    said = " ".join(world.run(*words.split(), **{VARIABLE: unknown}).output.split())
    assert "other" in said and f"{VARIABLE} names a session that is not in the ledger" in said


def test_an_id_that_may_be_stale_is_said(world):
    world.write(reply("old", "2026-01-01T00:00:00Z", session="old"), name="old.jsonl")
    report = world.json("session", **{VARIABLE: "old"})
    assert report["session"] == "old" and "for over an hour" in report["notes"][0]


@pytest.mark.parametrize("key", ["project", "directory"])
def test_the_newest_session_with_no_known_project(world, key):
    world.write(reply("n", o=9, session="nowhere", cwd=None), name="nowhere.jsonl")
    report = world.json("session", "--where", f"{key}=(unknown)")
    assert (report["session"], report["totals"]["output_tokens"]) == ("nowhere", 9)


@pytest.mark.parametrize(
    "words",
    [
        "sessions --session mine --session other",
        "mode short --session mine --session other",
        "forget --yes --session mine --session other",
        "forget --yes --project elsewhere --project shop",
        "forget --yes --machine desk --machine laptop",
    ],
)
def test_a_second_choice_does_not_silently_replace_the_first(world, words):
    assert "give it once" in world.run(*words.split(), code=2).stderr
    assert world.json("sessions")["totals"]["output_tokens"] == 7100


def test_the_same_choice_twice_is_one_choice(world):
    totals = world.json("sessions", "--session", "mine", "--session", "mine")["totals"]
    assert totals["output_tokens"] == 100
