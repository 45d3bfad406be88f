"""Other makers' models, and resellers. Rates are read by hand from genai-prices and litellm."""

from datetime import date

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


@pytest.mark.parametrize("model", ["glm-5-mine", "someone/glm-5", "qwen/glm-5", "z-ai/glm-5:free"])
def test_lookalikes_are_unpriced(model):
    assert rates(model) is rates(model, provider="openrouter") is None


def test_imported_prices_keep_their_dates_and_tiers():
    assert rates("glm-5.3-flash", date(2026, 9, 9)) == (0.075, 0.015, 0.25)
    assert rates("glm-5.3-flash", date(2026, 9, 10)) == (0.15, 0.03, 0.5)
    assert rates("grok-4.5", prompt=199_999) == (2, 0.3, 6)
    assert rates("grok-4.5", prompt=200_000) == (4, 0.6, 12)
    assert PRICES.threshold("gpt-5.6-luna", DAY, provider="github-copilot") == 200_000
    assert date(2026, 11, 3) in PRICES.change_days(["kimi-k2.5"])  # at OpenRouter


def test_prices_by_the_hour_are_unpriced():
    assert rates("deepseek-v4-pro", date(2026, 8, 16)) == (0.435, 0.003625, 0.87)
    assert rates("deepseek-v4-pro", date(2026, 8, 17)) is rates("deepseek-chat") is None
    assert "time of day" in PRICES.gap("deepseek-chat")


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
            assert PRICES.price(model, price.since or date.min) == price, model
