"""Every drawing of a figure has the mark that the figure has in a table."""

import re
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import pytest
from click import unstyle

from tests.support.lines import boundary, calling, reply, result
from tokenbook.present import cells
from tokenbook.present.blocks import cell_chart
from tokenbook.present.cells import ESTIMATE, LOWER_BOUND, usd
from tokenbook.present.formats import plain
from tokenbook.present.plot import plot

DAY = 86_400


@pytest.fixture
def doubtful(world):
    """Output costs $15 a million: $3 exactly, then at least $1.50, then a day with no price."""
    world.write(
        *(reply(f"a{n}", -2 * DAY + n, o=10_000) for n in range(20)),
        reply("b", -DAY, o=100_000, stop=None, cwd="/work/api", session="s2"),
        reply("c", 0, o=10, model="mystery", cwd="/work/lab", session="s3"),
    )
    return world


def figure_text(page, title):
    figure = next(one for one in page.split("<figure") if f"<strong>{title}</strong>" in one)
    return " ".join(unescape(re.sub("<[^>]*>", " ", figure.split("</figure>")[0])).split())


def test_a_saved_report_marks_its_bars_tooltips_and_shares(doubtful):
    page = doubtful.run("report", "--format", "html").stdout
    days = figure_text(page, "Cost by day")
    assert "2026-12-18 $3.00 2026-12-19 ≥$1.50 2026-12-20 unknown" in days
    assert "≥ At least" in days and "? Unknown" in days
    projects = figure_text(page, "Most expensive projects")
    assert "shop $3.00 ~67% api ≥$1.50 ~33% lab unpriced" in projects
    assert "≥$4.50 ~100% mystery unpriced" in figure_text(page, "Cost by Model")
    assert "Output ≥$4.50" in figure_text(page, "Cost by Kind of Token")


def test_markdown_says_what_mermaid_cannot_draw(doubtful):
    text = doubtful.run("report").stdout
    assert "At least: 2026-12-19. Unknown: 2026-12-20." in text
    assert '"api: ≥#36;1.50" : 1.5' in text and "Not drawn: lab (unpriced)." in text
    assert "The project shop was \\~67% of the cost." in text


def test_a_terminals_chart_has_the_marks_over_its_bars_and_in_its_title():
    costs = [usd(4), usd(2, LOWER_BOUND), usd(None), usd(1, ESTIMATE)]
    drawn = plot(cell_chart("Cost", list("abcd"), costs, "#000000", "USD"), 47, 7)
    assert [line.rstrip() for line in unstyle(drawn).split("\n")] == [
        "Cost  Now: ~$1.00  Max: $4.00  Min: ~$1.00",
        " $4.00┤█████",
        "      │█████   ≥",
        "      │█████ █████         ~",
        "    $0┤█████ █████   ?   █████",
        "      └┬──────┬──────┬───────┬─────────────────",
        "       a      b      c       d",
    ]


def test_threads_that_draw_at_once_each_get_their_own_chart():
    charts = [
        cell_chart("Cost", list("abc"), [usd(n), usd(2), usd(9 - n)], "#000000", "USD")
        for n in range(1, 9)
    ] * 20
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda one: plot(one, 80, 20), charts))
    assert together == [plot(one, 80, 20) for one in charts] and len(set(together)) == 8


def test_an_unfinished_output_is_marked_where_it_stands(world):
    world.write(reply("a", 1, i=10, o=700), reply("b", 2, i=10, o=30, stop=None))
    assert "Now: ≥30  Max: 700" in world.run("graph", "--type", "io").stdout
    timeline = world.run("export").stdout.split("## Interaction Timeline")[1]
    assert "| 700 |" in timeline and "| ≥30 |" in timeline


@pytest.mark.parametrize(
    ("parts", "total", "share"),
    [
        ([usd(1), usd(3)], "$4.00", "25%"),
        ([usd(1), usd(3, LOWER_BOUND)], "≥$4.00", "~25%"),
        ([usd(1), usd(None)], "≥$1.00", "~100%"),
        ([usd(1, ESTIMATE), usd(3, LOWER_BOUND)], "~$4.00", "~25%"),
        ([usd(None), usd(None)], "unknown", "unknown"),
    ],
)
def test_a_sum_and_a_share_keep_their_parts_doubts(parts, total, share):
    whole = cells.sum_of(parts)
    assert (plain(whole), plain(cells.share_of(parts[0], whole))) == (total, share)


def test_the_peak_context_counts_what_a_compaction_found(world):
    world.write(
        reply("a", 1, i=6_712),
        boundary(2, trigger="auto", preTokens=11_838, postTokens=900),
        reply("b", 3, i=1_000),
    )
    assert world.json("export")["summary"]["peak_context_tokens"] == 11_838
    assert "**Peak context, in tokens:** 11,838 (at a compaction" in world.run("export").stdout


def test_a_subagent_without_a_log_marks_every_view_of_its_session(world):
    told = {"agentId": "gone", "status": "completed"}
    world.write(
        reply("a", 1, i=10, o=100_000, message=calling("Agent")),
        result("done", at=2, toolUseResult=told),
        reply("b", 3, i=10, o=100_000),
    )
    chart = " ".join(world.run("graph", "--type", "cost").stdout.split())
    assert "Now: ≥$3.00" in chart and "Subagents 1 Subagent cost unknown" in chart
    for command, title in [("export", "Cost so far"), ("report", "Cost by day")]:
        page = world.run(command, "--format", "html").stdout
        assert "Highest: ≥$3.00" in figure_text(page, title)
        assert "Output ≥$3.00" in figure_text(page, "Cost by Kind of Token")
    assert "| 2026-12-20 | ≥$3.00 |" in world.run("overview", "--format", "markdown").stdout
