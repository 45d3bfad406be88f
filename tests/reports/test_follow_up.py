"""What `advise` says of a change that was made, and above all what it does not claim."""

import re

import pytest

from tests.support.advice import (
    DAY,
    OPUS,
    SONNET,
    apply_at,
    growing,
    session,
    short,
    with_idle_tools,
)
from tests.support.lines import boundary, calling, millis, result
from tests.support.status import payload
from tokenbook.core import paths
from tokenbook.frontends.mcp.fitting import SHORT_RESULT, fitted
from tokenbook.frontends.mcp.tools import TOOLS
from tokenbook.statusline import readings
from tokenbook.statusline.payload import Payload

LATER = 30  # the number of a session that begins over a day after noon


def outcome(world):
    [one] = world.json("advise")["applied"]
    return one


def claims_nothing(world):
    one, text = outcome(world), world.run("advise").stdout.partition("What should I change?")[0]
    assert (one["measured"], one["replay"], one["harms"]) == ([], None, [])
    assert "$" not in text and "before" not in re.sub("(as|sessions) before", "", text)
    return one["status"]


def test_tools_that_are_gone(world):
    with_idle_tools(world)
    apply_at(world, DAY, "unused_tools")
    assert claims_nothing(world) == "too early"
    session(world, LATER, short(18_000), ("Bash", "AskUserQuestion"))
    assert outcome(world)["measured"][0]["verdict"] == "too early"
    for number in (1, 2):
        session(world, LATER + number, short(18_000), ("Bash", "AskUserQuestion"))
    one = outcome(world)
    [measured] = one["measured"]
    assert (one["took_effect"], one["sessions_for"], measured["verdict"]) == (True, 3, "lower")
    assert measured["before"] == {"value": 20_000, "count": 10, "sessions": 10}
    assert measured["after"] == {"value": 18_000, "count": 3, "sessions": 3}
    # 2,000 tokens, written once at $3.75 and read three times at $0.30, in each of three sessions.
    assert (one["replay"]["basis"], one["replay"]["saving_usd"]) == ("replay", 0.0279)
    assert world.run("advise").stdout.startswith("The changes that you made")


@pytest.mark.parametrize(("sessions", "replies"), [(10, 4), (3, 1), (4, 40)])
def test_where_nothing_or_only_the_amount_of_work_changed(world, sessions, replies):
    with_idle_tools(world)
    apply_at(world, DAY, "unused_tools")
    for number in range(sessions):
        session(world, LATER + number, short(replies=replies), ("Bash", "Workflow", "ListAgents"))
    assert claims_nothing(world) == "not in effect"
    assert "tokenbook apply --undo unused_tools" in " ".join(outcome(world)["notes"])


def test_a_log_that_lists_no_tools_does_not_show_that_they_are_gone(world):
    with_idle_tools(world)
    apply_at(world, DAY, "unused_tools")
    for number in range(3):
        session(world, LATER + number, short(9_000))
    assert claims_nothing(world) == "too early"


@pytest.fixture
def compacting(world):
    for number in range(3):
        session(world, number, growing())
    apply_at(world, DAY, "compact_at")
    assert outcome(world)["settings"] == {"autoCompactWindow": 133_000}
    return world


@pytest.mark.parametrize(("top", "status"), [(60_000, "too early"), (200_000, "not in effect")])
def test_shorter_sessions_are_not_credited_to_a_compaction_point(compacting, top, status):
    for number in range(4):
        session(compacting, LATER + number, growing(top, 5))
    assert claims_nothing(compacting) == status


def compacted(number, after):
    cut = boundary(0, f"c{number}", trigger="auto", preTokens=101_000)
    return [*growing(100_000, 0), cut, {"r": 20_000, "w": 10_000}, *after]


def test_compactions_at_that_size(compacting):
    for number in range(3):
        session(compacting, LATER + number, compacted(number, [{"r": 30_000}] * 50))
    one = outcome(compacting)
    assert (one["status"], one["measured"][0]["verdict"], one["harms"]) == (
        "in effect",
        "lower",
        [],
    )
    # 51 requests would have read 70,000 more tokens, or half of that if the rest was read again.
    # The compaction read 100,000 tokens, and its summary of 10,000 was output and then written.
    paid = 100_000 * 0.3e-6 + 10_000 * (15 + 3.75 - 0.3) * 1e-6
    ends = [3 * (51 * tokens * 0.3e-6 - paid) for tokens in (35_000, 70_000)]
    assert [one["replay"][f"saving_{end}_usd"] for end in ("low", "high")] == pytest.approx(ends)


def test_reading_again_after_compactions_is_a_sign_of_harm(compacting):
    def reads(size, turn):
        for name in "abc":
            yield {"r": size, "message": calling("Read", name + turn, file_path=f"/w/{name}")}
            yield result("x", name + turn)
        yield {"r": size}

    for number in range(2):
        first, *rest = compacted(number, reads(30_000, "2"))
        session(compacting, LATER + number, [first, *reads(20_000, "1"), *rest])
    one = outcome(compacting)
    assert "files read again after a compaction" in one["harms"][0]
    assert one["notes"][-1] == "To take it back: tokenbook apply --undo compact_at"


def on_sonnet(world, **fields):
    for number in range(3):
        session(world, number, [{"o": 1000, "i": 10}] * 4, model=OPUS)
    apply_at(world, DAY, "main_model")
    for number in range(3):
        session(world, LATER + number, [{"o": 1000, "i": 10}] * 8, **{"model": SONNET} | fields)


def test_a_cheaper_model_with_twice_the_work(world):
    on_sonnet(world)
    one = outcome(world)
    [measured] = one["measured"]
    assert (measured["before"]["value"], measured["after"]["value"]) == (0.02505, 0.01002)
    assert one["replay"]["saving_usd"] == pytest.approx(24 * (0.02505 - 0.01002))
    assert not one["harms"] and "no sign of harm in responses for a prompt" in one["notes"][-1]


