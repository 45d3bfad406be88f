"""What is read from one telemetry event. Sonnet 4.6 costs $3, $3.75, $6, $0.30 and $15."""

import subprocess
import sys

import pytest

from tests.support.events import body, event, merge
from tests.support.lines import reply
from tokenbook.ledger.sync import workers

OPUS = "claude-opus-5"  # $25 for output, and twice that in fast mode
REPO = {"vcs.repository.url.full": "https://ann:secret@github.com/Acme/Shop.git"}


@pytest.mark.parametrize(
    ("given", "cost", "searches"),
    [
        ({"source": "web_search_tool", "cost_usd": 0.045}, 0.045, 3),
        ({"source": "web_search_tool", "cost_usd": 0.0265}, 0.0265, 1),  # in the US
        ({"source": "web_search_tool", "cost_usd": 0.0451}, 0.015, 0),
        ({"model": OPUS, "speed": "fast", "cost_usd": 0.05}, 0.05, 0),
        ({"model": OPUS, "speed": "fast", "cost_usd": 0.025}, 0.025, 0),  # served as standard
        ({"model": OPUS, "speed": "fast"}, 0.05, 0),
        ({"model": f"{OPUS}-fast", "speed": "fast"}, 0.05, 0),
        ({"w": 1000, "cost_usd": 0.021}, 0.021, 0),  # an older client's 1-hour write
        ({"model": "glm-5", "cost_usd": 0.0232}, 0.0032, 0),  # the client's guess
    ],
)
def test_an_events_cost_shows_how_it_was_served(world, given, cost, searches):
    merge(world, event(o=1000, **given))
    totals = world.totals()
    assert (totals["cost_usd"], totals["web_searches"]) == (cost, searches)


def test_the_repo_and_the_person_are_kept(world):
    ann, bob = {"enduser.id": "Ann", **REPO}, {"enduser.id": "7", "user.email": "bob@x.io"}
    merge(world, event("a", o=1, **ann), event("b", o=2, session="s2", **bob))
    assert world.by("person") == {"ann": 1, "bob@x.io": 2}
    assert world.by("repo") == {"acme/shop": 1, None: 2}
    assert b"secret" not in world.stored_bytes()


def test_events_without_a_session_count_once_beside_transcripts(world):
    events = [event(name, o=10, session="", **REPO) for name in ("a", "b", "")]
    for _ in range(2):
        merge(world, *events, event("c", o=100, session=""))
        assert world.by("repo") == {"acme/shop": 30, None: 100}
    world.write(reply("a", o=10))
    assert sorted(world.by("session").values()) == [10, 20, 100]


def test_an_empty_body_in_a_file_is_no_problem(world):
    (path := world.root / "events").write_bytes(body(event(o=1)) + b"{}\n")
    assert "skipped" not in world.run("merge", path).stderr


def test_protobuf_is_loaded_only_when_needed():
    program = (
        "import sys, tokenbook.frontends.web.receiver; print('google.protobuf' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"False"


def test_a_large_file_gives_the_same_when_other_processes_decode_it(world, monkeypatch):
    lines = [body(event(str(n), n, o=n, session=f"s{n % 3}", **REPO)) for n in range(1, 61)]
    lines[40] = lines[40][:50] + b"\n"
    (path := world.root / "events").write_bytes(b"".join(lines).rstrip())
    monkeypatch.setattr(workers, "PARALLEL_BYTES", 1)
    monkeypatch.setattr(workers, "BATCH_BYTES", 12 * len(lines[0]))
    monkeypatch.setattr(workers, "_cores", lambda: 3)
    assert "line 41: not OTLP JSON" in world.run("merge", path).stderr
    assert world.by("repo") == {"acme/shop": 60 * 61 // 2 - 41}
