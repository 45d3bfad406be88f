"""Other makers' models, and resellers. Rates are read by hand from genai-prices and litellm."""

from datetime import UTC, date, datetime

import pytest

from tests.support.lines import reply
from tokenbook.pricing.load import load_prices
from tokenbook.pricing.makers import catalogue

PRICES = load_prices()
DAY = date(2026, 12, 20)


def rates(model, day=DAY, prompt=0, provider="", table=PRICES):
    found = table.rates(model, day, prompt, provider=provider)
    return found and (float(found.input), float(found.cache_read), float(found.output))


@pytest.mark.parametrize(
    ("model", "logged", "used", "expected"),
    [
        # As the agents' sample logs have them. Some log a protocol in place of a provider.
        ("claude-sonnet-4.5", "anthropic", "anthropic", (3, 0.3, 15)),
        ("gpt-5", "mock", "openai", (1.25, 0.125, 10)),
        ("gpt-4.1", "other", "openai", (2, 0.5, 8)),
        ("kimi-k2.5", "openai", "moonshotai", (0.6, 0.1, 3)),
        ("qwen3-coder-plus", "openai-compatible", "alibaba", (1, 0.1, 5)),
        ("GLM-5", "", "zai", (1, 0.2, 3.2)),
        ("MiniMax-M2.7", "", "minimax", (0.3, 0.06, 1.2)),
        ("x-ai/grok-4.5", "", "xai", (2, 0.3, 6)),
        ("mistralai/devstral-2512", "", "mistral", (0.4, 0.04, 2)),
        ("openai/gpt-4o-2024-05-13", "", "openai", (5, 5, 15)),
        ("o3-2025-04-16", "", "openai", (2, 0.5, 8)),
        ("moonshotai/kimi-k2.5", "OpenRouter", "openrouter", (0.532, 0.209, 3.325)),
        ("openrouter/moonshotai/kimi-k2.5", "", "openrouter", (0.532, 0.209, 3.325)),
        ("grok-4.5", "github-copilot", "github-copilot", (2, 0.5, 6)),
        ("gpt-4.1", "github-copilot", "openai", (2, 0.5, 8)),
        ("anthropic/claude-sonnet-4.5", "openrouter", "anthropic", (3, 0.3, 15)),
    ],
)
def test_the_logged_providers_price_else_the_makers(model, logged, used, expected):
    assert rates(model, provider=logged) == expected
    assert PRICES.price(model, DAY, provider=logged).provider == used


@pytest.mark.parametrize("model", ["glm-5-mine", "someone/glm-5", "qwen/glm-5", "glm-5-fast"])
def test_lookalikes_are_unpriced(model):
    assert rates(model) is rates(model, provider="openrouter") is None


def test_imported_prices_keep_their_dates_and_tiers():
    assert rates("glm-5.3-flash", date(2026, 9, 9)) == (0.075, 0.015, 0.25)
    assert rates("glm-5.3-flash", date(2026, 9, 10)) == (0.15, 0.03, 0.5)
    assert rates("grok-4.5", prompt=199_999) == (2, 0.3, 6)
    assert rates("grok-4.5", prompt=200_000) == (4, 0.6, 12)
    assert PRICES.threshold("gpt-5.6-luna", DAY, provider="github-copilot") == 200_000
    assert datetime(2026, 11, 3, tzinfo=UTC) in PRICES.changes(["kimi-k2.5"])  # at OpenRouter


@pytest.mark.parametrize(
    ("model", "when", "expected"),
    [
        ("deepseek-v4-pro", "2026-08-16T15:59:59", 0.435),
        ("deepseek-v4-pro", "2026-08-16T16:00", 0.66),
        ("deepseek-v4-pro", "2026-08-22T02:00", 1.32),  # the last Saturday with peak hours
        ("deepseek-v4-pro", "2026-08-23T02:00", 0.66),
        ("deepseek-v4-pro", "2026-09-15T00:59:59", 0.66),
        ("deepseek-v4-pro", "2026-09-15T01:00", 1.32),
        ("deepseek-v4-pro", "2026-09-15T04:00", 0.66),
        ("deepseek-v4-pro[1m]", "2026-09-15T09:59", 1.32),
        ("deepseek-v4-pro", "2026-10-01T07:00", 0.66),  # a holiday
        ("deepseek-v4-flash", "2026-09-10T03:59", 0.44),
        ("deepseek-v4-flash", "2026-09-10T04:00", 0.15),
        ("deepseek-reasoner", "2025-06-01T00:30", 0.55),
        ("deepseek-reasoner", "2025-06-01T16:30", 0.135),
    ],
)
def test_a_price_changes_at_any_instant_and_by_the_hour(world, model, when, expected):
    world.write(reply(at=f"{when}{':00' * (len(when) < 17)}Z", model=model, i=10**6))
    assert world.totals()["cost_usd"] == expected


def test_every_way_of_adding_up_keeps_the_hours_apart(world):
    times = [f"2026-09-15T{hour:02}:30:00Z" for hour in range(24)]
    world.write(*(reply(at, at, model="deepseek-v4-pro", i=10**6) for at in times))
    expected = pytest.approx(7 * 1.32 + 17 * 0.66)
    for args in ("daily", "daily", "sessions", "usage --by prompt"):
        assert world.json(*args.split())["totals"]["cost_usd"] == expected
    assert world.json("report", "--redact")["recorded"]["totals"]["cost_usd"] == expected
    [row] = world.json("prices", "deepseek-v4-pro", "--date", "2026-09-15")["rows"]
    assert (row["input"], [one["input"] for one in row["by_hour"]]) == (0.66, [1.32])


