"""Homes that were once counted wrongly, from an empty ledger and from those of earlier releases."""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.world import DATA
from tokenbook.ledger.db.database import STEPS, schema_step

CASES = DATA / "cases"
NAMES = sorted(path.parent.name for path in CASES.glob("*/expected.json"))
FIRST_RELEASE = sorted(path.parent.name for path in CASES.glob("*/released"))
SECOND_RELEASE = sorted(path.parent.name for path in CASES.glob("*/f8fe183"))
CODEX_NAMES = [name for name in FIRST_RELEASE if name.startswith("codex")]


class Case:
    def __init__(self, world, name):
        self.world, self.folder = world, CASES / name
        self.expected = json.loads((self.folder / "expected.json").read_text())
        self.is_first = name in FIRST_RELEASE
        extra = self.folder / "expected-extra.json"
        self.extra = json.loads(extra.read_text()) if extra.exists() else {}
        for variable, value in self.extra.get("env", {}).items():
            world.env[variable] = value.replace("$HOME", str(world.home))
        world.env["CLAUDE_CONFIG_DIR"] = str(world.home / ".claude")
        world.env["XDG_CONFIG_HOME"] = str(world.home / ".config")

    def write_logs(self):
        shutil.copytree(self.folder, self.world.home, dirs_exist_ok=True)
        if "first" in self.extra:
            _, command, file = self.extra["first"].split()
            self.world.run(command, self.world.home / file)

    def released(self, name):
        text = (self.folder / ("released" if self.is_first else "f8fe183") / name).read_text()
        return text.replace("{HOME}", self.world.home.as_posix())

    def write_released_ledger(self):
        self.world.data.mkdir()
        schema = (CASES / "released_schema.sql").read_text()
        if not self.is_first:
            steps = map(schema_step, STEPS[7:18])
            schema += f"{''.join(steps)} PRAGMA user_version = 18;"
        with closing(sqlite3.connect(self.world.ledger)) as db:
            db.executescript(f"BEGIN; {schema} {self.released('rows.sql')} COMMIT;")

    def merge_released_dump(self):
        dump, path = self.released("dump.jsonl"), self.world.root / "old.dump"
        digest = hashlib.sha256(dump.partition("\n")[2].encode()).hexdigest()
        path.write_text(f'{dump}{{"sha256":"{digest}"}}\n')
        self.world.run("merge", path)

    def check(self, expected=None):
        expected, totals = expected or self.expected, self.world.totals()
        assert {key: totals[key] for key in expected} == expected
        if "projects" in self.extra:
            assert list(self.world.by("project")) == self.extra["projects"]
        if "sessions" in self.extra:
            assert len(self.world.by("session")) == self.extra["sessions"]


@pytest.fixture(params=FIRST_RELEASE + SECOND_RELEASE)
def case(request, world):
    return Case(world, request.param)


@pytest.mark.parametrize("name", NAMES)
def test_from_an_empty_ledger(world, name):
    case = Case(world, name)
    case.write_logs()
    case.check()
    assert world.json("daily")["problems"] == []


def test_a_released_ledger_is_corrected(case):
    case.write_released_ledger()
    case.write_logs()
    case.check()


@pytest.mark.parametrize("name", ["cline_anthropic_cache", "openclaw_claude_cli"])
@pytest.mark.parametrize("stored", [Case.write_released_ledger, Case.merge_released_dump])
def test_stored_counts_are_corrected_without_their_logs(world, name, stored):
    case = Case(world, name)
    stored(case)
    world.run("sync")
    case.check()


@pytest.mark.parametrize("name", FIRST_RELEASE)
def test_a_released_ledger_keeps_what_it_stored_when_the_logs_are_gone(world, name):
    case = Case(world, name)
    case.write_released_ledger()
    case.check(json.loads(case.released("totals.json")))


@pytest.mark.parametrize("is_merged_first", [False, True])
def test_a_released_dump_adds_nothing(case, is_merged_first):
    if is_merged_first:
        case.merge_released_dump()
    case.write_logs()
    case.world.run("sync")
    case.merge_released_dump()
    case.check()


@pytest.mark.parametrize("name", CODEX_NAMES)
@pytest.mark.parametrize("is_growing", [False, True])
def test_what_a_released_ledger_forgot_stays_forgotten(world, name, is_growing):
    case = Case(world, name)
    case.write_released_ledger()
    world.sql("INSERT INTO forgotten_responses (root, key) SELECT root, key FROM responses")
    world.sql("DELETE FROM responses")
    for log in sorted(case.folder.rglob("rollout*")):
        path = world.write_at_home(log.relative_to(case.folder))
        # A record and the total that repeats it may be read by different syncs.
        for line in log.read_bytes().splitlines():
            with path.open("ab") as file:
                file.write(line + b"\n")
            if is_growing and b"token_usage_record" in line:
                world.run("sync")
    assert world.totals()["responses"] == 0


def test_a_child_that_was_stored_as_a_session_becomes_a_subagent(world):
    case = Case(world, "codex_child_replays_parent")
    case.write_released_ledger()
    case.write_logs()
    assert world.by("agent") == {"main": 30, "subagent": 50}
    [session] = world.json("sessions")["rows"]
    assert session["session"] == "01a2310c-0100-7000-8000-000000000000"


@pytest.mark.parametrize(
    "name", ["codex_child_replays_parent", "codex_slow_replay", "codex_revert"]
)
def test_a_released_ledger_is_corrected_when_only_the_later_log_is_left(world, name):
    case = Case(world, name)
    case.write_released_ledger()
    case.write_logs()
    min(world.home.rglob("rollout*")).unlink()
    case.check()


@pytest.mark.parametrize("name", CODEX_NAMES)
def test_a_released_dump_adds_nothing_to_a_corrected_one_on_another_machine(world, name):
    Case(world, name).write_logs()
    corrected = world.dump()
    for order in ("old first", "old last"):
        case = Case(world.other(order), name)
        if order == "old first":
            case.merge_released_dump()
        case.world.run("merge", corrected)
        case.merge_released_dump()
        case.check()
