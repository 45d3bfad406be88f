"""What became of the work, on real repositories. Outputs are powers of two, so sums name parts."""

import json
import shutil
import subprocess
from itertools import repeat

import pytest

from tests.support import agents
from tests.support.git import Repo, commits
from tests.support.lines import agent_reply, calling, reply, result, stamp
from tests.support.repos import redacted, work, write
from tests.support.world import posix_only
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.ledger.sync import outcomes

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture
def shop(world):
    shop = Repo.new(world.home / "shop")
    shop.git("switch", "-c", "fix")
    return shop


@pytest.fixture
def two(world, shop):
    """Two commits on `fix`, after which `main` has moved on."""
    commits(world, shop, 1, "a", session="s")
    commits(world, shop, 2, "b", session="s")
    shop.git("switch", "main")
    shop.commit("README", "Another's change")
    return shop


def test_a_response_belongs_to_the_next_commit_of_its_session(world, shop):
    place = {"session": "s", "cwd": str(shop.path)}
    world.write(agent_reply("sub", 1, o=1, **place), name="agent-a1.jsonl")
    commits(world, shop, 2, "a", session="s")
    commits(world, shop, 4, "b", session="s")
    world.append(reply("after", 900, o=8, **place), name="s.jsonl")
    write(world, work("other", 16, shop.path))
    world.write_at_home(agents.CHAT, agents.header("g"), agents.message("m", output=32))
    second, first = shop.git("log", "-2", "--format=%H").split()
    assert world.by("commit") == {first[:7]: 3, second[:7]: 4, None: 56}
    assert world.by("outcome") == {"unmerged": 7, "no commit": 24, None: 32}
    for condition, output in (
        (f"commit={first}", 3),
        ("outcome=no-commit", 24),
        ("outcome=unknown", 32),
    ):
        assert world.totals("--where", condition)["output_tokens"] == output
    assert redacted(world, "outcome") == world.by("outcome")
    assert first[:7] not in f"{redacted(world, 'commit')}{world.dump('--redact').read_text()}"


def merge(repo):
    repo.git("merge", "--no-ff", "fix", "-m", "Merge pull request #42 from ann/fix")


def gitlab_merge(repo):
    repo.git(
        "merge", "--no-ff", "fix", "-m", "Merge branch 'fix'\n\nSee merge request acme/shop!42"
    )


def squash(repo):
    repo.squash("fix", "The fix (#42)")


def squash_after_more_work(repo):
    repo.git("switch", "fix")
    repo.git("merge", "main")
    repo.commit("a", "By hand")
    squash(repo)
    repo.git("branch", "-D", "fix")


def squash_with_work_that_was_never_fetched(repo):
    repo.git("merge", "--squash", "fix")
    repo.commit("a", "The fix (#42)\n\n* Change 1\n\n* Change 2\n\n* A reviewer's change")


def rebase(repo):
    repo.git("rebase", "main", "fix")
    repo.git("switch", "main")
    repo.git("merge", "--ff-only", "fix")


def rebase_and_squash(repo):
    repo.git("rebase", "main", "fix")
    squash(repo)
    repo.git("branch", "-D", "fix")


def pick(repo):
    for commit in ("fix~1", "fix"):
        repo.git("cherry-pick", "--no-commit", commit)
        repo.git("commit", "-m", "In other words")


@pytest.mark.parametrize("is_seen_before", [False, True])
@pytest.mark.parametrize(
    "land",
    [
        *(merge, gitlab_merge, squash, squash_after_more_work, rebase_and_squash),
        *(squash_with_work_that_was_never_fetched, rebase, pick),
    ],
)
def test_each_way_into_the_default_branch(world, two, land, is_seen_before):
    write(world, work("review", 4, two.path, "fix", at=500))
    if is_seen_before:
        assert world.by("outcome") == {"unmerged": 3, "no commit": 4}
    land(two)
    assert world.by("outcome") == {"merged": 3, "no commit": 4}
    assert world.by("pr") == {None if land in (rebase, pick) else "acme/shop#42": 7}


