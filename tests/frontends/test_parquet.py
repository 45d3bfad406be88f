"""The Parquet dump, against the schema and the queries in docs/teams.md."""

import json
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import duckdb
import pyarrow.parquet
import pytest

from tests.support import agents
from tests.support.lines import NOON, reply
from tests.support.world import CHECKOUT, DATA, counts

PAGE = (CHECKOUT / "docs" / "teams.md").read_text(encoding="utf-8")
DUCKDB, CLICKHOUSE = re.findall(r"```sql\n(.*?)```", PAGE, re.S)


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


def in_duckdb():
    return duckdb.connect().execute(DUCKDB).fetchall()


def in_clickhouse():
    if not find_spec("chdb"):
        pytest.skip("needs chdb")
    code = "import chdb, sys; print(chdb.query(sys.argv[1], 'JSONCompactEachRow'))"
    found = subprocess.check_output([sys.executable, "-c", code, CLICKHOUSE], text=True, timeout=99)
    return [json.loads(line) for line in found.splitlines() if line]


@pytest.mark.parametrize("engine", [in_duckdb, in_clickhouse])
def test_a_teams_query_equals_our_totals(world, engine):
    ana, ben = world.other("ana"), world.other("ben")
    for user, samples in ((ana, ["print_basic", "print_resume"]), (ben, ["print_resume"])):
        for name in samples:
            shutil.copytree(DATA / "client" / name, user.claude, dirs_exist_ok=True)
        agents.write_both(user)
    ana.write(reply("shared", 43_199, o=5, stop=None), reply("mine", o=1, model="mine"))
    ben.write(reply("shared", 43_201, o=50), reply("open", o=3, stop=None))
    (world.home / "team").mkdir()
    for user, options in ((ana, []), (ben, ["--redact"])):
        user.run("dump", "-o", world.home / "team" / f"{user.root.name}.parquet", *options)
        world.run("merge", user.dump())

    theirs = {(str(day), model): rest for day, model, *rest in engine()}
    ours = world.json("usage", "--by", "day,model")["rows"]
    assert len(ours) == len(theirs) > 4
    for row in ours:
        marks = [row["unpriced_responses"], row["unfinished_responses"]]
        cost = row["cost_usd"] and pytest.approx(row["cost_usd"])
        assert theirs[row["day"], row["model"]] == [*counts(row), cost, *marks]


def test_without_the_extra_it_names_the_fix(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "tokenbook.frontends.cli.parquet", raising=False)
    assert "[parquet]" in world.run("dump", "-o", "a.parquet", code=1).stderr
    assert not list(world.home.iterdir())
