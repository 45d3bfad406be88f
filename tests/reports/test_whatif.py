"""`whatif`, with every expected cost worked out by hand from the makers' price lists.

Dollars for a million tokens of input, 5m write, 1h write, read and output:
Opus 5: 5, 6.25, 10, 0.50, 25. Sonnet 5: 2, 2.50, 4, 0.20, 10. Haiku 4.5: 1, 1.25, 2, 0.10, 5.
"""

import shutil

import pytest

from tests.support import agents
from tests.support.lines import agent_reply, boundary, calling, reply, result
from tests.support.world import DATA, PUBLIC

OPUS, SONNET, HAIKU = "claude-opus-5", "claude-sonnet-5", "claude-haiku-4-5"
K = 1000
SAMPLES = [
    *sorted((DATA / "client").iterdir()),
    *(PUBLIC / name for name in ("claude-code-log", "claude-code-viewer", "git-ai", "spotter")),
]


def opus(at, *, hour=False, make=reply, model=OPUS, **fields):
    if hour:
        split = {"ephemeral_1h_input_tokens": fields["w"], "ephemeral_5m_input_tokens": 0}
        fields["more"] = {"cache_creation": split}
    return make(f"r{at}", at, model=model, **fields)


def usd(*amounts):
    return pytest.approx(amounts if len(amounts) > 1 else amounts[0], abs=1e-9)


def costs(world, *args):
    found = world.json("whatif", *args)
    return found["recorded_usd"], found["replayed_usd"]


def ends(found):
    return found["replayed_low_usd"], found["replayed_high_usd"]


def said(world, *args, code=0):
    return " ".join(world.run("whatif", *args, code=code).output.split())


@pytest.fixture
def three_pauses(world):
    world.write(*(opus(at, w=100 * K) for at in (0, 600, 1200)))
    return world


@pytest.fixture
def growing(world):
    """Contexts of 20k, 60k, 120k and 130k: 130k written and 200k read, for $0.9125."""
    world.write(
        opus(0, w=20 * K),
        opus(10, r=20 * K, w=40 * K),
        opus(20, r=60 * K, w=60 * K),
        opus(30, r=120 * K, w=10 * K),
    )
    return world


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_with_no_change_the_replay_is_the_recorded_cost(world, sample):
    if not sample.exists():
        pytest.skip("the public samples are not beside this repository")
    found, totals = (
        world.json("whatif", "--claude-dir", sample),
        world.totals("--claude-dir", sample),
    )
    assert found["recorded_usd"] == found["replayed_usd"] == totals["cost_usd"]
    assert found["responses"] == totals["responses"]
    assert found["sessions"] == []
    assert all(one["recorded_count"] == one["replayed_count"] for one in found["kinds"])


@pytest.mark.parametrize(("source", "log"), [("codex", agents.ROLLOUT), ("gemini", agents.CHAT)])
def test_other_agents_replay_to_their_recorded_cost(world, source, log):
    if not (PUBLIC / source).exists():
        pytest.skip("the public samples are not beside this repository")
    shutil.copytree(PUBLIC / source, (world.home / log).parent, copy_function=shutil.copyfile)
    totals = world.totals()
    assert totals["responses"]
    assert costs(world) == (totals["cost_usd"],) * 2


def write_rows(world, *args):
    lines = world.run("whatif", "--trim-start", "5k", *args).stdout.splitlines()
    return [line.split("  ")[0] for line in lines if line.startswith("Cache write")]


def test_only_a_write_that_lasts_five_minutes_is_named_so(world):
    world.write(opus(0, w=100 * K), opus(9, r=100 * K, w=K, hour=True))
    written = agents.count((100 * K, 0, 0, 100 * K))  # this model keeps it for 30 minutes
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(model="gpt-5.6"), written)
    assert write_rows(world, "--source", "codex") == ["Cache write"]
    assert write_rows(world, "--source", "claude") == ["Cache write, 5m", "Cache write, 1h"]
    mixed = ["Cache write, other", "Cache write, 1h"]
    assert write_rows(world) == mixed
    assert write_rows(world, "--source", "claude", "--model", "opus=gpt-5.6") == mixed


