"""The Parquet dump, against the schema in docs/formats.md."""

import re
import sys

import pyarrow.parquet

from tests.support.lines import NOON, line, reply, stamp
from tests.support.world import CHECKOUT

PAGE = (CHECKOUT / "docs" / "formats.md").read_text(encoding="utf-8")


def test_a_row_is_priced_or_null(world):
    world.write(reply(at=0, i=1000, o=100, w=2000, r=10_000), reply("b", None, o=1, model="mine"))
    rows = pyarrow.parquet.read_table(world.dump(name="a.parquet")).to_pylist()
    priced, unpriced = sorted(rows, key=lambda row: row["response_id"])
    assert (priced["time"], priced["project"], priced["cost_usd"]) == (NOON, "/work/shop", 0.015)
    assert (unpriced["time"], unpriced["cost_usd"]) == (None, None)


def test_the_schema_is_as_documented_even_with_no_rows(world):
    table = pyarrow.parquet.read_table(world.dump(name="a.PARQUET"))
    documented = set(re.findall(r"`(\w+)`", PAGE.partition("## Parquet")[2]))
    assert set(table.schema.names) <= documented
    types = {field.name: str(field.type).partition("[")[0] for field in table.schema}
    counts = [name for name in types if name.endswith(("_tokens", "_rank", "_searches"))]
    assert {name: kind for name, kind in types.items() if kind != "string"} == {
        **dict.fromkeys(counts, "int64"),
        **dict.fromkeys(("time", "written_at"), "timestamp"),
        **dict.fromkeys(("cost_usd", "logged_cost_usd"), "double"),
        "finished": "bool",
    }
    never_null = {"response_id", "source", "machine", "session", "agent", "finished", "origin"}
    required = {field.name for field in table.schema if not field.nullable}
    assert required == {*never_null, *counts, "written_at"}


def test_without_the_extra_it_names_the_fix(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "tokenbook.actions.parquet", raising=False)
    assert "[parquet]" in world.run("dump", "-o", "a.parquet", code=1).stderr
    assert not list(world.home.iterdir())


def worked_on_a_pull_request(world):
    world.write_config('[groups.client]\npaths = ["/work"]\n[people]\ndev-1 = ["desk"]')
    link = {"prNumber": 7, "prRepository": "acme/shop", "gitBranch": "fix"}
    world.write(reply(o=1, gitBranch="fix"), line("pr-link", 5, **link))


def only_row(world, *options):
    [row] = pyarrow.parquet.read_table(world.dump(*options, name="a.parquet")).to_pylist()
    return row


def test_a_row_has_the_keys_of_reports_and_redaction_hides_them(world):
    worked_on_a_pull_request(user := world.other("desk"))
    names = {"person": "dev-1", "group": "client", "repo": "acme/shop", "pr": "acme/shop#7"}
    plain, hidden = only_row(user), only_row(user, "--redact")
    for key, name in names.items():
        assert plain[key] == name not in hidden[key]
        assert re.search(r"-[0-9a-f]{10}", hidden[key])
    assert not re.search("dev-1|acme|shop", str(hidden))


def test_a_team_file_keeps_person_repo_and_pull_request_and_hides_paths(world):
    worked_on_a_pull_request(user := world.other("desk"))
    row = only_row(user, "--team", "--person", "dev-2")
    shown = [row[key] for key in ("person", "machine", "repo", "pr")]
    assert shown == ["dev-2", "desk", "acme/shop", "acme/shop#7"]
    assert not re.search("/work|fix", str(row))


def test_an_origin_outlasts_names_and_differs_between_ledgers(world):
    for name in ("desk", "laptop"):
        world.other(name).write(reply(o=1))
    spellings = ([], ["--team"], ["--redact"], ["--machine", "renamed"])
    [origin] = {only_row(world.other("desk"), *options)["origin"] for options in spellings}
    assert origin != only_row(world.other("laptop"), "--machine", "desk")["origin"]


def test_an_agents_own_cost_stays_apart_from_ours(world):
    usage = {"input": 9, "output": 0, "cost": {"total": 0.25}}
    message = {"role": "assistant", "provider": "acme-corp", "model": "mine", "usage": usage}
    world.write_at_home(
        ".pi/agent/sessions/w/p1.jsonl",
        {"type": "session", "id": "p1", "cwd": "/w", "timestamp": stamp(0)},
        {"type": "message", "id": "00000001", "timestamp": stamp(1), "message": message},
    )
    row = only_row(world)
    assert (row["provider"], row["logged_cost_usd"], row["cost_usd"]) == ("acme-corp", 0.25, None)
    assert "acme-corp" not in only_row(world, "--redact")["provider"]
