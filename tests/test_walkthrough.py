"""The figures that docs/walkthrough.md quotes are those that its commands print."""

import re
import shlex

import pytest

from tests.support.world import CHECKOUT

PAGE = (CHECKOUT / "docs" / "walkthrough.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.M | re.S)
QUOTED = re.findall(r"^```sh\n(tokenbook demo .*)\n```\n[^`]*```text\n([^`]*)```", PAGE, re.M)


def unwrapped(text):
    return " ".join(text.split())


def printed(world, command, **env):
    return unwrapped(world.run(*shlex.split(command)[1:], COLUMNS="100", **env).stdout)


def assert_quotes(quote, output):
    """A line of three dots stands for what the page leaves out."""
    for part in map(unwrapped, quote.split("\n...\n")):
        assert part in output
        output = output.partition(part)[2]


def test_every_quoted_output_is_tested():
    assert (len(QUOTED), sum(language == "text" for language, _ in BLOCKS)) == (3, 3 + 2)


@pytest.mark.parametrize(("command", "quote"), QUOTED, ids=[command for command, _ in QUOTED])
def test_the_demo_prints_what_is_quoted(world, command, quote):
    assert_quotes(quote, printed(world, command))


def test_the_sessions_are_as_described(world):
    found = world.json(*shlex.split(BLOCKS[0][1])[1:], TZ="Pacific/Auckland")
    rows, totals = found["rows"], found["totals"]
    count = len(rows) + found["rows_left_out"]
    costs = [f"${row['cost_usd']:.2f}" for row in rows]
    assert (
        f"There are {count} sessions, which cost ${totals['cost_usd']:.2f} at list price."
        f" Four of them cost more than all the others together: {', '.join(costs[:3])} and"
        f" {costs[3]}. Each of the four has over 250 responses, and the average session has"
        f" {totals['responses'] / count:.0f}."
    ) in unwrapped(PAGE)
    assert sum(row["cost_usd"] for row in rows) > totals["cost_usd"] / 2
    assert all(row["responses"] > 250 for row in rows)


def test_the_made_up_trial_is_a_saving_until_a_run_fails(world):
    (_, rows), (_, command), (_, saving), (_, failure) = BLOCKS[-4:]
    results = world.home / "trial.results.csv"
    failed = rows.removesuffix("true\n") + "false\n"
    for text, quote, is_saving in ((rows, saving, True), (failed, failure, False)):
        results.write_text(text)
        assert_quotes(quote, printed(world, command))
        [comparison] = world.json("trial", "report", results)["comparisons"]
        assert comparison["is_saving"] is is_saving


def test_it_says_what_only_a_trial_shows():
    assert "Only a trial shows that a change saved money and still did the work." in PAGE


@pytest.mark.parametrize("since", ["30d", "700h"])
def test_suggested_commands_keep_the_period_as_it_was_typed(world, since):
    advice = printed(world, f"tokenbook demo advise --since {since}")
    assert f"Measure it: tokenbook trial init --advice compact_at --since {since} " in advice
