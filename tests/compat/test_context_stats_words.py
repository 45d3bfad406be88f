"""context-stats' commands keep that tool's words. Ours use plain ones."""

import re

import pytest

from tests.compat.test_context_stats import run
from tests.support.lines import reply
from tests.support.status import line, payload

THEIR_WORDS = r"\b(MI|Plan|Pricing|Dump|turns?|cold|warm)\b"


@pytest.fixture(autouse=True)
def session(world):
    world.write(reply("a", 1, w=90_000), reply("b", 2, r=90_000, w=10_000))


def test_graph(world):
    theirs = " ".join(run(world, "graph", "--type", "all")[0].split())
    for words in (
        "100,000 / 200k assumed (50%) · Dump: compact with a focus, or delegate",
        "~10 turns left at this pace",
        *("MI, a heuristic of fill", "┈Code┈", "Cache cold"),
    ):
        assert words in theirs
    ours = " ".join(world.run("graph", "--type", "all").stdout.split())
    assert "(50% used) · Large context: consider /compact" in ours
    assert "room for ~10 more responses at this pace" in ours
    assert not re.search(THEIR_WORDS, ours)


def test_export(world):
    theirs = run(world, "export", "-o", "-")[0]
    assert "The context ends in the Dump zone." in theirs and "**MI:** 0.646" in theirs
    ours = world.run("export").stdout
    assert "**Zone:** Large context" in ours and "**Room score:** 0.646" in ours
    assert not re.search(r"\b(MI|Dump)\b", ours)


def test_no_zone_claims_a_higher_price(world):
    world.append(reply("c", 3, r=160_000))
    line(world, payload(160_000, window=10**6))
    theirs, ours = run(world, "graph")[0], world.run("graph").stdout
    assert "Pricing" in theirs and "Fairly small context" in ours
    assert "cost more" not in " ".join((theirs + ours).split())
