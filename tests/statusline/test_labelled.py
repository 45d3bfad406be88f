"""The default style, and when a settings file keeps context-stats' style."""

import json
import re
import sys
import time

import pytest
from wcwidth import wcswidth

from tests.support.status import PROGRAM, configure, line, payload, rows, run, start
from tests.support.world import DATA

SAMPLES = DATA / "payloads" / "statusline"


def only(world, names, given, conf=None):
    if conf is not None:
        configure(world, f"style=labelled\n{conf}")
    out, err = start(world, [*PROGRAM, "--segments", names]).communicate(json.dumps(given).encode())
    assert err == b""
    return out.decode().removesuffix("\n")


def clock(seconds, form="%H:%M"):
    return time.strftime(form, time.gmtime(seconds))


def test_a_subscribers_whole_line_at_80_columns(world):
    now = int(time.time())
    world.run("sync")
    line(world, payload(0, cost=0))
    given = payload(
        effort={"level": "high"},
        prompt_cache={
            "warm": True,
            "ttl": "1h",
            "expires_at": now + 600,
            "recache_tokens_if_cold": 52_000,  # at $10 a million
        },
        rate_limits={
            "five_hour": {"used_percentage": 24, "resets_at": now + 7200},
            "seven_day": {"used_percentage": 57, "resets_at": now + 200_000},
        },
    )
    assert line(world, given, COLUMNS="80").splitlines() == [
        "shop | Opus 4.6, high effort | context 26% used (52k of 200k)",
        f"session $0.42 | today $0.42 | cache expires {clock(now + 600)}, then ~$0.52 to rebuild",
        f"5-hour limit 24% used, resets {clock(now + 7200)}"
        f" | 7-day limit 57% used, resets {clock(now + 200_000, '%a %H:%M')}",
    ]


def test_on_every_captured_input_a_percentage_means_used_and_no_word_needs_a_manual(world):
    world.run("sync")
    for sample in SAMPLES.iterdir():
        shown, warnings = run(world, sample.read_bytes(), COLUMNS="80")
        assert warnings == "" and max(map(wcswidth, shown.splitlines())) <= 76
        assert not re.search(r"%(?! used)|MI|Plan|Pricing|Dump|cold|warm|turn|↻", shown), shown
    assert "context 25% used (251k of 1M)" in line(
        world, (SAMPLES / "subscriber_worktree_over_200k.json").read_bytes()
    )


@pytest.mark.parametrize(
    ("names", "given", "conf", "expected"),
    [
        ("context", payload(), "token_detail=true", "context 26% used (52,000 of 200,000)"),
        ("context", payload(0), "", "context unknown"),
        ("context", payload(320_000), "", "context 32% used (320k of 1M assumed)"),
        ("context", payload(2_000_000), "", "context 2M tokens used, maximum unknown"),
        (
            "context",
            payload(251_014, window=10**6, percent=63),
            "autocompact=true",
            "context 63% used (251k of ~400k before auto-compact)",
        ),
        ("zone", payload(160_000, window=10**6), "", "fairly small context: nothing to do yet"),
        ("zone", payload(100_000), "", "large context: consider /compact"),
        ("mi", payload(), "", "room score 0.91 (1 = empty)"),
        ("pr,session", payload(pr={"number": 42}), "", "PR #42 | session id s1"),
        ("cost", payload(model={"id": "glm-5"}), "", "session $0.42 (Claude Code's guess)"),
        ("cache", payload(prompt_cache={"warm": False}), "", "cache expired"),
        ("warning", payload(150_000), "", "⚠ context 75% used: run /compact"),
        (
            "warning",
            payload(310_000, window=10**6, percent=78),
            "",
            "⚠ 78% of the room before auto-compact used (310k of ~400k): run /compact",
        ),
    ],
)
def test_a_segment(world, names, given, conf, expected):
    assert only(world, names, given, conf) == expected


def test_growth_and_speed(world):
    line(world, payload(31_000, api=30_000))
    shown = only(world, "delta,tps", payload(api=44_000))
    assert shown == "context grew 21k tokens | speed ~50.0 tokens/s"


CLASSIC = "148,000 (74.0%)·Code·ᗤ"
LABELLED = "context 26% used (52k of 200k)"


@pytest.mark.parametrize(
    ("conf", "expected"),
    [
        ("", f"shop | {CLASSIC} | $0.42 | Opus 4.6 | s1"),
        ("# only a comment", f"shop | {CLASSIC} | $0.42 | Opus 4.6 | s1"),
        ("style=fancy", f"shop | {CLASSIC} | $0.42 | Opus 4.6 | s1"),
        ("show_cost=false\nbudget_day=9", f"shop | {CLASSIC} | Opus 4.6 | s1"),
        ("segments=dir context", f"shop | {CLASSIC}"),
        ("segments=context cache\ncolor_cost=red", CLASSIC),
        ("segments=context cache", LABELLED),
        ("budget_day=9", f"shop | Opus 4.6 | {LABELLED}\nsession $0.42"),
        ("Style = Context_Stats", f"shop | {CLASSIC} | $0.42 | Opus 4.6 | s1"),
        ("style=Labeled\nsegments=context", LABELLED),
        (
            "style=labelled\nshow_cost=false\nshow_session=true\nshow_pr=true",
            f"shop | Opus 4.6 | {LABELLED} | session id s1",
        ),
    ],
)
def test_the_choice_of_style(world, conf, expected):
    configure(world, conf)
    assert line(world, payload()) == expected


@pytest.mark.parametrize(("conf", "style"), [("", "context-stats"), ("budget_day=9", "labelled")])
def test_explain_names_the_style(world, conf, style):
    configure(world, conf)
    (given := world.home / "input.json").write_text(json.dumps(payload()))
    assert f"Style\n  {style}: " in world.run("explain", str(given)).stdout
    explained = world.json("explain", str(given))
    assert (explained["style"], explained["line"]) == (style, line(world, payload()))


@pytest.mark.parametrize(
    "program",
    [
        [*PROGRAM, "--segments", "Cost, model"],
        [sys.executable, "-m", "claude_statusline", "--segments=cost,model"],
        [sys.executable, "-m", "tokenbook", "statusline", "--segments", "cost,cache,model"],
        [*PROGRAM, "--other", "x", "--segments", "cost", "--segments", "model"],
    ],
)
def test_only_the_asked_segments_are_printed_and_the_reading_is_recorded(world, program):
    configure(world, "budget_session=0.01")
    assert run(world, payload(), program=program, COLUMNS="20") == ("session $0.42 | Opus 4.6", "")
    [spool] = world.data.glob("live/*/readings.jsonl")
    assert json.loads(spool.read_text())["context"] == 52_000 and rows(world)[0][7] == "0.42"


def test_asked_segments_with_nothing_to_show_print_nothing(world):
    assert only(world, "cache,today", payload()) == ""


def test_an_unknown_name_is_said_where_it_will_be_seen(world):
    shown, warning = run(world, payload(), program=[*PROGRAM, "--segments", "cost,cahce"])
    assert shown == "session $0.42 | [tokenbook: unknown segment 'cahce']"
    assert "The segments are: directory, git," in warning and len(rows(world)) == 1
    assert "needs a segment's name" in line(world, payload(), program=[*PROGRAM, "--segments"])
    assert "--segments NAMES" in line(world, b"", program=[*PROGRAM, "--help"])
