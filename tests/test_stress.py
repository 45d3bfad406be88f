"""Many processes at once, killed at random; and a disk that refuses them."""

import ctypes
import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.support import agents, status
from tests.support.lines import reply
from tests.support.world import CHECKOUT, counts, posix_only

pytestmark = posix_only

PROCESSES = 20
ROUNDS = int(os.environ.get("STRESS_ROUNDS", "3"))


def corpus(folder, megabytes):
    make = [sys.executable, CHECKOUT / "benchmarks" / "mkcorpus.py", folder, "--mb", str(megabytes)]
    subprocess.run(make, check=True, capture_output=True)
    total = json.loads((folder / "truth.json").read_text())["total"]
    return tuple(
        total[key] for key in ("responses", "input", "output", "cache_write", "cache_read")
    )


@pytest.mark.timeout(30 * ROUNDS)
def test_twenty_processes_killed_at_random_while_transcripts_grow(world):
    whole = world.root / "whole"
    truth = corpus(whole, 8)
    shutil.copytree(whole, world.claude, ignore=shutil.ignore_patterns("*.jsonl"))
    unwritten = {
        world.claude / path.relative_to(whole): path.read_bytes()
        for path in sorted(whole.rglob("*.jsonl"))
    }
    mains = [path for path in unwritten if "subagents" not in path.parts]
    status.configure(world, "budget_day=1")
    recorded, killed = set(), []

    def grow(chance, pieces_left):
        for path, rest in unwritten.items():
            cut = chance.randint(0, 2 * len(rest) // pieces_left) if pieces_left > 1 else len(rest)
            with path.open("ab") as file:
                file.write(rest[:cut])
            unwritten[path] = rest[cut:]

    def work(worker):
        chance = random.Random(worker)
        for turn in range(ROUNDS):
            name, own = f"w{worker}-{turn}", chance.choice(mains)
            if worker % 3 == 0:
                process, given = status.start(world), status.payload(session_id=name)
            elif worker % 3 == 1:
                event = chance.choice(["UserPromptSubmit", "Stop", "SessionEnd"])
                given = {"hook_event_name": event, "prompt": "/tokenbook", "session_id": own.stem}
                given["transcript_path"] = str(own)
                process = world.start("hook", stdin=subprocess.PIPE)
            else:
                process, given = world.start("sync", stdin=subprocess.PIPE), {}
            patience = chance.choice([120, chance.uniform(0, 0.5), chance.uniform(0, 6)])
            try:
                out, err = process.communicate(json.dumps(given).encode(), timeout=patience)
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()
                assert patience < 120
                killed.append(name)
            else:
                assert process.returncode == 0 and b"Traceback" not in out + err, err
                if worker % 3 == 0 and not err:
                    recorded.add((name,))

    chance = random.Random(0)
    with ThreadPoolExecutor(PROCESSES) as pool:
        workers = [pool.submit(work, worker) for worker in range(PROCESSES)]
        for pieces_left in range(10 * ROUNDS, 0, -1):
            grow(chance, pieces_left)
            time.sleep(0.25 * any(one.running() for one in workers))
        for one in workers:
            one.result()

    report = world.json("daily")
    assert (counts(report["totals"]), report["problems"]) == (truth, [])
    assert world.sql("PRAGMA integrity_check") == [("ok",)]
    assert killed and recorded and recorded <= set(world.sql("SELECT session FROM readings"))


def with_room_for(size):
    """Writing a file beyond this size fails, as on a full disk."""
    import resource

    return partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))


def without_privilege():
    """Permissions would not stop root, so it gives up the two capabilities that override them."""
    if os.geteuid() == 0:
        drop_from_bounding_set = 24
        for capability in (1, 2):
            assert ctypes.CDLL(None).prctl(drop_from_bounding_set, capability, 0, 0, 0) == 0


def run(world, before, *args):
    process = world.start(*args, preexec_fn=before)
    out, err = process.communicate(timeout=60)
    assert b"Traceback" not in err
    return process.returncode, out.decode(), err.decode()


@pytest.mark.parametrize("room", [0, 40_000, 150_000])
def test_a_full_disk_is_named_and_loses_nothing(world, room):
    world.write(reply(o=7))
    world.run("sync")
    world.path().unlink()  # so that only the ledger has it
    other, full = world.other("other"), with_room_for(room)
    truth = corpus(other.claude, 8)
    shutil.copytree(other.claude, world.claude, dirs_exist_ok=True)
    for args in (["daily"], ["merge", other.dump()]):
        code, out, err = run(world, full, *args)
        assert (code, out) == (1, "") and "free space" in err
    assert "Opus" in status.line(world, status.payload(), preexec_fn=full)

    totals = world.totals()
    assert (totals["responses"], totals["output_tokens"]) == (truth[0] + 1, truth[2] + 7)
    assert world.sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("args", [["dump", "-o", "old"], ["report", "-o", "old", "--format=html"]])
def test_output_that_does_not_fit_leaves_the_older_file(world, args):
    corpus(world.claude, 8)
    world.run("daily")
    (world.home / "old").write_text("older")
    code, _, err = run(world, with_room_for(100_000), *args)
    assert code == 1 and "cannot write old" in err
    assert {path.name: path.read_text() for path in world.home.iterdir()} == {"old": "older"}


@pytest.mark.parametrize("has_ledger", [False, True])
def test_a_read_only_home(world, has_ledger):
    transcript = world.write(reply(o=7))
    if has_ledger:
        world.run("sync")
    everything = [world.root, *world.root.rglob("*")]
    for path in everything:
        path.chmod(0o500 if path.is_dir() else 0o400)
    try:
        for args in (["daily"], ["sync"], ["dump", "-o", "-"]):
            code, out, err = run(world, without_privilege, *args)
            assert (code, out) == (1, "") and "TOKENBOOK_HOME" in err
        assert run(world, without_privilege, "install")[0] == 1
        shown = run(world, without_privilege, "session", "--file", transcript, "--json")[1]
        assert json.loads(shown)["totals"]["output_tokens"] == 7
        assert "Opus" in status.line(world, status.payload(), preexec_fn=without_privilege)
    finally:
        for path in everything:
            path.chmod(0o700)
    assert world.totals()["output_tokens"] == 7


def test_unreadable_files_are_named_and_read_once_they_can_be(world):
    world.write(reply(o=1))
    agents.write_both(world)
    locked = [
        world.write(reply("b", o=2), name="locked.jsonl"),
        world.write(reply("c", o=4), name="folder/inside.jsonl").parent,
        world.home / agents.ROLLOUT,
        world.home / ".gemini" / "tmp",
        status.state_file(world).parent,
    ]
    for path in locked:
        path.chmod(0)
    code, out, err = run(world, without_privilege, "daily", "--json")
    for path in locked:
        path.chmod(0o700)
    report = json.loads(out)
    assert (code, report["totals"]["output_tokens"]) == (0, 1) and "5 unreadable files" in err
    assert {problem["file"] for problem in report["problems"]} == set(map(str, locked))
    assert world.totals()["output_tokens"] == 137
