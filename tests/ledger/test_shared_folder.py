"""`merge FOLDER`."""

import builtins
import errno
import json
import os
import shutil

import pytest

from tests.ledger.test_machines import DAMAGE
from tests.support.events import body, event
from tests.support.lines import reply
from tests.support.world import AFTER_ANY_FORGET, posix_only
from tokenbook.ledger.exchange import shared_folder
from tokenbook.ledger.write.store import Store


@pytest.fixture
def shared(world, monkeypatch):
    monkeypatch.setattr(shared_folder, "_COARSEST_CLOCK_MS", -1)  # as if each file were old
    (world.root / "shared").mkdir()
    return world.root / "shared"


@pytest.fixture
def ann(world, shared):
    return colleague(world, shared, "ann", reply("a", o=10, session="s1"))


@pytest.fixture
def bob(world, shared):
    return colleague(world, shared, "bob", reply("b", o=200, session="s2"))


def colleague(world, shared, name, *lines):
    user = world.other(name)
    user.write(*lines)
    user.run("dump", "--team", "-o", shared / f"{name}.jsonl")
    return user


def names(paths):
    return [os.path.basename(path) for path in paths]


def opened_in(folder, monkeypatch, refuse=""):
    """The names of the files there that are opened from now on."""
    opened, real = [], open

    def watched(path, *args, **named):
        if str(path).startswith(str(folder)):
            opened.append(os.path.basename(path))
            if opened[-1] == refuse:
                raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, *args, **named)

    monkeypatch.setattr(builtins, "open", watched)
    return opened


def test_only_what_changed_is_read(world, shared, ann, bob, monkeypatch):
    (shared / "README").write_text("Put your dump here.")
    said = world.run("merge", shared).stdout
    assert said == "Merged ann, bob: 2 new responses, 2 in all.\nFiles: 2 merged.\n"
    opened = opened_in(shared, monkeypatch)
    said = world.run("merge", shared).stdout
    assert said == "Nothing new to merge: 2 responses in all.\nFiles: 2 unchanged.\n"
    assert opened == []

    ann.append(reply("more", o=5))
    ann.run("dump", "--team", "-o", shared / "ann.jsonl")
    bob.run("dump", "--team", "-o", shared / "bob.jsonl")  # written again, with the same bytes
    merged = world.json("merge", f"{shared}/../shared/")
    assert (names(merged["merged_files"]), merged["new_responses"]) == (["ann.jsonl"], 1)
    assert names(merged["unchanged_files"]) == ["bob.jsonl"]
    assert world.by("person") == {"ann": 15, "bob": 200}


