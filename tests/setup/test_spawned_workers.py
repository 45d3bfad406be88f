"""Every way to start a sync, with workers spawned as on macOS and Windows."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.lines import reply
from tests.support.status import payload
from tests.support.world import CHECKOUT, posix_only

pytestmark = posix_only

SCRIPTS = Path(sys.executable).parent
# Runs first in every process. A second thread is what makes Linux spawn its workers too.
LIKE_MACOS = """
import os, sys, threading
from tokenbook.frontends import background
from tokenbook.frontends.hooks import answers
from tokenbook.ledger.sync import workers

threading.active_count = lambda: 2
workers.PARALLEL_BYTES, workers.BATCH_BYTES, workers._cores = 1, 100, lambda: 2
background.LAG_SECONDS, answers._BACKGROUND_SECONDS = 0, 60
if "--multiprocessing-fork" in sys.argv:
    open(os.path.expanduser("~/spawned"), "w").close()
"""
ENTRY_POINTS = {
    "claude-statusline": [CHECKOUT / "bin" / "claude-statusline"],
    "python -m claude_statusline": ["-P", "-m", "claude_statusline"],
    "tokenbook statusline": [SCRIPTS / "tokenbook", "statusline"],
    "tokenbook": [SCRIPTS / "tokenbook", "daily"],
    "python -m tokenbook": ["-P", "-m", "tokenbook", "sync"],
    "context-stats": [SCRIPTS / "context-stats", "report"],
    "hook": [SCRIPTS / "tokenbook", "hook"],
}


@pytest.fixture
def run(world):
    site = world.root / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(LIKE_MACOS)
    (world.home / "signal.py").write_text("raise SystemExit('imported from the current folder')")
    for number in range(3):
        world.write(reply(f"r{number}", o=7), name=f"s{number}.jsonl")

    def python(*args, **env):
        given = json.dumps(payload(hook_event_name="SessionEnd")).encode()
        env = os.environ | {"PYTHONPATH": str(site)} | env
        done = subprocess.run([sys.executable, *args], input=given, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr

    return python


def assert_synced_by_workers(world, is_in_background):
    deadline = time.monotonic() + 60
    while is_in_background and not list(world.data.glob("live/*/summary.json")):
        assert not [path.read_text() for path in world.data.glob("live/*/sync.error")]
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert (world.home / "spawned").exists()
    assert world.sql("SELECT count(*) FROM responses") == [(3,)]


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_an_entry_point_syncs(world, run, name):
    is_in_background = name.endswith("statusline")
    run(*ENTRY_POINTS[name], TOKENBOOK_BACKGROUND_SYNC=str(int(is_in_background)))
    assert_synced_by_workers(world, is_in_background)


def test_work_detached_after_a_sync_does_not_write_to_the_wrong_file(world, run):
    """As when a hook's time is up. Workers leave a pipe, whose number a later file may take."""
    (world.root / "site" / "work.py").write_text("""
from multiprocessing import resource_tracker

def run():
    held = [open(f"file{number}", "w") for number in range(20)]
    resource_tracker.ensure_running()
    open("done", "w").close()
""")
    code = "import work; from tokenbook.statusline.background import detach"
    run("-P", "-c", f"{code}; work.resource_tracker.ensure_running(); detach('work')")
    deadline = time.monotonic() + 60
    while not (world.home / "done").exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert [path.read_bytes() for path in world.home.glob("file*")] == [b""] * 20
