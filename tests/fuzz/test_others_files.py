"""Damage to files that other programs write: databases, git's settings and colleagues' dumps."""

import json
import os
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.test_logs import check_reports, mutated
from tests.fuzz.test_typed_files import damaged
from tests.ledger.test_machines import resealed
from tests.sources import agent_samples
from tests.support import lines, repos
from tests.support.world import World, posix_only

_numbers = count()
GIT_CONFIG = """[core]
\tbare = false
[url "https://ann:zq7secret@github.com/"]
\tinsteadOf = gh:
[remote "origin"]
\turl = gh:acme/shop.git
"""


@settings(max_examples=settings().max_examples // 2)
@given(st.sampled_from(list(agent_samples.DATABASES)), st.randoms(use_true_random=True))
def test_a_damaged_database_is_left_as_it_is_and_loses_no_other_log(world, agent, chance):
    user = world.other(f"user{next(_numbers)}")
    agent_samples.install(user, agent)
    name, table = agent_samples.DATABASES[agent]
    with agent_samples.owner(user, agent) as db:
        [(size,)] = db.execute("PRAGMA page_size")
        roots = db.execute("SELECT rootpage FROM sqlite_master WHERE tbl_name = ?", (table,))
        pages = [1, *(page for (page,) in roots if page)]
    data = bytearray((user.home / name).read_bytes())
    pages += [1 + at // size for at in range(0, len(data), size) if b"oken" in data[at : at + size]]
    for _ in range(chance.choice([1, 5, 50])):
        within = chance.randrange(chance.choice([16, 128, size]))  # a page begins with its layout
        data[(chance.choice(pages) - 1) * size + within] = chance.randrange(256)
    data = data[: chance.choice([None, None, None, chance.randrange(len(data))])]
    (user.home / name).write_bytes(data)

    user.write(lines.reply("whole", o=1234, session="whole"), name="whole.jsonl")
    assert user.by("session")["whole"] == 1234
    user.run("prompts", "--text")
    assert (user.home / name).read_bytes() == data


@settings(max_examples=settings().max_examples // 6)
@given(st.sampled_from(["opencode", "copilot"]), st.randoms(use_true_random=True))
def test_what_a_crashed_agent_left_half_written_is_read_once_it_is_whole(world, agent, chance):
    """These samples have rows that are only in the WAL file, which SQLite is quick to tidy up."""
    user = world.other(f"user{next(_numbers)}")
    agent_samples.install(user, agent)
    database = user.home / agent_samples.DATABASES[agent][0]
    wal, shared_memory = (database.with_name(database.name + end) for end in ("-wal", "-shm"))
    whole, at = wal.read_bytes(), chance.randrange(wal.stat().st_size)
    wal.write_bytes(whole[:at] + chance.choice([b"", bytes(9) + whole[at + 9 :]]))
    before = database.read_bytes(), wal.read_bytes()
    user.run("sync", code=None)
    assert (database.read_bytes(), wal.read_bytes()) == before

    wal.write_bytes(whole)
    shared_memory.unlink(missing_ok=True)
    assert agent_samples.counted(user) == agent_samples.expected(agent)


@pytest.mark.parametrize("agent", agent_samples.DATABASES)
def test_a_schema_that_is_not_text_is_one_problem(world, agent):
    agent_samples.install(world, agent)
    path = world.home / agent_samples.DATABASES[agent][0]
    with agent_samples.owner(world, agent) as db:
        db.execute("PRAGMA wal_checkpoint")
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE \xffABLE"))
    (reason,) = agent_samples.reasons(world)
    assert "damaged" in reason
    world.run("prompts", "--text")


@settings(max_examples=settings().max_examples // 2)
@given(
    damaged(GIT_CONFIG), damaged("ref: refs/remotes/origin/main\n"), damaged("gitdir: ../a/.git")
)
def test_damaged_git_files_cost_only_the_repositorys_name(world, config, head, link):
    user = world.other(f"user{next(_numbers)}")
    git = repos.clone(user.home / "a") / ".git"
    (git / "config").write_bytes(config)
    (git / "refs/remotes/origin/HEAD").write_bytes(head)
    (user.home / "b").mkdir()
    (user.home / "b" / ".git").write_bytes(link)
    repos.clone(user.home / "c", "git@github.com:other/whole.git")
    outputs = {"a": 1, "b": 10, "c": 100}
    repos.write(user, *(repos.work(name, o, user.home / name) for name, o in outputs.items()))
    found = user.by("repo")
    assert (found["other/whole"], sum(found.values())) == (100, 111)
    assert config != GIT_CONFIG.encode() or "acme/shop" in found
    assert b"zq7secret" not in user.stored_bytes()


@posix_only
@pytest.mark.parametrize("name", ["config", "commondir", "refs/remotes/origin/HEAD"])
@pytest.mark.parametrize("make", ["mkfifo", "mkdir"])
def test_a_git_file_that_is_no_file_holds_up_nothing(world, name, make):
    path = repos.clone(world.home / "a") / ".git" / name
    path.unlink(missing_ok=True)
    getattr(os, make)(path)
    repos.write(world, repos.work("a", 7, world.home / "a"))
    assert world.by("repo") == {None if name == "config" else "acme/shop": 7}


@pytest.fixture(scope="module")
def team_dumps(tmp_path_factory):
    dumps = []
    for name, output in (("ann", 10), ("bob", 200)):
        user = World(tmp_path_factory.mktemp("team").resolve() / name)
        shop = repos.clone(user.home / "shop", head="main")
        repos.write(user, repos.work(name, output, shop, "fix"), repos.link(name, 7))
        user.write_config(f'[people]\n{name.title()} = ["{name}"]')
        dumps.append(user.dump("--team").read_bytes())
    return dumps


@settings(max_examples=settings().max_examples // 2)
@given(st.booleans(), st.data())
def test_a_damaged_team_dump_is_named_and_holds_back_no_other(world, team_dumps, is_edited, data):
    lead = world.other(f"user{next(_numbers)}")
    ann, bob = team_dumps
    if is_edited:
        *records, end = ann.splitlines(keepends=True)
        ann = resealed(data.draw(mutated(list(map(json.loads, records)))) + end)
    else:
        ann = data.draw(damaged(ann.decode()))
    (shared := lead.root / "shared").mkdir()
    (shared / "ann.jsonl").write_bytes(ann)
    (shared / "bob.jsonl").write_bytes(bob)
    merged = lead.run("merge", shared, code=None)
    found = lead.by("person")
    assert found["Bob"] == 200
    if merged.exit_code:
        assert "ann.jsonl" in merged.stderr and list(found) == ["Bob"]
    else:
        assert is_edited or found["Ann"] == 10
        lead.run("usage", "--by", "person,repo,pr")
        check_reports(lead)
