"""Accounts, early resets, stale readings, paces and hits. Time 0 is noon, and now is 15:00."""

import time

import pytest

from tests.reports.test_limits import told, words
from tests.support import agents
from tests.support.lines import millis, reply, stamp
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.reports.limits.current import current_limits

HOUR, DAY = 3600, 86_400


@pytest.fixture(autouse=True)
def three_in_the_afternoon(monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: millis(3 * HOUR) * 10**6)


def codex(world, *requests, after=(), **meta):
    """Each request is its time, then the percentage and reset of the 5-hour and 7-day windows.

    Each costs $0.30.
    """
    made = requests[0][0] - 2
    lines = [agents.meta(made, **meta), agents.turn(made + 1)]
    for n, (at, *windows) in enumerate(requests, 1):
        lines.append(agents.count((n * 60_000, 0, 0), (60_000, 0, 0), at))
        lines[-1]["payload"]["rate_limits"] = {
            name: {
                "used_percent": one[0],
                "window_minutes": size,
                "resets_at": millis(one[1]) // 1000,
            }
            for name, size, one in zip(
                ("primary", "secondary"), (300, 10_080), windows, strict=False
            )
            if one
        }
    world.write_at_home(f".codex/sessions/rollout{made}.jsonl", *lines, *after)


def windows(world, *keys, args=()):
    return [tuple(one[key] for key in keys) for one in world.json("limits", *args)["windows"]]


@pytest.mark.parametrize("is_new_session", [False, True])
def test_a_percentage_that_falls_begins_a_window_with_the_same_end(world, is_new_session):
    before = [(0, (2, 4 * HOUR)), (60, (95, 4 * HOUR))]
    after = [(HOUR, (1, 4 * HOUR)), (HOUR + 60, (2, 4 * HOUR)), (2 * HOUR, (9, 4 * HOUR))]
    for requests in (before, after) if is_new_session else (before + after,):
        codex(world, *requests)
    assert windows(world, "used_percentage", "responses", "was_reset_early", "is_current") == [
        (95, 2, True, False),
        (9, 3, False, True),
    ]


def test_a_low_reading_that_never_changes_is_no_fall(world):
    codex(world, (0, (2, 4 * HOUR)), (HOUR, (2, 4 * HOUR)))
    codex(world, (60, (95, 4 * HOUR)))
    assert windows(world, "used_percentage", "responses") == [(95, 3)]


def test_a_window_that_resets_early_ends_where_the_next_begins(world):
    codex(world, (-3 * DAY, None, (60, 2 * DAY)), (-2 * DAY, None, (80, 2 * DAY)))
    codex(world, (-DAY + 5, None, (1, 6 * DAY)), (0, None, (9, 6 * DAY)), (9, None, (9, 6 * DAY)))
    assert windows(world, "account", "responses", "was_reset_early", "is_current") == [
        (1, 2, True, False),
        (1, 3, False, True),
    ]
    assert windows(world, "resets_at")[0][0].startswith("2026-12-19T12:00")
    assert windows(world, "responses", args=["--since", "2026-12-20"]) == [(3,)]
    assert "7-day, reset early" in words(world, "limits")


def test_a_response_between_a_reset_and_the_next_window_is_in_one(world):
    codex(world, (-HOUR, (39, 0)), (30, (39, 0)), (2 * HOUR, (1, 5 * HOUR + 77)))
    assert windows(world, "responses") == [(1,), (2,)]


@pytest.mark.parametrize("is_named", [False, True])
def test_accounts_that_take_turns_are_two_series_with_the_newest_first(world, is_named):
    ann, bob = ({"creator_account_id": one} if is_named else {} for one in ("acct-ann", "acct-bob"))
    codex(world, (0, (50, 4 * HOUR), (30, DAY)), **ann)
    codex(
        world, (HOUR, (5, 6 * HOUR), (2, 5 * DAY)), (HOUR + 9, (7, 6 * HOUR), (3, 5 * DAY)), **bob
    )
    codex(world, (2 * HOUR, (90, 4 * HOUR), (41, DAY)), **ann)
    assert windows(world, "account", "limit", "used_percentage", "responses", "is_current") == [
        (1, "five_hour", 90, 2, True),
        (2, "five_hour", 7, 2, True),
        (1, "seven_day", 41, 2, True),
        (2, "seven_day", 3, 2, True),
    ]
    text = words(world, "limits")
    assert text.startswith("The Codex CLI 5-hour (account 1) limit is 90% used")
    assert "(account 2) limit is 7% used" in text and "Earlier" not in text
    assert b"acct-" not in world.stored_bytes()
    assert world.json("report", "--redact")["why"]["limits"]["windows"][1]["responses"] == 2