def test_an_hour_keeps_the_prefix_through_ten_minutes(three_pauses):
    found = three_pauses.json("whatif", "--cache-lifetime", "1h")
    assert (found["recorded_usd"], found["replayed_usd"]) == (1.875, 1.10)
    assert {one["kind"]: one["replayed_usd"] for one in found["kinds"] if one["replayed_usd"]} == {
        "cache_write_1h": 1.0,
        "cache_read": 0.1,
    }
    assert [(one["session"], one["saving_usd"]) for one in found["sessions"]] == [("s1", 0.775)]
    assert "It avoids 2 cache rebuilds." in said(three_pauses, "--cache-lifetime", "1H")


def test_an_hour_costs_more_without_pauses(growing):
    assert costs(growing, "--cache-lifetime", "1h") == usd(0.9125, 1.3 + 0.1)
    assert "more (+53.4%)" in said(growing, "--cache-lifetime", "1h")


@pytest.mark.parametrize(
    ("at", "fields"),
    [
        (3601, {}),
        (600, {"version": "2.1.359"}),
        (600, {"message": {"diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}}),
        (60, {}),
    ],
    ids=["longer pause", "new client", "recorded reason", "no pause"],
)
def test_rebuilds_with_other_causes_stay(world, at, fields):
    world.write(opus(0, w=100 * K), opus(at, w=100 * K, **fields))
    assert costs(world, "--cache-lifetime", "1h") == usd(1.25, 2)


def test_five_minutes_lose_the_prefix(world):
    world.write(opus(0, w=100 * K, hour=True), opus(300, r=100 * K), opus(601, r=100 * K))
    assert costs(world, "--cache-lifetime", "5m") == usd(1.1, 0.625 + 0.05 + 0.625)


def test_the_start_that_other_sessions_share_may_outlast_a_pause(world):
    world.write(opus(0, r=20 * K, w=80 * K, hour=True), opus(600, r=100 * K))
    assert ends(world.json("whatif", "--cache-lifetime", "5m")) == usd(0.51 + 0.51, 0.51 + 0.625)


def test_main_threads_and_subagents_have_their_own_lifetimes(three_pauses):
    three_pauses.append(opus(5, w=10 * K, make=agent_reply))
    assert costs(three_pauses, "--main-cache-lifetime", "1h")[1] == usd(1.1 + 0.0625)
    assert costs(three_pauses, "--subagent-cache-lifetime", "1h")[1] == usd(1.875 + 0.1)
    assert costs(three_pauses, "--cache-lifetime", "1h")[1] == usd(1.1 + 0.1)


def test_a_model_with_no_choice_of_lifetime_is_left_alone(world):
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), agents.count((100 * K, 0, 0)))
    assert costs(world, "--cache-lifetime", "1h") == usd(0.5, 0.5)
    assert "not changed for 1 response" in said(world, "--cache-lifetime", "1h")


def test_a_maker_that_charges_for_writes_must_write_the_input(world):
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), agents.count((100 * K, 0, 0)))
    assert costs(world, "--model", f"gpt-5.5={SONNET}") == usd(0.5, 0.25)


@pytest.mark.parametrize("source", [OPUS, "Opus", "all", "claude-opus-5-20260101"])
def test_another_model(world, source):
    world.write(opus(0, i=1 * K, w=100 * K, o=2 * K), opus(10, r=100 * K, w=10 * K, o=1 * K))
    assert costs(world, "--model", f"{source}={SONNET}") == usd(0.8175, 0.327)


def test_another_model_only_for_subagents(world):
    world.write(opus(0, w=100 * K), opus(5, w=10 * K, o=1 * K, make=agent_reply))
    moved = ("--model", f"opus={HAIKU}", "--model-for", "role=subagent")
    assert costs(world, *moved) == usd(0.7125, 0.625 + 0.0175)
    assert costs(world, *moved, "--where", "role=main") == usd(0.625, 0.625)


def test_one_model_in_place_of_two_needs_no_rebuild(world):
    world.write(opus(0, w=100 * K), opus(10, w=110 * K, model=SONNET))
    assert costs(world, "--model", f"opus={SONNET}") == usd(0.9, 0.25 + 0.02 + 0.025)


def test_a_model_for_part_of_a_thread_starts_its_own_cache(world):
    world.write(
        opus(0, w=100 * K),
        opus(10, r=100 * K, w=10 * K, attributionSkill="review"),
        opus(20, r=110 * K, w=10 * K),
    )
    # Sonnet writes 110k. Back on Opus, the first 100k are still cached.
    found = costs(world, "--model", f"opus={SONNET}", "--model-for", "skill=review")
    assert found == usd(0.855, 0.625 + 0.275 + 0.05 + 0.125)


