"""The status line, through its installed executable, against a bare interpreter."""

import itertools
import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpora, harness
from benchmarks.harness import Command, Result, race, ratio

ROUNDS = 60
TARGET = 1.4
PAYLOAD = harness.CHECKOUT / "tests/data/payloads/statusline/subscriber_worktree_over_200k.json"


def measure(scripts: Path) -> Iterator[Result]:
    large, empty = corpora.of_size(corpora.MEGABYTES), harness.WORK / "home-empty" / ".claude"
    shutil.rmtree(empty.parent, ignore_errors=True)
    transcript = large / corpora.truth(large)["large_session"]
    corpora.in_use(scripts, large)

    ours = scripts / "claude-statusline"
    bare = Command([scripts / "python", "-c", "pass"], harness.environment(empty))
    cases = {
        "Status line, redraw": _line(ours, empty, transcript, "redrawn", changes=False),
        "Status line, new reply": _line(ours, empty, transcript, "replying", changes=True),
        "The same, 1 GB of history": _line(ours, large, transcript, transcript.stem, changes=True),
    }
    rival_home = harness.WORK / "home-context-stats" / ".claude"
    rival = _line(harness.context_stats(), rival_home, transcript, "rival", changes=True)
    try:
        race([bare, *cases.values(), rival], ROUNDS)
    finally:
        _stop_background_syncs(large, empty)
        shutil.rmtree(large / "statusline", ignore_errors=True)
    for name, command in cases.items():
        if b"Sonnet 5.6" not in command.stdout or b"context 25% used" not in command.stdout:
            raise SystemExit(f"{name} printed {command.stdout!r}")
        yield ratio(f"{name} / python", command, bare, TARGET)
    yield ratio("context-stats / python", rival, bare, None)


def _line(
    program: Path, claude_dir: Path, transcript: Path, session: str, changes: bool
) -> Command:
    """In this checkout's git repository. If it `changes`, every run is a new request to record."""
    claude_dir.mkdir(parents=True, exist_ok=True)
    payload = json.loads(PAYLOAD.read_text())
    payload |= {"session_id": session, "transcript_path": str(transcript)}
    payload["workspace"] = dict.fromkeys(("current_dir", "project_dir"), str(harness.CHECKOUT))
    payload["prompt_cache"]["expires_at"] = int(time.time()) + 3600
    command, replies = Command([program], harness.environment(claude_dir)), itertools.count()

    def prepare() -> None:
        payload["context_window"]["current_usage"]["input_tokens"] = next(replies) * changes
        command.stdin = json.dumps(payload).encode()

    command.before = prepare
    return command


def _stop_background_syncs(*claude_dirs: Path) -> None:
    """A waiting sync ends within a second of its request going."""
    for claude_dir in claude_dirs:
        for request in claude_dir.parent.glob("tokenbook/live/*/sync.wanted"):
            request.unlink()
    time.sleep(2)
