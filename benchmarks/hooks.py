"""`tokenbook hook`, through the installed executable, against a bare interpreter."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpora
from benchmarks.harness import Command, Result, race, ratio

ROUNDS = 40


def measure(scripts: Path) -> Iterator[Result]:
    large, tokenbook = corpora.of_size(1000), scripts / "tokenbook"
    env, transcript = corpora.in_use(scripts, large), large / corpora.truth(large)["large_session"]

    def hook(prompt: str) -> Command:
        event = {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
        event |= {"session_id": transcript.stem, "transcript_path": str(transcript)}
        return Command([tokenbook, "hook"], env, stdin=json.dumps(event).encode())

    bare, idle, report = (
        Command([scripts / "python", "-c", "pass"], env),
        hook("hi"),
        hook("/tokenbook"),
    )
    race([bare, idle, report], ROUNDS)
    if idle.stdout or "Cache hit rate" not in json.loads(report.stdout)["reason"]:
        raise SystemExit(f"the hooks printed {idle.stdout!r} and {report.stdout!r}")
    yield ratio("Idle hook / python", idle, bare, 1.6)
    yield ratio("/tokenbook, 100 MB session / python", report, bare, 15)
