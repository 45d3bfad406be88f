"""Asks `git` about a clone: only by plumbing that reads, and within a time limit.

No setting of the repository can make it fetch or run a command.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Collection, Iterable, Iterator
from glob import escape, glob
from typing import NamedTuple

from tokenbook.core import files
from tokenbook.core.process_tree import kill_tree

_SETTINGS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "protocol.allow=never",
    "i18n.logOutputEncoding=UTF-8",
)
_VARIABLES = {
    "GIT_ALLOW_PROTOCOL": "",  # it overrides any setting, so a partial clone cannot fetch
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
}
_DIFF = ("diff-tree", "--stdin", "-r", "--root", "--no-renames", "--no-ext-diff", "--no-textconv")
_FORMAT = "--format=%x00%H%x00%P%x00%ae %at%x00%ct%x00%s%x00%b"
_BRANCHES = ("refs/heads", "refs/remotes")
_MOST_ARGUMENTS = 200
_LARGEST_REFLOG = 2**26


class GitFailed(Exception):
    pass


class Revision(NamedTuple):
    sha: str
    parents: list[str]
    authorship: str  # an address and a time, which amending and rebasing leave as they are
    time: int  # of the commit, in seconds
    subject: str
    body: str


class Move(NamedTuple):
    """An entry in the reflog of a checkout's HEAD."""

    old: str
    new: str
    time: int
    action: str  # such as "commit (amend)"
    reflog: str  # each worktree has its own


class Change(NamedTuple):
    """What a commit changes, compared with its parent or with an earlier `base`."""

    sha: str
    base: str = ""


class Clone:
    def __init__(self, folder: str, seconds: float) -> None:
        """`folder` is git's own, which worktrees share. All questions together get `seconds`."""
        self._folder, self._deadline = folder, time.monotonic() + seconds

    def branches(self) -> dict[str, str]:
        """The commit of each local and remote branch, by its whole name."""
        lines = self._ask("for-each-ref", "--format=%(refname) %(objectname)", *_BRANCHES)
        return dict(line.split(" ") for line in lines.split("\n") if line)

    def whole_hashes(self, starts: Collection[str]) -> dict[str, str]:
        """Of those that the clone has."""
        given = [f"{start}^{{commit}}" for start in starts]
        answers = self._ask("cat-file", "--batch-check", given=given).splitlines()
        pairs = zip(starts, map(str.split, answers), strict=False)
        return {start: words[0] for start, words in pairs if words[1:2] == ["commit"]}

    def common_ancestor(self, commits: list[str]) -> str | None:
        found: list[str] = []
        for start in range(0, len(commits), _MOST_ARGUMENTS):
            some = [*found, *commits[start : start + _MOST_ARGUMENTS]]
            if not (found := self._ask("merge-base", "--octopus", *some, may_fail=True).split()):
                return None
        return found[0] if found else None

    def revisions(self, ends: Iterable[str], without: Iterable[str] = ()) -> dict[str, Revision]:
        """These with their ancestors, parents first, less the others with theirs."""
        given = [*ends, *(f"^{sha}" for sha in without)]
        return self._listed("--topo-order", "--reverse", given=given)

    def only(self, commits: Iterable[str]) -> dict[str, Revision]:
        return self._listed("--no-walk", given=list(commits))

    def changed_files(self, changes: Collection[Change]) -> dict[Change, dict[str, str]]:
        """For each file, the hash of its new contents."""
        # Once it is given a base, git takes that for the commit's parent, so those come last.
        changes = sorted(changes, key=lambda change: change.base)
        lines = self._diffs(changes, "--always", "--raw", "--no-abbrev").split("\n")
        found: dict[Change, dict[str, str]] = {}
        waiting = iter(changes)
        for line in filter(None, lines):
            if line.startswith(":"):
                about, _, path = line.partition("\t")
                found[next(reversed(found))][path] = about.split()[3]
            else:
                found[next(waiting)] = {}
        return found

    def patch_ids(self, changes: Collection[Change]) -> dict[Change, str]:
        """Equal where the same lines change. A partial clone may lack what that takes."""
        found: dict[Change, str] = {}
        # Git names its answers by the commit alone, so one commit's two changes are asked apart.
        for some in ([c for c in changes if c.base], [c for c in changes if not c.base]):
            patches = self._diffs(some, "--patch", "--unified=0", "--full-index", may_fail=True)
            lines = self._ask("patch-id", "--stable", given=[patches]) if patches else ""
            ids = {sha: patch for patch, sha in map(str.split, lines.splitlines())}
            found |= {change: ids[change.sha] for change in some if change.sha in ids}
        return found

    def shallow_ends(self) -> set[str]:
        return set(
            (files.read(os.path.join(self._folder, "shallow"), 2**22) or b"").decode().split()
        )

    def moves(self) -> Iterator[Move]:
        """Each reflog's in the order in which they happened, which their times may not show."""
        logs = [os.path.join(self._folder, "logs", "HEAD")]
        logs += glob(os.path.join(escape(self._folder), "worktrees", "*", "logs", "HEAD"))
        for path in logs:
            text = (files.read(path, _LARGEST_REFLOG) or b"").decode(errors="replace")
            for line in text.split("\n"):
                about, _, message = line.partition("\t")
                if len(words := about.split()) > 4 and words[-2].isdecimal() and words[1].isalnum():
                    yield Move(words[0], words[1], int(words[-2]), message.partition(":")[0], path)

    def _listed(self, *options: str, given: list[str]) -> dict[str, Revision]:
        if not given:
            return {}
        text = self._ask("rev-list", "--ignore-missing", *options, _FORMAT, "--stdin", given=given)
        fields = iter(text.split("\0")[1:])
        return {
            # A body runs into the line that begins the next commit.
            sha: Revision(sha, parents.split(), author, int(seconds or 0), subject, _body(body))
            for sha, parents, author, seconds, subject, body in zip(*[fields] * 6, strict=False)
        }

    def _diffs(self, changes: Collection[Change], *options: str, may_fail: bool = False) -> str:
        given = [" ".join(change).strip() for change in changes]
        return self._ask(*_DIFF, *options, given=given, may_fail=may_fail) if given else ""

    def _ask(self, *words: str, given: Iterable[str] = (), may_fail: bool = False) -> str:
        if not (git := shutil.which("git")) or not os.path.isabs(git):
            raise GitFailed("git is not installed")
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        inherited = {name: one for name, one in os.environ.items() if not name.startswith("GIT_")}
        typed = "".join(f"{line}\n" for line in given).encode(errors="surrogateescape")
        try:
            process = subprocess.Popen(
                [git, "--no-pager", *settings, f"--git-dir={self._folder}", *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=self._folder,
                env=inherited | _VARIABLES,
                start_new_session=True,
            )
        except OSError as error:
            raise GitFailed(str(error)) from error
        with process:
            try:
                answer, _ = process.communicate(typed, max(self._deadline - time.monotonic(), 0))
            except subprocess.TimeoutExpired as error:
                kill_tree(process)
                raise GitFailed("git took too long") from error
        if process.returncode and not may_fail:
            raise GitFailed(f"git {words[0]} failed")
        return "" if process.returncode else answer.decode(errors="surrogateescape")


def _body(text: str) -> str:
    body, _, last = text.rstrip("\n").rpartition("\n")
    return body if last.startswith("commit ") else text
