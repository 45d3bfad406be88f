import gzip
import json
import os
import shutil

import pytest

from tests.support.events import body, event, merge
from tests.support.lines import prompt, reply
from tests.support.world import AFTER_ANY_FORGET, COUNTS, DATA, counts
from tokenbook.ledger.write import pairing

SAMPLE = DATA / "otel" / "interactive"
BODIES = sorted((SAMPLE / "otlp").iterdir())
SERVED = json.loads((SAMPLE / "expected.json").read_text())["served"]
TITLE = "generate_session_title"
ANN = {"user.email": "ann@example.com"}


def transcripts(world):
    shutil.copytree(SAMPLE / "projects", world.claude / "projects")
    world.run("sync")


def events(world):
    world.run("merge", *BODIES)


def backwards(world):
    for path in reversed(BODIES):
        world.run("merge", path)


def released(world):
    """Written by ef47db8 from the sample's transcripts, which are gone."""
    world.data.mkdir()
    world.ledger.write_bytes(gzip.decompress((SAMPLE.parent / "ef47db8.sqlite.gz").read_bytes()))
    world.sql("UPDATE roots SET path = ?", os.fsencode(world.claude))
    assert world.totals()["responses"] == 14


def dumped(*steps, redact=()):
    def step(world):
        other = world.other("other")
        for one in steps:
            one(other)
        world.run("merge", other.dump(*redact))

    return step


@pytest.mark.parametrize(
    "steps",
    [
        [events],
        [transcripts, events],
        [events, transcripts],
        [backwards, transcripts, events],
        [released, events, events],
        [released, backwards, transcripts],
        [events, dumped(released)],
        [dumped(events), transcripts, events],
        [events, dumped(transcripts, events, redact=["--redact"])],
    ],
)
def test_the_sample_gives_what_was_served(world, steps):
    for step in steps:
        step(world)
        world.totals()  # what a report keeps must not outlast the next step
    daily, audit = world.json("daily"), world.json("audit")["totals"]
    assert counts(daily["totals"]) == tuple(SERVED[key] for key in COUNTS)
    assert daily["totals"]["web_searches"] == 2
    assert daily["unitemised_usd"] == audit["unitemised_usd"] == 0
    assert audit["itemised_usd"] == pytest.approx(SERVED["usd"])
    assert world.by("purpose", measure="responses") == {
        "reply": 13,
        "suggestion": 6,
        "title": 2,
        "compaction": 1,
        "search": 1,
        "side_question": 1,
    }


def test_hidden_calls_are_in_the_project_and_in_no_conversation(world):
    def conversation():
        cache, session = world.json("cache"), world.json("session", "ae7a")
        return cache["rebuilds"], session["context"], session["main"], world.run("context").stdout

    transcripts(world)
    before = conversation()
    events(world)
    assert conversation() == before
    assert world.by("project", measure="responses") == {"/home/dev/project-694a10": 24}
    assert world.by("prompt", measure="responses")["67f6d088-2399-46f5-aa92-ac148df640dc"] == 4


def test_without_transcripts_tools_are_unknown_and_a_compaction_is_seen(world):
    events(world)
    assert [one["cause"] for one in world.json("cache")["rebuilds"]] == ["compaction"]
    assert world.json("prompts", "b3a9")["rows"][0]["tool_calls"] is None


def test_a_hidden_call_does_not_make_a_session_the_newest(world):
    world.write(reply("a", 1, o=5))
    merge(world, event("t", 50, o=1, session="s2", source=TITLE))
    assert world.json("session")["rows"][0]["session"] == "s1"


@pytest.mark.parametrize("request_id", ["req_a", None])
def test_a_finished_count_completes_an_unfinished_one(world, request_id):
    world.write(reply("a", i=7, o=1, stop=None, requestId=request_id))
    merge(world, event("a", i=7, o=90))
    assert counts(world.totals()) == (1, 7, 90, 0, 0)
    assert world.totals()["unfinished_responses"] == 0


def test_a_cut_stream_takes_nothing_from_a_finished_response(world):
    world.write(reply("a", i=7, o=90))
    merge(world, event("a", i=7, request_status="failed"))
    assert counts(world.totals()) == (1, 7, 90, 0, 0)


def test_equal_counts_pair_one_to_one_and_nearest_in_time(world):
    world.write(reply("a", 0, o=5, requestId=None), reply("b", 100, o=5, requestId=None))
    three = [
        event(name, at, o=5, **{"prompt.id": name})
        for name, at in {"x": 1, "y": 60, "z": 101}.items()
    ]
    for _ in range(2):
        assert merge(world, *three, event("t", 100, o=5, source=TITLE))["responses"] == 4
    assert world.by("prompt", "--where", "machine=telemetry", "--where", "purpose=reply") == {
        "y": 5
    }


def test_events_without_a_request_id_pair_by_counts(world):
    world.write(reply("a", o=5))
    for _ in range(2):
        assert merge(world, event("", o=5), event("", 9, o=6))["responses"] == 2


