"""The sections on what the money bought, and on a team."""

import click
import pytest

from tests.support.git import Repo, commits
from tests.support.lines import agent_reply, reply
from tests.support.repos import clone, work, write
from tokenbook.analysis.people import team
from tokenbook.engine.book.query import typed_query
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.present.media import drawn
from tokenbook.reports.parts.outcomes import outcome_blocks, outcome_data, outcomes
from tokenbook.reports.parts.people import people_blocks, people_data

DOLLARS_3 = 200_000  # output tokens


def asked(compute, data, blocks, **options):
    with open_book(user_workspace(), typed_query(0, **options)) as book:
        found = compute(book)
    return found and (data(found), click.unstyle(drawn(blocks(found), "table", 100, 24)))


def test_cost_by_outcome_and_the_median_of_merged_pull_requests(world):
    shop = Repo.new(world.home / "shop")
    write(world, work("talk", 20 * DOLLARS_3, shop.path))
    assert asked(outcomes, outcome_data, outcome_blocks) is None
    write(world, work("earlier", DOLLARS_3, shop.path, "fix-3", at=-86_400))
    for number in (1, 2, 3, 5, 10, 18):
        shop.git("switch", "-c", f"fix-{number}", "main")
        commits(world, shop, number * DOLLARS_3, f"file-{number}")
        if number < 18:
            shop.squash(f"fix-{number}", f"A fix (#{number})")
    world.run("sync")
    period = {"since": "2026-12-20", "until": "2026-12-20"}
    data, text = asked(outcomes, outcome_data, outcome_blocks, **period)
    costs = [(row["outcome"], row["cost_usd"]) for row in data["rows"]]
    assert costs == [("merged", 63), ("unmerged", 54), ("no commit", 60)]
    # They cost $3, $6, $12, $15 and $30. The third had $3 of work on the day before.
    assert "$12.00  the median of 5; the middle half cost $6.00 to $15.00" in text
    assert data["merged_pull_requests"]["most_usd"] == 30
    assert not any(word in text.lower() for word in ("abandon", "waste"))
    assert asked(outcomes, outcome_data, outcome_blocks, redact=True, **period)[1] == text


def test_why_each_person_differs_from_the_median(world):
    habits = {"ann": {}, "bob": {}, "cy": {}, "di": {"model": "claude-opus-4-6"}}
    habits |= {"ed": {"r": 150_000}, "flo": {}, "gus": {}, "hal": {"model": "claude-haiku-4-5"}}
    for name, habit in habits.items():
        user = world.other(name)
        usual = {"session": name, "cwd": str(clone(user.home / "shop")), "r": 50_000}
        lines = [reply(f"{name}{n}", n, **usual | habit) for n in range(10)]
        if name == "flo":
            lines += [agent_reply(f"sub{n}", n, **usual) for n in range(10)]
        if name == "gus":  # after a pause of two hours
            lines[-1] = reply("cold", 7200, **usual | {"r": 0, "w": 50_000})
        user.write(*lines)
        world.run("merge", user.dump("--team", "--person", name))
        assert name != "ann" or asked(team, people_data, people_blocks) is None
    data, text = asked(team, people_data, people_blocks)
    assert [row["person"] for row in data["rows"]] == list(habits)
    # Per response they pay, in cents: 1.5 three times, 2.5, 4.5, 3, 3.225 and 0.5.
    assert data["median"]["usd_per_main_response"] == pytest.approx(0.02)
    causes = {row["person"]: row["causes"] for row in data["rows"] if row["times_median"]}
    assert causes.items() >= {"ed": ["context"], "flo": ["subagents"], "gus": ["rebuilds"]}.items()
    assert causes["hal"] == ["model"]
    assert [repo["repo"] for repo in data["rows"][0]["repos"]] == ["acme/shop"]
    assert "subagents are 50% of the cost against 0%" in text
    hidden = asked(team, people_data, people_blocks, redact=True)[1]
    assert not any(word in hidden for word in ("acme", "flo", "gus"))
    document = world.run("report").stdout
    assert "in 1 repo" in document and "| Session | Person |" in document
    assert "| project-" not in document.partition("## Do the logs")[0]
