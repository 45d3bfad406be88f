"""A real agent commits, and its logs and the clone then say what became of the work."""

import pytest

from e2e.agents.programs import Codex, OpenCode


@pytest.mark.parametrize(
    ("program", "options"), [(Codex, ["--sandbox", "danger-full-access"]), (OpenCode, [])]
)
def test_a_commit_that_is_squashed_later(set_up, program, options):
    agent = set_up(program)
    agent.write(".gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n")
    agent.run("git", "remote", "add", "origin", "git@example.com:acme/shop.git")
    agent.run("git", "switch", "-c", "main")
    agent.run("git", "commit", "--allow-empty", "-m", "Start")

    def responses(keys):
        rows = agent.report("usage", "--by", keys)["rows"]
        return {tuple(map(row.get, keys.split(","))): row["responses"] for row in rows}

    agent.ask(*options, "Save it [[commit]]")
    sha = agent.run("git", "rev-parse", "--short", "HEAD").strip()
    assert responses("commit,outcome") == {(sha, "unmerged"): 1, (None, "no commit"): 1}
    agent.run("git", "switch", "main")
    agent.run("git", "merge", "--squash", "fix")
    agent.run("git", "commit", "-m", "The fix (#42)")
    assert responses("outcome,pr")["merged", "acme/shop#42"] == 1
