"""`dump --team`, and whose a machine is."""

import json
import os
import shutil
from hashlib import sha256
from zlib import crc32

import pytest

from tests.ledger.test_machines import full, reports  # noqa: F401
from tests.support import events
from tests.support.events import event
from tests.support.lines import agent_reply, calling, line, reply, result
from tests.support.repos import clone
from tests.support.status import line as status_line
from tests.support.status import payload
from tests.support.world import posix_only

MARK = "zebra"


def link(repository, number, **fields):
    url = f"https://github.com/{repository}/pull/{number}"
    return line("pr-link", 5, prNumber=number, prUrl=url, prRepository=repository, **fields)


def rows_of(parquet):
    return pytest.importorskip("pyarrow.parquet").read_table(parquet).to_pylist()


@pytest.fixture
def shared(world):
    (world.root / "shared").mkdir()
    return world.root / "shared"


@pytest.fixture
def desk(world):
    desk, place = world.other("desk"), {"cwd": f"/{MARK}/shop", "gitBranch": f"fix-{MARK}"}
    labels = {f"attribution{kind}": f"a-{MARK}" for kind in ("Skill", "Plugin", "McpServer")}
    desk.write(
        reply("a", o=1, message=calling("Read", file_path=f"/{MARK}/shop/{MARK}.py"), **place),
        result("text", at=2, **place),
        reply("b", 3, o=10, message=calling(f"mcp__{MARK}__find", "t2"), **labels, **place),
        result("text", "t2", 4, **place),
        agent_reply("c", 5, o=100, attributionAgent=f"a-{MARK}", **place),
        {"type": "custom-title", "customTitle": f"The {MARK} deal", "sessionId": "s1"},
        link("acme/shop", 7, **place),
    )
    return desk


def test_it_keeps_person_repo_and_pull_request_and_no_other_name(world, desk, shared):
    status_line(desk, payload())
    desk.run("mode", MARK)
    desk.write_config(f'[groups.{MARK}]\npaths = ["/{MARK}"]\n[people]\nAnn = ["DESK"]')
    assert desk.dump().read_text().count(MARK) >= 9
    assert "3 responses of Ann" in desk.run("dump", "--team", "-o", shared).stdout
    [file] = shared.iterdir()
    text = file.read_text()
    assert MARK not in text and str(world.root) not in text
    assert {"titles", "readings", "mode_changes"}.isdisjoint(
        table for one in text.splitlines() for table in json.loads(one)
    )
    world.run("merge", shared)
    [row] = world.json("usage", "--by", "person,machine,repo,pr")["rows"]
    found = [row[key] for key in ("person", "machine", "repo", "pr", "output_tokens")]
    assert found == ["Ann", "desk", "acme/shop", "acme/shop#7", 111]


def test_parquet_keeps_and_hides_the_same(world, desk):
    desk.write_config(f'[groups.{MARK}]\npaths = ["/{MARK}"]\n[people]\nAnn = ["desk"]')
    desk.run("merge", other_machine(world).dump())
    rows = rows_of(desk.dump("--team", "--person", "Cy", "--machine", "box", name="a.parquet"))
    assert MARK not in repr(rows)
    found = [(row["person"], row["machine"], row["repo"], row["pr"]) for row in rows]
    assert found == [("Cy", "box", "acme/shop", "acme/shop#7")] * 3


def other_machine(world, name="laptop"):
    laptop = world.other(name)
    laptop.write(reply(name, o=5000, session="s2"))
    return laptop


def test_it_holds_no_merged_machine(world, desk):
    desk.run("merge", other_machine(world).dump())
    events.merge(desk, event("x", o=70_000, session="s3", **{"user.email": "bob@x"}))
    world.run("merge", desk.dump("--team"))
    assert world.by("machine") == {"desk": 111}


def test_people_join_by_pull_request_and_no_guess_at_a_name_can_be_checked(world):
    dumps = []
    for name, output in (("ann", 1), ("bob", 10)):
        user, place = world.other(name), {"session": None, "gitBranch": "layoffs-q1"}
        user.write(
            reply(name, o=output, message={"id": f"{name}'s plan"}, requestId=None, **place),
            link("acme/shop", 7, **place),
            name=f"layoffs-{name}.jsonl",
        )
        user.write(reply(f"{name}2", o=100 * output, session="s2", gitBranch="layoffs-q1"))
        dumps.append(user.dump("--team"))
        text = dumps[-1].read_text()
        for guess in ("layoffs-q1", f"layoffs-{name}", f"{name}'s plan"):
            assert guess not in text and sha256(guess.encode()).hexdigest()[:8] not in text
        assert str(crc32(f"layoffs-{name}.jsonl".encode())) not in text
    world.run("merge", *dumps)
    assert world.by("pr") == {"acme/shop#7": 1111}
    assert sorted(world.by("branch").values()) == [101, 1010]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
