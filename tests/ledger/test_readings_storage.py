"""Readings share their names in the ledger, and must still behave as rows of their own."""

import itertools

import pytest
from msgspec.structs import astuple

from tokenbook.ledger.db.database import Root, open_ledger
from tokenbook.ledger.forget.marking import Forget, forget_responses
from tokenbook.ledger.roots.adding import add_root
from tokenbook.ledger.write.store import Store
from tokenbook.model.records import Reading

FULL = Reading(
    "s1", 1, "m", "/w", *range(2, 6), 0.1, *range(7, 11), 1, "1h", 12, 13, 1.5, 15, 2.5, 17
)


@pytest.fixture
def ledger(world):
    with open_ledger(str(world.ledger)) as ledger:
        yield ledger


def store(ledger):
    return Store(ledger.db, add_root(ledger, Root("claude", "/logs")))


def stored(ledger):
    columns = ", ".join(Reading.__struct_fields__)
    return ledger.db.execute(f"SELECT {columns} FROM readings ORDER BY time").fetchall()


def test_each_comes_back_as_it_was_last_put(ledger):
    readings = [FULL, Reading("s1", 2), Reading("s1", 3, window=5), Reading("s2", 4)]
    store(ledger).put("readings", [Reading("s1", 2, cwd="/replaced"), *readings, FULL])
    assert stored(ledger) == list(map(astuple, readings))


@pytest.mark.parametrize("outputs", list(itertools.permutations([1, 2, 3])))
def test_the_order_of_merging_does_not_decide_between_rivals(ledger, outputs):
    store(ledger).merge("readings", [Reading("s1", 1, output=n) for n in outputs])
    assert stored(ledger) == [astuple(Reading("s1", 1, output=3))]


def test_a_forget_takes_the_names_that_only_its_readings_had(world, ledger):
    store(ledger).put("readings", [FULL, Reading("gone", 2, "secret-model", "/secret")])
    forget_responses(ledger, [1], [], ["gone"], [], Forget(10, ["gone"], 0))
    assert stored(ledger) == [astuple(FULL)]
    assert b"secret" not in world.stored_bytes()
