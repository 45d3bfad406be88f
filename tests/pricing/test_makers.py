"""The makers' facts, and what is read to answer a question about prices."""

import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from scripts.compile_prices import FOLDER, compiled
from tokenbook.pricing.load import load_prices
from tokenbook.pricing.shipped import written

PRICES = load_prices()


def test_the_compiled_files_equal_their_sources():
    found = {path.name: path.read_text("utf-8") for path in (FOLDER / "compiled").iterdir()}
    assert found == compiled(), "run `make compile-prices`"


@pytest.mark.parametrize(
    ("model", "maker", "family"),
    [
        ("us.anthropic.claude-opus-4-6-v1", "anthropic", "opus"),
        ("Sonnet", "anthropic", "sonnet"),
        ("claude-next", "anthropic", None),
        ("azure/gpt-5.5", "openai", "gpt"),
        ("o4-mini", "openai", None),
        ("models/gemini-2.5-pro", "google", "gemini"),
        ("openrouter/z-ai/glm-5", "zai", "glm"),
        ("devstral-2512", "mistral", "devstral"),
        ("mystery-o3", None, None),
        ("", None, None),
    ],
)
def test_maker_and_family(model, maker, family):
    assert (getattr(PRICES.maker(model), "id", None), PRICES.family(model)) == (maker, family)


@pytest.mark.parametrize(
    ("model", "least"),
    [
        ("claude-mythos-5-2", 512),
        ("claude-sonnet-5", 1024),
        ("claude-opus-4-20250514", 1024),
        ("claude-opus-4.7", 2048),
        ("claude-haiku-4-5-20251001", 4096),
        ("claude-3-5-haiku", None),
    ],
)
def test_claude_cache_rules(model, least):
    rule = PRICES.cache_rule(model)
    assert (rule.lifetimes, rule.can_choose_lifetime, rule.least_prefix) == (
        (300, 3600),
        True,
        least,
    )


def test_an_unknown_cache_rule_is_not_borrowed():
    assert PRICES.cache_rule("mystery") is None
    assert PRICES.cache_rule("gemini-2.5-pro").lifetimes == ()


def test_the_cache_rules_and_the_prices_agree_on_who_charges_for_writes():
    models = [
        model for maker in ("anthropic", "openai", "google") for model in written(maker).models
    ]
    ruled = {model: PRICES.cache_rule(model) for model in models}
    latest = {model: PRICES.models[model][0] for model in ruled}
    assert {model for model, rule in ruled.items() if rule.charges_writes} == {
        model for model, price in latest.items() if price.cache_write_5m > price.input
    }


def test_changes_are_those_of_the_models_asked_for(world):
    assert PRICES.changes(["claude-opus-4.6", "mystery"]) == [
        datetime(2026, 3, 13, tzinfo=UTC),
        datetime(2026, 6, 29, tzinfo=UTC),
    ]
    assert {date(2026, 3, 13), date(2025, 6, 10)} <= {one.date() for one in PRICES.changes()}
    world.write_prices("[models.claude-opus-5]\nfrom = 2027-02-03\ninput = 1")
    own = load_prices(str(world.data / "prices.toml"))
    assert own.changes(["claude-opus-5@20260101"]) == [datetime(2027, 2, 3, tzinfo=UTC)]


def test_the_fingerprint_follows_the_users_prices(world):
    def fingerprint(text):
        world.write_prices(text)
        return load_prices(str(world.data / "prices.toml")).fingerprint

    texts = [f"[models.claude-opus-5]\ninput = {rate}" for rate in (1, 2)]
    found = [fingerprint(text) for text in (*texts, "[web_search]\nper_thousand = 1")]
    assert len({PRICES.fingerprint, *found}) == 4
    assert fingerprint(texts[0] + " # a comment") == found[0]


def test_pricing_claude_reads_no_toml_and_no_other_makers_table():
    program = """
import datetime, sys
from tokenbook.pricing.load import load_prices
sys.addaudithook(lambda event, args: event == "open" and print(args[0]))
prices = load_prices()
assert prices.rates("claude-opus-5", datetime.date(2026, 12, 1))
prices.changes(["claude-opus-5"])
prices.changes()
assert "tomllib" not in sys.modules
"""
    opened = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    names = {Path(path).name for path in opened}
    assert names == {"makers.json", "anthropic.json", "changes.json"}
