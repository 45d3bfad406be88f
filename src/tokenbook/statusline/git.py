"""The branch, from the repository's files, and the last count of changes that git gave."""

import os
import time

from tokenbook.core import files, paths
from tokenbook.statusline.background import detach

MAX_CHANGES, TIMEOUT_SECONDS = 1000, 5
_FRESH_SECONDS = 2
_FIRST_WAIT_SECONDS = 0.14
_IN_REFTABLE = ".invalid"


def find_head(directory: str) -> tuple[str, str] | None:
    """The top of the working tree around `directory`, and its branch or short commit."""
    start = os.path.abspath(directory)
    while found := files.checkout_around(start):
        top, git = found
        if head := files.read(os.path.join(git, "HEAD"), 4096):
            return top, _head_name(head.decode("utf-8", "replace").strip())
        if (start := os.path.dirname(top)) == top:
            break
    return None


def _head_name(head: str) -> str:
    """Empty if the file is damaged."""
    if head.startswith("ref:"):
        return head[4:].strip().removeprefix("refs/heads/")
    return head[:7] if len(head) >= 40 and not head.strip("0123456789abcdef") else ""


def status(directory: str, may_count: bool) -> tuple[str, int | None] | None:
    """The branch and the number of changes, which is None if it is not known."""
    found = find_head(directory)
    if found is None:
        return None
    top, branch = found
    cache = os.path.join(paths.git_counts_dir(paths.data_dir()), paths.name_for(top))
    if may_count:
        try:
            _refresh(top, cache)
        except OSError:
            return ("" if branch == _IN_REFTABLE else branch), None
    count, _, reported = (files.read(cache) or b"").decode("utf-8", "replace").partition(" ")
    changes = int(count) if count.isdecimal() and len(count) < 10 else None
    return reported if branch == _IN_REFTABLE else branch, changes


def _refresh(top: str, cache: str) -> None:
    counted = files.modified(cache)
    if counted is not None and abs(time.time() - counted) < _FRESH_SECONDS:
        return
    if files.is_locked(cache + ".lock"):
        return
    deadline = time.monotonic() + _FIRST_WAIT_SECONDS
    detach(__name__, top, cache)
    while counted is None and time.monotonic() < deadline:
        time.sleep(0.002)
        counted = files.modified(cache)


def run(top: str, cache: str) -> None:
    """Counts in the background. A failure is cached too, so that the line waits only once."""
    with files.Lock(cache + ".lock", 0.05):
        header, _, changes = _porcelain(top).partition(b"\n")
        branch = (
            header.removeprefix(b"## ").partition(b"...")[0].removeprefix(b"No commits yet on ")
        )
        files.replace(cache, b"%d %s" % (changes.count(b"\n"), branch) if header else b"")


def _porcelain(top: str) -> bytes:
    import subprocess  # the line itself may not

    from tokenbook.core.process_tree import kill_tree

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
