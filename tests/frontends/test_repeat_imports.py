"""A repeat `daily` spends most of its time importing, so it may import only what it needs."""

from importlib.util import find_spec, resolve_name

import pytest

from tests.support import lines
from tokenbook.sources.registry import SOURCES

DAILY = """
import atexit, sys
from tokenbook.__main__ import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""

LIBRARIES = """
    asyncio concurrent csv email html http logging multiprocessing pyarrow rich socket subprocess
    tempfile textual tomllib zstandard
"""
OTHER_WORK = """
    setup trial actions demo analysis.replay analysis.conversation.steps engine.redaction
    frontends.context_stats frontends.dashboard frontends.hooks frontends.mcp frontends.web
    pricing.price_file reports.ccusage
    ledger.exchange ledger.forget
    sources.drivers.database sources.status_line statusline.main statusline.readings
"""
READING = """
    ledger.write ledger.sync.loading ledger.sync.workers
    sources.claude sources.collector sources.decoding sources.drivers
"""


def imported_by_daily(world, *args):
    process = world.start("daily", *args, code=DAILY)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    return set(errors.decode().split())


def within(modules, packages, parent=""):
    # A module that has been renamed would otherwise pass every check.
    assert not parent or all(find_spec(parent + name) for name in packages.split())
    starts = tuple(f"{parent}{name}." for name in packages.split())
    return {module for module in modules if f"{module}.".startswith(starts)}


@pytest.fixture(autouse=True)
def history(world):
    world.write(lines.prompt(), lines.reply("a"), {"type": "cost-state", "totalCostUSD": 1})
    world.run("daily")


@pytest.mark.parametrize("args", [(), ("--json",)])
def test_after_a_new_response_it_imports_one_parser_and_one_report(world, args):
    world.append(lines.reply("b", at=1))
    modules = imported_by_daily(world, *args)

    assert not within(modules, LIBRARIES) | within(modules, OTHER_WORK, "tokenbook.")
    reports = {name for name in modules if name.endswith(".report")}
    assert reports == {"tokenbook.reports.usage.report"}
    parsers = {one.parser.module for source in SOURCES.values() for one in source.formats}
    parsers = {resolve_name(name, "tokenbook.sources") for name in parsers}
    assert modules & parsers == {"tokenbook.sources.claude.parser"}


def test_with_nothing_new_it_imports_nothing_that_reads_or_stores(world):
    modules = imported_by_daily(world)

    assert "tokenbook.ledger.sync.sync" in modules
    assert not within(modules, READING, "tokenbook.")
