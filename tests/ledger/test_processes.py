"""Real processes: racing, and killed."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.lines import reply
from tests.support.world import CHECKOUT, posix_only
from tokenbook.ledger.db import database, write_lock

# Commits after every small slice, and dies just before the given SQL statement runs.
KILLED_SYNC = """
import os, signal, sqlite3, sys
from tokenbook.frontends.cli.main import cli
from tokenbook.ledger.sync import loading, workers

loading.COMMIT_SECONDS, workers.BATCH_BYTES = 0, 50_000
workers.PARALLEL_BYTES = int(sys.argv[2])
workers._cores = lambda: 2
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
cli(["sync"], standalone_mode=False)
print(statements[0])
"""

# Stops itself, as Ctrl-Z would, inside the transaction that stores a file.
SUSPENDED_SYNC = """
import os, signal
from tokenbook.frontends.cli.main import cli
from tokenbook.ledger.sync.file_index import FileIndex

FileIndex.advance = lambda *_: os.kill(os.getpid(), signal.SIGSTOP)
cli(["sync"])
"""

# Takes a tenth of a second over each file, and commits nothing until the end.
SLOW_SYNC = """
import time
from tokenbook.frontends.cli.main import cli
from tokenbook.ledger.sync import loading
from tokenbook.ledger.sync.file_index import FileIndex

def slowly(*args, advance=FileIndex.advance):
    print(flush=True)
    time.sleep(0.1)
    advance(*args)

FileIndex.advance, loading.COMMIT_SECONDS = slowly, 1000
cli(["sync"])
"""


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    make = [sys.executable, CHECKOUT / "benchmarks" / "mkcorpus.py", folder, "--mb", "2"]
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
@pytest.mark.parametrize("kills", [4, pytest.param(30, marks=pytest.mark.long)])
def test_a_killed_sync_resumes_to_the_same_ledger(world, clean, parallel_from, kills):
    whole = int(world.start(0, parallel_from, code=KILLED_SYNC).communicate()[0].split()[-1])
    for statement in (int(whole * 0.9 * (n / kills) ** 2) for n in range(1, kills + 1)):
        shutil.rmtree(world.data, ignore_errors=True)
        killed = world.start(statement, parallel_from, code=KILLED_SYNC)
        killed.communicate(timeout=60)  # ends only when no worker holds the pipes
        assert killed.returncode == -signal.SIGKILL
        world.run("sync")
        assert world.contents() == clean
        assert world.sql("PRAGMA integrity_check") == [("ok",)]


def test_racing_reports_each_see_everything(world, clean):
    truth = json.loads((world.claude / "truth.json").read_text())["total"]
    for process in [world.start("daily", "--json") for _ in range(4)]:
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
    assert b"Reading the logs" in screen and b"100%" in screen

    shutil.rmtree(world.data)
    assert b"Reading" not in world.start("sync").communicate(timeout=60)[1]


@contextmanager
def suspended_sync(world):
    world.append(reply("unread", o=100))
    process = world.start(code=SUSPENDED_SYNC)
    try:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        yield
    finally:
        process.kill()
        process.communicate()


@pytest.fixture
def impatient(world, monkeypatch):
    world.write(reply(o=7))
    world.run("sync")
    monkeypatch.setattr(write_lock, "STALLED_SECONDS", 0.2)
    return world


@posix_only
@pytest.mark.parametrize("has_merged", [False, True])
def test_a_report_answers_from_what_is_stored_while_a_sync_is_suspended(impatient, has_merged):
    if has_merged:
        laptop = impatient.other("laptop")
        laptop.write(reply(o=7), reply("theirs", o=20))
        impatient.run("merge", laptop.dump())
    stored = 27 if has_merged else 7
    with suspended_sync(impatient):
        run = impatient.run("daily", "--json")
    assert json.loads(run.stdout)["totals"]["output_tokens"] == stored
    assert "incomplete" in run.stderr
    assert impatient.totals()["output_tokens"] == stored + 100


@posix_only
def test_a_wait_is_explained_and_can_be_interrupted(impatient):
    code = """
import signal
from tokenbook.ledger.db import write_lock
from tokenbook.ledger.db.database import open_ledger
from tokenbook.ledger.sync.sync import sync

signal.signal(signal.SIGINT, signal.default_int_handler)
write_lock.STALLED_SECONDS = 1000
with open_ledger(__import__("sys").argv[1]) as ledger:
    sync(ledger, [], say=lambda text: print(text, flush=True))
"""
    with suspended_sync(impatient):
        waiting = impatient.start(impatient.ledger, code=code)
        assert b"Waiting for another tokenbook" in waiting.stdout.readline()
        waiting.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in waiting.communicate(timeout=30)[1]


@posix_only
def test_what_must_write_fails_clearly_while_a_sync_is_suspended(impatient, monkeypatch):
    backup = impatient.dump()
    with suspended_sync(impatient):
        for command in (
            ["forget", "--session", "s1", "-y"],
            ["merge", backup],
            ["mode", "x"],
        ):
            assert "suspended" in impatient.run(*command, code=1).stderr
        with monkeypatch.context() as patch:
            patch.setattr(database, "STEPS", [*database.STEPS, "later.sql"])
            assert "suspended" in impatient.run("daily", code=1).stderr
    assert impatient.totals()["output_tokens"] == 107


def test_a_slow_sync_is_waited_for(impatient, monkeypatch):
    monkeypatch.setattr(write_lock, "STALLED_SECONDS", 1.5)
    for number in range(20):
        impatient.write(reply(str(number), o=1), name=f"more{number}.jsonl")
    slow = impatient.start(code=SLOW_SYNC)
    slow.stdout.readline()
    assert impatient.totals()["output_tokens"] == 27
    slow.communicate(timeout=60)
