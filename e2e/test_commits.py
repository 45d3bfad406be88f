"""The commits of the real client: plain, amended by a subagent, and quiet."""

import json
import time
from itertools import repeat

from e2e.scripted import Reply, converse, delegate
from tests.support.git import Repo
from tests.support.lines import millis


def seconds_from_now(seconds):
    """A clock well apart from the client's, since a quiet commit is found by its time."""
    return repeat(round(time.time() - millis(0) / 1000) + seconds)


def test_each_commit_is_found_and_follows_its_squash(client):
    shop = Repo(client.project, seconds_from_now(-60))
    shop.git("init", "-b", "main")
    shop.git("config", "user.name", "Ann")
    shop.git("config", "user.email", "ann@example.com")
    shop.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    shop.commit("README", "Start")
    shop.git("switch", "-c", "fix")

    def commit(file, options, thread="main"):
        command = f"echo 1 > {file} && git add {file} && git commit {options} -m {file}"
        return Reply("Bash", {"command": command}, thread=thread)

    replies = [commit("a", ""), delegate("general-purpose"), commit("b", "--amend", "subagent")]
    converse(client, ["-p", "go", "--allowedTools", "Bash"], [*replies, commit("c", "-q")])
    shop = Repo(client.project, seconds_from_now(60))
    shop.git("switch", "main")
    shop.git("merge", "--squash", "fix")
    shop.git("commit", "-m", "The fix (#42)")

    rows = json.loads(client.tokenbook("usage", "--by", "outcome,pr,commit", "--json"))["rows"]
    found = sorted(((row["outcome"], row["pr"], row["responses"]) for row in rows), key=str)
    merged = [("merged", "acme/shop#42", responses) for responses in (1, 2, 2)]
    assert found == [*merged, ("no commit", "acme/shop#42", 1)]
