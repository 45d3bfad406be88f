"""A filter means its exact spelling if that exists, and otherwise ignores letter case."""

import pytest

from tests.support.lines import agent_reply, reply
from tests.support.repos import redacted

FIELDS = {"branch": "gitBranch", "skill": "attributionSkill", "agent": "attributionAgent"}


@pytest.mark.parametrize("key", [*FIELDS, "model"])
def test_an_exact_spelling_wins(world, key):
    field, make = FIELDS.get(key, key), agent_reply if key == "agent" else reply
    world.write(
        make("a", 1, o=1, **{field: "Fix"}),
        make("b", 90_000, o=2, session="s2", **{field: "fix"}),
    )
    for typed, output in (("Fix", 1), ("fix", 2), ("FIX", 3)):
        assert world.totals("--where", f"{key}={typed}")["output_tokens"] == output
        assert sum(redacted(world, "day", f"{key}={typed}").values()) == output
    # What the spelling means does not depend on the period or on other filters.
    for narrower in (("--since", "2026-12-21", "--until", "2026-12-21"), ("--session", "s2")):
        assert world.totals("--where", f"{key}=Fix", *narrower)["output_tokens"] == 0
        assert world.totals("--where", f"{key}=FIX", *narrower)["output_tokens"] == 2


def test_a_spelling_in_a_colleague_s_folder_changes_nothing(world):
    colleague = world.other("colleague")
    colleague.write(reply("a", o=1, attributionSkill="Fix"))
    world.write(reply("b", o=2, session="s2", attributionSkill="fix"))
    world.run("daily", "--claude-dir", colleague.claude)
    assert world.totals("--where", "skill=Fix")["output_tokens"] == 2