def test_more_responses_for_each_prompt_are_a_sign_of_harm(world):
    on_sonnet(world, for_each_prompt=4)
    assert "2.0 (6 prompts in 3 sessions) before, and 4.0" in outcome(world)["harms"][0]


def test_a_model_that_did_not_change(world):
    on_sonnet(world, model=OPUS)
    assert claims_nothing(world) == "not in effect"


def test_the_same_mix_of_models_as_before_is_not_credited_to_the_change(world):
    def work(first, models):
        for number, model in enumerate(models, first):
            session(world, number, [{"i": 50_000}], model=model)

    work(0, [SONNET, OPUS] * 3)
    apply_at(world, DAY, "main_model")
    work(LATER, [SONNET, OPUS, SONNET])
    assert claims_nothing(world) == "too early"
    assert "so in 50% of the sessions before" in outcome(world)["notes"][0]
    work(LATER + 3, [SONNET] * 6)
    # Eight sessions for $0.15 less each. Half of them might have used that model anyway.
    replay = outcome(world)["replay"]
    assert (replay["saving_low_usd"], replay["saving_high_usd"]) == (0.6, 1.2)


def test_a_subscribers_limit_points_for_each_prompt(world):
    on_sonnet(world)
    live, used = paths.live_dir(str(world.claude)), 0
    for first, rise in ((0, 6), (LATER, 3)):
        for at in (-9, 5, 100, 3605, 3700, 7300):
            used += rise
            week = {"used_percentage": used, "resets_at": millis(5 * DAY) // 1000}
            given = Payload(payload(9000 + used, rate_limits={"seven_day": week}))
            readings.record(live, given, millis(3600 * first + at) / 1000)
    points = outcome(world)["measured"][1]
    assert points["before"] == {"value": 5, "count": 6, "sessions": None}  # 30 points
    assert points["after"] == {"value": 1.25, "count": 12, "sessions": None}  # 15 points


def test_a_setting_that_was_removed_by_hand_is_advised_again(world):
    with_idle_tools(world)
    apply_at(world, DAY, "unused_tools")
    (world.claude / "settings.json").write_text("{}")
    found = world.json("advise")
    assert not found["applied"][0]["is_in_force"] and found["advice"][0]["code"] == "unused_tools"


def test_an_agent_is_told_of_the_change_beside_the_advice(world):
    with_idle_tools(world)
    session(world, 10, growing(), ("Bash", "Workflow", "ListAgents"), model=OPUS)
    apply_at(world, DAY, "unused_tools")
    short_answer = fitted(TOOLS["advise"], world.json("advise"), SHORT_RESULT)
    assert short_answer["advice"] and short_answer["applied"][0]["status"] == "too early"


def test_a_redacted_report_names_no_file(world):
    with_idle_tools(world)
    apply_at(world, DAY, "unused_tools")
    assert str(world.root) in world.run("advise", "--json").stdout
    assert str(world.root) not in world.run("advise", "--json", "--redact").stdout


def with_results(size):
    for n in range(3):
        yield {"w": 6000, "r": 6000 * n, "message": calling("Bash", f"t{n}")}
        yield result("x" * size, f"t{n}")
    yield {"r": 18_000, "w": size // 4}


def thinking(tokens, effort):
    details = {"output_tokens_details": {"thinking_tokens": tokens}}
    return [{"i": 10, "o": 1000 + tokens, "more": details, "effort": effort}]


def subagent(model):
    fields = {"isSidechain": True, "agentId": "a", "attributionAgent": "general-purpose"}
    return [{"i": 1}, {"i": 10, "o": 10_000, "model": model, **fields}]


def writes(tokens, for_hour):
    return [{"w": tokens, "more": {"cache_creation": {"ephemeral_1h_input_tokens": for_hour}}}]


SPEEDS = ([{"i": 10, "o": 1000, "model": OPUS, "more": {"speed": one}}] for one in ("fast", ""))
CHANGES = {  # the sessions before and since, the quantity in each, and the replayed saving
    # Each result is 5,500 tokens shorter. In a session, 3 are written and 3 are read again.
    "bash_results": (
        *(lambda: with_results(24_000), lambda: with_results(2000), 24_002, 2002),
        3 * 5500 * (3 * 3.75 + 3 * 0.3) / 1e6,
    ),
    # Three responses think for 8,500 tokens less, at $15.
    "effort": (lambda: thinking(9000, "high"), lambda: thinking(500, "medium"), 9000, 500, 0.3825),
    "subagent_model": (lambda: subagent(OPUS), lambda: subagent(SONNET), 0.25005, 0.10002, 0.45009),
    "cache_lifetime": (
        lambda: writes(10**4, 10**4),
        lambda: writes(10**4, 0),
        0.06,
        0.0375,
        0.0675,
    ),
    "fast_mode": (*(one.copy for one in SPEEDS), 0.0501, 0.02505, 0.07515),
}


@pytest.mark.parametrize("code", CHANGES)
def test_each_other_change_in_effect_and_not(world, code):
    before, after, was, now, saving = CHANGES[code]
    for number in range(3):
        session(world, number, before())
    apply_at(world, DAY, code)
    for number in range(3):
        session(world, LATER + number, after())
    one = outcome(world)
    [measured] = one["measured"]
    assert (measured["before"]["value"], measured["after"]["value"]) == pytest.approx(
        (was, now), 1e-3
    )
    assert (one["replay"] and one["replay"]["saving_usd"]) == pytest.approx(saving)
    for number in range(3, 7):
        session(world, LATER + number, before())
    assert claims_nothing(world) == "not in effect"
