"""Merging a team's telemetry, and how that grows with events, people and forks."""

import json
import random
import shutil
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from benchmarks import corpora, harness
from benchmarks.harness import Command, Result, ratio

EVENTS, MEMORY_TARGET = 1000 * corpora.MEGABYTES, 120
FOLDER = harness.WORK / "telemetry"
PEOPLE, PER_BODY, PER_SESSION, PER_FORK = 50, 10, 200, 50
MODEL = "claude-sonnet-4-6"
USD_PER_MILLION = {
    "input_tokens": 3,
    "output_tokens": 15,
    "cache_read_tokens": 0.3,
    "cache_creation_tokens": 3.75,
}
START = datetime(2026, 6, 1, tzinfo=UTC)
SOURCES = ("repl_main_thread", "repl_main_thread", "repl_main_thread", "prompt_suggestion")


Record = dict[str, object]


def measure(scripts: Path) -> Iterator[Result]:
    few = _merged(scripts, _team(EVENTS // 4, PEOPLE), EVENTS // 4)
    many = _merged(scripts, _team(EVENTS, PEOPLE), EVENTS)
    yield _cpu_ratio("4x events: merge", many, few, 5)
    yield Result("merge of events, MB", many.peak_mb, MEMORY_TARGET, f"{EVENTS:,} events")
    before = _merged(harness.released(), _team(EVENTS, PEOPLE), EVENTS)
    yield ratio("merge of events / the last release's", many, before, 0.5)
    yield _cpu_ratio("The same, in CPU time", many, before, None)

    (few, few_replay), (many, many_replay) = (_of_people(scripts, count) for count in (200, 2000))
    yield _cpu_ratio("10x people: merge", many, few, 11)
    yield _cpu_ratio("10x people: whatif", many_replay, few_replay, 11)
    yield _cpu_ratio("4x forks: merge", _of_forks(scripts, 400), _of_forks(scripts, 100), 5)
    shutil.rmtree(FOLDER)


def _cpu_ratio(name: str, one: Command, other: Command, target: float | None) -> Result:
    detail = f"{one.cpu_seconds:.1f} s against {other.cpu_seconds:.1f} s"
    return Result(name, one.cpu_seconds / other.cpu_seconds, target, detail)


def _merged(
    scripts: Path, records: Iterable[Record], responses: int, transcripts: Iterable[Record] = ()
) -> Command:
    """In a new home, which has read the transcripts."""
    shutil.rmtree(FOLDER, ignore_errors=True)
    (project := FOLDER / "claude" / "projects" / "shop").mkdir(parents=True)
    for line in transcripts:
        with (project / f"{line['sessionId']}.jsonl").open("a") as file:
            print(json.dumps(line), file=file)
    env, waiting = harness.environment(FOLDER / "claude"), iter(records)
    if any(project.iterdir()):
        Command([scripts / "tokenbook", "sync"], env).run()
    with (FOLDER / "events.jsonl").open("w") as file:
        while some := list(islice(waiting, PER_BODY)):
            print(json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": some}]}]}), file=file)
    command = Command([scripts / "tokenbook", "merge", "--json", FOLDER / "events.jsonl"], env)
    command.seconds.append(command.run())
    if (found := json.loads(command.stdout)["responses"]) != responses:
        raise SystemExit(f"the merge gave {found:,} responses, and not {responses:,}")
    return command


def _of_people(scripts: Path, people: int) -> tuple[Command, Command]:
    merge = _merged(scripts, _team(2 * PER_BODY * people, people), 2 * PER_BODY * people)
    words = ["whatif", "--model", "all=claude-haiku-4-5", "--since", f"{START:%Y-%m-%d}", "--json"]
    replay = Command([scripts / "tokenbook", *words], merge.env)
    replay.run()
    return merge, replay


def _of_forks(scripts: Path, forks: int) -> Command:
    """Each fork holds the responses of a parent whose own log is gone, with no request ids."""
    lines: list[Record] = []
    records = []
    for fork in range(forks):
        own = range(fork * PER_FORK, (fork + 1) * PER_FORK)
        common = {"sessionId": _session(forks + fork), "cwd": "/work/shop"}
        lines.append(common | {"type": "queue-operation", "timestamp": _time(own.stop)})
        for number in own:
            usage = {"input_tokens": number + 1, "output_tokens": 100}
            message = {"id": f"msg_{number}", "model": MODEL, "stop_reason": "end_turn"}
            reply = {"type": "assistant", "timestamp": _time(number)}
            lines.append(common | reply | {"message": message | {"usage": usage}})
            names = {"session.id": _session(fork), "query_source": SOURCES[0]}
            records.append(_record(number, names, usage))
    return _merged(scripts, records, forks * PER_FORK, lines)


def _team(count: int, people: int) -> Iterator[Record]:
    """People take turns, a body at a time, as they do in a collector's file."""
    chance = random.Random(1)
    for number in range(count):
        person = number // PER_BODY % people
        names = {
            "session.id": _session(number // (people * PER_SESSION) * people + person),
            "user.email": f"person{person}@example.com",
            "request_id": f"req_{chance.getrandbits(96):024x}",
            "query_source": chance.choice(SOURCES),
        }
        yield _record(number, names, {key: chance.randrange(5000) for key in USD_PER_MILLION})


def _record(number: int, names: dict[str, str], counts: dict[str, int]) -> Record:
    names = names | {"event.name": "api_request", "event.timestamp": _time(number), "model": MODEL}
    cost = sum(count * USD_PER_MILLION[key] for key, count in counts.items()) / 1e6
    attributes = [
        *({"key": key, "value": {"stringValue": one}} for key, one in names.items()),
        *({"key": key, "value": {"intValue": count}} for key, count in counts.items()),
        {"key": "cost_usd", "value": {"doubleValue": cost}},
    ]
    return {"body": {"stringValue": "claude_code.api_request"}, "attributes": attributes}


def _session(number: int) -> str:
    return str(uuid.UUID(int=number * 3**70 % 2**128))


def _time(number: int) -> str:
    return (START + timedelta(seconds=10 * number)).isoformat()
