import re
import time

import pytest

from tests.support.lines import agent_reply, encode, millis, reply

RULE = "─" * 34


def write(world, name, *rows):
    world.claude.mkdir(exist_ok=True)
    (world.claude / name).write_bytes(encode(rows))


def log(world, *rows):
    def row(at, mode, prev, session=None):
        return {"ts": millis(at), "mode": mode, "prev": prev} | (
            {"session_id": session} if session else {}
        )

    write(
        world,
        ".caveman-mode-log.jsonl",
        *(one if isinstance(one, bytes) else row(*one) for one in rows),
    )


def test_one_response_with_no_log(world):
    world.write(reply(o=1000, r=2400))
    write(world, ".caveman-active", b"full")
    assert world.run("modes", "--session-id", "s1").stdout.splitlines() == [
        "Caveman Stats",
        RULE,
        "Session:  s1",
        "Turns:    1",
        RULE,
        "Output tokens:         1,000",
        "Cache-read tokens:     2,400",
        RULE,
        "Mode: full (current mode; no transition log)",
        "Savings: unknown — no measured comparison for this session.",
    ]
    share = "🪨 1 turn, 1,000 output tokens this session; savings unknown — caveman.sh\n"
    assert world.run("modes", "--share").stdout == share
    assert world.by("mode") == world.json("modes", "--all")["by_mode"] == {"unknown": 1000}


@pytest.fixture
def two_sessions(world):
    first, second = reply("a", 10, o=1000), reply("b", 30, o=500, r=20_000)
    world.write(
        agent_reply(at=31, o=1), agent_reply(at=31, o=700), name="s1/subagents/agent-a1.jsonl"
    )
    world.write(reply("c", 45, o=40, session="s2"), name="s2.jsonl")
    log(world, (5, "full", None, "s1"), (20, None, "full", "s2"), (30, "ultra", "full", "s1"))
    return world.write(first, first, first, second, second)


def test_each_response_takes_its_own_sessions_mode_and_subagents_none(world, two_sessions):
    for choice in (("--session-file", two_sessions), ("--session-id", "s1")):
        text = world.run("modes", *choice).stdout
        assert "Turns:    3" in text and "Output tokens:         2,200" in text
        assert "  full: 1,000 tokens\n  ultra: 500 tokens\n  subagents and compactions: 700" in text
    assert "Mode: caveman off\n" in world.run("modes", "--session-id", "s2").stdout
    (world.claude / ".caveman-mode-log.jsonl").unlink()
    assert world.by("mode") == {"full": 1000, "ultra": 500, "off": 40, None: 700}


def test_a_global_log_speaks_for_only_the_day_before_its_first_row(world):
    times = (-90_000, -60, 0, None)
    world.write(*(reply(str(n), at, o=2**n) for n, at in enumerate(times)))
    log(world, (0, "ultra", "lite"))
    assert world.by("mode") == {"lite": 2, "ultra": 4, "unknown": 9}
    assert "  unattributed: 9 tokens (mode unknown)" in world.run("modes").stdout


def test_damaged_rows_are_skipped_and_reported(world):
    world.write(reply(at=10, o=5))
    bad = [b"junk\n", b'{"ts":"soon","mode":"lite"}\n', (2, "\x1b[31m", None), b'{"ts":5}\n']
    log(world, b"\xef\xbb\xbf\r\n", (1, "FULL", None), *bad, b'{"ts":17')
    report = world.json("modes")
    assert (report["by_mode"], [one["line"] for one in report["problems"]]) == (
        {"full": 5},
        [3, 4, 5, 6],
    )


def test_a_mode_of_ones_own(world, monkeypatch):
    world.write(*(reply(str(at), at, o=at) for at in (1, 20, 300)))
    for at, name in ((10, "Lazy-docs"), (100, "off")):
        monkeypatch.setattr(time, "time_ns", lambda at=at: millis(at) * 10**6)
        world.run("mode", name)
    assert world.by("mode") == {"unknown": 1, "lazy-docs": 20, "off": 300}
    world.run("mode", "a b", code=2)


def test_lifetime_uses_history_only_where_no_transcript_was_seen(world, two_sessions, monkeypatch):
    old = {
        "ts": millis(50),
        "output_tokens": 4000,
        "turns": 5,
        "est_saved_tokens": 5571,
        "est_saved_usd": 0.08,
    }
    later = {"ts": millis(50), "turns": 2, "cache_read_input_tokens": 9, "mode_attribution": "log"}
    rows = [
        *({"session_id": session, **old} for session in ("s1", "agent-a1", "gone-old")),
        later | {"session_id": "gone", "output_tokens": 100},
        later
        | {
            "session_id": "gone",
            "ts": millis(60),
            "output_tokens": "300",
            "output_tokens_by_mode": {"none": 250},
        },
    ]
    write(world, ".caveman-history.jsonl", *rows)
    world.run("sync")
    two_sessions.unlink()
    text = world.run("modes", "--all").stdout
    for expected in (
        "Caveman Stats — Lifetime\n",
        "Sessions:   3\nTurns:      6",
        "Output tokens:         2,540",
        "  caveman off: 290 tokens",
        "  unattributed: 50 tokens",
        "line-counted and so inflated: 1 session, 4,000 output tokens",
        "Savings: unknown — no measured comparison for these sessions.",
    ):
        assert expected in text
    assert not re.search(r"5,?571|saved|%|\$", text + world.run("modes", "--all", "--json").stdout)
    assert (world.claude / ".caveman-history.jsonl").read_bytes() == encode(rows)

    monkeypatch.setattr(time, "time_ns", lambda: millis(3620) * 10**6)
    recent = world.run("modes", "--since=1h").stdout
    assert "Lifetime (last 1h)" in recent and "Output tokens:         1,240" in recent
    assert (
        "2,540 output tokens in 3 sessions" in world.run("modes", "--since", "0d", "--share").stdout
    )


def test_unfinished_output_is_marked(world):
    world.write(reply(o=3, stop=None))
    assert "3 known (partial; total unknown)" in world.run("modes").stdout


def test_gemini_never_gets_claudes_figures(world, two_sessions):
    for run in (
        world.run("modes", "--host", "gemini"),
        world.run("modes", "--json", GEMINI_CLI="1"),
    ):
        assert "/stats model" in run.stdout and "/stats session" in run.stdout
        assert not re.search(r"\d", run.stdout)


@pytest.mark.parametrize(
    ("args", "code"),
    [(["--since"], 2), (["--host", "x"], 2), (["--session-file", "missing"], 1), ([], 1)],
)
def test_failures(world, args, code):
    assert world.run("modes", *args, code=code).stdout == ""
