"""Counts a working tree's changes, in the background."""

import subprocess

from tokenbook.core import files
from tokenbook.core.process_tree import kill_tree

TIMEOUT_SECONDS = 5


def run(top: str, cache: str) -> None:
    """A failure is cached too, as an empty file, so that the status line waits only once."""
    with files.Lock(cache + ".lock", 0.05):
        header, _, changes = _status(top).partition(b"\n")
        branch = (
            header.removeprefix(b"## ").partition(b"...")[0].removeprefix(b"No commits yet on ")
        )
        files.replace(cache, b"%d %s" % (changes.count(b"\n"), branch) if header else b"")


def _status(top: str) -> bytes:
    # Without optional locks, `git status` never takes the index lock from under the user's git.
    command = [
        "git",
        "--no-optional-locks",
        "status",
        "--porcelain",
        "--branch",
        "--no-ahead-behind",
    ]
    try:
        git = subprocess.Popen(command, cwd=top, stdout=subprocess.PIPE, start_new_session=True)
    except OSError:
        return b""
    try:
        output, _ = git.communicate(timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        kill_tree(git)
        return b""
    return output if git.returncode == 0 else b""
