"""`tokenbook hook`, through the installed executable, against a bare interpreter."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import corpora
from benchmarks.harness import WORK, Command, Result, environment, race, ratio

ROUNDS, SUBAGENTS = 40, 20
BUDGETS = ("prompt=900000", "session=900000", "day=900000", "five_hour=99%", "--stop")


def measure(scripts: Path) -> Iterator[Result]:
    large, tokenbook = corpora.of_size(corpora.MEGABYTES), scripts / "tokenbook"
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
    yield from budget_checks(scripts, transcript)


def budget_checks(scripts: Path, large_session: Path) -> Iterator[Result]:
    """The hook between tool calls, with one new response to read each time."""
    home, tokenbook = WORK / "home-budgets", scripts / "tokenbook"
    shutil.rmtree(home, ignore_errors=True)
    (project := home / ".claude/projects/p").mkdir(parents=True)
    env = environment(home / ".claude")
    small, large = project / "small.jsonl", Path(shutil.copy(large_session, project))
    for number in range(SUBAGENTS):
        path = project / large.stem / f"subagents/agent-a{number}.jsonl"
        _reply(path, large.stem, 100, isSidechain=True, agentId=f"a{number}")
    Command([tokenbook, "budget", "set", *BUDGETS], env).run()
    Command([tokenbook, "sync"], env).run()

    def check(path: Path) -> Command:
        event = {"hook_event_name": "PostToolBatch", "prompt_id": "p"}
        event |= {"session_id": path.stem, "transcript_path": str(path)}
        prompt = {"type": "user", "promptId": "p", "sessionId": path.stem}
        _append(path, prompt | {"message": {"content": "go"}})
        given = json.dumps(event).encode()
        return Command([tokenbook, "hook"], env, lambda: _reply(path, path.stem, 1), given)

    bare, checks = Command([scripts / "python", "-c", "pass"], env), [check(small), check(large)]
    first = checks[0].run()
    try:
        time.sleep(2)  # for the helper that it left behind to start
        race([bare, *checks], ROUNDS)
        Command([tokenbook, "budget", "set", "prompt=0.01", "--stop"], env).run()
        for one in checks:
            if one.stdout or not (one.run() and b"stopped this prompt" in one.stdout):
                raise SystemExit(f"a check of the budgets printed {one.stdout!r}")
    finally:
        for pattern in ("live/*.socket", "live/*/sync.wanted"):
            for path in Path(env["TOKENBOOK_HOME"]).glob(pattern):
                path.unlink()
    yield ratio("Budget check / python", checks[0], bare, 4)
    yield ratio("Budget check, 100 MB session / python", checks[1], bare, 4)
    detail = f"{1000 * first:,.1f} ms, before there is a helper"
    yield Result("First budget check / python", first / bare.median, None, detail)


def _reply(path: Path, session: str, count: int, **fields: object) -> None:
    for _ in range(count):
        name, usage = os.urandom(8).hex(), {"input_tokens": 3, "output_tokens": 200}
        message = {"id": f"msg_{name}", "model": "claude-opus-4-6", "usage": usage}
        line = {"type": "assistant", "timestamp": datetime.now(UTC).isoformat(), **fields}
        _append(path, line | {"sessionId": session, "message": message})


def _append(path: Path, line: dict) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        print(json.dumps(line), file=file)
