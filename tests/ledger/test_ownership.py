"""History follows its owner through moves, copies, restores and forgets."""

import json
import os
import shutil

import pytest

import tokenbook
from tests.support import agents
from tests.support.lines import boundary, prompt, reply
from tests.support.status import line, payload
from tests.support.world import AFTER_ANY_FORGET, DATA, posix_only
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.setup.history_checks import stored_history

SECRET = {"session": "secret", "cwd": "/w/secret"}
TITLE = {"type": "ai-title", "aiTitle": "Hidden title", "sessionId": "secret"}


@pytest.fixture
def desk(world):
    desk = world.other("desk")
    desk.write(reply("old", o=100, session="old"), name="old.jsonl")
    desk.write(reply("new", o=5, session="new"), name="new.jsonl")
    desk.run("sync")
    desk.path("old.jsonl").unlink()
    return desk


@pytest.fixture
def forgetful(desk):
    """It has forgotten a project, and has a backup from before that."""
    desk.write(reply("hidden", o=4000, **SECRET), boundary(2) | {"sessionId": "secret"}, TITLE)
    desk.backup = desk.dump(name="older")
    desk.run("forget", "--project", "/w/secret", "--yes")
    return desk


def use(user, directory):
    user.claude = directory
    user.env["CLAUDE_CONFIG_DIR"] = str(directory)


def output(user, *args):
    return user.totals(*args)["output_tokens"]


def link(user):
    user.claude.symlink_to(user.claude.rename(user.root / "moved"))


def rename(user):
    use(user, user.claude.rename(user.root / "moved"))


def to_another_disk(user):
    old = user.claude
    use(user, shutil.copytree(old, user.root / "moved"))
    user.run("sync")
    shutil.rmtree(old)


MOVES = [pytest.param(link, marks=posix_only), rename, to_another_disk]


@pytest.mark.parametrize("move", MOVES)
def test_a_directory_that_moved_keeps_its_history(world, desk, move):
    old = desk.claude
    move(desk)
    desk.append(reply("later", o=20, session="new"), name="new.jsonl")
    assert output(desk) == output(desk, "--claude-dir", desk.claude) == 125
    assert output(desk, "--claude-dir", old) == (125 if move is link else 105)
    world.run("merge", desk.dump())
    assert output(world) == 125
    assert [status for status, *_ in stored_history(user_workspace())] == ["ok"]


def test_a_move_is_recognised_when_no_transcript_is_left(desk):
    desk.path("new.jsonl").unlink()
    rename(desk)
    assert output(desk) == 105


@posix_only
def test_readings_left_under_the_old_path_are_taken_in(desk):
    line(desk, payload())
    link(desk)
    desk.run("sync")
    assert desk.sql("SELECT session FROM readings") == [("s1",)]


def test_a_ledger_copied_to_a_new_home_covers_the_old_one(world):
    old, new = world.other("old"), world.other("new")
    for user in (old, new):
        use(user, user.home / ".claude")
    old.write(reply(o=7))
    old.run("sync")
    shutil.copytree(old.data, new.data)
    shutil.rmtree(old.root)
    assert output(new) == 7


@pytest.mark.parametrize("by_variable", [False, True])
def test_a_colleagues_folder_is_never_taken_for_ones_own(world, desk, by_variable):
    colleague = world.other("colleague")
    shutil.copytree(desk.claude, colleague.claude)
    colleague.write(reply("theirs", o=9000))
    if by_variable:
        desk.run("daily", CLAUDE_CONFIG_DIR=str(colleague.claude))
    else:
        desk.run("daily", "--dir", f"claude={colleague.claude}")
    shutil.rmtree(colleague.claude)
    assert output(desk) == 105


def test_forgetting_in_a_borrowed_folder_stays_there(world, desk):
    colleague = world.other("colleague")
    shutil.copytree(desk.claude, colleague.claude)
    desk.run("forget", "--session", "new", "--claude-dir", colleague.claude, "--yes")
    os.utime(colleague.path("new.jsonl"))
    assert (output(desk), output(desk, "--claude-dir", colleague.claude)) == (105, 0)
    for args in ((), ("--claude-dir", colleague.claude)):
        assert colleague.json("merge", desk.dump("--replace", *args))["removed_responses"] == 0


