"""A ledger and dumps that the release f8fe183 wrote, with the figures that it reported.

Its user received events, merged a collector's file and a colleague's team dump, and forgot the
project /work/secret (all of session s4, and half of s5) and the colleague's session s8.
"""

import json
import shutil

import pytest

from tests.ledger.test_released_data import adopt, assert_rows_survive, rows, unpack
from tests.support import events
from tests.support.events import event
from tests.support.lines import reply
from tests.support.world import DATA, counts

RELEASED = DATA / "f8fe183"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())
# Any upgrade may empty these, since they are worked out again.
DERIVED = ("kept_", "changed_sessions", "settled", "paired", "worktree_checks", "merged_files")


@pytest.fixture
def upgraded(world):
    world.env["TOKENBOOK_MACHINE"] = "dev"
    return adopt(unpack(world, RELEASED))


def assert_reports(user, expected):
    assert counts(user.totals()) == counts(expected["totals"])
    assert user.by("session") == expected["output_by_session"]
    assert user.json("audit")["totals"]["total_usd"] == expected["counter_usd"]


def write_what_was_forgotten(user):
    user.write(reply("secret", o=4000, session="s4", cwd="/work/secret"), name="s4.jsonl")
    half = reply("half", 3, o=8000, session="s5", cwd="/work/secret")
    user.write(reply("open", o=11, session="s5"), half, name="s5.jsonl")


def test_every_row_of_the_ledger_survives(world):
    assert_rows_survive(unpack(world, RELEASED), but=DERIVED)


def test_the_ledger_reports_as_before(upgraded):
    assert_reports(upgraded, EXPECTED)
    assert upgraded.by("person") == EXPECTED["output_by_person"]
    assert upgraded.by("pr", "--session", "s3") == {"acme/shop#7": 27}


def test_what_it_forgot_stays_forgotten(upgraded):
    write_what_was_forgotten(upgraded)
    upgraded.write(reply("dropped", o=16000, session="s8"), name="s8.jsonl")
    events.merge(upgraded, event("half", 4, o=8000, session="s5"))
    assert upgraded.by("session") == EXPECTED["output_by_session"]


def test_its_forgets_can_be_undone_together(upgraded):
    write_what_was_forgotten(upgraded)
    upgraded.run("forget", "--undo", stdin="n\n", code=1)
    assert "2 responses came back" in upgraded.run("forget", "--undo", "--yes").stdout
    assert upgraded.json("merge", RELEASED / "dump.jsonl")["removed_responses"] == 0


@pytest.mark.parametrize("name", ["dump", "team", "redacted"])
def test_each_dump_opens_whole(world, name):
    world.run("merge", RELEASED / f"{name}.jsonl")
    assert_reports(world, EXPECTED.get(name, EXPECTED))


def test_the_full_dump_has_every_fact_of_its_ledger(world):
    original = unpack(world.other("original"), RELEASED)
    world.run("merge", RELEASED / "dump.jsonl")
    lines = (RELEASED / "dump.jsonl").read_text().splitlines()[1:-1]
    tables = {table for line in lines for table in json.loads(line)} - {"directory", "responses"}
    for table in (one for one in tables if not one.startswith("forgotten")):
        columns = ", ".join(one for one in rows(original, table)[0].split(", ") if one != "root")
        assert set(rows(world, table, columns)[1]) == set(rows(original, table, columns)[1]), table
    assert world.by("person") == EXPECTED["output_by_person"]


def test_its_dumps_add_nothing_to_their_ledger(upgraded):
    dumps = (RELEASED / "dump.jsonl", RELEASED / "team.jsonl")
    assert upgraded.json("merge", *dumps)["new_responses"] == 0
    assert_reports(upgraded, EXPECTED)


def test_its_dump_carries_its_forgets(world):
    write_what_was_forgotten(world)
    assert world.json("merge", RELEASED / "dump.jsonl")["removed_responses"] == 2


def test_its_team_dump_and_one_of_today_are_one_machine(world, upgraded):
    lead = world.other("lead")
    older = shutil.copy(RELEASED / "team.jsonl", lead.root / "older")
    lead.run("merge", older, upgraded.dump("--team", "--person", "Dev"))
    assert lead.by("person") == {"Dev": EXPECTED["team"]["totals"]["output_tokens"]}
