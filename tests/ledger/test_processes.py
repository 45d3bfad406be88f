"""Real processes: racing, and killed."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.world import CHECKOUT, posix_only

# Commits after every small slice, and dies just before the given SQL statement runs.
KILLED_SYNC = """
import os, signal, sqlite3, sys
from tokenbook.frontends.cli.main import cli
from tokenbook.ledger import reading, sync

sync.COMMIT_SECONDS, reading.BATCH_BYTES = 0, 50_000
reading.PARALLEL_BYTES = int(sys.argv[2])
reading._cores = lambda: 2
statements, connect = [0], sqlite3.connect

def count(_):
    statements[0] += 1
    if statements[0] == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)

def traced(*args, **options):
    db = connect(*args, **options)
    db.set_trace_callback(count)
    return db

sqlite3.connect = traced
cli(["sync"])
"""


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    make = [sys.executable, CHECKOUT / "benchmarks" / "mkcorpus.py", folder, "--mb", "4"]
    subprocess.run(make, check=True, capture_output=True)
    return folder


@pytest.fixture
def clean(world, corpus):
    """The ledger that one undisturbed sync makes."""
    shutil.copytree(corpus, world.claude)
    world.run("sync")
    contents = world.contents()
    shutil.rmtree(world.data)
    return contents


@posix_only
@pytest.mark.parametrize("parallel_from", [1, 10**12], ids=["workers", "alone"])
def test_a_killed_sync_resumes_to_the_same_ledger(world, clean, parallel_from):
    for statement in (1, 3, 5, 12, 24, 29, 36, 44, 97, 150, 233, 301, 377, 420):
        shutil.rmtree(world.data, ignore_errors=True)
        killed = world.start(statement, parallel_from, code=KILLED_SYNC)
        killed.communicate(timeout=60)  # ends only when no worker holds the pipes
        assert killed.returncode == -signal.SIGKILL
        world.run("sync")
        assert world.contents() == clean
        assert world.sql("PRAGMA integrity_check") == [("ok",)]


def test_racing_reports_each_see_everything(world, clean):
    truth = json.loads((world.claude / "truth.json").read_text())["total"]
    for process in [world.start("daily", "--json") for _ in range(6)]:
        out, err = process.communicate(timeout=120)
        assert (process.returncode, err) == (0, b"")
        assert json.loads(out)["totals"]["output_tokens"] == truth["output"]
    assert world.contents() == clean


@posix_only
def test_a_long_read_shows_progress_on_a_terminal_only(world):
    world.write((b'{"type":"padding","text":"' + b"x" * 100_000 + b'"}\n') * 300)
    ours, theirs = os.openpty()
    process = world.start("daily", "--json", stderr=theirs)
    assert json.loads(process.communicate(timeout=60)[0])["rows"] == []
    assert select.select([ours], [], [], 5)[0]
    screen = os.read(ours, 65536)
    os.close(ours), os.close(theirs)
    assert b"Reading transcripts" in screen and b"100%" in screen

    shutil.rmtree(world.data)
    assert b"Reading" not in world.start("sync").communicate(timeout=60)[1]
