"""`overview`. Each reply here has only output, at $15 a million tokens."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.lines import reply
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.reports.answer import ask
from tokenbook.reports.registry import report_named


def at(day, clock="12:00"):
    return f"2026-{day}T{clock}:00Z"


def overview(now, **given):
    time = int(datetime.fromisoformat(now).timestamp() * 1000)
    return ask(user_workspace().changed(clock=lambda: time), report_named("overview"), given).data()


@pytest.fixture
def history(world):
    days = {"09-01": 1, "10-01": 2, "10-31": 4, "11-01": 8, "11-10": 16, "11-20": 32, "12-01": 64}
    world.write(*(reply(day, at(day), o=1000 * size) for day, size in days.items()))


@pytest.mark.parametrize(
    ("given", "now", "thousands", "before"),
    [
        ({"since": "2026-11", "until": "2026-11"}, at("12-10"), 56, 6),  # October has 31 days
        ({"since": "2026-12"}, at("12-10", "13:00"), 64, 24),  # November, as far as the 10th
        ({"since": "2026-12"}, at("12-10", "11:00"), 64, 8),
        ({"since": "2026-11-11", "until": "2026-11-20"}, at("12-10"), 32, 24),
        ({}, at("12-05"), 112, 12),
    ],
)
def test_the_period_before(history, given, now, thousands, before):
    data = overview(now, **given)
    assert data["totals"]["output_tokens"] == 1000 * thousands
    assert data["before"]["output_tokens"] == 1000 * before
    assert data["cost_change"] == pytest.approx(thousands / before - 1)


def test_a_history_that_began_too_late_is_not_compared(history):
    data = overview(at("12-10"), since="2026-10-01")
    assert data["before"]["is_covered"] is False and data["cost_change"] is None


def test_an_unpriced_response_makes_the_change_unknown(world, history):
    world.append(reply("x", at("12-02"), o=5, model="mystery"))
    data = overview(at("12-05"))
    assert data["cost_change"] is None
    assert data["series"][1]["costs_usd"] == [0, 0, 0, None]


def test_an_old_history_is_shown_whole_by_week(world, history):
    world.append(reply("x", at("08-01"), o=1000))
    data = overview("2027-06-01T00:00:00Z")
    assert (data["totals"]["output_tokens"], data["step"]) == (128_000, "week")
    assert [one["output_tokens"] for one in data["periods"]][3] == 12_000  # a Saturday and Sunday
    assert data["before"] is None and "all the history" in data["notes"][0]


def test_small_series_are_taken_together(world):
    world.write(*(reply(str(n), n, o=1000 * n, gitBranch=f"b{n}") for n in range(1, 9)))
    series = world.json("overview", "--by", "branch", "--all")["series"]
    assert [one["value"] for one in series] == ["b8", "b7", "b6", "b5", "b4", None]
    assert (series[-1]["others"], series[-1]["costs_usd"]) == (3, [0.09])
    assert "3 others" in world.run("overview", "--by", "branch", "--all").stdout


def test_a_running_session_has_its_whole_cost(world):
    def ago(minutes):
        return (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()

    world.write(reply("a", ago(3000), o=1000), reply("b", ago(2), o=1000, r=50_000))
    world.write(reply("c", ago(20), o=9, session="s2"), name="s2.jsonl")
    [one] = world.json("overview", "--since", "1h")["running"]
    assert (one["session"], one["cost_usd"], one["context_tokens"]) == ("s1", 0.045, 50_000)


def test_an_empty_period_before_is_not_given_figures(world, history):
    shown = world.run("overview", "--since", "2026-11-10", "--until", "2026-11-12").stdout
    assert "no responses in the period before" in shown and "unknown in" not in shown


def test_a_billed_amount_is_labelled_and_currencies_are_not_added(world):
    world.write(reply("old", at("10-01"), o=10**6), reply("a", at("11-02"), o=2 * 10**6))
    acme = reply("b", at("11-03"), o=4 * 10**6, cwd="/work/acme", session="s2")
    world.write(acme, name="s2.jsonl")
    config = 'currency = "EUR"\n[groups.acme]\npaths = ["/work/acme"]\ncurrency = "JPY"\n'
    config += '[rates]\nJPY = 100\nEUR."2026-11" = 0.5\n'

    period = ("--since", "2026-11", "--until", "2026-11")

    def said():
        return " ".join(world.run("overview", *period, "--by", "group").stdout.split())

    world.write_config(config + 'EUR."2026-10" = 1')
    text = said()
    assert "Billed €45.00 +200% against €15.00 in the period before List cost $90.00 +500%" in text
    assert "$60.00 ¥6,000" in text and "$30.00 €15.00" in text
    assert (
        "List cost by day and model" in world.run("overview", *period, "--format=markdown").stdout
    )
    world.write_config(config)
    assert "Billed €45.00 no exchange rate in the period before" in said()
