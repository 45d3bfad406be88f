import pytest

from tests.support.lines import agent_reply, boundary, reply

HOUR = {"cache_creation": {"ephemeral_1h_input_tokens": 10**6}}


def found(world, *args):
    keys = ("cause", "basis", "tokens", "extra_usd")
    return [tuple(one[key] for key in keys) for one in world.json("cache", *args)["rebuilds"]]


def because(reason):
    return {"message": {"diagnostics": {"cache_miss_reason": {"type": reason}}}}


@pytest.mark.parametrize(
    ("at", "fields", "expected"),
    [
        (302, {}, ("expired", "inferred", 40_000, 0.138)),  # 40,000 x (3.75 - 0.30)
        (300, {}, ("unknown", "inferred", 40_000, 0.138)),
        (9, {"model": "claude-opus-5-6"}, ("model_changed", "inferred", 40_000, 0.192)),
        (9, {"effort": "low"}, ("effort_changed", "inferred", 40_000, 0.138)),
        (9, {"more": {"speed": "fast"}}, ("speed_changed", "inferred", 40_000, 0.138)),
        (9, {"version": "2.2.0"}, ("version_changed", "inferred", 40_000, 0.138)),
        (999, because("tools_changed"), ("tools_changed", "recorded", 40_000, 0.138)),
        (999, because("unavailable"), ("expired", "inferred", 40_000, 0.138)),
        (999, {"more": HOUR}, ("expired", "inferred", 40_000, 0.228)),
        (999, {"model": "mystery"}, ("expired", "inferred", 40_000, None)),
    ],
)
def test_each_cause(world, at, fields, expected):
    world.write(
        reply("a", 1, w=50_000, effort="high"),
        reply("b", at, r=10_000, w=43_000, **{"effort": "high"} | fields),
    )
    assert found(world) == [expected]


def test_expiry_goes_by_the_lifetime_of_the_last_write_from_the_last_read(world):
    world.write(
        reply("a", 0, w=50_000, more=HOUR),
        reply("b", 3000, r=50_000),
        reply("c", 6000, w=50_000, more=HOUR),
        reply("d", 9700, w=50_000),
    )
    assert [one[0] for one in found(world)] == ["unknown", "expired"]
    assert found(world, "--until", "2026-12-19") == []


def test_growth_first_requests_rewinds_and_other_threads_are_no_rebuilds(world):
    world.write(
        reply("a", 0, w=20_000),
        agent_reply("x", 1, w=30_000),
        reply("b", 2, r=20_000, w=90_000),
        agent_reply("y", 3, agent="a2", w=5000),
        reply("c", 9999, r=109_900, w=3000),
        reply("rewound", 10_000, r=60_000, w=9000),
    )
    assert found(world) == []
    assert "never rebuilt, in 6 requests" in world.run("cache").stdout


def test_causes_are_ranked_by_cost(world):
    world.write(
        reply("a", 0, w=100_000),
        boundary(1),
        reply("b", 2, r=10_000, w=8000),
        reply("c", 999, i=20_000),
    )
    assert found(world) == [
        ("compaction", "inferred", 8000, 0.0276),
        ("expired", "inferred", 18_000, 0.0486),
    ]
    assert [one["cause"] for one in world.json("cache")["causes"]] == ["expired", "compaction"]


def test_top_keeps_the_totals_and_tables_use_plain_words(world):
    lost = because("previous_message_not_found")
    world.write(reply("a", 1, w=40_000), reply("b", 2, w=50_000), reply("c", 3, w=50_000, **lost))
    report = world.json("cache", "--top", "1")
    assert [one["cause"] for one in report["rebuilds"]] == ["previous_message_not_found"]
    assert report["totals"]["tokens"] == 90_000
    assert "earlier request not found" in world.run("cache").stdout