def test_any_sources_directory_is_listed_reported_dumped_and_forgotten(world):
    rollout = world.write_at_home(
        agents.ROLLOUT, agents.meta(), agents.turn(), agents.count((1000, 400, 100))
    )
    world.run("sync")
    rollout.unlink()
    old, world.env["CODEX_HOME"] = world.home / ".codex", str(world.root / "elsewhere")
    named = ("--dir", f"codex={old}")
    [row] = [row for row in world.json("directories")["rows"] if row["source"] == "codex"]
    assert row == {
        "source": "codex",
        "path": str(old),
        "machine": world.root.name,
        "is_merged": False,
        "responses": 1,
        "first_day": "2026-12-20",
        "last_day": "2026-12-20",
        "is_covered": False,
        "left_out_responses": 1,
        "is_on_disk": True,
    }
    assert "leave out 1 response" in world.run("directories").stdout
    assert (output(world), output(world, *named)) == (0, 100)
    assert tokenbook.open_ledger(dirs={"codex": old}).usage().totals.output_tokens == 100
    assert world.json("session", *named)["totals"]["output_tokens"] == 100
    assert f"codex={old}" in world.run("dump", "-o", world.root / "dump").stderr
    other = world.other("other")
    other.run("merge", world.dump(*named))
    assert output(other) == 100
    assert "no claude history" in world.run("forget", "--claude-dir", old, "--yes", code=1).stderr
    assert "Forgot 1 response" in world.run("forget", *named, "--yes").stdout
    assert output(world, *named) == 0


def test_doctor_names_what_reports_leave_out(world, monkeypatch):
    assert list(stored_history(user_workspace())) == [] and not world.data.exists()
    world.write(reply("a"), reply("b"))
    world.run("sync")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(world.root / "elsewhere"))
    [(status, finding, fix)] = stored_history(user_workspace())
    assert status == "warning" and f"2 stored responses from {world.claude}" in finding
    assert f"claude={world.claude}" in fix


@pytest.mark.parametrize(
    "args", [("daily", "--dir", "vim=x"), ("daily", "--dir", "x"), ("cache", "--dir", "codex=")]
)
def test_a_directory_must_name_its_source(world, args):
    assert "SOURCE=PATH" in world.run(*args, code=2).stderr


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_machine_with_the_same_name_and_paths_loses_nothing(world, is_clone):
    """One folder plays both machines. A clone has even the same ledger file."""
    box, shelf = world.other("box"), world.root / "shelf"
    box.dump()  # which makes its identity final
    blank = box.ledger.read_bytes()

    def become(ledger):
        shutil.rmtree(box.claude, ignore_errors=True)
        box.ledger.write_bytes(ledger) if ledger else shutil.rmtree(box.data)

    box.write(reply("a", o=1, **SECRET))
    box.run("dump", "-o", shelf)
    first = box.ledger.read_bytes()
    become(blank if is_clone else None)
    box.write(reply("b", o=20))
    box.run("merge", shelf)
    box.run("forget", "--project", "/w/secret", "--yes")
    box.run("dump", "--replace", "-o", shelf)
    become(first)
    assert box.json("merge", shelf)["removed_responses"] == 0
    assert output(box) == 21
    box.run("forget", "--machine", "box", "--yes")
    assert output(box) == 1


def test_a_copied_ledger_becomes_a_machine_of_its_own(world, desk):
    laptop, third = world.other("laptop"), world.other("third")
    shutil.copytree(desk.data, laptop.data)
    laptop.write(reply("far", o=20))
    third.run("merge", desk.dump(), laptop.dump())
    assert laptop.sql("SELECT ledger FROM identity") != desk.sql("SELECT ledger FROM identity")
    assert third.by("machine") == {"desk": 105, "laptop": 20}


def test_a_renamed_machine_is_the_same_machine(world, desk):
    world.run("merge", desk.dump())
    desk.env["TOKENBOOK_MACHINE"] = "study"
    world.run("merge", desk.dump())
    assert world.by("machine") == {"study": 105}


@pytest.mark.parametrize("move", MOVES)
def test_a_forget_outlasts_a_move(forgetful, move):
    move(forgetful)
    assert output(forgetful) == 105


@pytest.mark.parametrize("logs_first", [False, True])
def test_a_forget_outlasts_one_new_laptop_after_another(world, forgetful, logs_first):
    last = forgetful
    for laptop in (world.other("second"), world.other("third")):
        if logs_first:
            shutil.copytree(last.claude, laptop.claude)
        said = laptop.run("merge", last.dump()).stdout
        assert ("Removed 1 response of 1 session" in said) == logs_first
        shutil.copytree(last.claude, laptop.claude, dirs_exist_ok=True)
        assert output(laptop) == 105
        assert b"Hidden" not in laptop.ledger.read_bytes()
        last = laptop


def test_a_forget_outlasts_a_new_name_and_an_older_backup(forgetful):
    forgetful.env["TOKENBOOK_MACHINE"] = "study"
    forgetful.run("merge", forgetful.backup)
    assert output(forgetful) == 105
    assert b"Hidden" not in forgetful.dump().read_bytes()


