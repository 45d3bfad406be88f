"""What other agents cost a later report: when they are absent, and with a large database."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import corpora, harness
from benchmarks.harness import Command, Result, race, ratio

MESSAGES, ROUNDS = 200_000, 9
_PER_SESSION, _PER_PROMPT = 100, 10
_START_MS, _STEP_MS = 1_767_225_600_000, 150_000  # the messages fill most of 2026
_SAMPLE = harness.CHECKOUT / "tests/data/agents/opencode/.local/share/opencode"


def measure(scripts: Path) -> Iterator[Result]:
    claude_dir = corpora.of_size(corpora.MEGABYTES)
    env = corpora.copy_ledger(corpora.in_use(scripts, claude_dir), "absent")
    with corpora.growing(claude_dir) as grow:
        absent = Command([scripts / "tokenbook", "daily"], env, grow)
        ccusage = harness.ccusage(claude_dir)
        race([ccusage, absent], ROUNDS)
    yield ratio("Later daily, nine sources absent / ccusage", absent, ccusage, 0.07)
    yield with_opencode(scripts, claude_dir, env)


def with_opencode(scripts: Path, claude_dir: Path, env: dict[str, str]) -> Result:
    """Each side has one new response before each run."""
    folder, daily = harness.WORK / "opencode", [scripts / "tokenbook", "daily"]
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(_SAMPLE, folder)  # for its real schema
    path = folder / "opencode.db"
    both = corpora.copy_ledger(env, "with-opencode") | {"OPENCODE_DB": str(path)}
    with closing(sqlite3.connect(path)) as db, corpora.growing(claude_dir) as grow:
        db.executescript("DELETE FROM message; DELETE FROM session;")
        _add(db, range(MESSAGES))
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        later = (number for number in range(MESSAGES, 2 * MESSAGES) if number % _PER_PROMPT)
        _add(db, range(MESSAGES, MESSAGES + 1))
        beside = Command(daily, both, lambda: _add(db, range(n := next(later), n + 1)))
        without = Command(daily, env, grow)
        race([without, beside], ROUNDS)
    check = Command([*daily, "--json", "--source", "opencode"], both)
    check.run()
    responses = MESSAGES - MESSAGES // _PER_PROMPT + ROUNDS + 1
    if json.loads(check.stdout)["totals"]["responses"] != responses:
        raise SystemExit("the report differs from OpenCode's database")
    return ratio("Later daily, 200,000 OpenCode messages / none", beside, without, 2)


def _add(db: sqlite3.Connection, numbers: range) -> None:
    with db:
        for number in numbers:
            session, time = f"ses_{number // _PER_SESSION:026x}", _START_MS + number * _STEP_MS
            if number % _PER_SESSION == 0:
                db.execute(
                    "INSERT INTO session (id, project_id, slug, directory, title, version,"
                    " time_created, time_updated) VALUES (?, '', '', '/app', 'Work', '1', ?, ?)",
                    (session, time, time),
                )
            row = (f"msg_{number:026x}", session, time, time, json.dumps(_message(number, time)))
            db.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row)


def _message(number: int, time: int) -> dict[str, object]:
    if not (step := number % _PER_PROMPT):
        return {"role": "user", "time": {"created": time}}
    cache = {"read": 20_000 + 900 * (number % _PER_SESSION), "write": 900}
    return {
        "role": "assistant",
        "parentID": f"msg_{number - step:026x}",
        "agent": "build",
        "path": {"cwd": "/app", "root": "/app"},
        "cost": 0.02,
        "tokens": {"input": 3, "output": 200 + step, "reasoning": 0, "cache": cache},
        "modelID": "claude-sonnet-4-5",
        "providerID": "anthropic",
        "time": {"created": time, "completed": time + 5000},
        "finish": "stop",
    }
