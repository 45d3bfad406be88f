import os
import subprocess
import time

import pytest

from tests.support.status import payload, segment
from tests.support.world import posix_only
from tokenbook.core import files
from tokenbook.statusline import git as counting


def git(folder, *args):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", *map(str, args)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def repository(world):
    folder = world.root / "repository"
    (folder / "sub").mkdir(parents=True)
    git(folder, "init", "-b", "feat/x")
    return folder


def shown(world, folder):
    return segment(world, "git", payload(workspace={"current_dir": str(folder)}))


def eventually(world, folder, expected):
    deadline = time.monotonic() + 30
    while (found := shown(world, folder)) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    return found


def test_unborn_subdirectory_checkout_detached_and_worktree(world, repository):
    assert shown(world, repository / "sub") == "feat/x"
    git(repository, "commit", "--allow-empty", "-m", "one")
    git(repository, "checkout", "-b", "next\u202e")
    assert shown(world, repository) == "next?"
    git(repository, "checkout", "--detach")
    assert shown(world, repository) == git(repository, "rev-parse", "HEAD")[:7]
    git(repository, "worktree", "add", "-b", "side", world.root / "tree")
    assert shown(world, world.root / "tree") == "side"


def test_changes_are_counted_and_refreshed_without_touching_the_index(world, repository):
    (repository / "a").write_text("1")
    git(repository, "add", "a")
    os.utime(repository / "a", (1, 1))  # a plain `git status` would now rewrite the index
    index = (repository / ".git/index").read_bytes()
    assert eventually(world, repository, "feat/x [1]") == "feat/x [1]"
    for n in range(1000):
        (repository / f"f{n}").touch()
    assert eventually(world, repository, "feat/x [1000+]") == "feat/x [1000+]"
    assert (repository / ".git/index").read_bytes() == index


@pytest.fixture
def hanging_git(world, repository, monkeypatch):
    """It answers only once `go` exists."""
    fake = world.root / "bin" / "git"
    fake.parent.mkdir()
    loop = f"for n in $(seq 200); do [ -e {world.root}/go ] && break; sleep 0.1; done"
    fake.write_text(f"#!/bin/sh\n{loop}\nprintf '## x\\n?? a\\n?? b\\n'")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", f"{fake.parent}:{os.environ['PATH']}")


@posix_only
def test_the_line_does_not_wait_for_a_slow_git(world, repository, hanging_git):
    assert shown(world, repository) == "feat/x"
    assert [files.is_locked(str(lock)) for lock in world.data.glob("git/*.lock")] == [True]
    (world.root / "go").touch()
    assert eventually(world, repository, "feat/x [2]") == "feat/x [2]"


@posix_only
def test_a_git_that_hangs_is_ended_and_its_count_unknown(
    world, repository, hanging_git, monkeypatch
):
    monkeypatch.setattr(counting, "TIMEOUT_SECONDS", 0.2)
    counting.run(str(repository), str(world.root / "count"))
    assert (world.root / "count").read_bytes() == b""
