import json
import time

import pytest
from wcwidth import wcswidth

from tests.support.lines import reply
from tests.support.status import configure, line, payload, run, segment
from tests.support.world import DATA

SAMPLES = DATA / "payloads" / "statusline"
SHORT = "style=context-stats\nsegments=dir context cost model / cache limits today / warning"

# Sample -> the first line, worked out from its usage: 1,000,000 less input, write and read.
FIRST_LINES = {
    "after_branch": "proj | 967,968 (96.8%)·Plan·ᗧ | $0.00 | Opus 5.6",
    "after_clear": "proj | $0.00 | Sonnet 5.6",
    "after_compact": "proj | context unknown | $0.10 | Opus 5.6",
    "after_continue": "proj | context unknown | $0.03 | Opus 5.6",
    "after_interrupt": "proj | 973,980 (97.4%)·Plan·ᗧ | $0.05 | Opus 5.6",
    "after_model": "proj | 990,979 (99.1%)·Plan·ᗧ | $0.15 | Sonnet 5.6",
    "after_reply": "proj | 976,986 (97.7%)·Plan·ᗧ | $0.01 | Opus 5.6",
    "after_subagent": "proj | 969,972 (97.0%)·Plan·ᗧ | $0.09 | Opus 5.6",
    "cache_expired": "proj | 975,984 (97.6%)·Plan·ᗧ | $0.04 | Opus 5.6",
    "continue_after_kill": "proj | 954,942 (95.5%)·Plan·ᗧ | $0.00 | Opus 5.6",
    "mid_stream": "proj | 973,980 (97.4%)·Plan·ᗧ | $0.04 | Opus 5.6",
    "reply_after_compact": "proj | 990,979 (99.1%)·Plan·ᗧ | $0.15 | Opus 5.6",
    "reply_after_expiry": "proj | 969,985 (97.0%)·Plan·ᗧ | $0.20 | Opus 5.6",
    "reply_after_model_cache_miss": "proj | 990,478 (99.0%)·Plan·ᗧ | $0.18 | Sonnet 5.6",
    "session_start": "proj | $0.00 | Opus 5.6",
    "subscriber_after_clear": "feat | $0.00 | Sonnet 5.6",
    "subscriber_start": "feat | $0.00 | Sonnet 5.6",
    "subscriber_worktree_over_200k": "feat | 748,986 (74.9%)·Dump·ᗣ | $0.04 | Sonnet 5.6",
    "v2_1_240_after_reply": "proj | 959,952 (96.0%)·Plan·ᗧ | $0.06 | Opus 5",
    "v2_1_328_after_reply": "proj | 960,954 (96.1%)·Plan·ᗧ | $0.03 | Opus 5.5",
}


def test_every_captured_input_at_80_columns(world):
    assert {path.stem for path in SAMPLES.iterdir()} == {*FIRST_LINES, "subagent_status_line"}
    configure(world, SHORT)
    for name, expected in FIRST_LINES.items():
        shown, warnings = run(world, (SAMPLES / f"{name}.json").read_bytes(), COLUMNS="80")
        assert (shown[: len(expected)], warnings) == (expected, "")
        assert max(map(wcswidth, shown.splitlines())) <= 76 and "/compact" not in shown


def clock(seconds, form="%H:%M"):
    return time.strftime(form, time.gmtime(seconds))


def test_the_cache_and_what_going_cold_costs(world):
    later = int(time.time()) + 600

    def cached(expires=later, ttl="1h", tokens=250_000, model="claude-opus-5-6[1m]", **fields):
        cache = {"warm": True, "ttl": ttl, "expires_at": expires, "recache_tokens_if_cold": tokens}
        return segment(world, "cache", payload(prompt_cache=cache, model={"id": model}, **fields))

    assert cached() == f"cache expires {clock(later)}"  # no sync has left rates yet
    world.run("sync")
    assert cached() == f"cache expires {clock(later)}, then ~$2.00 to rebuild"
    assert cached(ttl="5m", fast_mode=True).endswith("then ~$2.50 to rebuild")
    assert cached(model="claude-haiku-5-5").endswith("then ~$0.25 to rebuild")
    assert cached(expires=1000) == "cache expired, ~$2.00 to rebuild"
    assert cached(tokens=None) == cached(model="mystery") == f"cache expires {clock(later)}"


