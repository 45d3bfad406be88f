"""`prices import`. The lists have the published forms, with made-up models."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.lines import reply
from tokenbook.pricing.added import IMPORT_COMMAND
from tokenbook.pricing.load import load_prices

NEW = "claude-opus-9"


def litellm(provider, fresh, output, **more):
    rates = {"input_cost_per_token": fresh / 1e6, "output_cost_per_token": output / 1e6}
    return {"litellm_provider": provider, "mode": "chat", **rates, **more}


LITELLM = {
    "sample_spec": litellm("one of ...", 0, 0, mode="one of: chat, embedding"),
    NEW: litellm(
        "anthropic",
        7,
        35,
        cache_read_input_token_cost=7e-7,
        cache_creation_input_token_cost=8.75e-6,
        max_input_tokens=300_000,
        provider_specific_entry={"fast": 2.0},
    ),
    f"us.anthropic.{NEW}": litellm("bedrock_converse", 7.7, 38.5),
    "claude-sonnet-4-6": litellm("anthropic", 4, 15),
    "gpt-9": litellm(
        "openai",
        1,
        8,
        input_cost_per_token_above_272k_tokens=2e-6,
        output_cost_per_token_above_272k_tokens=12e-6,
        input_cost_per_token_flex=5e-7,
        output_cost_per_token_flex=4e-6,
    ),
    "deepseek/deepseek-v9": litellm(
        "deepseek",
        2,
        4,
        off_peak_pricing={
            "input_cost_per_token": 1e-6,
            "windows": [{"hours_utc": ["10:00-00:00"], "weekdays": [1, 2, 3, 4, 5]}],
        },
    ),
}


def seller(**costs):
    return {"models": {name: {"id": name, "cost": cost} for name, cost in costs.items()}}


MODELS_DEV = {
    "anthropic": seller(
        **{
            NEW: {"input": 7, "output": 35, "cache_read": 0.7, "cache_write": 8.75},
            "claude-sonnet-4-6": {"input": 4, "output": 15},
        }
    ),
    "a": seller(otter={"input": 1, "output": 2}, **{"lab/heron": {"input": 1, "output": 2}}),
    "b": seller(otter={"input": 1, "output": 2}, heron={"input": 3, "output": 4}),
    "c": seller(otter={"input": 5, "output": 6}, stoat={"input": 8, "output": 8}),
    "d": seller(**{"c/stoat": {"input": 9, "output": 9}}),
    "a-plan": seller(otter={"input": 0, "output": 0}, wren={"input": 0, "output": 0}),
}


def imported(world, document, code=0):
    text = document if isinstance(document, str | bytes) else json.dumps(document)
    return world.run("prices", "import", "-", stdin=text, code=code)


def input_rate(world, model, when=datetime(2026, 12, 21, 9, tzinfo=UTC), **given):
    found = load_prices(str(world.data / "prices.toml")).rates(model, when, **given)
    return found and float(found.input)


@pytest.mark.parametrize(("document", "name"), [(LITELLM, "LiteLLM"), (MODELS_DEV, "models.dev")])
def test_a_list_fills_only_gaps_and_shows_where_it_disagrees(world, document, name):
    hour = {"cache_creation": {"ephemeral_1h_input_tokens": 10**6}}
    new = reply("a", model=f"{NEW}-20270101", i=10**6, r=10**6, w=2 * 10**6, o=10**6, more=hour)
    world.write(new, reply("b", i=10**6), reply("c", model="mystery", i=1))
    assert IMPORT_COMMAND in world.run("usage").stdout

    said = imported(world, document).stdout
    assert "claude-sonnet-4-6 at anthropic: input 3 against 4" in said
    assert f"Now priced in your history: {NEW}-20270101.\nStill unpriced: mystery." in said
    for totals in (world.totals(), world.json("report", "--redact")["recorded"]["totals"]):
        assert totals["cost_usd"] == 7 + 0.7 + 8.75 + 14 + 35 + 3
    [row] = world.json("prices", NEW)["rows"]
    assert row["source"].startswith(f"{name}, imported 20")
    assert f"anthropic ({name}, imported" in " ".join(world.run("usage").stdout.split())

    world.write_prices(f"[models.{NEW}]\n" + "\n".join(f"{key} = 1" for key in list(row)[1:6]))
    assert world.totals()["cost_usd"] == 5 + 3


def test_regions_tiers_and_hours_come_along(world):
    imported(world, LITELLM)
    assert load_prices(str(world.data / "prices.toml")).window(NEW, datetime.now(UTC), 1) == 300_000
    assert input_rate(world, f"us.anthropic.{NEW}") == 7.7
    assert input_rate(world, f"eu.anthropic.{NEW}") is None
    assert input_rate(world, NEW, speed="fast") == input_rate(world, f"{NEW}-fast") == 14
    assert input_rate(world, "gpt-9", prompt=272_001) == 2
    assert input_rate(world, "gpt-9", speed="flex") == 0.5
    assert input_rate(world, "gpt-9", speed="priority") is None
    assert input_rate(world, "deepseek-v9") == 2
    assert input_rate(world, "deepseek-v9", datetime(2026, 12, 21, 23, tzinfo=UTC)) == 1


def test_the_logged_sellers_price_else_most_sellers_and_never_a_plans_zero(world):
    imported(world, LITELLM)
    imported(world, MODELS_DEV)
    assert input_rate(world, "otter", provider="c") == input_rate(world, "c/otter") == 5
    assert input_rate(world, "otter") == input_rate(world, "otter", provider="a-plan") == 1
    assert input_rate(world, "lab/heron", provider="b") == 3
    assert input_rate(world, "heron") is input_rate(world, "wren") is None
    assert input_rate(world, "stoat") == 8  # its maker's
    assert input_rate(world, "gpt-9") == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_a_shell_saves_it(world, tmp_path, encoding):
    (path := tmp_path / "api.json").write_text(
        json.dumps(MODELS_DEV, indent=1), encoding, None, "\r\n"
    )
    world.run("prices", "import", path)
    assert input_rate(world, NEW) == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("<html>Not found</html>", "not a price list in JSON"),
        (json.dumps(LITELLM)[:-9], "not a price list in JSON"),
        ("[" * 10**5, "not a price list in JSON"),
        ("[]", "neither LiteLLM's"),
        ('{"error": {"code": 404}}', "neither LiteLLM's"),
        *(
            (json.dumps({"a": seller(otter={"input": rate, "output": 1})}), "such as that of otter")
            for rate in (-1, 1e9, "free", [1], True, float("nan"))
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_and_changes_nothing(world, text, cause):
    imported(world, MODELS_DEV)
    before = (world.data / "imported-prices.json").read_bytes()
    refusal = imported(world, text, code=1).stderr
    assert cause in refusal and "Nothing was changed" in refusal
    assert (world.data / "imported-prices.json").read_bytes() == before


def test_one_bad_entry_is_named_and_the_rest_is_used(world):
    result = imported(world, LITELLM | {"odd": litellm("openai", -1, 1)})
    assert "1 unusable price, such as odd" in result.stderr
    assert (input_rate(world, "odd"), input_rate(world, NEW)) == (None, 7)
