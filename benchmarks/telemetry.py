"""Merging a million events of a team's telemetry, against a quarter as many, in CPU time."""

import json
import random
import shutil
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Command, Result

EVENTS, GROWTH_TARGET, MEMORY_TARGET = 1_000_000, 5, 120
PEOPLE, PER_BODY, PER_SESSION = 50, 10, 200
START = datetime(2026, 6, 1, tzinfo=UTC)
SOURCES = ("repl_main_thread", "repl_main_thread", "repl_main_thread", "prompt_suggestion")


def measure(scripts: Path, events: int = EVENTS) -> Iterator[Result]:
    few, many = (_merge(scripts, count) for count in (events // 4, events))
    detail = f"{many.cpu_seconds:.1f} s against {few.cpu_seconds:.1f} s"
    yield Result("4x events: merge", many.cpu_seconds / few.cpu_seconds, GROWTH_TARGET, detail)
    yield Result("merge of events, MB", many.peak_mb, MEMORY_TARGET, f"{events:,} events")


def _merge(scripts: Path, count: int) -> Command:
    folder = harness.WORK / "telemetry"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    _write(folder / "events.jsonl", count)
    args: list[str | Path] = [scripts / "tokenbook", "merge", "--json", folder / "events.jsonl"]
    command = Command(args, harness.environment(folder / "claude"))
    command.run()
    shutil.rmtree(folder)
    if (found := json.loads(command.stdout)["responses"]) != count:
        raise SystemExit(f"{count:,} events gave {found:,} responses")
    return command


def _write(path: Path, count: int) -> None:
    """People take turns, a body at a time, as they do in a collector's file."""
    chance = random.Random(1)
    with path.open("w") as file:
        for first in range(0, count, PER_BODY):
            records = [_record(n, chance) for n in range(first, min(first + PER_BODY, count))]
            print(
                json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}), file=file
            )


def _record(number: int, chance: random.Random) -> dict[str, object]:
    person = number // PER_BODY % PEOPLE
    session = number // (PEOPLE * PER_SESSION) * PEOPLE + person
    names = {
        "event.name": "api_request",
        "event.timestamp": (START + timedelta(seconds=10 * number)).isoformat(),
        "session.id": str(uuid.UUID(int=session * 3**70 % 2**128)),
        "user.email": f"person{person}@example.com",
        "request_id": f"req_{chance.getrandbits(96):024x}",
        "query_source": chance.choice(SOURCES),
        "model": "claude-sonnet-4-6",
    }
    counts = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens")
    attributes = [
        *({"key": key, "value": {"stringValue": one}} for key, one in names.items()),
        *({"key": key, "value": {"intValue": chance.randrange(5000)}} for key in counts),
        {"key": "cost_usd", "value": {"doubleValue": 0.05}},
    ]
    return {"body": {"stringValue": "claude_code.api_request"}, "attributes": attributes}
