"""The Parquet dump, against the schema in docs/parquet.md."""

import re
import sys

import pyarrow.parquet

from tests.support.lines import NOON, reply
from tests.support.world import CHECKOUT

PAGE = (CHECKOUT / "docs" / "parquet.md").read_text(encoding="utf-8")


def test_a_row_is_priced_or_null(world):
    world.write(reply(at=0, i=1000, o=100, w=2000, r=10_000), reply("b", None, o=1, model="mine"))
    rows = pyarrow.parquet.read_table(world.dump(name="a.parquet")).to_pylist()
    priced, unpriced = sorted(rows, key=lambda row: row["response_id"])
    assert (priced["time"], priced["project"], priced["cost_usd"]) == (NOON, "/work/shop", 0.015)
    assert (unpriced["time"], unpriced["cost_usd"]) == (None, None)


def test_the_schema_is_as_documented_even_with_no_rows(world):
    table = pyarrow.parquet.read_table(world.dump(name="a.PARQUET"))
    documented = {
        name: kind
        for names, kind in re.findall(r"^\| (`.*?`) \| (.*?) \|", PAGE, re.M)
        for name in re.findall(r"`(\w+)`", names)
    }
    assert documented == {
        field.name: str(field.type).partition("[")[0] + " or null" * field.nullable
        for field in table.schema
    }


def test_without_the_extra_it_names_the_fix(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "tokenbook.frontends.cli.parquet", raising=False)
    assert "[parquet]" in world.run("dump", "-o", "a.parquet", code=1).stderr
    assert not list(world.home.iterdir())