@posix_only
@pytest.mark.parametrize("is_in_place", [True, False])
def test_a_file_replaced_with_the_same_size_and_time_is_read(world, shared, ann, is_in_place):
    world.run("merge", shared)
    file, before = shared / "ann.jsonl", (shared / "ann.jsonl").stat()
    ann.write(reply("a", o=99))
    ann.run("dump", "--team", "-o", newer := ann.root / "newer")
    (shutil.copyfile if is_in_place else os.replace)(newer, file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file.stat().st_size == before.st_size
    world.run("merge", shared)
    assert world.by("person") == {"ann": 99}


def test_a_file_that_has_only_just_changed_is_looked_at_again(world, shared, ann, monkeypatch):
    monkeypatch.setattr(shared_folder, "_COARSEST_CLOCK_MS", 600_000)
    world.run("merge", shared)
    opened = opened_in(shared, monkeypatch)
    assert names(world.json("merge", shared)["unchanged_files"]) == opened == ["ann.jsonl"]


def test_a_forgotten_machine_stays_out_while_its_file_is_there(world, shared, ann, bob):
    world.run("merge", shared)
    (shared / "ann.jsonl").rename(shared / "away.tmp")
    world.run("merge", shared)
    assert world.by("person") == {"ann": 10, "bob": 200}
    world.run("forget", "--machine", "ann", "--yes")
    assert b"ann.jsonl" not in world.stored_bytes()
    (shared / "away.tmp").rename(shared / "ann.jsonl")
    assert world.json("merge", shared)["forgotten_machines"] == ["ann"]
    assert world.by("person") == {"bob": 200}
    assert b"ann#" not in world.stored_bytes()
    world.run("forget", "--undo")
    world.run("merge", shared)
    assert world.by("person") == {"ann": 10, "bob": 200}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_bad_file_is_named_and_holds_back_no_other(world, shared, ann, bob, kind):
    (damage, cause), file = DAMAGE[kind], shared / "ann.jsonl"
    ann.write(reply("a", o=300))
    whole = ann.dump("--team").read_bytes()
    file.write_bytes(damage(whole))
    for _ in range(2):
        done = world.run("merge", shared, "--json", code=1)
        assert str(file) in done.stderr and cause in done.stderr
        assert "Nothing was merged" not in done.stderr
        assert [one["file"] for one in json.loads(done.stdout)["failed_files"]] == [str(file)]
        assert world.by("machine") == {"bob": 200}
        assert world.sql("SELECT count(*) FROM roots WHERE machine LIKE 'ann%'") == [(0,)]
    file.write_bytes(whole)
    world.run("merge", shared)
    assert world.by("machine") == {"ann": 300, "bob": 200}


def test_an_unreadable_file_is_named(world, shared, ann, bob, monkeypatch):
    opened_in(shared, monkeypatch, refuse="ann.jsonl")
    assert "ann.jsonl: Permission denied" in world.run("merge", shared, code=1).stderr
    assert world.by("machine") == {"bob": 200}


def test_a_bad_named_file_still_holds_back_everything(world, shared, ann):
    (world.root / "bad").write_text("{}")
    assert "Nothing was merged" in world.run("merge", shared, world.root / "bad", code=1).stderr
    assert world.totals()["responses"] == 0


@posix_only
def test_strays_are_passed_over_and_subfolders_are_read(world, shared, ann, bob):
    half = (shared / "ann.jsonl").read_bytes()[:-30]
    for name in (".DS_Store", ".syncthing.x.jsonl.tmp", "x.jsonl.PART", "~$x.jsonl", "x.parquet"):
        (shared / name).write_bytes(half)
    for name in (".stversions", "#recycle", "people"):
        (shared / name).mkdir()
    for name in (".stversions", "#recycle"):
        (shared / name / "x.jsonl").write_bytes(half)
    (shared / "README.md").write_text("# Dumps")
    (shared / "loop").symlink_to(shared)
    (shared / "dead link").symlink_to("nowhere")
    os.mkfifo(shared / "pipe.jsonl")
    (shared / "bob.jsonl").rename(shared / "people" / "bob's")
    shutil.copy(shared / "ann.jsonl", shared / "ann (conflicted copy).jsonl")
    assert names(world.json("merge", shared)["ignored_files"]) == ["README.md"]
    assert world.by("person") == {"ann": 10, "bob": 200}


def test_a_folder_without_dumps_says_so(world, shared):
    (shared / "notes.txt").write_text("soon")
    said = world.run("merge", shared).stdout
    assert "Found no dump" in said and "notes.txt" in said


def test_a_collectors_file_is_read_from_where_it_has_grown(world, shared):
    file, who = shared / "claude.jsonl", {"user.email": "cy@x"}
    first, second, third = (body(event(f"{n}", o=10**n, **who)) for n in range(3))
    file.write_bytes(first + second[:50])
    assert world.json("merge", shared)["events"] == 1
    file.write_bytes(first + second + b"nonsense\n")
    done = world.run("merge", shared, "--json")
    assert json.loads(done.stdout)["events"] == 1 and "line 3" in done.stderr
    file.write_bytes(third + first + second)  # longer, but rotated
    assert world.json("merge", shared)["events"] == 3
    world.run("forget", "--machine", "cy@x", "--yes")
    world.run("forget", "--undo")
    world.run("merge", shared)
    assert world.by("person") == {"cy@x": 111}


@pytest.mark.parametrize(("options", "is_named"), [(["--team"], 0), (["--team"], 1), ([], 0)])
def test_a_forget_removes_only_its_own_machines_copies(world, shared, bob, options, is_named):
    ann, file = world.other("ann"), shared / "ann.jsonl"
    world.write(reply("lead", o=3000, session="s2"))
    ann.write(reply("a", o=10), name="kept.jsonl")
    ann.write(*(reply(one, o=4, session="s2", cwd="/hobby") for one in ("b", "lead", "own")))
    ann.run("dump", *options, "-o", file)
    older = shutil.copy(file, ann.root / "older")
    world.run("merge", shared)
    ann.run("forget", "--session", "s2", "--yes")
    ann.run("dump", *options, "-o", file)
    merged = world.json("merge", file if is_named else shared)
    assert (merged["removed_responses"], merged["kept_forgotten_responses"]) == (1, 2)
    assert merged["new_responses"] == 0
    world.run("merge", older)
    assert world.by("machine") == {"ann": 10, "bob": 200, world.root.name: 3000}
    held = "SELECT session FROM sessions JOIN roots ON id = root WHERE machine LIKE 'ann#%'"
    assert world.sql(held) == [("s1",)]
    bob.run("merge", world.dump())  # nor does the lead pass it on
    assert bob.totals()["output_tokens"] == 3210


def test_a_changed_dump_is_merged_by_what_changed(world, shared, monkeypatch):
    ann = world.other("ann")
    for number in range(40):
        ann.write(reply(f"{number}", o=1, session=f"s{number}"), name=f"s{number}.jsonl")
    ann.run("dump", "--team", "-o", shared)
    world.run("merge", shared)
    ann.append(reply("more", o=100, session="s7"), name="s7.jsonl")
    ann.write(reply("new", o=1000, session="s15a"), name="new.jsonl")
    ann.run("dump", "--team", "-o", shared)
    offered, add = [], Store.add_responses

    def watched(store, groups):
        offered.extend(usage.key for group in groups for usage in group.usages)
        return add(store, groups)

    monkeypatch.setattr(Store, "add_responses", watched)
    assert world.json("merge", shared)["new_responses"] == 2
    assert sorted(offered) == ["msg_7", "msg_more", "msg_new"]
    assert world.by("person") == {"ann": 1140}


def test_what_a_forget_kept_out_of_an_unchanged_line_comes_in_later(world, shared, ann):
    ann.write(reply("gone", o=1, session="s3"), name="s3.jsonl")
    ann.run("dump", "--team", "-o", file := shared / "ann.jsonl")
    world.run("merge", shared)
    world.run("forget", "--session", "s1", "--yes")
    ann.append(reply("more", AFTER_ANY_FORGET, o=200))
    ann.run("dump", "--team", "-o", file)
    world.run("merge", shared)
    assert ("s1",) in world.sql("SELECT session FROM sessions")
    world.run("forget", "--undo")
    world.run("merge", shared)
    assert world.by("session") == {"s1": 210, "s3": 1}


def test_a_large_dump_that_is_cut_short_adds_nothing(world, shared, ann, bob, monkeypatch):
    monkeypatch.setattr("tokenbook.ledger.exchange.merge._HELD_BYTES", 0)
    (shared / "ann.jsonl").write_bytes((shared / "ann.jsonl").read_bytes()[:-80])
    world.run("merge", shared, code=1)
    assert world.by("machine") == {"bob": 200}


def test_stored_results_are_not_trusted_after_a_large_merge(world, shared, ann, monkeypatch):
    monkeypatch.setattr("tokenbook.ledger.exchange.merge._BULK_BYTES", 0)
    world.write(reply("own", o=1))
    assert world.totals()["output_tokens"] == 1
    world.run("merge", shared)
    assert world.totals()["output_tokens"] == 11
