"""A project includes its worktrees, and every spelling of its folder."""

import shutil

import pytest

from tests.support import agents
from tests.support.lines import reply
from tests.support.world import posix_only
from tokenbook.ledger.sync import worktrees

APP, FIX = "/work/app", "/work/app/.claude/worktrees/fix"


def work(world, session, cwd, o, at=1):
    one = reply(f"{session}{o}", at, o=o, session=session, cwd=str(cwd))
    world.append(one, name=f"{session}.jsonl")


def checkout(path):
    (path / ".git").mkdir(parents=True)
    return path


def link(path, gitdir):
    path.mkdir(parents=True)
    (path / ".git").write_text(f"gitdir: {gitdir}\n")
    return path


@pytest.fixture
def app(world):
    return checkout(world.root / "app")


@pytest.fixture
def beside(world, app):
    return link(world.root / "hotfix", app / ".git" / "worktrees" / "hotfix")


@pytest.mark.parametrize(
    ("directory", "project"),
    [
        (FIX, APP),
        (f"{FIX}/src", APP),
        (f"{FIX}/.claude/worktrees/inner", APP),
        ("/work/app/.worktrees/feature/login", APP),
        (r"C:\work\app\.claude\worktrees\fix", r"C:\work\app"),
        ("/work/app/worktrees/fix", None),
        ("/work/app/my.worktrees/fix", None),
        ("/work/app/.worktrees", None),
        ("/home/dev/.worktrees/fix", None),
    ],
)
def test_the_usual_places_for_worktrees(world, directory, project):
    work(world, "s1", directory, 1)
    assert world.by("project") == {project or directory: 1}
    assert world.by("directory") == {directory: 1}


def test_a_project_or_one_worktree_can_be_selected(world):
    work(world, "s1", APP, 1)
    work(world, "s2", FIX, 10)
    work(world, "s3", "/work/other", 100)
    assert world.by("project") == {APP: 11, "/work/other": 100}
    assert world.by("directory", "--project", "app") == {APP: 1, FIX: 10}
    for typed in (FIX, "fix"):
        assert world.by("project", "--project", typed) == {APP: 10}


def test_a_worktree_that_a_session_entered_selects_only_what_ran_there(world):
    work(world, "s1", APP, 1)
    work(world, "s1", FIX, 10, at=2)
    assert world.by("directory") == {APP: 11}
    assert world.totals("--project", FIX)["output_tokens"] == 10


def test_a_name_that_a_worktree_shares_means_the_project(world):
    work(world, "s1", APP, 1)
    work(world, "s2", "/work/app/.worktrees/app", 10)
    assert world.totals("--project", "app")["output_tokens"] == 11


def test_a_stored_record_places_every_session_in_that_worktree(world):
    work(world, "s1", "/far/fix", 1)
    work(world, "s2", "/far/fix/src", 10)
    work(world, "s3", "/far/fixture", 100)
    world.run("sync")
    world.sql("INSERT INTO worktrees SELECT root, session, cwd, ? FROM sessions LIMIT 1", APP)
    assert world.by("project") == {APP: 11, "/far/fixture": 100}


def test_gits_answer_outlives_the_folder_and_travels_in_a_dump(world, app, beside):
    work(world, "s1", app, 1)
    work(world, "s2", beside / "src", 10)
    world.run("sync")
    shutil.rmtree(beside)
    other = world.other("laptop")
    other.run("merge", world.dump())
    assert world.by("project") == other.by("project") == {str(app): 11}


@pytest.mark.parametrize(
    ("gitdir", "project"),
    [
        ("../app/.git/worktrees/w", "app"),
        ("../app/.bare/worktrees/w", "app"),
        ("../app.git/worktrees/w", "app.git"),
        ("../app/.git/modules/w", "w"),
        ("../app/.git/modules/worktrees/w", "w"),
        ("", "w"),
        ("\0", "w"),
    ],
)
def test_what_a_git_file_may_say(world, gitdir, project):
    work(world, "s1", link(world.root / "w", gitdir), 1)
    assert world.by("project") == {str(world.root / project): 1}


def test_another_agents_worktree(world, app, beside):
    lines = agents.meta(cwd=str(beside)), agents.turn(), agents.count((1000, 0, 7))
    world.write_at_home(agents.ROLLOUT, *lines)
    assert world.by("project") == {str(app): 7}


def test_a_merged_machines_paths_are_not_looked_up_here(world, beside):
    other = world.other("laptop")
    work(other, "s1", beside, 1)
    beside.rename(world.root / "away")
    dump = other.dump()
    (world.root / "away").rename(beside)
    world.run("merge", dump)
    work(world, "s2", APP, 10)
    assert world.by("project") == {str(beside): 1, APP: 10}