@pytest.mark.parametrize("other", ["ann/startup", "ann/shop"])
@pytest.mark.parametrize("chosen", ["repo=acme/shop", "project=~/shop"])
def test_a_link_to_a_repository_outside_the_selection_stays_at_home(world, chosen, other, name):
    place = {"cwd": str(clone(world.home / "shop")), "gitBranch": "fix"}
    world.write(reply(o=1, **place), link(other, 1, **place))
    file = world.dump("--team", "--where", chosen, name=name)
    text = repr(rows_of(file)) if name.endswith("parquet") else file.read_text()
    assert "acme/shop" in text and other not in text


@pytest.mark.parametrize(
    "model",
    ["house-7", "/home/ann/house.gguf", "arn:aws:bedrock:eu-west-1:210987654321:profile/a1b2c3"],
)
def test_a_private_model_that_both_have_priced_is_priced_for_the_lead(world, model):
    ann, kinds = world.other("ann"), "input output cache_read cache_write_5m cache_write_1h"
    ann.write(reply(o=10**6, model=model), reply("b", o=1, model=f"{MARK}-1"))
    for user in (ann, world):
        user.write_prices(f'[models."{model}"]\n' + "".join(f"{k} = 2\n" for k in kinds.split()))
    dump = ann.dump("--team")
    assert not any(word in dump.read_text() for word in ("/home", "210987654321", MARK))
    world.run("merge", dump)
    assert (world.totals()["cost_usd"], world.totals()["unpriced_responses"]) == (2, 1)


@pytest.mark.parametrize("order", [1, -1])
def test_a_forgotten_response_with_a_hidden_key_stays_forgotten(world, order):
    ann = world.other("ann")
    ann.write(reply(o=1, session="a plan", message={"id": "a plan"}))
    earlier = ann.dump("--team", name="team")
    ann.run("forget", "--session", "a plan", "--yes")
    for dump in [earlier, ann.dump()][::order]:
        world.run("merge", dump)
    ann.run("merge", earlier)
    assert world.totals()["responses"] == ann.totals()["responses"] == 0


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_the_writer_chooses_what_to_share(world, desk, name):
    hobby = {"cwd": "/hobby", "gitBranch": "x"}
    desk.append(reply("aside", 9, o=2000, **hobby), link("ann/secret", 1, **hobby))
    desk.write(reply("h", o=30_000, session="s2", **hobby), name="s2.jsonl")
    old = {"session": "s3", "cwd": f"/{MARK}/shop"}
    desk.write(reply("old", "2020-01-01T00:00:00Z", o=400_000, **old), name="s3.jsonl")
    chosen = ("--where", "repo=acme/shop", "--since", "2026-01")
    assert "3 responses" in desk.run("dump", "--team", *chosen, "-o", desk.root / name).stdout
    if name.endswith("parquet"):
        assert sorted(row["output_tokens"] for row in rows_of(desk.root / name)) == [1, 10, 100]
        return
    assert not any(word in (desk.root / name).read_text() for word in ("secret", '"s2"', '"s3"'))
    world.run("merge", desk.root / name)
    assert world.by("repo") == {"acme/shop": 111}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--team", "--redact"], "Give one"),
        (["--since", "7d"], "need --team"),
        (["--team", "--where", "model=x"], "cannot be filtered by model"),
        (["--team", "--person", " "], "empty"),
    ],
)
def test_options_that_cannot_be_used(desk, shared, options, cause):
    assert cause in desk.run("dump", *options, "-o", shared / "a", code=2).stderr
    assert not list(shared.iterdir())


def test_a_missing_folder_is_an_error(desk, shared):
    assert "no such folder" in desk.run("dump", "--team", "-o", f"{shared}/gone/", code=1).stderr


