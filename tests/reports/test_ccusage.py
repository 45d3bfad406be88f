"""ccusage's flags, in our formats and in its own. e2e/test_ccusage.py runs the real one."""

import csv
import json
import time

import pytest

from tests.support import ccusage, lines
from tests.support.ccusage import comparable, differences
from tests.support.lines import reply
from tests.support.world import DATA

HOUR, DAY = 3600, 86400
HAIKU = "claude-haiku-4-5"  # $5 for a million tokens of output, where the default model takes $15
CODEX_LOG = ".codex/sessions/2026/12/20/rollout-2026-12-20T12-00-00-c1.jsonl"


@pytest.fixture(autouse=True)
def history(world, monkeypatch):
    """Noon on Sunday 20 December is time 0, and it is now 14:00 on that day."""
    monkeypatch.setattr(time, "time_ns", lambda: lines.millis(2 * HOUR) * 10**6)
    world.write(
        reply("a", -20 * DAY, o=4000),
        reply("b", -DAY, o=1000),
        reply("c", 600, i=500, o=2000, r=2500),
    )
    other = {"session": "s2", "cwd": "/work/my.blog"}
    world.write(reply("d", 1800, o=1000, model=HAIKU, **other), name="s2.jsonl")


def as_ccusage(world, *words):
    return json.loads(world.run(*words, "--format", "ccusage").stdout)


def column(rows, *keys):
    return [row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys) for row in rows]


def write_codex(world, at):
    counts = {"input_tokens": 70, "cached_input_tokens": 0, "output_tokens": 7, "total_tokens": 77}
    info = {"total_token_usage": counts, "last_token_usage": counts}
    records = [
        ("session_meta", {"id": "c1", "cwd": "/work/shop"}),
        ("turn_context", {"model": "gpt-5", "cwd": "/work/shop"}),
        ("event_msg", {"type": "token_count", "info": info}),
    ]
    stamp = lines.stamp(at)
    world.write_at_home(
        CODEX_LOG, *({"timestamp": stamp, "type": kind, "payload": one} for kind, one in records)
    )


@pytest.mark.parametrize("name", ccusage.RECORDED_SAMPLES)
def test_it_equals_what_ccusage_printed(world, monkeypatch, name):
    monkeypatch.setattr(time, "time_ns", lambda: lines.millis(30 * DAY) * 10**6)
    answers = ccusage.recorded(name)
    assert set(ccusage.questions([])) < set(answers)
    for question, answer in answers.items():
        mine = ccusage.ours(world, DATA / "client" / name, question)
        assert not differences(comparable(answer), comparable(mine), question)


def test_the_comparison_sees_a_wrong_value_a_missing_key_and_another_order():
    rows = [{"date": "a", "cost": 1.0}, {"date": "b", "cost": 2.0}]
    assert differences(rows, [rows[0], {"date": "b", "cost": 2.000001}])
    assert differences(rows, [rows[0], {"date": "b"}])
    assert differences(rows, rows[::-1]) and differences(rows, rows[:1])


@pytest.mark.parametrize("words", ["-j --format ccusage", "--format ccusage --json"])
def test_the_format_wins_over_json(world, words):
    days = json.loads(world.run("daily", *words.split()).stdout)["daily"]
    assert column(days, "date", "totalCost") == [
        ("2026-11-30", 0.06),
        ("2026-12-19", 0.015),
        ("2026-12-20", 0.03725),
    ]


def test_short_flags_work_in_our_formats(world):
    words = "daily -j -O --compact --no-color -m calculate -s 20261220 -u=20261220 -z Etc/GMT-13"
    rows = json.loads(world.run(*words.split(), "-p", "shop").stdout)["rows"]
    assert column(rows, "day", "output_tokens") == [("2026-12-20", 1000)]


@pytest.mark.parametrize("project", ["-p=-work-my-blog", "--project=-work-my-blog", "-p=my.blog"])
def test_a_project_may_have_ccusages_name(world, project):
    assert as_ccusage(world, "daily", project)["totals"]["outputTokens"] == 1000
    assert world.totals(project)["output_tokens"] == 1000


def test_in_its_format_that_name_keeps_a_session_that_went_elsewhere(world):
    world.append(reply("e", 700, o=5, cwd="/elsewhere"))
    assert as_ccusage(world, "daily", "-p=-work-shop")["totals"]["outputTokens"] == 7005
    assert list(as_ccusage(world, "daily", "-i")["projects"]) == ["-work-my-blog", "-work-shop"]