def test_a_forget_outlasts_a_machine_with_a_synchronised_copy(world, forgetful):
    laptop = world.other("laptop")
    shutil.copytree(forgetful.claude, laptop.claude)
    forgetful.run("merge", laptop.dump())
    assert output(forgetful) == 105
    assert b"Hidden" not in forgetful.dump().read_bytes()
    merged = laptop.json("merge", forgetful.dump())
    assert (merged["new_responses"], merged["removed_local_responses"]) == (1, 1)


def test_only_a_new_response_makes_a_forgotten_session_known_again(forgetful):
    os.utime(forgetful.path(), (2**32, 2**32))
    forgetful.append(prompt(**SECRET), TITLE)
    dumped = forgetful.dump().read_text()
    assert "Hidden" not in dumped and "/w/secret" not in dumped
    forgetful.append(reply("more", AFTER_ANY_FORGET, o=20, **SECRET), TITLE)
    os.utime(forgetful.path())
    assert output(forgetful) == 125
    assert "Hidden" in forgetful.dump().read_text()


def test_the_question_says_how_much_cannot_be_read_again(forgetful):
    line(forgetful, payload())
    forgetful.run("sync")
    whole = ("forget", "--claude-dir", forgetful.claude)
    asked = forgetful.run(*whole, stdin="n\n", code=1).stderr
    assert "1 response cannot be read again" in asked and "Forget 2 responses" in asked
    assert "bring back" not in asked and "1 status line reading" in asked
    assert "all its responses again" not in forgetful.run(*whole, "--yes").stdout
    assert output(forgetful) == 5
    assert "all its responses again" in forgetful.run(*whole, "--yes").stdout


def test_corrected_keys_travel_and_apply_to_older_dumps_and_forgets(world):
    """`stale` read two responses under keys that `fixed` has since corrected."""
    stale, fixed = world.other("stale"), world.other("fixed")
    for user, age in ((stale, "was"), (fixed, "is")):
        user.write(reply(f"{age}1", o=1))
        user.write(reply(f"{age}2", o=20, session="s2"), name="s2.jsonl")
        user.run("sync")
    old, new = (user.sql("SELECT key FROM responses ORDER BY output") for user in (stale, fixed))
    for before, after in zip(old, new, strict=True):
        fixed.sql("INSERT INTO old_keys VALUES (?, ?)", *before, *after)
    whole, corrected = stale.dump(name="whole"), fixed.dump()
    stale.run("forget", "--session", "s2", "--yes")
    forgot = stale.dump()
    for name, order in (("a", (whole, corrected, forgot)), ("b", (corrected, whole, forgot))):
        user = world.other(name)
        user.run("merge", *order[:2])
        assert output(user) == 21
        user.run("merge", order[2])
        assert output(user) == 1
    stale.run("merge", corrected)
    assert output(stale) == 1


COWORK = DATA / "homes" / "cowork_task"


@pytest.mark.parametrize(
    "settings",
    [
        ".config",
        "Library/Application Support",
        "AppData/Roaming",
        "AppData/Local/Packages/Claude_abc/LocalCache/Roaming",
    ],
)
def test_coworks_tasks_are_found_without_their_audit_log(world, settings):
    shutil.copytree(COWORK / ".claude", world.claude)
    shutil.copytree(COWORK / ".config", world.home / settings)
    expected = json.loads((COWORK / "expected.json").read_text())
    assert world.totals().items() >= expected.items()
    assert output(world, "--claude-dir", world.claude) == 1
    shutil.rmtree(world.home / settings / "Claude")
    assert world.totals().items() >= expected.items()


def test_xcodes_and_sandboxed_geminis_logs_are_found_but_not_by_the_demo(world):
    xcode = "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig"
    world.write_at_home(f"{xcode}/projects/p/s1.jsonl", reply(o=7))
    world.write_at_home(f".cache/{agents.CHAT}", agents.header(), agents.message(output=10))
    shutil.copytree(COWORK / ".config", world.root / "settings")
    world.env["XDG_CONFIG_HOME"] = str(world.root / "settings")
    assert world.by("source") == {"claude": 207, "gemini": 10}
    rows = world.json("demo", "usage", "--by", "session")["rows"]
    assert {row["session"] for row in rows}.isdisjoint(world.by("session"))


def test_absent_places_are_not_stored(world):
    assert [row["path"] for row in world.json("directories")["rows"]] == [str(world.claude)]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("args", [["daily"], ["--help"], ["dump", "-o", "-"]])
def test_output_to_a_full_disk_gives_one_error_line(desk, args):
    with open("/dev/full", "w") as full:
        process = desk.start(*args, stdout=full)
        said = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 1
    assert len(said.splitlines()) == 1 and "No space left" in said