@pytest.mark.parametrize("clock", [None, repeat(10)])
def test_only_the_branch_that_was_merged_counts(world, clock):
    shop = Repo.new(world.home / "shop", clock)
    for output, branch in ((1, "fix"), (2, "other")):
        shop.git("switch", "-c", branch, "main")
        commits(world, shop, output, "a")
    squash(shop)
    assert world.by("outcome") == {"merged": 1, "unmerged": 2}


def test_an_amend_of_both_message_and_contents(world, shop):
    commits(world, shop, 1, "a")
    shop.commit("b", "Other words", "--amend")
    commits(world, shop, 2, "c", "--quiet")
    shop.git("switch", "main")
    merge(shop)
    assert world.by("outcome") == {"merged": 3}
    assert None not in world.by("commit")
    (lead := world.other("lead")).run("merge", world.dump("--redact"))
    assert lead.by("outcome") == {"merged": 3}
    assert [len(name) for name in lead.by("commit")] == [len("commit-0123456789")] * 2
    assert [name[-3:] for name in lead.by("pr")] == ["#42"]


def test_a_quiet_commit_follows_another_branchs_in_the_same_second(world, shop):
    shop.clock = repeat(1000)
    shop.git("switch", "-c", "other")
    shop.commit("a", "By another command")
    shop.git("switch", "main")
    commits(world, shop, 2, "b", "--quiet")
    assert world.by("commit") == {shop.git("rev-parse", "--short=7", "HEAD").strip(): 2}


@pytest.mark.parametrize(("land", "options"), [(merge, ["-m", "1"]), (squash, []), (rebase, [])])
def test_a_revert_long_after_and_the_revert_of_that(world, two, land, options):
    land(two)
    assert world.by("outcome") == {"merged": 3}
    pull_requests = world.by("pr")
    two.drop("fix")
    two.git("revert", *options, "HEAD")
    assert world.by("outcome") == (
        {"merged": 1, "reverted": 2} if land is rebase else {"reverted": 3}
    )
    two.git("revert", "HEAD")
    assert (world.by("outcome"), world.by("pr")) == ({"merged": 3}, pull_requests)


def test_a_worktree_that_is_gone(world, shop):
    shop.git("switch", "main")
    shop.git("worktree", "add", tree := shop.path / ".worktrees" / "fix", "fix")
    commits(world, Repo(tree, shop.clock), 1, "a", session="s")
    commits(world, Repo(tree, shop.clock), 2, "b", "--amend", session="s")
    shop.git("worktree", "remove", tree)
    merge(shop)
    assert world.by("outcome") == {"merged": 3}


def test_a_commit_that_is_not_there_is_unknown(world, two):
    two.drop("fix")
    assert world.by("outcome") == {None: 3}


def test_a_shallow_clone_knows_only_the_history_that_it_has(world, shop):
    shop.git("switch", "main")
    shop.git("clone", "--depth", "1", shop.path.as_uri(), world.home / "thin")
    thin = Repo(world.home / "thin", shop.clock)
    thin.git("switch", "-c", "work")
    commits(world, thin, 1, "a")
    assert world.by("outcome") == {"unmerged": 1}
    shop.git("pull", thin.path, "work")
    shop.commit("b", "Later")
    thin.git("fetch", "--depth", "1")
    assert world.by("outcome") == {None: 1}
    thin.git("fetch", "--unshallow")
    assert world.by("outcome") == {"merged": 1}


def test_what_was_found_outlives_the_clone_and_travels_without_messages(world, two):
    lead = world.other("lead")
    early = world.dump("--team", name="early")
    squash(two)
    world.run("sync")
    two.git("switch", "fix")
    commits(world, two, 4, "c")
    shutil.rmtree(two.path)
    lead.run("merge", world.dump("--team"), early)
    for user in (world, lead):
        assert user.by("outcome") == {"merged": 3, None: 4}
        assert user.by("pr", "--where", "outcome=merged") == {"acme/shop#42": 3}
    assert not any(words in world.stored_bytes() for words in (b"The fix", b"Change 1"))
    world.run("forget", "--project", "shop", "--yes")
    assert str(two.path).encode() not in world.stored_bytes()