def test_a_path_that_is_used_again_keeps_each_answer(world, app, beside):
    work(world, "s1", beside, 1)
    world.run("sync")
    shutil.rmtree(beside)
    work(world, "s2", checkout(beside), 10)
    assert world.by("project") == {str(app): 1, str(beside): 10}


def test_stored_history_is_looked_up_once(world, app, beside, monkeypatch):
    work(world, "s1", beside, 1)
    with monkeypatch.context() as patch:
        patch.setattr(worktrees, "remember", lambda *_: None)
        world.run("sync")
    world.path().unlink()
    assert world.by("project") == {str(app): 1}
    asked = []
    monkeypatch.setattr(worktrees, "checkout_on_disk", asked.append)
    world.run("sync")
    work(world, "s2", APP, 10)
    world.run("sync")
    assert asked == [APP]


def test_a_forgotten_worktree_stays_forgotten_and_new_work_is_placed(world, app, beside):
    work(world, "s1", beside, 1)
    world.run("forget", "--project", app, "--yes")
    assert world.by("project") == {}
    assert b"hotfix" not in world.stored_bytes()
    work(world, "s2", beside, 10)
    assert world.by("project") == {str(app): 10}


def test_forgetting_one_worktree_of_a_session_removes_its_path_alone(world, app, beside):
    kept = link(world.root / "hot", app / ".git" / "worktrees" / "kept")
    for at, cwd in enumerate((app, beside, kept)):
        work(world, "s1", cwd, 10**at, at)
    world.run("sync")
    shutil.rmtree(kept)
    world.run("forget", "--project", beside, "--yes")
    assert world.by("project") == {str(app): 101}
    assert b"hotfix" not in world.stored_bytes()


def test_rows_by_directory_have_the_keys_of_rows_by_project(world):
    work(world, "s1", APP, 1)
    [row] = world.json("usage", "--by", "directory")["rows"]
    row["project"] = row.pop("directory")
    assert [row] == world.json("projects")["rows"]


@posix_only
def test_the_newest_session_of_the_worktree_that_one_is_in(world, app, beside, monkeypatch):
    entered = app / ".worktrees" / "entered"
    entered.mkdir(parents=True)
    unused = link(world.root / "unused", app / ".git" / "worktrees" / "unused")
    work(world, "s1", beside, 1, at=1)
    work(world, "s2", app, 1, at=2)
    work(world, "s2", entered, 2, at=3)
    work(world, "s3", app, 1, at=4)
    work(world, "s4", "/work/other", 1, at=5)
    for here, newest in ((beside, "s1"), (entered, "s2"), (app, "s3"), (unused, "s3")):
        monkeypatch.chdir(here)
        assert world.json("session")["rows"][0]["session"] == newest


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("/mnt/c/Dev/Shop", "/mnt/c/dev/shop"),
        ("/mnt/c/Dev/Shop", "/mnt/c/dev/shop/.worktrees/fix"),
        (r"C:\Dev\Shop", r"c:\dev\shop"),
        (r"C:\Dev\Shop", r"C:\dev\SHOP\.claude\worktrees\fix"),
        (r"\\nas\Dev\Shop", r"\\nas\dev\shop"),
    ],
)
def test_spellings_of_a_windows_folder_are_one_project(world, first, second):
    work(world, "s1", first, 1)
    work(world, "s2", second, 10)
    assert world.by("project") == {first: 11}
    assert world.by("project", "--session", "s2") == {first: 10}
    for typed in ("shop", first.lower()):
        assert world.totals("--project", typed)["output_tokens"] == 11


@pytest.mark.parametrize("path", ["/work/Shop", "/mnt/data/Shop", r"\\wsl$\ubuntu\Shop"])
def test_spellings_stay_apart_where_case_matters(world, path):
    work(world, "s1", path, 1)
    work(world, "s2", path.lower(), 10)
    assert world.by("project") == {path: 1, path.lower(): 10}


@pytest.mark.parametrize("key", ["project", "directory"])
def test_the_row_of_an_unknown_project_can_be_asked_for(world, key):
    world.write(reply("a", o=1))
    world.write(reply("b", o=10, session="s2", cwd=""), name="s2.jsonl")
    assert world.by(key) == {"/work/shop": 1, None: 10}
    unknown = ("--where", f"{key}=(unknown)")
    assert world.by("session", *unknown) == {"s2": 10}
    assert world.by("session", *unknown, "--where", f"{key}=shop") == {"s1": 1, "s2": 10}
    # An empty value is more often a shell variable that was not set.
    world.run("daily", "--where", f"{key}=", code=1)
    world.run("daily", "--project", "", code=1)
    assert "s2" in world.run("report", *unknown).stdout
    assert "**Sessions:** 1 " in world.run("report", *unknown, "--redact").stdout
    world.run("forget", "--project", "(unknown)", "--yes")
    assert world.by(key) == {"/work/shop": 1}
