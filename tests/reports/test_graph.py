import re

import pytest
from wcwidth import wcswidth

from tests.support import agents
from tests.support.lines import boundary, millis, reply
from tests.support.sampled import write_samples
from tests.support.status import state_file

TITLES = {
    "delta": ["Growth per response  Now: 8,000  Max: 26,000  Min: 0  Points: 11"],
    "cumulative": [
        "Context size  Now: 44,000  Max: 158,000  Min: 18,000  Points: 12  ▼ compaction"
    ],
    "io": ["Input tokens  Now: 5", "Output tokens  Now: 1,500  Max: 1,500  Min: 400"],
    "cache": ["Cache writes  Now: 7,995  Max: 25,995", "Cache reads  Now: 36,000  Max: 143,000"],
    "mi": ["Room score (1 = empty)  Now: 0.934  Max: 0.987  Min: 0.346"],
    "tps": ["Tokens a second  Now: 50.0  Max: 50.0  Min: 50.0  Points: 11"],
    "both": ["Context size", "Growth"],
    "all": [
        "Context",
        "Growth",
        "Input",
        "Output",
        "Cache w",
        "Cache r",
        "Room score",
        "Tokens a",
        "Cost so far",
    ],
}


@pytest.mark.parametrize("kind", TITLES)
def test_each_type(world, kind):
    write_samples(world)
    titles = [
        line for line in world.run("graph", "--type", kind).stdout.splitlines() if "Now:" in line
    ]
    assert [
        title[: len(start)] for title, start in zip(titles, TITLES[kind], strict=True)
    ] == TITLES[kind]


def test_bars_are_as_tall_as_their_values(world):
    world.write(*(reply(str(n), n, i=1, o=output) for n, output in enumerate((800, 400, 0, 150))))
    lines = (
        world.run("graph", "--type", "io").stdout.partition("Output tokens")[2].splitlines()[1:9]
    )
    columns = ["".join(line[7 + 6 * bar] for line in lines) for bar in range(4)]
    assert columns == ["████████", "    ████", "        ", "      ▄█"]
    assert [line[:6].strip() for line in lines] == ["800", "", "", "", "400", "", "", "0"]


@pytest.mark.parametrize("width", [30, 40, 80, 150])
def test_it_fits(world, width):
    write_samples(world)
    world.write(reply(i=1, model="mystery"))
    for session in ("3f2a", "s1"):
        lines = world.run("graph", session, "--type", "all", COLUMNS=str(width)).stdout.splitlines()
        assert [line for line in lines if wcswidth(line) > width] == []


@pytest.mark.parametrize(
    ("args", "env"), [(["--ascii"], {}), ([], {"LC_ALL": "C"}), ([], {"PYTHONIOENCODING": "ascii"})]
)
def test_the_ascii_fallback(world, args, env):
    write_samples(world)
    text = world.run("graph", "--type", "all", *args, **env).stdout
    assert text.isascii() and "####" in text and "?" not in text


def test_colour_can_be_switched_off(world):
    write_samples(world)
    assert "\x1b" in world.run("graph", color=True, TERM="xterm").stdout
    assert "\x1b" not in world.run("graph", "--no-color", color=True).stdout


def test_the_oldest_state_files_graph_their_sizes_and_nothing_else(world):
    state_file(world).write_text("1780000000,10000\n1780000300,25000\n1780000600,60000\n")
    text = world.run("graph", "--type", "all").stdout
    assert "Max: 60,000  Min: 10,000" in text and text.count("Unknown") == 7
    assert "Points: 2" in world.run("graph", "--type", "cumulative", "--minutes", "5").stdout


def test_a_read_keeps_the_cache_warm_for_the_lifetime_of_its_write(world, monkeypatch):
    hour = {"cache_creation": {"ephemeral_1h_input_tokens": 10}}
    for more, left in (({}, "4m 55s left"), (hour, "59m left")):
        user = world.other(left)
        user.write(reply("a", -900, w=10, more=more), reply("b", -5, r=10))
        monkeypatch.setattr("time.time_ns", lambda: millis(0) * 10**6)
        assert left in user.run("graph").stdout


@pytest.fixture
def two_models(world):
    """Sonnet's input is $3 a million, and Haiku's $1."""
    world.write(
        reply("a", 1, i=160_000),
        boundary(2, postTokens=9000),
        reply("b", 3, i=10_000, model="claude-haiku-4-5"),
        reply("c", 4, i=30_000),
    )


@pytest.mark.parametrize("command", ["graph", "export"])
def test_json_has_the_points_and_compactions(world, two_models, command):
    data = world.json(command)
    keys = ("response", "context_tokens", "growth_tokens", "cost_so_far_usd")
    assert [tuple(point[key] for key in keys) for point in data["points"]] == [
        (1, 160_000, None, 0.48),
        (2, 10_000, 0, 0.49),
        (3, 30_000, 20_000, 0.58),
    ]
    [one] = data["compaction_events"]
    keys = ("after_response", "tokens_before", "tokens_after", "is_late")
    assert [one[key] for key in keys] == [1, 160_000, 9000, True]
    assert data["summary"]["estimated_turns_left"] == 170_000 // 20_000
    assert data["summary"]["lines_added"] is None


def test_an_exports_json_has_its_findings(world, two_models):
    findings = world.json("export")["findings"]
    assert findings[0].startswith("3 responses cost ≥$0.5800 at list price.")
    assert any(one.startswith("1 compaction came late.") for one in findings)


def test_a_filter_keeps_only_its_points_and_the_whole_sessions_context(world, two_models):
    data = world.json("graph", "--where", "model=claude-haiku-4-5")
    [point] = data["points"]
    assert (point["context_tokens"], point["cost_so_far_usd"]) == (10_000, 0.01)
    assert (data["totals"]["cost_usd"], data["compaction_events"]) == (0.01, [])
    assert (data["context"]["tokens"], data["summary"]["estimated_turns_left"]) == (30_000, 8)
    assert "model claude-haiku-4-5" in " ".join(data["notes"])
    assert "No responses match" in world.run("graph", "--where", "model=other").stdout


def test_a_kind_of_token_that_is_not_logged_is_a_dash(world):
    world.write_at_home(agents.CHAT, agents.header(), agents.message(input=1000, output=10))
    assert re.search(r"Cache write:? +-", world.run("graph", "g1").stdout)


def test_another_agents_chart_marks_the_rebuilds_that_its_prompts_count(world):
    first, second = agents.count((20_000, 5_000, 10)), (21_000, 0, 10)
    missed = agents.count((41_000, 5_000, 20), second, at=9)
    world.write_at_home(agents.ROLLOUT, agents.meta(), agents.turn(), first, missed)
    session = agents.uuid7(0)
    assert [row["rebuilds"] for row in world.json("prompts", session)["rows"]] == [1]
    page = world.run("graph", session, "--type", "cumulative", "--format", "html").stdout
    assert page.count("Rebuild: ") == 1