@pytest.mark.parametrize("request_id", ["req_a", None])
@pytest.mark.parametrize("is_event_first", [True, False])
def test_a_forks_copy_is_the_same_response(world, request_id, is_event_first):
    if is_event_first:
        merge(world, event("a", o=5))
    copy = reply("a", 1, o=5, session="s2", requestId=request_id)
    world.write(
        {"type": "queue-operation", "timestamp": prompt(at=500)["timestamp"]}, copy, name="s2.jsonl"
    )
    world.run("sync")
    merge(world, event("a", o=5))
    assert world.totals()["responses"] == 1


def test_the_copies_of_many_forks_are_looked_up_once(world, monkeypatch):
    """Their parents' logs are gone, and neither witness has request ids."""
    for n in range(20):
        began = {"type": "queue-operation", "timestamp": prompt(at=500)["timestamp"]}
        copy = reply(f"{n}", n, o=5, session=f"fork{n}", requestId=None)
        world.write(began, copy, name=f"fork{n}.jsonl")
    asked, alone = [], pairing._alone
    monkeypatch.setattr(pairing, "_alone", lambda *args: asked.append(args[1]) or alone(*args))
    told = (event("", n + 1, o=5, session=f"parent{n}") for n in range(21))
    assert merge(world, *told)["responses"] == 21
    assert sum("place_rank" in where for where in asked) == 1


def test_a_forgotten_session_loses_its_events_for_good(world):
    world.write(reply("a", o=5))
    told = event("a", o=5), event("t", o=1, source=TITLE)
    lead = world.other("lead")
    for one in (world, lead):
        merge(one, *told)
    world.run("forget", "--session", "s1", "--yes")
    lead.run("merge", world.dump())
    for one in (world, lead):
        assert one.totals()["responses"] == 0
        assert merge(one, *told)["responses"] == 0
        assert one.sql("SELECT * FROM charges") == []
    assert merge(world, event("n", AFTER_ANY_FORGET, o=1))["responses"] == 1


def test_a_forgotten_part_of_a_session_does_not_come_back(world):
    world.write(reply("a", 1, o=5), reply("b", 9, o=7, cwd="/work/secret"))
    world.run("forget", "--project", "/work/secret", "--yes")
    merge(world, event("a", 2, o=5), event("b", 10, o=7))
    assert counts(world.totals()) == (1, 0, 5, 0, 0)


def test_an_address_is_a_machine_that_redaction_hides_and_no_text_is_kept(world):
    words = {"prompt": "my secret words", "response": "my secret words"}
    merge(
        world,
        event("a", o=5, **ANN, **words),
        event("b", o=7, source="my secret words"),
        event("c", **{"event.name": "user_prompt"}, **words),
    )
    assert world.by("machine") == {"ann@example.com": 5, "telemetry": 7}
    assert b"secret" not in world.stored_bytes()
    assert b"ann@" in world.dump().read_bytes()
    assert b"ann@" not in world.dump("--redact").read_bytes()
    assert "ann@" not in world.run("report", "--redact", "-o", "-").stdout
    world.run("forget", "--machine", "ann@example.com", "--yes")
    assert b"ann@" not in world.stored_bytes()


def test_a_large_team(world):
    people = (event(f"{n}", o=1, session=f"s{n}", **{"user.email": f"{n}@x"}) for n in range(1100))
    assert merge(world, *people)["responses"] == 1100
    assert world.json("audit", "--session", "s7")["totals"]["itemised_usd"] == pytest.approx(15e-6)


def test_a_guessed_price_is_in_no_total(world):
    merge(world, event("a", o=5, model="qwen-unheard-of", cost_usd=3.0))
    totals = world.json("audit")["totals"]
    assert (totals["unitemised_usd"], totals["client_guess_usd"]) == (0, 3)


def test_an_untidy_file_gives_what_is_ours_and_locates_the_rest(world):
    other = event("x", o=100) | {"body": {"stringValue": "gemini_cli.api_request"}}
    spelled = body(event("b", o=20)).replace(b'"intValue":20', b'"intValue":"20"')
    lines = [
        b"\xef\xbb\xbf" + body(event("a", o=1), other, event("bad", o=-1)).replace(b"\n", b"\r\n"),
        BODIES[-1].read_bytes(),
        b"\n",
        body(event("lost", o=100))[:90] + spelled,
        b" " * 17 * 2**20 + b"\n",
        body(event("a", o=1)),
        body(event("cut", o=100))[:-9],
    ]
    (world.root / "events").write_bytes(b"".join(lines))
    said = world.run("merge", world.root / "events").stderr
    assert counts(world.totals()) == (2, 0, 21, 0, 0)
    assert [number for number in range(1, 8) if f"line {number}:" in said] == [1, 4, 5, 7]


def test_a_sync_that_commits_on_its_way_pairs_too(world, monkeypatch):
    monkeypatch.setattr("tokenbook.ledger.sync.loading.COMMIT_SECONDS", 0)
    events(world)
    transcripts(world)
    assert world.totals()["responses"] == SERVED["responses"]
