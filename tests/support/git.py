"""Real repositories, and sessions that commit in them."""

import os
import subprocess
from itertools import count

from tests.support.lines import calling, millis, prompt, reply, result


class Repo:
    """Each command is ten seconds after the one before, unless the clock is stopped."""

    def __init__(self, path, clock=None):
        self.path, self.clock = path, clock or count(10, 10)
        self.at = 0

    @classmethod
    def new(cls, path, clock=None):
        path.mkdir(parents=True)
        repo = cls(path, clock)
        repo.git("init", "-b", "main")
        repo.git("remote", "add", "origin", "git@github.com:acme/shop.git")
        repo.commit("README", "Start")
        return repo

    def git(self, *words):
        self.at = next(self.clock)
        given = {
            "NAME": "Ann",
            "EMAIL": "ann@example.com",
            "DATE": f"{millis(self.at) // 1000} +0000",
        }
        env = {f"GIT_{who}_{key}": given[key] for who in ("AUTHOR", "COMMITTER") for key in given}
        done = subprocess.run(
            ["git", *map(str, words)],
            cwd=self.path,
            env=os.environ | env | {"GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true"},
            capture_output=True,
            text=True,
            timeout=30,
        )
        assert not done.returncode, done.stdout + done.stderr
        return done.stdout

    def commit(self, file, subject, *options):
        """Adds a line to a file. Returns what git printed."""
        with (self.path / file).open("a") as opened:
            opened.write(f"{subject}\n")
        self.git("add", file)
        return self.git("commit", "-m", subject, *options)

    def squash(self, branch, subject):
        self.git("switch", "main")
        self.git("merge", "--squash", branch)
        self.git("commit", "-m", subject)

    def drop(self, branch):
        """Deletes a branch, and every trace of its commits."""
        self.git("branch", "-D", branch)
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "--prune=now", "--quiet")


def commits(world, repo, output, file, *options, session=None, subject=None):
    """A response with this many output tokens commits a file, and the log has git's answer."""
    subject, session = subject or f"Change {output}", session or f"s{output}"
    branch = repo.git("branch", "--show-current").strip()
    printed = repo.commit(file, subject, *options)
    place = {"session": session, "cwd": str(repo.path), "gitBranch": branch}
    call = calling("Bash", f"t{output}", command=f"git commit -m x {' '.join(options)}")
    world.append(
        prompt(at=repo.at - 2, **place),
        reply(f"r{output}", repo.at - 1, o=output, message=call, **place),
        result(printed, f"t{output}", repo.at + 0.5, **place),
        name=f"{session}.jsonl",
    )
