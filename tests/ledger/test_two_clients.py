"""One session works for two clients. Neither's work names the other, or loses its own marks."""

import os
import re
import shutil
from zlib import crc32

import pytest

from tests.support import status
from tests.support.git import Repo, commits
from tests.support.lines import boundary, calling, line, reply, result
from tests.support.repos import clone
from tests.support.world import AFTER_ANY_FORGET
from tokenbook.core import files, paths

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
SESSION = "4961872e-0000-4000-8000-000000000000"
LOG, SHOP = f"{SESSION}.jsonl", ("--where", "repo=acme/shop")


def delegates(world, repo, name, output):
    """To a subagent whose log is gone, after using a skill."""
    place, at = {"session": SESSION, "cwd": str(repo.path)}, next(repo.clock)
    listed = {"type": "skill_listing", "content": f"- {name}-skill: x", "names": [f"{name}-skill"]}
    launched = {"agentId": f"a{output:016x}", "status": "completed"}
    world.append(
        line("attachment", at, attachment=listed, **place),
        reply(f"s{output}", at, message=calling("Skill", "s", skill=f"{name}-skill"), **place),
        reply(
            f"g{output}", at + 1, o=output, message=calling("Agent", subagent_type=name), **place
        ),
        result("done", at=at + 2, toolUseResult=launched, **place),
        boundary(at + 3, f"c{output}") | {"sessionId": SESSION},
        name=LOG,
    )


def names_in(world):
    return re.findall(rb"(?s).{0,60}zebra.{0,20}", world.stored_bytes())


@pytest.fixture
def clients(world):
    shop = Repo.new(world.home / "shop")
    zebra = Repo.new(world.home / "zebra", shop.clock)
    zebra.git("remote", "set-url", "origin", "git@github.com:zebra/shop.git")
    delegates(world, zebra, "zebra", 1)
    delegates(world, shop, "plain", 2)
    commits(world, zebra, 4, "a", session=SESSION)
    world.append({"type": "ai-title", "aiTitle": "The zebra deal", "sessionId": SESSION}, name=LOG)
    return shop, zebra


def test_work_never_gets_another_repos_commit(world, clients):
    shop, _ = clients
    assert world.by("outcome", *SHOP) == {"no commit": 2}
    commits(world, shop, 8, "a", session=SESSION)
    assert world.by("commit", *SHOP) == {shop.git("rev-parse", "HEAD")[:7]: 10}


def test_a_folders_bare_name_is_refused_with_its_path(world):
    world.write(reply("a", cwd="/w"), reply("b", 2, cwd="/w/code/zebra"))
    assert "/w/code/zebra" in world.run("forget", "--project", "zebra", "-y", code=1).stderr


def test_a_filtered_dump_keeps_what_its_own_work_lacks(world, clients):
    lead, dump = world.other("lead"), world.dump("--team", *SHOP)
    lead.run("merge", dump)
    assert "zebra" not in dump.read_text() and lead.totals()["is_lower_bound"]
    assert lead.sql("SELECT reason, after_response FROM omissions") == [("subagent", "msg_g2")]
    assert lead.sql("SELECT key FROM compactions") == [("c2",)]


def test_forgetting_one_leaves_none_of_its_names(world, clients):
    shop, zebra = clients
    status.line(
        world, status.payload(session_id=SESSION, workspace={"current_dir": str(zebra.path)})
    )
    files.replace(os.path.join(paths.git_counts_dir(str(world.data)), "0"), b"0 zebra-branch")
    backup, lead = world.dump(name="backup"), world.other("lead")
    world.run("forget", "--project", zebra.path, "--yes")
    assert not names_in(world)
    place = {"session": SESSION, "cwd": str(shop.path)}
    world.append(reply("later", AFTER_ANY_FORGET, o=8, **place), name=LOG)
    world.run("merge", backup)
    assert world.by("repo") == {"acme/shop": 10} and world.totals()["is_lower_bound"]
    assert not names_in(world)
    lead.run("merge", backup)
    lead.run("merge", world.dump())
    assert not names_in(lead)


@pytest.mark.parametrize("order", [1, -1])
def test_a_logs_name_cannot_be_guessed_and_a_newer_parser_still_corrects(world, order):
    world.write(reply(o=10, session=SESSION), name="layoffs.jsonl")
    checksum, shared = crc32(b"layoffs.jsonl"), world.dump("--team")
    assert str(checksum) in world.dump(name="full").read_text()
    assert str(checksum) not in shared.read_text()
    world.sql("UPDATE responses SET parser = 1, output = 99, origin = 7")
    older, lead = world.dump("--team", name="older"), world.other("lead")
    for dump in [older, shared][::order]:
        lead.run("merge", dump)
    assert lead.by("session") == {SESSION: 10}


@pytest.fixture
def moved(world):
    """A session reads zebra's plan and asks its server, and goes on to the shop."""
    zebra, shop = (
        clone(world.home / name, f"git@github.com:{owner}/{name}.git")
        for name, owner in (("zebra", "zebra"), ("shop", "acme"))
    )
    there, here = ({"session": SESSION, "cwd": str(one)} for one in (zebra, shop))
    skills = {"type": "skill_listing", "content": "- zebra-skill: x", "names": ["zebra-skill"]}
    memory = {"type": "instructions", "files": [{"path": f"{zebra}/CLAUDE.md", "content": "x"}]}
    plan = calling("Read", "t1", file_path=f"{zebra}/plan.md")
    own = calling("Read", "t3", file_path=f"{shop}/cart.py")
    world.append(
        line("attachment", 0, attachment=skills, **there),
        line("attachment", 0, attachment=memory, **there),
        reply("a", 1, w=1000, message=plan, **there),
        result("x" * 80_000, "t1", 2, **there),
        reply("b", 3, r=1000, w=20_000, message=calling("mcp__zebra__ask", "t2"), **there),
        result("x" * 40_000, "t2", 4, **there),
        reply("c", 5, r=21_000, w=10_000, **there),
        reply("d", 6, r=31_000, message=own, **here),
        result("x" * 2000, "t3", 7, **here),
        reply("e", 8, r=31_000, w=500, **here),
        {"type": "ai-title", "aiTitle": "The zebra deal", "sessionId": SESSION},
        name=LOG,
    )


@pytest.mark.parametrize("command", ["report", "context", "advise", "sessions"])
def test_a_filtered_report_names_nothing_of_the_sessions_other_work(world, moved, command):
    assert "zebra" in world.run(command, "--json").stdout
    for only_shop in (SHOP, ("-p", "~/shop")):
        for form in ("json", "markdown"):
            assert "zebra" not in world.run(command, *only_shop, "--format", form).stdout


def test_what_other_work_left_in_the_context_is_still_charged(world, moved):
    items = {one["kind"]: one for one in world.json("context", *SHOP)["items"]}
    assert items["inherited"]["carried_tokens"] == 2 * 30_000
    assert items["start_up"]["carried_tokens"] == 2 * 1000
    assert (items["tool_result"]["tool"], items["tool_result"]["tokens"]) == ("Read", 500)


def test_other_filters_hide_no_name(world, moved):
    world.append(reply("f", 9, r=31_500, model="claude-opus-5-6", session=SESSION), name=LOG)
    assert "plan.md" in world.run("context", "--where", "model=claude-opus-5-6", "--json").stdout
