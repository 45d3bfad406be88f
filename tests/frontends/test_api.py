import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone
from threading import Barrier

import pytest

import tokenbook
from tests.support import agents
from tests.support.lines import NOON, reply
from tests.support.status import line, payload
from tests.support.world import CHECKOUT

PAGE = (CHECKOUT / "docs" / "formats.md").read_text(encoding="utf-8")
EXAMPLE = re.findall(r"```python\n(.*?)```", PAGE, re.S)[0]


@pytest.fixture
def ledger(world):
    world.write(reply(o=1000), reply("b", 86_400, o=7, model="mine"), b"oops\n")
    agents.write_both(world)
    return tokenbook.open_ledger()


def test_usage_is_as_of_the_last_sync(world, ledger):
    assert ledger.usage().rows == []
    synced = ledger.sync()
    assert (synced.new_responses, [one.line for one in synced.problems]) == (4, [3])
    usage = ledger.usage("source, model")
    assert (usage.rows[0].key, usage.rows[0].measures.cost_usd) == (
        {"source": "claude", "model": "claude-sonnet-4-6"},
        0.015,
    )
    assert (usage.unpriced_models, usage.totals.is_lower_bound) == (["mine"], True)
    assert usage.records() == world.json("usage", "--by", "source,model")["rows"]


@pytest.mark.parametrize(
    ("options", "output"),
    [
        ({"source": "gemini"}, 30),
        ({"session": "s"}, 1007),
        ({"project": "shop", "until": date(2026, 12, 20)}, 1100),
        ({"since": "2026-12-21"}, 7),
        ({"since": NOON + timedelta(seconds=2)}, 107),
        ({"since": datetime(2026, 12, 21, 13, 30), "timezone": "Europe/Paris"}, 0),
        ({"until": "2026-12-20", "timezone": timezone(timedelta(hours=13))}, 0),
    ],
)
def test_filters(ledger, options, output):
    ledger.sync()
    assert ledger.usage([], **options).totals.output_tokens == output


def test_mistakes(ledger):
    for options in ({"by": "dya"}, {"since": "soon"}, {"source": "x"}, {"timezone": "Mars"}):
        with pytest.raises(ValueError, match=repr(*options.values())):
            ledger.usage(**options)
    with pytest.raises(tokenbook.TokenbookError, match="no session"):
        ledger.usage(session="nope")
    assert not hasattr(tokenbook, "nope")


def test_another_ledger_leaves_the_users_own_readings_alone(world, ledger):
    line(world, payload())
    other = tokenbook.open_ledger(world.root / "notebook", claude_dirs=world.claude)
    assert other.sync().new_responses == 2
    world.run("sync")
    assert world.sql("SELECT count(*) FROM readings") == [(1,)]


def test_importing_the_package_imports_nothing_else(world):
    code = "import sys; old = set(sys.modules); import tokenbook; print(*set(sys.modules) - old)"
    assert world.start(code=code).communicate(timeout=60)[0].split() == [b"tokenbook"]


def test_the_documented_example_runs_and_is_typed(world, ledger, capsys):
    exec(EXAMPLE.replace('"30d"', '"2026-12-01"'))
    assert capsys.readouterr().out.endswith("1137 True\n")
    assert all(f"`{name}" in PAGE and getattr(tokenbook, name) for name in tokenbook.__all__)
    wrong = EXAMPLE + "usage.totals.cost_usd + 1\ntokenbook.nope\n"
    command = [sys.executable, "-m", "mypy", "--strict", "-c", wrong]
    command += ["--cache-dir", CHECKOUT / ".mypy_cache"]  # which `make test` has just filled
    found = subprocess.run(command, capture_output=True, text=True, timeout=170).stdout
    assert re.findall(r"error: .*\[(.*)\]", found) == ["operator", "attr-defined"]


def test_every_report_is_the_commands_json(world, ledger):
    ledger.sync()
    for name in ("daily", "projects", "session", "cache"):
        assert name in ledger.reports and ledger.report(name) == world.json(name)
    assert ledger.render("models", "csv") == world.run("models", "--format", "csv").stdout
    mine = ledger.report("daily", source=["claude", "gemini"], where={"model": ["mine"]})
    assert mine["totals"]["output_tokens"] == 7
    for name, options in (("nope", {}), ("daily", {"nope": 1})):
        with pytest.raises(ValueError, match="'nope'"):
            ledger.report(name, **options)


def test_eight_threads_ask_two_ledgers_at_once(world):
    questions = []
    for number, user in enumerate([world.other("a"), world.other("b")], 1):
        user.write(*(reply(f"r{n}", o=number * 10**n, model=f"m{n}") for n in range(4)))
        ledger = tokenbook.open_ledger(user.data, user.claude)
        ledger.sync()
        questions += [(ledger, f"m{n}", number * 10**n) for n in range(4)]
    start = Barrier(8)

    def asked(question):
        ledger, model, _ = question
        start.wait(60)
        answers = (ledger.report("daily", where={"model": model}) for _ in range(10))
        return {answer["totals"]["output_tokens"] for answer in answers}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(asked, questions)) == [{output} for *_, output in questions]
