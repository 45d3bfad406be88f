"""The help, at the command line and in `/tokenbook`."""

import re
import shlex
import shutil

import click
import pytest

from scripts.reference import reference
from tests.frontends.test_repeat_imports import DAILY
from tests.support.lines import reply
from tests.support.world import DATA
from tokenbook.core.text import display_width
from tokenbook.demo.history import write_history
from tokenbook.engine.book.workspace import now_ms
from tokenbook.frontends.cli.commands import COMMANDS as TABLE
from tokenbook.frontends.cli.main import cli
from tokenbook.frontends.hooks.answers import answer
from tokenbook.frontends.hooks.event import Event
from tokenbook.reports.registry import REPORTS

COMMANDS = cli.list_commands(click.Context(cli))
RUN_UNTIL_STOPPED = ("serve", "watch", "configure", "mcp")


def slash(words, command="tokenbook"):
    return answer(Event({"prompt": f"/{command} {words}"}))["reason"]


def listed(page):
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", page.partition("Examples:")[0], re.M)


def examples(page, name="tokenbook"):
    return re.findall(rf"^  {name} (.*?)(?:  |$)", page.partition("Examples:")[2], re.M)


def widest(text):
    return max(map(display_width, text.splitlines()))


@pytest.fixture
def history(world):
    write_history(str(world.claude), str(world.data), now_ms())


def test_the_first_page_has_a_dozen_commands_by_task(world):
    page = world.run("--help").stdout
    assert 10 <= len(listed(page)) <= 13 and set(listed(page)) <= set(COMMANDS)
    assert page.index("See what you used:") < page.index("  daily") < page.index("Spend less:")
    assert page == world.run("-h").stdout == world.run("help").stdout
    assert "tokenbook help all" in page and widest(page) <= 80


def test_help_all_lists_each_command_once_but_not_the_internal_ones(world):
    page = world.run("help", "all").stdout
    assert sorted(listed(page)) == sorted(set(COMMANDS) - {"hook", "statusline"})
    offered = [one.value for one in cli.shell_complete(click.Context(cli), "")]
    assert "daily" in offered and not {"hook", "statusline"} & set(offered)
    assert "## `hook`" in reference() and "## `statusline`" in reference()


def test_listing_the_commands_imports_none_of_them(world):
    _, modules = world.start("--help", code=DAILY).communicate(timeout=60)
    assert b"help.pages" in modules
    assert not re.search(rb"tokenbook\.(engine|ledger|reports\.\w+\.report)", modules)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_fits_and_can_be_asked_for_in_two_ways(world, name):
    page = world.run("help", *name.split()).stdout
    assert page.startswith(f"Usage: tokenbook {name} ") and widest(page) <= 80
    assert page == world.run(*name.split(), "--help").stdout
    assert len(examples(page)) == len(TABLE[name].examples)


def test_help_for_a_subcommand_a_word_and_a_mistake(world):
    assert "--dry-run" in world.run("help", "trial", "run").stdout
    assert world.run("help", "Cache Write").stdout.startswith("cache write  Input that")
    assert world.run("help", "cache", "read").stdout.startswith("cache read  Input that")
    assert "Did you mean daily?" in world.run("help", "dialy", code=2).stderr
    assert "No such command 'daily x'" in world.run("help", "daily", "x", code=2).stderr


def test_every_example_runs(world, history):
    shown = [
        one
        for topic in ([], *([name] for name in COMMANDS))
        for one in examples(world.run("help", *topic).stdout)
    ]
    assert len(shown) > 45
    shutil.copy(DATA / "price-list.json", "api.json")
    for example in shown:
        name, *rest = shlex.split(example)
        if name in RUN_UNTIL_STOPPED:
            cli.get_command(None, name).make_context(name, rest)
        else:
            agreed = ["--yes"] if name in ("apply", "forget") else []
            assert world.run(name, *rest, *agreed).output, example


def test_the_glossary_is_written_once(world):
    page = world.run("help", "glossary").stdout
    assert page == world.run("help", "words").stdout and widest(page) <= 80
    for word in ("response", "prompt", "thread", "rebuild", "zone", "MI", "list price", "≥", "~"):
        assert f"\n  {word}  " in page
    assert "- **rebuild**: A request that" in reference()


def test_the_slash_command_offers_only_what_works_there(demo):
    page = slash("help")
    assert page == slash("--help") and {"daily", "advise"} <= set(listed(page)) <= set(REPORTS)
    assert sorted(listed(slash("help all"))) == sorted([*REPORTS, "help"])
    pages = [page, *(slash(f"help {name}") for name in REPORTS)]
    assert not re.search(r"--output|html|  tokenbook ", "\n".join(pages))
    shown = [one for page in pages for one in examples(page, "/tokenbook")]
    assert len(shown) > 30
    for example in shown:
        assert slash(example).startswith("This is "), example
    assert slash("help daily") == slash("daily -h") and "rebuild" in slash("help glossary")
    assert "Run `tokenbook install` in a" in slash("help install")


def test_a_slash_report_says_that_it_is_one_and_an_error_does_not(world):
    world.write(reply(o=5))
    first = "This is your tokenbook report. It cost nothing:"
    assert slash("").startswith(first) and slash("export").startswith(first)
    for words in ("dialy", "daily --since x", "forget", "help nothing", "session nobody"):
        assert slash(words).startswith("tokenbook: ") and "cost nothing" not in slash(words)
    assert slash("daily --json").startswith("{") and slash("daily --format csv").startswith("day,")
    (world.claude / "statusline.conf").write_text("caveman_stats_free=true")
    assert slash("", "caveman-stats").startswith("Caveman Stats\n")


@pytest.mark.parametrize("columns", [60, 80])
def test_the_slash_command_fits_the_width_that_the_client_leaves(demo, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    asked = [*REPORTS, "help", "help glossary", "help whatif", "daily --since never"]
    lines = [line for words in asked if words != "modes" for line in slash(words).splitlines()]
    # What the user copies stays on one line, as does the layout of caveman's that `modes` keeps.
    prose = [
        line
        for line in lines
        if not re.match(r' *(Replay it|Measure it|Make the change|[{"])', line)
    ]
    assert [line for line in prose if display_width(line) > columns - 10] == []


def test_with_only_codex_logs_a_listed_id_can_be_typed_back(world):
    shutil.copytree(DATA / "agents/codex", world.home / ".codex")
    ids = re.findall(r"01a2af63\S*", world.run("sessions").stdout)
    assert len(set(ids)) == 2
    for shown in ids:
        assert world.json("session", shown)["session"].startswith(shown)
        assert re.search("never rebuilt|no cache to rebuild", world.run("cache", shown).stdout)