def test_a_long_prompt_takes_the_new_models_higher_rates(growing):
    # Haiku 5.5 writes at 0.125 and reads at 0.01, and at five times that above 100k.
    short, long = 60 * 0.125 + 20 * 0.01, 70 * 0.625 + 180 * 0.05
    assert costs(growing, "--model", "all=claude-haiku-5-5")[1] == usd((short + long) / K)
    # A trim of 20k brings the third down to 100k.
    short, long = 100 * 0.125 + 40 * 0.01, 10 * 0.625 + 100 * 0.05
    found = costs(growing, "--model", "all=claude-haiku-5-5", "--trim-start", "20k")
    assert found[1] == usd((short + long) / K)


def test_responses_that_would_not_fit_are_counted(world):
    world.write(opus(0, w=20 * K), opus(5, r=20 * K, w=180 * K), opus(10, r=200 * K, w=1 * K))
    assert "1 response would not fit" in said(world, "--model", f"opus={HAIKU}")
    assert "not fit" not in said(world, "--model", f"opus={HAIKU}", "--compact-at", "150k")


def test_a_prefix_too_short_for_the_new_model_is_not_cached(world):
    world.write(opus(0, w=3 * K), opus(10, r=3 * K, w=2 * K), opus(20, r=5 * K))
    assert costs(world, "--model", f"opus={HAIKU}")[1] == usd(0.003 + 0.00625 + 0.0005)


def test_compaction_pays_for_a_call_and_then_carries_less(growing):
    found = growing.json("whatif", "--compact-at", "100k")
    # The call is the third request with 10k of output, so the first three cost 0.79 + 0.25.
    # Low: read 20k and write the 10k summary; then read 30k and write 10k.
    # High: write 20k, the summary, and half of the 70k of room; then read 65k and write 10k.
    low, high = 1.04 + 0.0725 + 0.0775, 1.04 + 0.40625 + 0.095
    assert ends(found) == usd(low, high)
    assert found["replayed_usd"] == usd((low + high) / 2)
    assert found["summary"] == {
        "tokens": 10_000,
        "output_tokens": 10_000,
        "compactions_measured": 0,
    }
    assert "a default" in said(growing, "--compact-at", "100,000")
    assert costs(growing, "--compact-at", "1m") == usd(0.9125, 0.9125)
    assert "could not be compacted" in said(growing, "--compact-at", "25k")


@pytest.mark.parametrize(
    ("trigger", "after"),
    # Kept: read 20k and write 4k, then read 24k and write 1k. Needless: read 34k twice, write 1k.
    [("manual", 0.035 + 0.01825), ("auto", 0.017 + 0.02325)],
)
def test_recorded_compactions_give_the_summary_and_stay_if_asked_for(growing, trigger, after):
    growing.append(
        boundary(35, trigger=trigger), opus(40, r=20 * K, w=4 * K), opus(50, r=24 * K, w=1 * K)
    )
    found = growing.json("whatif", "--compact-at", "100k")
    assert found["summary"]["tokens"] == 4 * K
    assert found["replayed_low_usd"] == usd(0.79 + 0.1 + 0.035 + 0.0745 + after)


def test_a_smaller_start_is_neither_written_nor_read(growing):
    assert costs(growing, "--trim-start", "5k")[1] == usd(0.9125 - 0.03125 - 3 * 0.0025)
    assert "whole start-up load of 1 thread" in said(growing, "--trim-start", "50k")


def test_fast_mode_off_halves_the_price_and_spares_its_rebuild(world):
    world.write(opus(0, w=100 * K), opus(10, w=110 * K, o=1 * K, more={"speed": "fast"}))
    assert costs(world, "--no-fast") == usd(0.625 + 1.425, 0.625 + 0.05 + 0.0625 + 0.025)


def test_two_changes_together(three_pauses):
    hour = ("--cache-lifetime", "1h")
    assert costs(three_pauses, *hour, "--trim-start", "20k")[1] == usd(0.8 + 2 * 0.04)
    assert costs(three_pauses, *hour, "--model", f"opus={SONNET}")[1] == usd(0.4 + 2 * 0.02)


def test_a_filter_chooses_what_is_counted_and_not_what_is_walked(three_pauses):
    three_pauses.append(opus(1800, w=100 * K, gitBranch="fix"))
    assert costs(three_pauses, "--cache-lifetime", "1h", "--where", "branch=fix") == usd(
        0.625, 0.05
    )


