import csv
import io
import re

import pytest
from wcwidth import wcswidth

from tests.support.lines import agent_reply, reply
from tests.support.world import posix_only

REPORTS = [
    ["session"],
    ["daily"],
    ["sessions"],
    ["projects"],
    ["models"],
    ["usage", "--by", "day,project,model,branch"],
    ["prices"],
    ["audit"],
    ["context"],
    ["limits"],
    ["blocks"],
]
HOSTILE = '=a|b"<script>[red]*x*\x1b[31m\n\x9b\u202e'


def heavy_history(world):
    for n in range(40):
        fields = {
            "session": f"{n:08}-0000-4000-8000-000000000000",
            "cwd": f"/work/日本語のとても長いプロジェクトの名前-{n % 3}",
            "model": "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "stop": None,
            **dict.fromkeys("iowr", 99_999_999),
        }
        title = {"type": "ai-title", "aiTitle": "🚀 a long title " * 9}
        lines = [reply(f"m{n}", n * 40_000, **fields), agent_reply(f"s{n}", **fields), title]
        world.write(*lines, name=f"{n}.jsonl")


@pytest.mark.parametrize("width", [40, 80, 200])
def test_every_report_fits_the_terminal(world, width):
    heavy_history(world)
    for report in REPORTS:
        lines = world.run(*report, COLUMNS=str(width)).stdout.splitlines()
        assert max(map(wcswidth, lines)) <= width, report
        assert not [line for line in lines if re.search(r"\$[\d,.]*…", line)]
        if width >= 80 and report != ["audit"]:  # with no counters, it is one sentence
            assert any(line.startswith("───") for line in lines), report


def test_a_table_shows_exact_figures_a_bar_and_the_basis_of_its_costs(world):
    world.write(reply(i=1234, o=56_789, w=200_000, r=1_800_000))
    text = world.run("daily").stdout
    row = next(line for line in text.splitlines() if line.startswith("2026"))
    figures = [
        "2026-12-20",
        "1",
        "1,234",
        "56,789",
        "200,000",
        "1,800,000",
        "90%",
        "████░",
        "$2.15",
    ]
    assert row.split() == figures
    assert "Costs are at list price" in text and "means at least" not in text


@pytest.mark.parametrize("form", ["table", "markdown", "json"])
def test_a_lower_bound_is_said(world, form):
    world.write(reply(o=3, stop=None))
    for report in ("daily", "session"):
        assert "means at least" in world.run(report, "--format", form).stdout


def test_a_tiny_cost_is_not_shown_as_nothing(world):
    world.write(reply("a", 0, i=1), reply("b", 86_400, o=1_000_000))
    assert "<$0.01" in world.run("daily").stdout


def test_csv_has_the_json_rows(world):
    world.write(reply("a", i=1000, r=1000), reply("b", 86_400, o=1, model="mystery"))
    rows = list(csv.DictReader(io.StringIO(world.run("daily", "--format", "csv").stdout)))
    assert [(row["day"], row["cache_hit_rate"], row["cost_usd"]) for row in rows] == [
        ("2026-12-20", "0.5", "0.0033"),
        ("2026-12-21", "", ""),
    ]


@pytest.mark.parametrize("form", ["table", "markdown", "csv", "json"])
def test_no_control_character_reaches_the_terminal(world, form):
    names = dict.fromkeys(("cwd", "gitBranch", "model", "session"), HOSTILE)
    world.write(reply(**names), {"type": "ai-title", "aiTitle": HOSTILE})
    world.write(b"bad\n", name="b\u202ead.jsonl")
    for report in REPORTS:
        run = world.run(*report, "--format", form, color=True, NO_COLOR="1", COLUMNS="200")
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", run.output)
    assert world.by("branch") == {HOSTILE: 0}


def test_names_stay_text_in_markdown_and_spreadsheets(world):
    world.write(reply(gitBranch=HOSTILE))
    markdown = world.run("usage", "--by", "branch", "--format", "markdown").stdout
    assert r'| =a\|b"&lt;script&gt;\[red\]\*x\*?\[31m??? | 1 |' in markdown
    text = world.run("usage", "--by", "branch", "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(text)))[1][0].startswith("'=a|b")


def test_colour_is_for_terminals_that_want_it(world):
    world.write(reply(o=1))
    assert "\x1b[" in world.run("daily", color=True, TERM="xterm").stdout
    assert "\x1b[" not in world.run("daily", color=True, NO_COLOR="1").stdout
    assert "\x1b[" not in world.run("daily").stdout


@posix_only
def test_a_closed_pipe_is_no_error_message(world):
    heavy_history(world)
    process = world.start("sessions", "--json")
    process.stdout.close()
    assert process.stderr.read() == b""
    process.wait(60)


def test_a_page_without_a_heading_is_titled_by_its_command(world):
    world.write(reply(o=5))
    assert "<title>tokenbook limits</title>" in world.run("limits", "--format", "html").stdout


def test_a_narrow_table_gives_up_its_bars_before_it_cuts_a_name(world):
    world.write(reply(model="claude-sonnet-4-5", i=81, o=1221, w=6021, r=369_000))
    narrow, wide = (world.run("models", COLUMNS=width).stdout for width in ("62", "100"))
    assert "claude-sonnet-4-5" in narrow and "█" not in narrow and "───" in narrow
    assert "█" in wide
