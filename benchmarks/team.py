"""Fifty people's months in a shared folder, against ccusage on one person's 1 GB."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks import corpora, harness
from benchmarks.corpora import LAST_YEAR
from benchmarks.harness import Command, Result, race, ratio

PEOPLE, SQUADS, RESPONSES, ROUNDS = 50, 6, 20 * corpora.MEGABYTES, 5
WEEK_START = f"{LAST_YEAR}-12-19"  # `7d`, on the history's last day
WORK = harness.WORK / "team"
_START_TIME = 3  # its place in a counter's row
_IDS = re.compile(
    rb"(msg_|req_|project-|path-)([0-9A-Za-z]{8})|()([0-9a-f]{8})(?=-[0-9a-f]{4}-[0-9a-f]{4}-)"
)


def measure(scripts: Path) -> Iterator[Result]:
    month = corpora.of_a_month()
    if corpora.truth(month)["total"]["responses"] < RESPONSES:
        raise SystemExit("the month is smaller than the target asks")
    dumps, shared = _dumps(scripts, month, "current"), WORK / "shared"
    env = harness.environment(WORK / "lead" / ".claude")
    for folder in (shared, WORK / "lead"):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(dumps, shared, copy_function=os.link)
    grown = shared / "person00.jsonl"
    _write(grown, _without_some_responses(_lines(grown)))

    args = [scripts / "tokenbook", "merge", "--json", shared]
    first, one, again = (Command(args, env) for _ in range(3))
    before = _released_first_merge(month)
    first.seconds.append(first.run())
    by = ("--by", "person,repo", "--since", WEEK_START, "--json")
    week = Command([scripts / "tokenbook", "usage", *by], env)
    first_week, changed_week = Command(week.args, env), Command(week.args, env)
    first_week.seconds.append(first_week.run())
    _write(grown, _lines(dumps / grown.name))
    one.seconds.append(one.run())
    changed_week.seconds.append(changed_week.run())
    ccusage = harness.ccusage(corpora.of_size(corpora.MEGABYTES))
    race([ccusage, week, again], ROUNDS)

    if json.loads(changed_week.stdout)["rows"] != json.loads(week.stdout)["rows"]:
        raise SystemExit("the first report after a merge differs from the later ones")
    total = _check(month, *(json.loads(done.stdout) for done in (one, again, week)))
    yield ratio("Week by person and repo / ccusage", week, ccusage, 0.5)
    yield ratio("The same, first time", first_week, ccusage, None)
    yield ratio("The same, after one file changed", changed_week, ccusage, None)
    yield ratio("Unchanged folder / ccusage", again, ccusage, 0.2)
    yield ratio("One file changed / ccusage", one, ccusage, 0.3)
    result = ratio("First merge / the last release's", first, before, 0.5)
    result.detail += f", {total:,} responses"
    yield result


def _released_first_merge(month: Path) -> Command:
    """Of the same people, in the dumps that it writes."""
    scripts, home = harness.released(), WORK / "released-lead"
    shutil.rmtree(home, ignore_errors=True)
    args = [scripts / "tokenbook", "merge", "--json", _dumps(scripts, month, "released")]
    merge = Command(args, harness.environment(home / ".claude"))
    merge.seconds.append(merge.run())
    if json.loads(merge.stdout)["responses"] != PEOPLE * corpora.truth(month)["total"]["responses"]:
        raise SystemExit("the last release merged another number of responses")
    return merge


def _check(month: Path, one: dict, again: dict, week: dict) -> int:
    truth = corpora.truth(month)
    total = PEOPLE * truth["total"]["responses"]
    if not (one["responses"] == total and one["new_responses"] and len(one["merged_files"]) == 1):
        raise SystemExit("the changed file was not merged alone and whole")
    if (len(again["unchanged_files"]), again["responses"]) != (PEOPLE, total):
        raise SystemExit("the unchanged folder was merged again")
    output = sum(sums["output"] for day, sums in truth["days"].items() if day >= WEEK_START)
    found = {f"Person {number}": 0 for number in range(PEOPLE)}
    for row in week["rows"]:
        found[row["person"]] += row["output_tokens"]
    if set(found.values()) != {output} or len({row["repo"] for row in week["rows"]}) <= SQUADS:
        raise SystemExit("the week differs from the history's truth, or has lost its repos")
    return total


def _dumps(scripts: Path, month: Path, name: str) -> Path:
    """One real `dump --team`, and for each person a copy with other ids, paths and repos."""
    folder, pattern = WORK / f"dumps-{name}", WORK / "pattern"
    env = harness.environment(month, name)
    for stale in (folder, Path(env["TOKENBOOK_HOME"])):
        shutil.rmtree(stale, ignore_errors=True)
    folder.mkdir(parents=True)
    pattern.unlink(missing_ok=True)
    Command([scripts / "tokenbook", "dump", "--team", "-o", pattern], env).run()
    lines = _lines(pattern)
    for number in range(PEOPLE):
        _write(folder / f"person{number:02}.jsonl", _as_person(lines, number))
    return folder


def _as_person(lines: list[bytes], number: int) -> list[bytes]:
    @cache
    def other(part: bytes) -> bytes:
        return hashlib.sha256(b"%d %s" % (number, part)).hexdigest()[:8].encode()

    def changed(line: bytes) -> bytes:
        if line.startswith(b'{"directory"'):
            whose = {"machine": f"host{number}#0000", "person": f"Person {number}"}
            directory = json.loads(line)["directory"] | whose | {"ledger": f"{number:032x}"}
            return json.dumps({"directory": directory}).encode()
        if line.startswith(b'{"counters"'):
            # Counters that began in the same millisecond would be forks of one session.
            counters = json.loads(line)["counters"]
            for counter in counters:
                counter[_START_TIME] -= number
            line = json.dumps({"counters": counters}, separators=(",", ":")).encode()
        line = line.replace(b'"example/', b'"squad%d/' % (number % SQUADS))
        return _IDS.sub(lambda found: (found[1] or b"") + other(found[2] or found[4]), line)

    return list(map(changed, lines))


def _without_some_responses(lines: list[bytes]) -> list[bytes]:
    last = max(n for n, line in enumerate(lines) if line.startswith(b'{"responses"'))
    return lines[:last] + lines[last + 1 :]


def _lines(dump: Path) -> list[bytes]:
    """Its header and its rows, without the checksum."""
    return dump.read_bytes().splitlines()[:-1]


def _write(path: Path, lines: list[bytes]) -> None:
    rows = b"".join(line + b"\n" for line in lines[1:])
    ending = b'{"sha256":"%s"}\n' % hashlib.sha256(rows).hexdigest().encode()
    path.unlink(missing_ok=True)  # it may be a link to the cached one
    path.write_bytes(lines[0] + b"\n" + rows + ending)