def test_breakdown_and_instances_add_keys_and_order_keeps_a_day_together(world):
    rows = world.json("daily", "-b", "-i", "--order", "desc")["rows"]
    assert column(rows, "day", "project", "model") == [
        ("2026-12-20", "/work/shop", lines.MODEL),
        ("2026-12-20", "/work/my.blog", HAIKU),
        ("2026-12-19", "/work/shop", lines.MODEL),
        ("2026-11-30", "/work/shop", lines.MODEL),
    ]


@pytest.mark.parametrize(
    ("words", "outputs"),
    [
        ("daily --order asc", [4000, 1000, 3000]),
        ("daily --sort cost --order asc", [1000, 3000, 4000]),
        ("daily --sort day --order desc", [3000, 1000, 4000]),
        ("daily --top 2 --order asc", [3000, 4000]),
        ("sessions --order desc", [1000, 7000]),
        ("sessions -b", [7000, 1000]),
        ("daily --last 2", [1000, 3000]),
        ("daily --last 99999999999", [4000, 1000, 3000]),
        ("monthly --last 1", [4000]),
        ("weekly --last 1", [4000]),
        ("weekly --last 1 -w Sunday", [3000]),
    ],
)
def test_order_and_last(world, words, outputs):
    assert column(world.json(*words.split())["rows"], "output_tokens") == outputs


def test_a_day_that_is_unknown_stays_last_and_has_no_place_in_ccusages_shape(world):
    world.append(reply("e", None, o=5))
    assert world.json("daily", "--order", "desc")["rows"][-1]["day"] is None
    done = world.run("daily", "--format", "ccusage")
    assert json.loads(done.stdout)["totals"]["outputTokens"] == 8000
    assert "left out 1 response without a time" in done.stderr


def test_its_weeks_start_on_sunday_and_it_has_list_prices_whatever_the_config_says(world):
    world.write_config('week_starts = "tuesday"\ndiscount = "50%"\n')
    weeks = as_ccusage(world, "weekly")["weekly"]
    assert column(weeks, "week", "totalCost") == [
        ("2026-11-29", 0.06),
        ("2026-12-13", 0.015),
        ("2026-12-20", 0.03725),
    ]
    assert world.json("weekly")["rows"][0]["week"] == "2026-11-24"


def test_o_is_a_file_in_our_formats_and_the_order_in_ccusages(world):
    done = world.run("daily", "-j", "-o", "desc")
    assert "give --order desc" in done.stderr
    assert json.loads((world.home / "desc").read_text())["rows"][0]["day"] == "2026-11-30"
    (world.home / "desc").unlink()

    world.run("daily", "-o", "desc", "-o", "out.json", "--format", "ccusage")
    assert json.loads((world.home / "out.json").read_text())["daily"][0]["date"] == "2026-12-20"
    assert not (world.home / "desc").exists()


@pytest.mark.parametrize("command", ["session", "sessions", "claude session"])
def test_session_lists_all_sessions(world, command):
    listed = as_ccusage(world, *command.split())["sessions"]
    assert column(listed, "sessionId", "projectPath", "lastActivity") == [
        ("s1", "-work-shop", "2026-12-20T12:10:00.000Z"),
        ("s2", "-work-my-blog", "2026-12-20T12:30:00.000Z"),
    ]


@pytest.mark.parametrize("words", ["session -i s1", "session s1", "claude session --id=s1"])
def test_one_session_has_its_entries_priced(world, words):
    one = as_ccusage(world, *words.split())
    assert column(one["entries"], "costUSD") == [0.06, 0.015, 0.03225]
    assert (one["totalCost"], one["totalTokens"]) == (0.10725, 10_000)
    assert world.json(*words.split())["session"] == "s1"


def test_a_session_that_is_not_there_is_null_with_a_warning(world):
    done = world.run("session", "-i", "nobody", "--format", "ccusage")
    assert done.stdout == "null\n" and "'nobody'" in done.stderr


@pytest.mark.parametrize(
    ("words", "tokens"),
    [
        ("daily", 11_000),
        ("claude", 11_000),
        ("-j", 11_000),
        ("codex monthly", 77),
        ("daily --where source=codex", 77),
        ("daily --source codex --source claude", 11_077),
    ],
)
def test_it_covers_claude_alone_unless_a_source_is_asked_for(world, words, tokens):
    write_codex(world, 0)
    assert as_ccusage(world, *words.split())["totals"]["totalTokens"] == tokens


