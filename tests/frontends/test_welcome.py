"""`tokenbook` with no command."""

import re
import shutil
import time

import pytest

from tests.support.lines import millis, reply
from tests.support.status import payload
from tests.support.world import DATA
from tokenbook.core import paths
from tokenbook.core.text import display_width
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.frontends.cli import console
from tokenbook.statusline import readings
from tokenbook.statusline.payload import Payload

DAY = 86_400
DOLLAR = {"i": 0, "o": 200_000 // 3 + 1}  # $1.000005 at $15 a million


@pytest.fixture(autouse=True)
def on_the_twentieth(monkeypatch):
    def workspace():
        return user_workspace().changed(clock=lambda: millis(600))

    monkeypatch.setattr(console, "user_workspace", workspace)


def screen(world, **env):
    text = world.run(**env).stdout
    lines = text.splitlines()
    assert len(lines) < 24 and max(map(display_width, lines)) <= 80, text
    return text


def costs(text, periods="Today|This month"):
    return re.findall(rf"^(?:{periods}) +(.*)", text, re.M)


def commands(text):
    return re.findall(r"^  tokenbook (.*)", text, re.M)


def test_it_has_today_this_week_and_this_month_of_all_sessions(world):
    world.write(reply("a", **DOLLAR), reply("b", -DAY, **DOLLAR), reply("c", -25 * DAY, **DOLLAR))
    world.write(reply("d", 5, session="s2", cwd="/work/blog", **DOLLAR), name="s2.jsonl")
    assert costs(screen(world)) == ["$2.00", "$3.00"]
    assert costs(screen(world, CLAUDE_CODE_SESSION_ID="s1")) == ["$2.00", "$3.00"]
    world.write(reply("e", -6 * DAY, **DOLLAR), reply("f", -7 * DAY, **DOLLAR), name="e.jsonl")
    assert costs(screen(world), "This week|This month") == ["$4.00", "$5.00"]  # it is a Sunday
    assert world.json()["session"] == "s2"
    assert "This month" not in world.run("--since", "7d").stdout


def test_today_is_the_users_own_day(world, monkeypatch):
    world.write(reply("a", **DOLLAR), reply("b", -8 * 3600, **DOLLAR))
    monkeypatch.setenv("TZ", "PST8")
    time.tzset()
    assert costs(screen(world)) == ["$1.00", "$2.00"]


def test_a_lower_bound_is_marked_and_an_unknown_cost_is_not_zero(world):
    world.write(reply("a", o=5, model="mystery"), reply("b", -DAY, **DOLLAR))
    text = screen(world)
    assert costs(text) == ["unpriced", "≥$1.00"] and "≥ means at least" in text
    assert commands(text)[0] == "prices" and "mystery" in world.run("prices").stdout


def test_billed_amounts_follow(world):
    world.write(reply("a", **DOLLAR))
    world.write_config('discount = "50%"')
    assert costs(screen(world)) == ["$1.00  $0.5000"] * 2
    assert re.search(r"^Billed +\$0\.50(00)?$", world.run("session").stdout, re.M)


@pytest.mark.parametrize(
    ("lines", "command"),
    [
        ([reply(o=5)], "advise"),
        ([reply(at=-35 * DAY, o=5)], "monthly"),
        ([reply(at=500, i=120_000)], "context s1"),
        ([reply(str(n), -n * DAY, o=100 if n else 200) for n in range(4)], "advise"),
        (
            [reply(str(n), -n * DAY, o=100 if n else 201) for n in range(4)],
            "prompts --since today --top 5",
        ),
    ],
)
def test_the_next_command_fits_the_situation_and_runs(world, lines, command):
    world.write(*lines)
    assert commands(screen(world)) == [command] and "tokenbook install" in screen(world)
    world.run(*command.split())


def test_install_is_not_suggested_once_it_is_done(world):
    world.write(reply(o=5))
    world.run("install", "--no-statusline")
    assert "install" not in screen(world)


def test_with_no_logs_it_says_what_to_try(world):
    run = world.run(code=1)
    assert run.stdout == "" and "tokenbook demo" in run.stderr and "Looked in" in run.stderr


def test_with_only_codex_logs(world):
    shutil.copytree(DATA / "agents/codex", world.home / ".codex")
    text = screen(world)
    assert costs(text) == ["$0.0000", "$0.1333"] and commands(text) == ["advise"]


def test_another_agents_cost_is_added_to_claude_codes(world):
    shutil.copytree(DATA / "agents/codex", world.home / ".codex")
    world.write(reply(cwd=str(world.home), **DOLLAR))
    assert costs(screen(world)) == ["$1.00", "$1.13"]


def test_a_month_that_cannot_be_billed_does_not_fail_the_command(world):
    world.write(reply("a", -25 * DAY, cwd=str(world.home), **DOLLAR))
    world.write(reply("b", session="s2", **DOLLAR), name="s2.jsonl")
    world.write_config('currency = "EUR"\n[rates.EUR]\n"2026-11" = 0.9\n')
    assert costs(screen(world)) == ["$1.00", "$1.00"] and "Billed" not in screen(world)


def test_the_largest_cause_is_a_share_of_the_last_thirty_days(world):
    # $3 of reads and $1 of output. The $30 of output are older.
    world.write(reply("a", r=10**7, **DOLLAR), reply("b", -31 * DAY, o=2 * 10**6))
    assert "The largest cost in the last 30 days: cache read, 75%" in screen(world)


def test_a_subscribers_fullest_screen_fits_and_is_in_order(world):
    world.write_config('discount = "50%"')
    for n in range(5):
        own = {"session": f"session-{n}", "cwd": f"/work/{'long' * 30}{n}"}
        world.write(reply(f"r{n}", 500 + n, o=9, i=120_000, stop=None, **own), name=f"{n}.jsonl")
    resets = millis(3600) // 1000
    limits = {"five_hour": (97, resets), "seven_day": (40, resets + DAY)}
    seen = {name: {"used_percentage": n, "resets_at": at} for name, (n, at) in limits.items()}
    live = paths.live_dir(str(world.claude), str(world.data))
    readings.record(live, Payload(payload(rate_limits=seen)), millis(590) / 1000)
    text = screen(world)
    order = ["5-hour limit: 97% used, runs out ~", "7-day limit: 40%", "Today", "This week"]
    order += ["Running: session-4", "And 3 more sessions", "largest cost", "  tokenbook limits"]
    assert sorted(map(text.index, order)) == list(map(text.index, order))
