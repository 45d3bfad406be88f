"""Fresh copies of the repository. The original is only ever read."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from tokenbook.core.errors import TokenbookError
from tokenbook.core.folders import is_within
from tokenbook.trial import processes

_GIT_SECONDS = 600


def resolve_commit(repository: str, revision: str, key: str) -> str:
    if not shutil.which("git"):
        raise TokenbookError("a trial needs git, which is not on PATH")
    _git(
        repository, f"`repository`: {repository} is not a git repository", "rev-parse", "--git-dir"
    )
    problem = (
        f"`{key}`: {revision!r} is not a commit in {repository}; give a hash, a tag or a branch"
    )
    return _git(
        repository,
        problem,
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        f"{revision}^{{commit}}",
    )


@contextmanager
def fresh_copy(repository: str, commit: str, overlay: dict[str, str]) -> Iterator[str]:
    """It has no remote to push to, and no later commit to find the answer in."""
    problem = f"cannot copy {repository} at {commit}"
    source = _git(repository, problem, "rev-parse", "--absolute-git-dir")
    with tempfile.TemporaryDirectory(
        prefix="tokenbook-trial-", ignore_cleanup_errors=True
    ) as scratch:
        folder = os.path.join(
            os.path.realpath(scratch), os.path.basename(repository) or "repository"
        )
        _git(scratch, problem, "init", "--quiet", folder)
        _git(
            folder,
            problem,
            "fetch",
            "--quiet",
            "--update-shallow",
            "--no-write-fetch-head",
            source,
            commit,
        )
        _git(folder, problem, "checkout", "--quiet", "-B", "trial", commit)
        for place, original in overlay.items():
            _lay_over(original, os.path.join(folder, place), folder)
        yield folder


def _lay_over(source: str, target: str, folder: str) -> None:
    if not is_within(os.path.realpath(os.path.dirname(target)), folder):
        raise TokenbookError(f"`overlay`: a link on the way to {target} leads out of the copy")
    if os.path.islink(target):  # writing through it could reach the user's own files
        os.remove(target)
    if os.path.isdir(source):
        for name in os.listdir(source):
            _lay_over(os.path.join(source, name), os.path.join(target, name), folder)
    else:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        shutil.copy(source, target)


def _git(folder: str, problem: str, *args: str) -> str:
    ended = processes.run(["git", *args], folder, _GIT_SECONDS)
    if ended.code != 0:
        raise TokenbookError(f"{problem}. {ended.err.strip()[-300:]}".strip())
    return ended.out.strip()
