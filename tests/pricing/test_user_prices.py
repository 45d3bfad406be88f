import pytest

from tests.support.lines import reply

NEW_MODEL = """# our own rates
[models."local-1.5"]
input = 1
output = 2.5
cache_write_5m = 0
cache_write_1h = 0
cache_read = 0
"""


@pytest.mark.parametrize(
    "text",
    [
        NEW_MODEL.encode(),
        b"\xef\xbb\xbf" + NEW_MODEL.replace("\n", "\r\n").encode(),
        NEW_MODEL.upper().encode(),
        NEW_MODEL.replace("our", "café").encode("latin-1"),
        NEW_MODEL.replace("2.5\n", '"2.5"  # quoted\n').encode(),
    ],
    ids=["clean", "bom and crlf", "capitals", "latin-1 comment", "quoted"],
)
def test_a_new_price_corrects_history(world, text):
    world.write(reply(model="Local-1.5", i=1000, o=1000))
    assert world.totals()["cost_usd"] is None
    world.path().unlink()
    world.write_prices(text)
    assert world.totals()["cost_usd"] == 0.0035
    assert world.json("prices", "local-1.5")["rows"][0]["source"] == "prices.toml"


def test_an_override_keeps_what_it_leaves_out_and_covers_every_spelling(world):
    world.write_prices("[models.claude-opus-5-6]\ninput = 1\n[web_search]\nper_thousand = 5")
    more = {"speed": "fast", "server_tool_use": {"web_search_requests": 2}}
    world.write(reply(model="claude-opus-5-6@20261201", i=1000, o=1000, more=more))
    assert world.totals()["cost_usd"] == 0.052  # 2 x (0.001 + 0.02) + 0.01


def test_dated_overrides_leave_other_days_at_the_shipped_price(world):
    world.write_prices(
        "[[models.claude-sonnet-4-6]]\nfrom = 2026-12-21\ninput = 10\n"
        '[[models.claude-sonnet-4-6]]\nfrom = "2026-12-22"\nbefore = 2026-12-23\ninput = 20\n'
    )
    world.write(*(reply(str(day), day * 86_400, i=1000) for day in range(4)))
    assert list(world.by("day", measure="cost_usd").values()) == [0.003, 0.01, 0.02, 0.01]
    assert (
        world.json("prices", "claude-sonnet-4-6", "--date", "2026-12-22")["rows"][0]["input"] == 20
    )


def test_a_price_for_a_regional_spelling_is_taken_as_it_is(world):
    world.write_prices('[models."us.anthropic.claude-opus-4-6-v1"]\ninput = 7')
    world.write(reply(model="us.anthropic.claude-opus-4-6-v1", i=1000))
    assert world.totals()["cost_usd"] == 0.007


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NEW_MODEL.replace("2.5\n", "2,5\n"), "line 4"),
        (NEW_MODEL.replace("input = 1", "input = -1"), "-1 is not a number from 0"),
        (NEW_MODEL.replace("input = 1", "input = nan"), "NaN is not a number from 0"),
        (NEW_MODEL.replace("input = 1", 'input = "$1"'), "`input`"),
        (NEW_MODEL.replace("input = 1", "inptu = 1"), "`inptu`"),
        (NEW_MODEL.replace("cache_read = 0", ""), "needs all of"),
        (NEW_MODEL.replace('"local-1.5"', "local-1.5"), "needs quotes"),
        (NEW_MODEL.replace("models.", ""), '[models."its-id"]'),
        (NEW_MODEL + "from = 2026-02-01\nbefore = 2026-01-01", "earlier than"),
        ("models = 3", "table"),
        (NEW_MODEL.replace("2.5\n", f"1e{'9' * 25}\n"), "exponent"),
        (NEW_MODEL.replace("input = ", "input =\u00a0"), "no-break"),
        (NEW_MODEL.replace('"local-1.5"', "“local”"), "straight quotes"),
        (f"```toml\n{NEW_MODEL}```", "remove the ``` lines"),
        (NEW_MODEL.encode("utf-16"), "save the file as UTF-8"),
        ("a." * 150 + "a = 1", "nested too deeply"),
        ("a." * 400_000 + "a = 2", "nested too deeply"),
        (NEW_MODEL + 'aliases = ["claude-opus-4-6"]\n[models.claude-opus-4-6]', "two prices"),
        ("#" * 2_000_000, "limit"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mistake_is_named_and_nothing_is_priced_by_guess(world, text, cause):
    world.write(reply(i=1))
    world.write_prices(text)
    run = world.run("daily", code=1)
    assert run.stdout == ""
    assert "prices.toml" in run.stderr and cause in run.stderr


def test_an_alias_and_an_entry_of_its_own_each_keep_their_days(world):
    world.write_prices(
        f'[models."claude-opus-4-6 "]\nfrom = 2026-12-21\ninput = 7\n'
        f'{NEW_MODEL}aliases = ["claude-opus-4-6"]'
    )
    world.write(*(reply(str(n), n * 86_400, model="claude-opus-4-6", i=1000) for n in range(2)))
    assert list(world.by("day", measure="cost_usd").values()) == [0.001, 0.007]


def test_every_shipped_price_has_a_source(world):
    sources = {row["source"] for row in world.json("prices")["rows"]}
    assert sources and not sources & {"", "anthropic.toml", "openai.toml", "google.toml"}