def test_only_its_name_tells_a_second_account_from_an_early_reset(world):
    codex(world, (0, (90, 4 * HOUR)), creator_account_id="team", creator_user_id="ann")
    codex(world, (HOUR, (7, 6 * HOUR)), creator_account_id="team", creator_user_id="bob")
    assert windows(world, "account", "responses", "is_current") == [(1, 1, True), (2, 1, True)]


def test_a_session_that_is_resumed_under_another_account_is_split(world):
    full, fresh = (None, (99, DAY)), (None, (10, 4 * DAY))
    codex(world, (-HOUR, *fresh), creator_account_id="bob")
    codex(world, (0, *full), (20, *full), (50, *fresh), creator_account_id="ann")
    assert windows(world, "account", "responses") == [(2, 2), (1, 2)]


def test_an_idle_status_line_does_not_make_a_second_account(world):
    for at in (-HOUR, 2 * HOUR):
        told(world, at, 80, resets=4 * HOUR, session="idle")
    told(world, HOUR, 1, resets=6 * HOUR)
    assert windows(world, "account", "was_reset_early") == [(1, True), (1, False)]


@pytest.mark.parametrize("requests", [1, 79])
def test_a_reading_that_lags_a_whole_turn_blames_no_other_machine(world, requests):
    codex(world, *((10 * n, (1, 5 * HOUR)) for n in range(requests)))
    late = agents.count((requests * 60_000, 0, 0), (60_000, 0, 0), HOUR)
    window = {"used_percent": 29, "window_minutes": 300, "resets_at": millis(5 * HOUR) // 1000}
    late["payload"] |= {"info": None, "rate_limits": {"primary": window}}
    world.write_at_home(".codex/sessions/late.jsonl", agents.meta(HOUR - 1), late)
    assert windows(world, "used_percentage", "rises_without_local_activity") == [(29, [])]


@pytest.mark.parametrize(("output", "rises"), [(1000, [30]), (600_000, [])])
def test_work_since_the_reading_last_changed_explains_only_its_share(world, output, rises):
    world.write(reply("a", 60, o=600_000), reply("b", 200, o=output))
    for at, percentage in ((61, 20), (201, 20), (2 * HOUR, 50)):
        told(world, at, percentage)
    [(found,)] = windows(world, "rises_without_local_activity")
    assert [one["points"] for one in found] == rises


def test_each_pace_is_named(world):
    resets = 72 * HOUR
    codex(world, (-3 * HOUR, None, (13, resets)), (3 * HOUR, None, (38, resets)))
    # The 62 points that are left take 14.88 hours, at 25 in six.
    assert (
        "At the window's average pace, it lasts until the reset. At the pace since 2026-12-20"
        " 09:00, when it was 13%, it runs out at about 2026-12-21 05:52."
    ) in words(world, "limits")
    with open_book(user_workspace()) as book:
        [limit] = current_limits(book)
    assert (limit.percentage, limit.pace, f"{limit.runs_out_at:%d %H:%M}") == (
        38,
        "recent",
        "21 05:52",
    )


@pytest.mark.parametrize(
    ("at", "used", "resets", "said"),
    [
        (3 * HOUR, 9, 7.9 * HOUR, "Too little of the window had passed to tell its pace."),
        (HOUR, 80, 5 * HOUR, "That reading is from 2026-12-20 13:00."),
    ],
)
def test_no_outlook_is_given_without_a_pace_that_still_holds(world, at, used, resets, said):
    told(world, at, used, resets=resets)
    text = words(world, "limits")
    assert said in text and "lasts until" not in text and "runs out" not in text


def refused(text, at=60, **fields):
    content = {"content": [{"type": "text", "text": text}]}
    return reply(f"no{at}", at, model="<synthetic>", message=content, **fields)


@pytest.mark.parametrize(
    ("text", "error", "limits"),
    [
        ("You've hit your session limit · resets 3pm (UTC)", "rate_limit", ["five_hour"]),
        ("You've hit your weekly limit · resets Fri 8am", "rate_limit", ["seven_day"]),
        ("You've hit your Opus limit · resets Fri 8am", "rate_limit", ["seven_day_opus"]),
        ("You're out of extra usage · resets 9pm", "rate_limit", ["credits"]),
        ("You've hit your limit · resets 9pm", "rate_limit", [None]),
        ("API Error: Request rejected (429)", "rate_limit", ["requests"]),
        ("5-hour limit reached ∙ resets 3pm", None, ["five_hour"]),
        ("Claude AI usage limit reached|1797782400", None, [None]),
        ("Context limit reached · /compact", None, []),
        ("API Error: 500 limit reached", "server_error", []),
    ],
)
def test_claude_codes_hits_are_read_from_its_log(world, text, error, limits):
    world.write(reply("a", 1, o=10), refused(text, error=error))
    assert [one["limit"] for one in world.json("limits")["hits"]] == limits
    assert world.totals()["responses"] == 1


def test_tries_against_one_limit_are_one_hit(world):
    quota = {"rateLimitType": "five_hour", "resetsAt": millis(4 * HOUR) // 1000}
    tries = [refused("", at, error="rate_limit", quotaLimits=quota) for at in (60, 2 * HOUR)]
    world.write(reply("a", 1, o=1), refused("Weekly limit reached", -9 * DAY), *tries)
    assert [one["requests"] for one in world.json("limits")["hits"]] == [1, 2]
    assert words(world, "limits").startswith(
        "Claude Code hit the 5-hour limit at 2026-12-20 12:01. That limit resets at"
        " 2026-12-20 16:00. The logs have 1 earlier hit."
    )
    assert len(world.json("limits", "--since", "2026-12-20")["hits"]) == 1
    assert world.json("report", "--redact")["why"]["limits"]["hits"][1]["limit"] == "five_hour"


HIT = {"message": "You've hit your usage limit.", "codex_error_info": "usage_limit_exceeded"}


@pytest.mark.parametrize(
    "event", [{"type": "error", **HIT}, {"type": "task_complete", "error": HIT}]
)
@pytest.mark.parametrize(
    ("readings", "said"),
    [
        ((), "a usage limit at 2026-12-20 12:05. The log does not say which."),
        (((83, 4 * HOUR), (38, DAY)), "It was probably the 5-hour limit, last seen at 83%."),
        (((12, 4 * HOUR), (100, DAY)), "Codex CLI hit the 7-day limit at 2026-12-20 12:05."),
    ],
)
def test_codexs_hit_gets_its_limit_from_the_readings(world, event, readings, said):
    hit = {"timestamp": stamp(300), "type": "event_msg", "payload": event}
    codex(world, (0, *readings), after=[hit])
    text = words(world, "limits")
    assert said in text and "runs out" not in text


def test_an_agent_without_limits_is_not_said_to_have_no_responses(world):
    world.write_at_home(agents.CHAT, agents.header(), agents.message(input=1000, output=10))
    text = words(world, "limits")
    assert "no Claude Code responses" in text and "not from those of Gemini" in text


@pytest.mark.parametrize("has_readings", [False, True])
def test_a_filtered_document_gives_other_work_in_one_sum_alone(world, has_readings):
    for at in (-DAY, 60):
        world.write(reply(f"a{at}", at, o=200_000, session=f"a{at}"), name=f"a{at}.jsonl")  # $3
        other = reply(f"b{at}", at, o=600_000, session=f"b{at}", cwd="/work/secret")  # $9
        world.write(other, name=f"b{at}.jsonl")
        if has_readings:
            told(world, at + 1, 10, resets=at + 4 * HOUR)
    limits = world.json("report", "--project", "/work/shop")["why"]["limits"]
    assert [one["cost_usd"] for one in limits["windows"] + limits["blocks"]] == [3, 3]
    assert (limits["last_block"], limits["period"]["outside_filters"]["cost_usd"]) == (None, 18)


def test_an_empty_answer_names_what_narrowed_it(world):
    world.write(reply("a", 60, o=1))
    assert "responses in this period, so no" in words(world, "blocks", "--until", "2026-12-01")
    assert "blocks that match, none is" in words(
        world, "blocks", "--active", "--where", "role=subagent"
    )
