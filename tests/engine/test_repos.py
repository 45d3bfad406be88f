"""Which repository a response belongs to. Outputs are powers of two, so a sum names its parts."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

import tokenbook
from tests.support import agents, status
from tests.support.repos import clone, link, redacted, work, write
from tests.support.world import DATA, posix_only

TOKEN = "ghp9secret7token"
WITH_TOKEN = f"https://me:{TOKEN}@github.com/acme/shop"


def codex(world, address, cwd="/work/shop"):
    """One response, with 100 output tokens."""
    meta = agents.meta(cwd=str(cwd))
    meta["payload"]["git"]["repository_url"] = address
    world.write_at_home(agents.ROLLOUT, meta, agents.turn(), agents.count((1000, 400, 100)))


@pytest.mark.parametrize(
    ("config", "name"),
    [
        ('[remote "a"]\nurl = h.io:a/x\n[remote "origin"]\nurl = h.io:o/x\nurl = h.io:p/x', "o/x"),
        ('[remote "b"]\nurl = h.io:b/x\n[remote "upstream"]\nurl = h.io:u/x', "u/x"),
        ('[remote "origin"]\nurl = /srv/o/x\n[remote "b"]\nurl = h.io:b/x', "b/x"),
        ('[remote "origin"]\npushurl = h.io:p/x\n#url = h.io:c/x\nurl = ../o/x', None),
        ('[Remote "origin"] URL="h.io:o/x.git" ; why\r\n', "o/x"),
        ("[remote.origin]\r\n\turl = h.io:o/x # why\r\n", "o/x"),
        ('[submodule "origin"]\nurl = h.io:o/x', None),
        (
            '[remote "origin"]\nurl = w:x\n[url "h.io:o/"]\ninsteadOf = w:\n'
            '[url "h.io:short/"]\ninsteadOf = w',
            "o/x",
        ),
        ('[remote "origin\0\n= = "', None),
    ],
)
def test_git_s_settings_name_it(world, config, name):
    write(world, work("a", 1, clone(world.home / "x", config=config)))
    assert world.by("repo") == {name: 1}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_what_real_git_writes_is_read_without_running_it(world):
    def git(where, *args):
        own = ["-c", "user.name=a", "-c", "user.email=a@b.c", "-c", "protocol.file.allow=always"]
        subprocess.run(["git", *own, "-C", where, *args], check=True, capture_output=True)

    for name in ("shop", "lib"):
        git(world.home, "init", name)
        git(name, "commit", "--allow-empty", "-m", "first")
        git(name, "remote", "add", "origin", f"git@github.com:acme/{name}.git")
    git("shop", "submodule", "add", str(world.home / "lib"), "vendor")
    git("shop/vendor", "remote", "set-url", "origin", "https://github.com/acme/lib")
    git("shop", "worktree", "add", "../tree")
    git(world.home, "clone", "--bare", "lib", "bare.git")
    git("bare.git", "remote", "set-url", "origin", "https://github.com/acme/bare")
    git("bare.git", "worktree", "add", "../of-bare")
    git(world.home, "clone", "shop", "copy")
    folders = ("shop/gone/below", "tree", "shop/vendor", "of-bare", "copy")
    write(world, *(work(f"s{n}", 2**n, world.home / one) for n, one in enumerate(folders)))
    assert world.by("repo", PATH="") == {"acme/shop": 3, "acme/lib": 4, "acme/bare": 8, None: 16}


def test_a_clone_that_is_gone_is_no_part_of_the_dotfiles_around_it(world):
    home = clone(world.root / "users" / "me", "h.io:me/dotfiles")
    write(world, work("a", 1, home / "gone"), work("b", 2, home))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tokenbook.sources.git.files.is_home", lambda path: path == str(home))
        assert world.by("repo") == {None: 1, "me/dotfiles": 2}


def test_it_outlives_the_folder_and_the_log_and_a_later_use_of_the_folder(world):
    shop = clone(world.home / "x")
    write(world, work("a", 1, shop), work("b", 2, shop))
    world.run("sync")
    world.path("a.jsonl").unlink()
    clone(shop, "h.io:acme/blog")
    write(world, work("c", 4, shop), work("b", 8, shop, "other"))
    assert world.by("repo") == {"acme/shop": 11, "acme/blog": 4}
    shutil.rmtree(shop)
    desk = world.other("desk")
    desk.run("merge", world.dump())
    assert world.by("repo") == desk.by("repo") == {"acme/shop": 11, "acme/blog": 4}


def test_an_upgraded_ledger_looks_up_sessions_whose_logs_are_gone(world):
    (shop := world.home / "shop").mkdir()
    write(world, work("a", 1, shop))
    world.run("sync")
    world.path("a.jsonl").unlink()
    clone(shop)
    assert world.by("repo") == {None: 1}
    schema = DATA.parents[1] / "src/tokenbook/ledger/db/schema/17_repositories.sql"
    for name in ("check_own_roots", "forget_left_checkouts"):
        world.sql(f"DROP TRIGGER {name}")
    for name in ("checkouts", "default_branches"):
        world.sql(f"DROP TABLE {name}")
    with closing(sqlite3.connect(world.ledger)) as db:
        db.executescript(schema.read_text())
    assert world.by("repo") == {"acme/shop": 1}


def test_another_machine_s_path_is_not_looked_up_here_nor_shared(world):
    desk, path = world.other("desk"), world.home / "shop"
    write(desk, work("there", 1, path))
    dump = desk.dump()
    write(world, work("here", 2, clone(path)))
    world.run("merge", dump)
    assert world.by("repo") == {"acme/shop": 2, None: 1}
    both = ["--claude-dir", desk.claude, "--claude-dir", world.claude]
    assert world.by("repo", *both) == {"acme/shop": 2, None: 1}


def test_a_directory_that_becomes_the_default_is_looked_up_then(world):
    second = world.other("second")
    write(second, work("a", 1, clone(world.home / "shop")))
    assert world.by("repo", "--claude-dir", second.claude) == {None: 1}
    assert world.by("repo", CLAUDE_CONFIG_DIR=str(second.claude)) == {"acme/shop": 1}


def test_what_an_agent_logged_then_beats_what_is_on_disk_today(world):
    codex(world, "git@github.com:Acme/Old.git", clone(world.home / "x"))
    assert world.by("repo") == {"acme/old": 100}


def test_copilot_names_it(world):
    shutil.copytree(DATA / "agents/copilot/.copilot", world.home / ".copilot")
    for log in world.home.glob(".copilot/session-state/*/events.jsonl"):
        log.write_bytes(
            log.read_bytes().replace(b'"gitRoot"', b'"repository":"Acme/app","gitRoot"')
        )
    assert list(world.by("repo")) == ["acme/app"]


def test_the_status_line_names_it(world):
    given = json.loads((DATA / "payloads/statusline/subscriber_start.json").read_text())
    write(world, work(given["session_id"], 1, given["cwd"]), work("b", 2, "/elsewhere"))
    status.line(world, given)
    assert world.by("repo") == {"example/demo": 1, None: 2}


def test_sessions_in_one_project_share_what_one_of_them_knows(world):
    codex(world, "h.io:acme/blog", "/work/blog")
    write(
        world,
        work("links", 1),
        work("links", 2, "/work/shop/web"),
        link("links", 7),
        work("beside", 4),
        work("worktree", 8, "/work/shop/.claude/worktrees/fix"),
        work("below", 16, "/work/shop/clones/x"),
        work("blog", 32, "/work/blog"),
    )
    assert world.by("repo") == {"acme/shop": 15, "acme/blog": 132, None: 16}


@pytest.mark.parametrize(("branch", "others"), [("", []), ("HEAD", []), ("main", ["acme/blog"])])
def test_nothing_is_shared_outside_a_checkout_or_in_doubt(world, branch, others):
    for repo in ("acme/shop", *others):
        write(world, work(repo[5:], 1, "/work", branch), link(repo[5:], 7, repo))
    write(world, work("beside", 2, "/work", branch))
    assert world.by("repo") == {"acme/shop": 1, None: 2} | dict.fromkeys(others, 1)


def test_a_session_above_several_clones_is_divided_also_in_a_redacted_dump(world):
    top = world.home / "all"
    shop, blog = clone(top / "shop"), clone(top / "blog", "h.io:acme/blog")
    write(world, work("a", 1, top, ""), work("a", 2, shop), work("a", 4, blog / "src"))
    assert world.by("repo") == {None: 1, "acme/shop": 2, "acme/blog": 4}
    lead = world.other("lead")
    lead.run("merge", dump := world.dump("--redact"))
    assert lead.by("repo") == redacted(world, "repo")
    assert sorted(lead.by("repo").values()) == [1, 2, 4]
    assert list(lead.by("project").values()) == [7]
    assert not any(word in dump.read_text() for word in ("acme", "shop", "blog"))


@pytest.mark.parametrize("forget", [("--session", "a"), ("--project", "shop")])
def test_it_is_forgotten_with_its_session(world, forget):
    shop = clone(world.home / "shop", "h.io:acme/hushhush", head="trunk")
    write(world, work("a", 1, shop), link("a", 7, "acme/hushhush"), work("b", 2, "/work/blog"))
    backup = world.dump()
    assert b"hushhush" in world.stored_bytes()
    world.run("forget", *forget, "--yes")
    world.run("merge", backup)
    assert world.by("repo") == {None: 2}
    assert b"hushhush" not in world.stored_bytes()


def test_it_is_forgotten_with_its_project_though_the_session_stays(world):
    shop = clone(world.home / "shop", "h.io:acme/hushhush", head="trunk")
    blog = clone(world.home / "blog", "h.io:acme/blog")
    write(world, work("a", 2, blog), work("a", 1, shop), link("a", 7, "acme/hushhush"))
    world.run("forget", "--project", "shop", "--yes")
    write(world, work("a", 4, blog, at=5))
    assert world.by("repo") == {"acme/blog": 6}
    assert b"hushhush" not in world.stored_bytes()


@posix_only
def test_a_token_in_an_address_reaches_no_file_and_no_message(world):
    shop = clone(world.home / "shop", WITH_TOKEN)
    codex(world, f"{WITH_TOKEN}.git?token={TOKEN}")
    bad_number = link("s1", 9, prNumber=WITH_TOKEN, prUrl=[WITH_TOKEN])
    write(
        world,
        work("s1", 1, shop),
        link("s1", 7, prRepository=WITH_TOKEN, prUrl=f"{WITH_TOKEN}/pull/7"),
        bad_number,
    )
    workspace = {"current_dir": str(shop), "repo": {"owner": f"me:{TOKEN}@h", "name": "shop"}}
    pr = {"number": 7, "url": f"{WITH_TOKEN}/pull/7?token={TOKEN}"}
    said = [*status.run(world, status.payload(workspace=workspace, pr=pr))]
    assert TOKEN.encode() not in world.stored_bytes()  # the readings that wait for a sync
    assert world.by("repo") == {"acme/shop": 101}
    assert world.totals("--where", f"repo={WITH_TOKEN}")["output_tokens"] == 101
    for typed in (f"repo={WITH_TOKEN}", f"repo=https://{TOKEN}@h.io/x", f"pr={WITH_TOKEN}"):
        said.append(world.run("usage", "--by", "repo,pr", "--where", typed, code=None).output)
    said += [world.run("doctor", code=None).output, world.dump().read_text()]
    assert TOKEN not in "".join(said)
    assert TOKEN.encode() not in world.stored_bytes()


@pytest.fixture
def four(world):
    for n, name in enumerate(("acme/shop", "acme/web/blog", "me/shop", "me/notes")):
        write(world, work(f"s{n}", 2**n, clone(world.home / name, f"h.io:{name}")))
    write(world, work("none", 16))
    return world


@pytest.mark.parametrize(
    ("typed", "output"),
    [
        ("Acme/Shop", 1),
        ("acme/shop.git/", 1),
        ("git@github.com:me/shop.git", 4),
        ("BLOG", 2),
        ("(none)", 16),
        ("acme/other", 0),
    ],
)
def test_a_filter_takes_the_usual_spellings(four, typed, output):
    assert four.totals("--where", f"repo={typed}")["output_tokens"] == output
    assert sum(redacted(four, "day", f"repo={typed}").values()) == output


@pytest.mark.parametrize(("typed", "message"), [("shop", "acme/shop, me/shop"), ("x", "No repo")])
def test_a_name_that_is_not_one_repo_s_is_refused(four, typed, message):
    assert message in four.run("daily", "--where", f"repo={typed}", code=2).output


def test_the_first_group_that_matches_a_repo_or_a_path_wins(four):
    four.write_config(
        '[groups.shops]\nrepos = ["*/Shop"]\n'
        '[groups.acme]\nrepos = ["acme/*"]\n'
        '[groups.mine]\npaths = ["~/me"]\nrepos = ["me/note"]\n'
    )
    assert four.by("group") == {"shops": 5, "acme": 2, "mine": 8, None: 16}
    assert sorted(redacted(four, "group").values()) == [2, 5, 8, 16]


def test_the_python_api_has_both_keys(four):
    write(four, link("s0", 7))
    ledger = tokenbook.open_ledger()
    ledger.sync()
    [row] = ledger.usage(["repo", "pr"], where={"pr": "#7"}).rows
    assert (row.key, row.measures.output_tokens) == ({"repo": "acme/shop", "pr": "acme/shop#7"}, 1)


def test_a_redacted_report_names_neither(four):
    write(four, link("s0", 7))
    for where in ("repo=acme/shop", "pr=acme/shop#7"):
        said = four.run("report", "--redact", "--where", where, "-o", "-").output
        assert "owner-" in said and "acme" not in said and "shop" not in said