@posix_only
def test_colleagues_can_read_it_and_a_link_in_its_place_is_not_followed(desk, shared):
    (private := desk.root / "private").write_text("mine")
    (shared / "a.jsonl").symlink_to(private)
    before = os.umask(0o077)
    try:
        desk.run("dump", "--team", "-o", shared / "a.jsonl")
    finally:
        os.umask(before)
    assert (shared / "a.jsonl").lstat().st_mode == 0o100644 and private.read_text() == "mine"
    assert desk.dump().stat().st_mode & 0o777 == 0o600


def test_a_failed_write_leaves_the_older_file_alone(desk, shared, monkeypatch):
    def fill_the_disk(source, target):
        target.write(source.read(40))
        raise OSError(28, "No space left on device")

    desk.run("dump", "--team", "-o", shared)
    before = {file: file.read_bytes() for file in shared.iterdir()}
    monkeypatch.setattr(shutil, "copyfileobj", fill_the_disk)
    assert "No space" in desk.run("dump", "--team", "-o", shared, code=1).stderr
    assert {file: file.read_bytes() for file in shared.iterdir()} == before


@pytest.mark.parametrize("order", [1, -1])
def test_a_team_dump_and_a_plain_one_are_one_machine_with_its_real_names(world, desk, order):
    dumps = [desk.dump("--team", "--person", "Ann", name="team"), desk.dump("--machine", "box")]
    for dump in dumps[::order]:
        world.run("merge", dump)
    assert world.by("person") == {"Ann": 111}
    assert world.by("machine") == {"box" if order == 1 else "desk": 111}
    for key in ("project", "branch", "skill", "agent", "repo", "pr"):
        assert world.by(key) == desk.by(key)


def test_a_team_dump_changes_no_report_beside_a_plain_one(world, full):  # noqa: F811
    world.run("merge", full.dump())
    before = reports(world)
    world.run("merge", full.dump("--team"))
    assert reports(world) == before


def test_ones_own_team_dump_adds_only_the_persons_name(full, shared):  # noqa: F811
    full.run("dump", "--team", "--person", "Ann", "-o", shared)
    before = full.contents()
    assert full.json("merge", shared)["new_responses"] == 0
    assert full.contents() == before
    assert list(full.by("person")) == ["Ann"]


def test_the_leads_names_win_and_a_backup_keeps_the_writers(world, desk):
    laptop, box = other_machine(world), other_machine(world, "box")
    given = {desk: "Ann", laptop: "ann", box: "Bob"}
    world.run("merge", *(user.dump("--team", "--person", name) for user, name in given.items()))
    assert world.by("person") == {"Ann": 5111, "Bob": 5000}
    assert world.totals("--where", "person=ANN")["output_tokens"] == 5111
    assert "Ann" not in world.dump("--redact").read_text()
    (restored := world.other("restored")).run("merge", world.dump())
    assert restored.by("person") == {"Ann": 5111, "Bob": 5000}
    world.write_config('[people]\nops = ["laptop"]\nRobert = ["bob"]')
    assert world.by("person") == {"Ann": 111, "ops": 5000, "Robert": 5000}
    world.run("merge", desk.dump("--team", "--person", "Anna"))
    assert world.by("person") == {"Anna": 111, "ops": 5000, "Robert": 5000}


@pytest.mark.parametrize(
    ("options", "people", "person"),
    [
        ([], "", "ann@x"),
        (["--person", "Ann"], "", "Ann"),
        (["--person", "Ann"], 'Lee = ["ANN@x"]', "Lee"),
        ([], 'ops = ["desk"]', "ops"),
    ],
)
def test_a_machine_and_the_address_that_worked_on_it_are_one(world, desk, options, people, person):
    world.write_config(f"[people]\n{people}")
    world.run("merge", desk.dump("--team", *options))
    who = {"user.email": "ann@x"}
    hidden = event("title", o=2000, source="generate_session_title", **who)
    events.merge(world, event("a", o=1, **who), hidden)
    assert world.by("person") == {person: 2111}
    assert world.by("machine") == {"desk": 111, "ann@x": 2000}


def test_a_machine_with_several_addresses_stays_apart(world, desk):
    desk.write(reply("z", o=2000, session="s2"), name="s2.jsonl")
    world.run("merge", desk.dump("--team"))
    ann, bob = ({"user.email": name} for name in ("ann@x", "bob@x"))
    events.merge(world, event("a", o=1, **ann), event("far", o=30_000, session="s2", **bob))
    assert world.by("person") == {"desk": 2111, "bob@x": 30_000}
