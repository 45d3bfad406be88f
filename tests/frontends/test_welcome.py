"""`tokenbook` with no command."""

import re
import shutil
import time

import pytest

from tests.support.lines import millis, reply
from tests.support.world import DATA
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.frontends.cli import console

DAY = 86_400
DOLLAR = {"i": 0, "o": 200_000 // 3 + 1}  # $1.000005 at $15 a million


@pytest.fixture(autouse=True)
def on_the_twentieth(monkeypatch):
    def workspace():
        return user_workspace().changed(clock=lambda: millis(600))

    monkeypatch.setattr(console, "user_workspace", workspace)


def ending(world, **env):
    session, text = world.run("session", **env).stdout, world.run(**env).stdout
    assert text.startswith(session) and "This month" not in session
    return text.removeprefix(session)


def costs(text):
    return re.findall(r"^(?:Today|This month) +(.*)", text, re.M)


def commands(text):
    return re.findall(r"^  tokenbook (.*)", text, re.M)


def test_it_ends_with_today_and_this_month_of_all_sessions(world):
    world.write(reply("a", **DOLLAR), reply("b", -DAY, **DOLLAR), reply("c", -25 * DAY, **DOLLAR))
    world.write(reply("d", 5, session="s2", cwd="/work/blog", **DOLLAR), name="s2.jsonl")
    assert costs(ending(world)) == ["$2.00", "$3.00"]
    assert costs(ending(world, CLAUDE_CODE_SESSION_ID="s1")) == ["$2.00", "$3.00"]
    assert "This month" not in world.run("--since", "7d").stdout


def test_today_is_the_users_own_day(world, monkeypatch):
    world.write(reply("a", **DOLLAR), reply("b", -8 * 3600, **DOLLAR))
    monkeypatch.setenv("TZ", "PST8")
    time.tzset()
    assert costs(ending(world)) == ["$1.00", "$2.00"]


def test_a_lower_bound_is_marked_and_an_unknown_cost_is_not_zero(world):
    world.write(reply("a", o=5, model="mystery"), reply("b", -DAY, **DOLLAR))
    text = ending(world)
    assert costs(text) == ["unpriced", "≥$1.00"] and "leaves out 1 response with no" in text
    assert commands(text)[0] == "prices" and "mystery" in world.run("prices").stdout


def test_billed_amounts_follow(world):
    world.write(reply("a", **DOLLAR))
    world.write_config('discount = "50%"')
    assert costs(ending(world)) == ["$1.00  $0.5000"] * 2
    assert re.search(r"^Billed +\$0\.50(00)?$", world.run("session").stdout, re.M)


@pytest.mark.parametrize(
    ("lines", "command"),
    [
        ([reply(o=5)], "advise"),
        ([reply(at=-25 * DAY, o=5)], "monthly"),
        ([reply(i=120_000)], "context s1"),
        ([reply(str(n), -n * DAY, o=100 if n else 200) for n in range(4)], "advise"),
        (
            [reply(str(n), -n * DAY, o=100 if n else 201) for n in range(4)],
            "prompts --since today --top 5",
        ),
    ],
)
def test_the_next_command_fits_the_situation_and_runs(world, lines, command):
    world.write(*lines)
    assert commands(ending(world)) == [command, "install", "help"]
    world.run(*command.split())


def test_install_is_not_suggested_once_it_is_done(world):
    world.write(reply(o=5))
    world.run("install", "--no-statusline")
    assert commands(ending(world)) == ["advise", "help"]


def test_with_no_logs_it_says_what_to_try(world):
    run = world.run(code=1)
    assert run.stdout == "" and "tokenbook demo" in run.stderr and "Looked in" in run.stderr


def test_with_only_codex_logs(world):
    shutil.copytree(DATA / "agents/codex", world.home / ".codex")
    text = ending(world)
    assert costs(text) == ["$0.0000", "$0.1333"] and commands(text) == ["advise", "help"]


def test_another_agents_cost_is_added_to_claude_codes(world):
    shutil.copytree(DATA / "agents/codex", world.home / ".codex")
    world.write(reply(cwd=str(world.home), **DOLLAR))
    assert costs(ending(world)) == ["$1.00", "$1.13"]


def test_a_month_that_cannot_be_billed_does_not_fail_the_command(world):
    world.write(reply("a", -25 * DAY, cwd=str(world.home), **DOLLAR))
    world.write(reply("b", session="s2", **DOLLAR), name="s2.jsonl")
    world.write_config('currency = "EUR"\n[rates.EUR]\n"2026-11" = 0.9\n')
    run = world.run()
    assert "Session s1" in run.stdout and "cannot add up this month" in run.stderr