def test_an_unpriced_model_is_marked_and_warned_of(world):
    world.append(reply("e", 700, o=9, model="mystery"))
    for command in ("daily", "sessions", "blocks", "session -i s1"):
        done = world.run(*command.split(), "--format", "ccusage")
        assert "1 unpriced response (mystery)" in done.stderr
    report = as_ccusage(world, "daily")
    assert report["totals"]["unpricedModels"] == ["mystery"]
    marks = [one.get("missingPricing") for one in report["daily"][-1]["modelBreakdowns"]]
    assert marks == [None, None, True]


def test_the_present_block_has_a_burn_rate_and_a_projection(world):
    """6,000 tokens and $0.03725 in 20 minutes, with 180 to go."""
    (block,) = as_ccusage(world, "blocks", "-a", "-t", "70000")["blocks"]
    assert block["burnRate"] == {
        "costPerHour": pytest.approx(0.11175),
        "tokensPerMinute": 300,
        "tokensPerMinuteForIndicator": 175,
    }
    assert block["projection"] == {
        "remainingMinutes": 180,
        "totalCost": 0.37,
        "totalTokens": 60_000,
    }
    assert block["tokenLimitStatus"]["status"] == "warning"


def test_a_gap_belongs_to_the_day_on_which_it_starts(world):
    found = as_ccusage(world, "blocks", "-s", "20261219", "-u", "20261219")["blocks"]
    assert column(found, "id", "endTime") == [
        ("2026-12-19T12:00:00.000Z", "2026-12-19T17:00:00.000Z"),
        ("gap-2026-12-19T17:00:00.000Z", "2026-12-20T12:10:00.000Z"),
    ]


@pytest.mark.parametrize(
    ("words", "outputs"),
    [
        ("--active", [3000]),
        ("--recent", [1000, 3000]),
        ("--order desc", [3000, 1000, 4000]),
        ("--sort cost --order asc", [1000, 3000, 4000]),
        ("-n 48", [4000, 4000]),
        ("-n 1 -a", []),
    ],
)
def test_blocks_take_its_flags_in_our_formats(world, words, outputs):
    report = world.json("blocks", *words.split())
    assert column(report["blocks"], "output_tokens") == outputs
    assert report["totals"]["output_tokens"] == sum(outputs)


def test_blocks_by_model_and_against_the_largest_earlier_one(world):
    words = ("blocks", "-a", "-b", "-t", "max")
    report = world.json(*words)
    assert report["token_limit"] == {"limit": 4000, "projected_tokens": 60_000, "share": 15}
    assert column(report["blocks"][0]["models"], "model") == [lines.MODEL, HAIKU]
    rows = csv.DictReader(world.run(*words, "--format", "csv").stdout.splitlines())
    assert column(rows, "model", "output_tokens") == [(lines.MODEL, "2000"), (HAIKU, "1000")]
    shown = world.run(*words).stdout
    assert "60,000 tokens" in shown and "haiku" in shown


@pytest.mark.parametrize("day", ["2026-12-10", "2026-12-20"])
def test_blocks_say_that_they_leave_codex_out(world, day):
    assert "leave out" not in world.run("blocks", "-s", day, "-u", day).stdout
    write_codex(world, -10 * DAY)
    assert "leave out Codex" in world.run("blocks", "-s", day, "-u", day, COLUMNS="200").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("daily --mode display", "always calculated from tokens"),
        ("daily --no-cost", "only with --format ccusage"),
        ("daily --top 1 --format ccusage", "--top does not work with --format ccusage"),
        ("daily --last 2 -s 20261201", "not both"),
        ("daily -j --format csv", "contradicts"),
        ("session --order desc", "tokenbook sessions"),
        ("session s1 -i s2", "only one of"),
        ("blocks -t lots", "or max"),
        ("blocks -n 99999999999", "more than a year"),
        ("claude statusline", "give --source claude"),
    ],
)
def test_what_cannot_be_honoured_is_refused(world, words, cause):
    assert cause in world.run(*words.split(), code=2).stderr


def test_a_second_project_adds_to_the_first(world):
    assert world.totals("-p", "shop", "--project", "my.blog")["output_tokens"] == 8000