def test_a_fork_goes_on_from_its_parents_cache(world):
    world.write(opus(0, w=100 * K))
    copy = opus(0, w=100 * K, session="s2", forkedFrom={"sessionId": "s1"})
    world.write(copy, opus(600, w=110 * K, session="s2"), name="s2.jsonl")
    assert costs(world, "s2", "--cache-lifetime", "1h") == usd(0.6875, 0.05 + 0.1)
    assert costs(world, "--cache-lifetime", "1h") == usd(1.3125, 1.15)


def test_unpriced_and_unfinished_responses_are_marked(world):
    world.write(opus(0, w=100 * K, model="mystery-1"))
    assert costs(world, "--model", f"all={SONNET}") == (None, None)
    world.append(opus(4000, w=100 * K, stop=None))
    found = world.json("whatif", "--model", f"all={SONNET}")
    assert (found["recorded_usd"], found["replayed_usd"]) == usd(0.625, 0.25)
    assert (found["unpriced_responses"], found["unfinished_responses"]) == (1, 1)
    assert found["is_lower_bound"]


def test_the_cache_rule_is_checked_against_the_record(world):
    world.write(
        opus(0, w=100 * K),
        opus(10, r=100 * K),
        opus(20, r=100 * K),
        opus(400, w=100 * K),
        opus(800, r=100 * K),
        opus(810, w=100 * K),
    )
    assert world.json("whatif")["cache_rule"] == {
        "responses": 5,
        "accuracy": 0.6,
        "hits_predicted": 2,
        "misses_predicted": 1,
        "unexpected_hits": 1,
        "unexpected_misses": 1,
    }


def test_it_speaks_only_of_the_changes_in_use(growing):
    assert "--trim-start TOKENS" in said(growing)
    assert "perhaps worse" in said(growing, "--model", f"opus={SONNET}")
    assert "perhaps worse" not in said(growing, "--trim-start", "5k")
    assert "No response moves" in said(growing, "--model", f"haiku={SONNET}")


@pytest.mark.parametrize("typed", ["5000", "5,000", "5K", " 5 k", "0.005m", "5_000"])
def test_tokens_as_people_type_them(growing, typed):
    assert growing.json("whatif", "--trim-start", typed)["changes"]["trim_start"] == 5000


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--model", "opus=claude-nope-9"), "'claude-nope-9' is not a model with a known price"),
        (("--model", f"opsu={SONNET}"), "'opsu' is not a model with a known price"),
        (("--model", "opus=sonnet"), "'sonnet' is a family"),
        (("--model", SONNET), "is not FROM=TO"),
        (("--model", f"opus={SONNET}", "--model", f"opus={HAIKU}"), "two different models"),
        (("--model-for", "role=main"), "give --model too"),
        (("--model", f"opus={SONNET}", "--model-for", "colour=red"), "'colour' is not one of"),
        (("--cache-lifetime", "2h"), "2h"),
        *((("--compact-at", bad), "like 100k") for bad in ("0", "-5", "1,5", "lots", "9" * 99)),
    ],
)
def test_bad_input_is_refused_by_name(growing, args, message):
    assert message in said(growing, *args, code=2)


def test_no_history(world):
    assert "no responses to replay" in said(world, "--compact-at", "100k")


def test_a_limit_on_tool_output_is_the_agents_own(world):
    first = reply("a", 0, w=10_000, message=calling("Bash")), result("x" * 24_000, at=1)
    world.write(*first, reply("b", 2, r=10_000, w=6000), reply("c", 3, r=16_000))
    found = world.json("whatif", "--tool-output", "2k")
    # A note of 2,250 characters stands in. The rest is neither written nor read.
    saving = found["recorded_usd"] - found["replayed_low_usd"]
    assert saving == pytest.approx((24_000 - 2250) / 4 * 4.05e-6, rel=0.001)
    assert found["replayed_high_usd"] == found["recorded_usd"]


def test_no_fast_also_leaves_the_priority_tier(world):
    lines = agents.meta(), agents.tier("priority"), agents.turn(), agents.record("a", (10**5, 0, 0))
    world.write_at_home(agents.ROLLOUT, *lines)
    found = world.json("whatif", "--no-fast")
    assert (found["recorded_usd"], found["replayed_usd"]) == (1.25, 0.5)