def test_the_clients_own_record_of_a_commit_and_what_is_no_commit(world, two):
    sha, place = two.git("rev-parse", "HEAD").strip(), {"cwd": str(two.path)}
    told = {"gitOperation": {"commit": {"sha": sha, "kind": "committed"}}}
    for output, command, printed, more in (
        (4, "git commit -m x | tail -1", "1 file changed", {"toolUseResult": told}),
        (8, "cat notes", f"[main {sha[:7]}] Words", {}),
        (16, "git commit -m x", "nothing to commit, working tree clean", {}),
    ):
        place["session"] = f"s{output}"
        call = reply(f"r{output}", o=output, message=calling("Bash", command=command), **place)
        write(world, [call, result(printed, at=2, **place, **more)])
    assert world.by("outcome") == {"unmerged": 3, "merged": 4, "no commit": 24}


@pytest.mark.parametrize("count_at", [2.5, 4])
def test_codex_counts_a_request_before_or_after_its_commit(world, shop, count_at):
    def item(at, kind, **fields):
        payload = {"type": kind, "call_id": "c", **fields}
        return {"timestamp": stamp(at), "type": "response_item", "payload": payload}

    given = json.dumps({"cmd": "git commit -m x", "workdir": str(shop.path)})
    lines = [
        item(2, "function_call", name="exec_command", arguments=given),
        item(3, "function_call_output", output=f"Output:\n{shop.commit('a', 'Work')}"),
        agents.count((9, 0, 1), at=count_at),
        agents.count((18, 0, 3), (9, 0, 2), at=5),
    ]
    in_order = sorted(lines, key=lambda line: line["timestamp"])
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), *in_order)
    assert world.by("outcome") == {"unmerged": 1, "no commit": 2}


def test_git_is_asked_only_after_a_change_and_never_in_the_background(world, two, monkeypatch):
    asked, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: asked.append(a) or start(*a, **k))
    with open_book(user_workspace()):  # as hooks and the status line's sync do
        assert not asked
    world.run("daily")
    assert asked
    asked.clear()
    world.run("usage", "--by", "outcome")
    assert not asked


def test_a_git_that_takes_too_long_leaves_the_outcome_unknown(world, two, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(outcomes, "_SECONDS_FOR_A_CLONE", 0)
        assert world.by("outcome") == {None: 3}
    monkeypatch.setattr(outcomes, "_RETRY_SECONDS", 1)
    assert world.by("outcome") == {"unmerged": 3}


@posix_only
def test_no_setting_of_the_repository_runs_a_command_or_fetches(world, two):
    squash(two)
    call = reply("x", o=4, message=calling("Bash", command="git commit"), cwd=str(two.path))
    world.write(call, result(f"[main {'1' * 40}] Not here", at=2, cwd=str(two.path)))
    (script := world.root / "script").write_text(f"#!/bin/sh\ntouch {world.root}/ran\nexit 1\n")
    script.chmod(0o755)
    (two.path / ".git" / "info" / "attributes").write_text("* diff=x filter=x\n")
    commands = "core.fsmonitor core.pager core.sshCommand diff.external diff.x.textconv gpg.program"
    settings = dict.fromkeys([*commands.split(), "diff.x.command", "filter.x.clean"], script)
    settings |= {"remote.origin.url": f"ext::{script}", "protocol.ext.allow": "always"}
    settings |= {"remote.origin.promisor": "true", "log.showSignature": "true"}
    settings |= {"i18n.logOutputEncoding": "UTF-16"}
    for name, value in settings.items():
        two.git("config", name, value)
    before = {path: path.read_bytes() for path in two.path.rglob("*") if path.is_file()}
    assert world.by("outcome") == {"merged": 3, None: 4}
    assert not (world.root / "ran").exists()
    assert {path: path.read_bytes() for path in two.path.rglob("*") if path.is_file()} == before
    subprocess.run(["git", "cat-file", "-t", "1" * 40], cwd=two.path, capture_output=True)
    assert (world.root / "ran").exists()  # so these settings do make a plain git fetch
