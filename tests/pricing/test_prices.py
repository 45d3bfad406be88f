"""Every expected amount is worked out from the published rates."""

import pytest

from tests.support.lines import reply

THOUSAND_OF_EACH = {
    "i": 1000,
    "o": 1000,
    "w": 2000,
    "r": 1000,
    "more": {"cache_creation": {"ephemeral_1h_input_tokens": 1000}},
}


def cost(world, model, at="2026-12-20T12:00:00Z", **fields):
    user = world.other(str(len(list(world.root.iterdir()))))
    user.write(reply(model=model, at=at, **fields))
    return user.totals()["cost_usd"]


@pytest.mark.parametrize(
    ("model", "rates"),
    [
        ("fable-5-2", [8, 10, 16, 0.2, 40]),
        ("mythos-5-2", [8, 10, 16, 0.2, 40]),
        ("mythos-5-1", [10, 12.5, 20, 0.25, 50]),
        ("fable-5", [10, 12.5, 20, 1, 50]),
        ("opus-5-6", [4, 5, 8, 0.2, 20]),
        ("opus-5-5", [4, 5, 8, 0.2, 20]),
        ("opus-5", [5, 6.25, 10, 0.5, 25]),
        ("opus-4-1", [15, 18.75, 30, 1.5, 75]),
        ("sonnet-5-6", [2, 2.5, 4, 0.1, 10]),
        ("sonnet-5", [2, 2.5, 4, 0.2, 10]),
        ("haiku-5-5", [0.1, 0.125, 0.2, 0.01, 0.5]),
        ("3-5-haiku", [0.8, 1, 1.6, 0.08, 4]),
    ],
)
def test_five_rates(world, model, rates):
    [row] = world.json("prices", f"claude-{model}")["rows"]
    kinds = ("input", "cache_write_5m", "cache_write_1h", "cache_read", "output")
    assert [row[kind] for kind in kinds] == rates
    assert cost(world, f"claude-{model}", **THOUSAND_OF_EACH) == pytest.approx(sum(rates) / 1000)


def test_each_response_is_tiered_by_its_own_whole_prompt(world):
    model = "claude-haiku-5-5"
    world.write(
        reply("a", model=model, i=1000, r=99_000, o=1000),  # 0.0001 + 0.00099 + 0.0005
        reply("b", model=model, i=1000, r=99_000, o=1000),
        reply("c", model=model, i=1000, r=99_000, w=8, o=1000),  # 5 x that, + 0.000005
    )
    assert world.totals()["cost_usd"] == 0.011135


@pytest.mark.parametrize(
    ("model", "last_day", "next_day"),
    [
        ("claude-sonnet-4-5-20250929", "2026-04-29", "2026-04-30"),
        ("claude-sonnet-4-6", "2026-03-12", "2026-03-13"),
    ],
)
def test_a_past_tier_ends_on_its_utc_day(world, model, last_day, next_day):
    world.write(
        reply("a", f"{last_day}T23:59:59.999Z", model=model, i=250_000, o=1000),  # 1.5 + 0.0225
        reply("b", f"{next_day}T00:00:00Z", model=model, i=250_000, o=1000),  # 0.75 + 0.015
    )
    assert world.by("day", measure="cost_usd") == {last_day: 1.5225, next_day: 0.765}
    assert world.by("day", "--timezone", "Asia/Tokyo", measure="cost_usd") == {next_day: 2.2875}
    assert world.json("models")["totals"]["cost_usd"] == 2.2875


@pytest.mark.parametrize(
    ("model", "at", "more", "expected"),
    [
        ("claude-opus-5-6", "2026-12-20", {"speed": "fast"}, 0.0484),
        ("claude-opus-4-7", "2026-07-23", {"speed": "fast"}, 0.183),
        ("claude-opus-4-7", "2026-07-24", {"speed": "fast"}, 0.0305),
        ("claude-sonnet-5-6", "2026-12-20", {"speed": "fast"}, 0.0121),
        ("claude-opus-5-6", "2026-12-20", {"inference_geo": "us"}, 0.02662),
        ("claude-opus-5-6", "2026-12-20", {"inference_geo": "us", "speed": "fast"}, 0.05324),
        ("claude-opus-5-6", "2026-12-20", {"inference_geo": "not_available"}, 0.0242),
        ("claude-opus-4-5", "2026-12-20", {"inference_geo": "us"}, 0.0305),
        (
            "claude-opus-5-6",
            "2026-12-20",
            {"inference_geo": "us", "server_tool_use": {"web_search_requests": 3}},
            0.05662,
        ),
    ],
)
def test_modifiers(world, model, at, more, expected):
    assert cost(world, model, f"{at}T12:00:00Z", i=1000, o=1000, r=1000, more=more) == expected


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-sonnet-4-5-20250929", 0.003),
        ("claude-sonnet-4-5@20250929", 0.003),
        ("publishers/anthropic/models/claude-sonnet-4-5@20250929", 0.003),
        ("claude-3-5-sonnet-v2@20241022", 0.003),
        ("claude-sonnet-4-6[1m]", 0.003),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.003),
        ("anthropic.claude-opus-4-6-v1", 0.005),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", 0.003),
        ("eu.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.0033),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1", 0.0055),
        ("claude-opus-4-20250514", 0.015),
        ("anthropic/claude-4.6-opus-20260205", 0.005),
        ("openrouter/anthropic/claude-opus-4.6", 0.005),
        ("Claude-Opus-4.8[1m]", 0.005),
        ("claude-4-opus", 0.015),
        ("claude-4-5-haiku", 0.001),
        ("claude-3.7-sonnet", 0.003),
        ("claude-sonnet-3.7", 0.003),
        ("vertex_ai/claude-sonnet-4-5@20250929", 0.003),
        ("bedrock/converse/eu.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.0033),
        ("azure/gpt-5.5", 0.005),
        ("claude-opus-4.9", None),
        ("claude-4.60-opus", None),
        ("claude-opus-4.6.1", None),
        ("anthropic/claude-opus-4.6:mine", None),
        ("someone/claude-opus-4.6", None),
        ("openrouter/z-ai/glm-0", None),
        ("claude-opus-4-9", None),
        ("claude-opus-4-60", None),
        ("claude-sonnet-4-5-turbo", None),
        ("my-claude-opus-4-6", None),
        ("opus", None),
        (None, None),
    ],
)
def test_spellings_are_priced_and_lookalikes_are_not(world, model, expected):
    assert cost(world, model, i=1000) == expected


def test_an_unpriced_model_is_never_free(world):
    world.write(reply("a", i=1000), reply("b", i=5000, model="mystery"))
    report = world.json("models")
    assert [(row["cost_usd"], row["unpriced_responses"]) for row in report["rows"]] == [
        (0.003, 0),
        (None, 1),
    ]
    assert (report["totals"]["cost_usd"], report["totals"]["input_tokens"]) == (0.003, 6000)
    table = world.run("models").stdout.splitlines()
    assert next(line for line in table if line.startswith("mystery")).endswith("unpriced")
    assert next(line for line in table if line.startswith("Total")).endswith("≥$0.0030")


def test_sums_have_no_rounding_error(world):
    world.write(*(reply(str(n), n * 86_400, r=1) for n in range(10)))
    assert world.totals()["cost_usd"] == 0.000003
