"""The figures that docs/start.md quotes are those that its commands print."""

import re
import shlex

import pytest

from tests.support.world import CHECKOUT

PAGE = (CHECKOUT / "docs" / "start.md").read_text(encoding="utf-8")
QUOTED = re.findall(
    r"^```sh\ntokenbook demo (.*)\n```\n(?:(?!```)[\s\S])*```text\n([^`]*)```", PAGE, re.M
)


def unwrapped(text):
    return " ".join(text.split())


def test_every_quoted_output_is_tested():
    assert len(QUOTED) == PAGE.count("```text") == 4


@pytest.mark.parametrize(("command", "quote"), QUOTED, ids=[command for command, _ in QUOTED])
def test_the_demo_prints_what_is_quoted(demo, command, quote):
    """A line of three dots stands for what the page leaves out."""
    output = unwrapped(demo.run(*shlex.split(command), COLUMNS="100").stdout)
    for part in map(unwrapped, quote.split("\n...\n")):
        assert part in output
        output = output.partition(part)[2]


@pytest.mark.parametrize("since", ["30d", "700h"])
def test_suggested_commands_keep_the_period_as_it_was_typed(demo, since):
    advice = unwrapped(demo.run("advise", "--detail", "--since", since).stdout)
    assert f"Measure it: tokenbook trial init --advice compact_at --since {since} " in advice
    assert f"Make the change: tokenbook apply compact_at --since {since} " in advice