def test_the_users_prices_have_instants_and_hours_too(world):
    world.write_prices(
        "[[models.claude-sonnet-4-6]]\nfrom = 2026-12-20T14:30:00+02:00\ninput = 5\n"
        "[[models.claude-sonnet-4-6]]\nfrom = 2026-12-20T12:30:00\ninput = 7\n"
        'hours = { utc = ["23:00-01:00"] }'
    )
    seconds = (1799, 1800, 11 * 3600, 13 * 3600 - 1, 13 * 3600)
    world.write(*(reply(str(at), at, i=10**6) for at in seconds))
    assert world.totals()["cost_usd"] == 3 + 5 + 7 + 7 + 5


@pytest.mark.parametrize(
    ("model", "provider", "speed", "expected"),
    [
        ("cline-pass/glm-5.2", "cline-pass", "", 1.4),
        ("opencode/claude-opus-5", "", "", 5),
        ("github-copilot/claude-opus-4.6", "", "", 5),
        ("k2p6", "kimi-for-coding", "", 0.95),
        ("k2p5", "", "", 0.6),
        ("k3", "", "", 3),
        ("kimi-code/k3-256k", "", "", 3),
        ("k3.1-pro[1m]", "", "", 2),
        ("qwen3.6-plus", "", "", 0.5),
        ("claude-opus-5-fast", "", "", 10),
        ("claude-opus-5-fast", "", "fast", 10),
        ("anthropic/claude-opus-5.5-fast[1m]", "openrouter", "", 8),
        ("claude-haiku-4-5-fast", "", "", None),
        ("gpt-5.5-fast", "", "", 12.5),
        ("grok-4-fast", "", "", 0.2),
        ("gpt-5.6", "", "priority", 10),
        ("gpt-5.6", "", "flex", 2.5),
        ("gpt-5-6-luna", "", "priority", 0.4),
        ("in.anthropic.claude-opus-5", "", "", 5.5),
        ("us-gov.anthropic.claude-opus-5", "", "", 6),
        ("gemini-2.5-pro", "google", "", 0.75),
        ("gemini-2.5-pro", "google-vertex", "", 1.25),
        ("vertex_ai/gemini-2.5-pro", "", "", 1.25),
        ("openai/gpt-oss-120b", "lmstudio", "priority", 0),
        ("ollama/qwen3-coder-plus", "", "", 0),
        ("anything:7b", "Ollama", "", 0),
        ("anything:cloud", "ollama", "", None),
        ("glm-5", "ollama-cloud", "", 1),
        ("glm-5-free", "opencode", "", 0),
        ("z-ai/glm-5:free", "openrouter", "", 0),
        ("big-pickle", "opencode", "", 0),
        ("big-pickle", "", "", None),
    ],
)
def test_the_price_of_input_for_an_id_as_it_is_logged(model, provider, speed, expected):
    found = PRICES.rates(model, DAY, speed=speed, provider=provider)
    assert (found and float(found.input)) == expected


@pytest.mark.parametrize(
    ("model", "note"),
    [("ollama/glm-5", "Run locally, and so free"), ("glm-5-free", "Offered free by its provider")],
)
def test_a_free_model_says_so(world, model, note):
    world.write(reply(model=model, i=1000))
    totals = world.totals()
    assert (totals["cost_usd"], totals["unpriced_responses"]) == (0, 0)
    assert f"{note}: {model}." in world.run("usage").stdout


def test_a_disputed_price_is_unpriced_and_not_replaced_by_the_makers():
    assert rates("gemini-4-argon") == (4, 0.2, 20)
    assert rates("gemini-4-argon", provider="github-copilot") is None
    assert "disagree" in PRICES.gap("gemini-4-argon", provider="github-copilot")


def test_prompts_in_tiers_that_we_cannot_hold_are_unpriced_until_the_user_prices_them(world):
    model = "qwen3-coder-plus"
    world.write(reply("a", model=model, i=32_000), reply("b", model=model, i=32_001))
    totals = world.totals()
    assert (totals["cost_usd"], totals["unpriced_responses"]) == (0.032, 1)
    world.write_prices(f"[models.{model}]\ninput = 2")
    assert world.totals()["cost_usd"] == 0.128002


def test_the_users_price_comes_before_any_providers_and_gains_no_imported_tier(world):
    world.write_prices('[models."grok-4.5"]\ninput = 7')
    own = load_prices(str(world.data / "prices.toml"))
    assert rates("x-ai/grok-4.5", DAY, 300_000, "openrouter", own) == (7, 0.3, 6)


def test_each_listed_id_is_found_in_its_own_makers_table():
    assert {prices[0].provider for prices in PRICES.models.values()} == {
        maker.id for maker in catalogue().makers
    }
    for model, prices in PRICES.models.items():
        for price in prices:
            assert price.hours or PRICES.price(model, price.since or date.min) == price, model


def test_other_makers_windows_are_litellms_largest_prompts():
    assert PRICES.window("openai/gpt-5-2025-08-07", DAY, 1000) == 272_000
    assert PRICES.window("k2p6", DAY, 1000) == 262_144
    assert PRICES.window("gpt-5", DAY, 272_001) is PRICES.window("mystery", DAY, 1) is None
