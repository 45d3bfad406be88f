import json
import sys
import time

from tests.support.lines import reply
from tests.support.status import line, payload, start
from tests.support.world import DATA, posix_only
from tokenbook.core import files

# The real status line, with the background sync's clock sped up and each sync noted.
HURRIED = """
import os, time
from tokenbook.frontends import background
from tokenbook.statusline.main import main

background.INTERVAL_SECONDS, background.LAG_SECONDS, sync = 3.0, 0.5, background._sync

def noted(live):
    with open(os.path.join(os.environ["HOME"], "syncs"), "a") as file:
        print(time.time(), file=file)
    sync(live)

background._sync = noted
main()
"""


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_what_only_the_status_line_knows_reaches_the_ledger(world):
    given = json.loads(
        (DATA / "payloads/statusline/subscriber_worktree_over_200k.json").read_text()
    )
    for duration in (1, 2):  # a redraw is no new reading
        given["cost"]["total_duration_ms"] = duration
        line(world, given)
        world.run("sync")
    columns = (
        "cost_usd, window, compacts_at, context, cache_warm, cache_ttl, cache_expires_at,"
        " five_hour_percent, seven_day_resets_at, lines_added"
    )
    assert world.sql(f"SELECT {columns} FROM readings") == [
        (0.039188, 1_000_000, 400_000, 251_014, 1, "1h", 1_798_222_895, 23.5, 1_798_519_284, 0)
    ]
    assert not [*world.data.glob("live/*/*.jsonl"), *world.data.glob("live/*/taken*")]


def test_a_recorded_window_replaces_the_assumed_one(world):
    world.write(reply(r=160_000))
    assert world.json("session")["context"]["zone"] == "Dead"
    assert "160k of 1M" in line(world, payload(160_000, window=10**6))
    context = world.json("session")["context"]
    assert (context["window"], context["window_basis"], context["zone"]) == (
        10**6,
        "recorded",
        "Pricing",
    )


def test_syncs_racing_writers_lose_no_reading(world):
    writers = [start(world) for _ in range(16)]
    for n, writer in enumerate(writers):
        writer.stdin.write(json.dumps(payload(session_id=f"s{n}")).encode())
        writer.stdin.close()
        world.run("sync")
    assert [writer.wait(60) for writer in writers] == [0] * 16
    world.run("sync")
    assert world.sql("SELECT count(DISTINCT session), count(*) FROM readings") == [(16, 16)]


@posix_only
def test_the_background_sync_is_spaced_follows_the_last_reply_and_ends(world):
    def show(used):
        program = [sys.executable, "-c", HURRIED]
        line(world, payload(used), program=program, TOKENBOOK_BACKGROUND_SYNC="1")

    def syncs():
        return list(map(float, (files.read(str(world.home / "syncs")) or b"").split()))

    def is_running():
        return any(files.is_locked(str(lock)) for lock in world.data.glob("live/*/sync.lock"))

    world.write(reply("a", o=1))
    show(1000)
    wait_for(lambda: list(world.data.glob("live/*/summary.json")))
    for used in (2000, 3000, 4000):
        show(used)
    wait_for(is_running)  # though the status lines have ended, and their output is closed
    world.append(reply("b", o=2))  # the transcript lags the status line
    wait_for(lambda: not is_running())
    assert world.sql("SELECT sum(output) FROM responses") == [(3,)]
    times = syncs()
    assert 2 <= len(times) <= 3 and times[1] - times[0] > 2.9

    show(4000)
    time.sleep(0.3)
    assert not is_running() and syncs() == times
