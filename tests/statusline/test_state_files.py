import json
import time

import pytest

from tests.support.lines import reply
from tests.support.status import configure, line, payload, rows, segment, start, state_file
from tests.support.world import posix_only


def old_row(n, used=1000, cost=0.1, session="s1", output=300):
    fields = [1_780_000_000 + n, used, output, 5, output, 0, used - 5, cost, 12, 3, session]
    return ",".join(map(str, [*fields, "claude-opus-4-6", "/work/old", 200_000, 1000 * n])) + "\n"


def test_a_row_is_written_whatever_is_displayed(world):
    configure(world, "show_delta=false")
    line(world, payload(api=9000))
    [[when, *fields]] = rows(world)
    assert abs(int(when) - time.time()) < 60
    assert (
        ",".join(fields)
        == "52000,700,5,700,0,51995,0.42,0,0,s1,claude-opus-4-6,/work/shop,200000,9000"
    )


@posix_only
def test_it_is_private(world):
    line(world, payload())
    made = [state_file(world), world.data, *world.data.rglob("*")]
    assert {path.stat().st_mode & 0o077 for path in made} == {0}


def test_a_request_keeps_one_row_with_its_final_figures(world):
    steps = [
        (1000, 5, 0.1),
        (2000, 1, 0.512345678),
        (2000, 900, 2.9),
        (2000, 900, 2.9),
        (0, 0, 3.0),
    ]
    for used, output, cost in steps:
        line(world, payload(used, output=output, cost=cost))
    assert [(row[1], row[4], row[7]) for row in rows(world)] == [
        ("1000", "5", "0.1"),
        ("2000", "900", "3.0"),
    ]


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (old_row(1).encode() + b"1780000002,900", 2),
        (old_row(1).encode().rstrip(), 2),
        (old_row(1).encode().replace(b"\n", b"\r\n") + b"\xff\0junk\n", 3),
    ],
    ids=["cut row", "no last line break", "junk"],
)
def test_a_damaged_file_still_gives_a_delta_and_takes_a_row(world, content, lines):
    state_file(world).write_bytes(content)
    assert segment(world, "delta", payload()) == "+51,000"
    written = state_file(world).read_bytes().splitlines()
    assert (len(written), written[0].count(b","), written[-1].count(b",")) == (lines, 14, 14)


def test_rotation_loses_no_concurrent_write(world):
    state_file(world).write_text("".join(old_row(n, 1000 + n) for n in range(9997)))
    writers = [start(world) for _ in range(8)]
    for n, writer in enumerate(writers):
        writer.stdin.write(json.dumps(payload(100_000 + n)).encode())
    for writer in writers:
        writer.stdin.close()
    assert [(writer.wait(60), writer.stderr.read()) for writer in writers] == [(0, b"")] * 8
    kept = [int(row[1]) for row in rows(world)]
    assert kept[:-8] == list(range(1000 + 5001, 1000 + 9997))
    assert sorted(kept[-8:]) == list(range(100_000, 100_008))


@posix_only
def test_sigterm_at_any_moment_damages_nothing(world):
    state_file(world).write_text("".join(old_row(n, 1000 + n) for n in range(9999)))
    began = time.monotonic()
    line(world, payload(50_000))
    lifetime = time.monotonic() - began
    for step in range(60):
        process = start(world)
        process.stdin.write(json.dumps(payload(60_000 + step // 2, output=step + 2)).encode())
        process.stdin.close()
        time.sleep(lifetime * step / 50)
        process.terminate()
        process.wait(60)
    assert {len(row) for row in rows(world)} == {15} and len(rows(world)) >= 5000
    assert not list(world.root.rglob("*.tmp"))
    assert world.json("sync")["problems"] == []


def sampled(world):
    return {one["session"]: one for one in world.json("sessions")["sampled_sessions"]}


def test_sync_imports_every_generation_from_both_places_and_deletes_none(world):
    new = [
        old_row(1, 1000, 4),
        old_row(2, 3000, 4.5, output=1),
        old_row(3, 3000, 5),
        old_row(4, 500, 0.2),
    ]
    state_file(world, "both").write_text("".join(new[1:]))
    (world.claude / "statusline.both.state").write_text("".join(new[:2]))
    state_file(world, "older").write_text(old_row(1).rpartition(",")[0] + "\n")
    state_file(world, "oldest").write_text("1780000000,10000\n1780000300,60000\n")
    before = {path: path.read_bytes() for path in world.claude.rglob("*.state")}
    found = sampled(world)
    assert {path: path.read_bytes() for path in before} == before

    keys = ("basis", "samples", "output_tokens", "cache_read_tokens", "client_cost_usd", "context")
    assert {session: [one[key] for key in keys] for session, one in found.items()} == {
        "both": ["sampled", 3, 900, 4485, 5.2, 500],
        "older": ["sampled", 1, 300, 995, 0.1, 1000],
        "oldest": ["sampled", 2, None, None, None, 60_000],
    }
    assert world.totals()["responses"] == 0
    for path in before:
        path.unlink()
    assert sampled(world) == found
    text = world.run("session", "both").stdout
    assert "$5.20" in text and "≥900" in text and "A sampled session" in text
    assert "Sampled sessions" in world.run("sessions").stdout


def test_a_transcript_takes_the_place_of_its_samples(world):
    state_file(world).write_text(old_row(1) + "junk\n")
    assert list(sampled(world)) == ["s1"]
    world.write(reply(o=7))
    report = world.json("sessions")
    assert (report["sampled_sessions"], report["totals"]["output_tokens"]) == ([], 7)
    assert [one["line"] for one in report["problems"]] == [2]


def test_a_sampled_session_can_be_forgotten(world):
    state_file(world).write_text(old_row(1))
    world.run("forget", "--project", "old", "--yes")
    state_file(world).write_text(old_row(1) + old_row(2, 2000))
    assert sampled(world) == {}