def test_limits_warn_when_the_pace_would_exhaust_them(world):
    now = int(time.time())

    def shown(name, percentage, left):
        limit = {"used_percentage": percentage, "resets_at": now + left}
        return segment(world, "limits", payload(rate_limits={name: limit}))

    assert shown("five_hour", 23.6, 7200) == f"5h 24% ↻{clock(now + 7200)}"
    assert shown("seven_day", 50, 200_000) == f"7d 50% ↻{clock(now + 200_000, '%a %H:%M')}"
    # 75% went in three hours, so the rest goes in one.
    warned, _, end = shown("five_hour", 75, 7200).rpartition("~")
    assert warned == f"5h 75% ↻{clock(now + 7200)} ⚠ runs out "
    assert end in (clock(now + 3600), clock(now + 3660))
    assert "⚠" not in shown("five_hour", 3, 17_900)
    assert shown("five_hour", 100, 60).endswith("⚠ used up")
    assert shown("five_hour", 90, -60) == f"5h reset {clock(now - 60)} (was 90%)"


def test_todays_cost_covers_all_sessions_and_is_never_yesterdays(world):
    assert segment(world, "today", payload()) is None
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    world.write(reply("a", now, o=100_000), reply("old", "2025-01-01T00:00:00Z", o=999_999))
    world.write(reply("b", now, i=100_000, session="s2"), name="s2.jsonl")
    world.run("sync")
    assert segment(world, "today", payload()) == "today $1.80"
    world.append(reply("c", now, o=5, model="mystery"))
    world.run("sync")
    assert segment(world, "today", payload()) == "today ≥$1.80"

    [path] = world.data.glob("live/*/summary.json")
    summary = json.loads(path.read_text())
    summary["day"]["end"] = time.time() - 1
    path.write_text(json.dumps(summary))
    assert segment(world, "today", payload()) is None


def test_the_caveman_badge_prefers_the_sessions_own_mode(world):
    assert segment(world, "caveman", payload()) is None
    (world.claude / ".caveman-active").write_text("Full\n")
    assert segment(world, "caveman", payload()) == "[CAVEMAN]"
    (world.claude / ".caveman-sessions").mkdir()
    for mode, badge in (("ultra", "[CAVEMAN:ULTRA]"), ("off", None), ("\x1b[31m", "[CAVEMAN]")):
        (world.claude / ".caveman-sessions" / "s1.mode").write_text(mode)
        assert segment(world, "caveman", payload()) == badge


@pytest.mark.parametrize(
    ("given", "conf", "expected"),
    [
        (payload(149_999), "", None),
        (payload(150_000, percent=75), "", "⚠ 150k / 200k (75%): /compact"),
        (payload(150_000), "context_warning=off", None),
        (payload(100_000), "context_warning=50%", "⚠ 100k / 200k (50%): /compact"),
        (payload(310_000, window=10**6, percent=31), "", None),
        (
            payload(310_000, window=10**6, percent=78),
            "",
            "⚠ 310k / ~400k (78% to auto-compact): /compact",
        ),
        (
            payload(410_000, window=10**6, percent=100),
            "",
            "⚠ 410k (100% to auto-compact): /compact",
        ),
    ],
)
def test_the_context_warning(world, given, conf, expected):
    assert segment(world, "warning", given, conf) == expected


LABELLED = "shop | Opus 4.6 | context 80% used (160k of 200k)\nsession $0.42"


@pytest.mark.parametrize(
    ("conf", "expected"),
    [
        (None, f"{LABELLED}\n⚠ context 80% used: run /compact"),
        ("context_warning=90", LABELLED),
        ("", "shop | 40,000 (20.0%)·Dead·× | $0.42 | Opus 4.6 | s1"),
        ("segments = Cost, dir / pr / session\\nmi", "$0.42 | shop\ns1\nMI:0.331"),
        ("segments=cost model nonesuch\nshow_cost=no", "Opus 4.6"),
        ("segments=pr", "shop"),
    ],
)
def test_the_choice_of_segments(world, conf, expected):
    if conf is not None:
        configure(world, conf)
    assert line(world, payload(160_000)) == expected


def test_whole_segments_wrap_by_display_width(world):
    configure(world, SHORT)
    given = payload(workspace={"current_dir": "/日本語のプロジェクト/"})
    assert (
        line(world, given, COLUMNS="49")
        == "日本語のプロジェクト | 148,000 (74.0%)·Code·ᗤ\n$0.42 | Opus 4.6"
    )
    assert (
        line(world, given, COLUMNS="48")
        == "日本語のプロジェクト\n148,000 (74.0%)·Code·ᗤ | $0.42 | Opus 4.6"
    )
    assert line(world, given, COLUMNS="20") == "日本語の…ェクト\n148,000 (74.0%)\n$0.42 | Opus 4.6"
