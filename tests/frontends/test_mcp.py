"""`tokenbook mcp`: its tools, their results, and whose session it answers for."""

import json
import sys

import anyio
import pytest

from tests.support import lines
from tests.support.mcp import client_is_in, serve
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.frontends.mcp import caller
from tokenbook.frontends.mcp.calls import answer_call
from tokenbook.frontends.mcp.fitting import compact
from tokenbook.frontends.mcp.tools import TOOLS
from tokenbook.reports.registry import REPORTS
from tokenbook.setup.mcp_server import RULES

DAY, LIMIT = 86_400, 3000


def calls(call_id):
    return lines.calling("mcp__tokenbook__session", call_id)


def answer(tool, **arguments):
    return answer_call(user_workspace(), TOOLS[tool], arguments, lambda: None)


@pytest.fixture
def two_sessions(world, monkeypatch):
    """The server was started in s1, and s2 is the newer."""
    world.write(lines.prompt(), lines.reply("a", i=1000, o=2000, r=49_000))
    world.write(lines.reply("b", 9, i=7, o=1, session="s2"), name="s2.jsonl")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s1")
    monkeypatch.setattr(caller, "_LONG_WAIT_SECONDS", 0.2)


def finder():
    return caller.CallerFinder(user_workspace())


def test_the_tools_are_reports_that_take_no_file_and_no_text():
    assert (
        len(TOOLS) <= 6
        and {"cache", "session", "usage", "advise"} <= TOOLS.keys() <= REPORTS.keys()
    )
    assert [f"mcp__tokenbook__{name}" for name in TOOLS] == RULES
    for option in (option for tool in TOOLS.values() for option in tool.options):
        assert not option.names_files and option.kind != "path" and option.name != "text"


def test_the_sdks_own_client_gets_the_totals_of_the_command(world, two_sessions):
    from mcp import Client, StdioServerParameters

    async def talk():
        args = ["-m", "tokenbook", "mcp"]
        server = StdioServerParameters(command=sys.executable, args=args, env=world.env)
        async with Client(server) as client:
            return (await client.list_tools()).tools, await client.call_tool("usage")

    tools, result = anyio.run(talk)
    assert [tool.name for tool in tools if tool.annotations.read_only_hint] == list(TOOLS)
    whole = world.json("usage")["totals"]
    assert result.structured_content["totals"] == whole | {
        "cache_hit_rate": 0.9799,
        "cost_usd": 0.04774,
    }
    assert result.structured_content["totals"]["output_tokens"] == 2001


def test_it_follows_the_client_from_session_to_session(world, two_sessions):
    client_is_in(world, "s1")
    with serve(world) as server:
        first = server.data("session", "toolu_1")
        assert first["session"] == "s1" and "not in the log yet" in first["notes"][0]
        assert "If you are a subagent" in first["notes"][1]
        assert first["totals"]["cost_usd"] == pytest.approx(0.003 + 0.03 + 0.0147)
        assert (first["context"]["tokens"], first["context"]["share"]) == (50_000, 0.25)
        assert first["context"]["window_basis"] == "assumed"

        client_is_in(world, "s2")
        world.append(lines.reply("c", 10, i=9, session="s2", message=calls("t2")), name="s2.jsonl")
        second = server.data("session", "t2")
        assert (second["session"], second["totals"]["input_tokens"]) == ("s2", 16)
        assert "not in the log yet" not in str(second["notes"])
        assert server.data("usage", "t2", session="current")["totals"]["input_tokens"] == 16
        assert server.data("advise", "t2", id="current")["totals"]["input_tokens"] == 16
        assert server.data("context", "t2")["totals"]["recorded_input_tokens"] == 16
        assert server.data("usage", "t2")["totals"]["input_tokens"] == 1016
        assert server.data("session", "t2", id="s1")["totals"]["input_tokens"] == 1000

        world.write(lines.prompt(session="s3"), name="s3.jsonl")
        client_is_in(world, "s3")
        empty = server.data("session", "toolu_3")
        assert (empty["session"], empty["context"]["tokens"]) == ("s3", None)
        assert "lower bound" in empty["notes"][0]

        # Another agent, started from this client's shell, has its variables too.
        assert "Cannot tell which session" in server.error("session")
        assert "Cannot tell which session" in server.error("context")
    assert (server.process.returncode, server.rest) == (0, b"")


def test_without_the_clients_file_the_calls_id_decides(world, two_sessions):
    world.append(lines.reply("c", session="s2", message=calls("toolu_2")), name="s2.jsonl")
    world.append(lines.result(json.dumps({"id": "toolu_2"}, separators=(",", ":"))))  # a quote
    assert finder().find("toolu_2") == (caller.Caller("s2", str(world.path("s2.jsonl"))), 1, 0)
    assert finder().find("toolu_9") is None


def test_a_subagent_gets_its_session_and_is_told_whose_context_that_is(world, two_sessions):
    own = lines.agent_reply(i=5, session="s2", message=calls("toolu_2"))
    world.write(own, name="s2/subagents/agent-a1.jsonl")
    data = answer_call(user_workspace(), TOOLS["session"], {}, lambda: finder().find("toolu_2"))
    assert (data["session"], data["totals"]["input_tokens"]) == ("s2", 12)
    assert data["context"]["tokens"] == 7 and "You are a subagent" in data["notes"][0]


def test_only_the_file_of_our_own_client_is_believed(world, two_sessions, monkeypatch):
    client_is_in(world, "s1", pid=4_000_001, messagingSocketPath="theirs")
    assert finder().find("toolu_1") is None
    client_is_in(world, "s2", pid=caller.os.getppid())  # left by an earlier process of that number
    assert finder().find("toolu_1") is None

    monkeypatch.setenv("CLAUDE_CODE_MESSAGING_SOCKET", "theirs")  # as through a launcher
    ours = finder()
    assert ours.find("toolu_1").caller.session == "s1"
    client_is_in(world, "s2", pid=4_000_001, started=2)  # as from another container
    assert ours.find("toolu_1") is None
    (world.claude / "sessions" / "4000001.json").write_text('{"pid": ')
    assert ours.find("toolu_1") is None


def test_doubt_gives_no_session(world, two_sessions):
    client_is_in(world, "s1", pid=caller.os.getppid())
    ours = finder()
    world.append(lines.reply("c", session="s2", message=calls("toolu_2")), name="s2.jsonl")
    assert ours.find("toolu_2") is None  # the client says s1

    world.append(lines.reply("c", message=calls("toolu_2")))  # a fork's copy
    assert ours.find("toolu_2").caller.session == "s1"
    client_is_in(world, "unsaved", pid=caller.os.getppid())
    assert ours.find("toolu_5") is None
    assert finder().find("toolu_2") is None


def test_an_id_that_a_gateway_gives_every_session_counts_only_until_its_result(world, two_sessions):
    world.append(lines.reply("c", message=calls("call_0")), lines.result("done", "call_0"))
    assert finder().find("call_0") is None
    world.append(lines.reply("d", session="s2", message=calls("call_0")), name="s2.jsonl")
    assert finder().find("call_0").caller.session == "s2"


def test_a_long_list_is_cut_and_says_so(world):
    world.write(*(lines.reply(f"r{n}", -n * DAY, o=n + 1) for n in range(200)))
    data = answer("usage")
    kept = len(data["rows"])
    assert LIMIT - 300 < len(compact(data)) <= LIMIT and "rows_left_out" not in data
    assert data["cut"]["shown"] == {"rows": f"the last {kept} of 200"}
    assert "since" in data["cut"]["advice"]
    assert [row["output_tokens"] for row in data["rows"]] == list(range(kept, 0, -1))
    assert data["totals"]["output_tokens"] == 200 * 201 // 2

    longer = answer("usage", more=True)
    assert 7700 < len(compact(longer)) <= 8000 and longer["rows"][-kept:] == data["rows"]
    assert "more=true" in data["cut"]["advice"] and "more=true" not in longer["cut"]["advice"]

    most = answer("usage", top=100)
    assert most["rows"][0]["output_tokens"] == 200 and most["rows_left_out"] == 100
    assert most["cut"]["shown"] == {"rows": f"the first {len(most['rows'])} of 100"}
    assert "cut" not in answer("usage", top=5)


@pytest.mark.parametrize("tool", TOOLS)
def test_long_names_cannot_pass_the_limit(world, tool):
    long = "é" * 3000
    world.write(
        *(
            lines.reply(f"r{n}", n, i=9, model=f"{n}{long}", message=lines.calling(f"{n}{long}"))
            | {"cwd": f"/{long}"}
            for n in range(80)
        )
    )
    data = answer(tool, **{"id": "s1"} if TOOLS[tool].is_about_caller else {})
    assert len(compact(data)) <= LIMIT and data["notes"]


def test_unknowns_and_bounds_stay_marked(world):
    world.write(lines.reply("a", o=5, model="mystery"), lines.reply("b", 2, o=1, stop=None), b"{\n")
    data = answer("usage", by=["model"])
    rows = {row["model"]: row for row in data["rows"]}
    assert (rows["mystery"]["cost_usd"], rows["mystery"]["unpriced_responses"]) == (None, 1)
    assert rows[lines.MODEL]["unfinished_responses"] == 1
    for words in ("means at least", "leave out 1 unpriced", "skipped 1 unreadable line"):
        assert words in " ".join(data["notes"])


def test_figures_are_rounded_and_only_the_labels_in_use_are_explained(world):
    world.write(lines.reply("a", i=1, r=2, o=12_345_678), lines.reply("b", DAY, i=1, o=777))
    data = answer("usage")
    assert [row["cost_usd"] for row in data["rows"]] == [185.19, 0.01166]
    assert data["rows"][0]["cache_hit_rate"] == 0.6667 and list(data["labels"]) == ["cost_usd"]
    assert "Dump" in answer("session", id="s1")["labels"]["zone"]


def test_cache_says_what_a_pause_cost(world):
    world.write(lines.reply("a", w=100_000), lines.reply("b", 900, w=100_000))
    data = answer("cache", id="s1")
    # Written again at $3.75 a million, in place of being read at $0.30.
    assert data["totals"]["extra_usd"] == 0.345 and "extra_usd" in data["labels"]


def test_advice_keeps_its_basis(world):
    world.write(*(lines.reply(f"r{n}", n * 600, w=150_000 + n * 1000, o=9) for n in range(20)))
    data, whole = answer("advise", more=True), world.json("advise")
    keys = ("title", "basis", "action", "whatif_command", "trial_command")
    assert data["advice"] and "No saving here was measured" in " ".join(data["notes"])
    assert [[one[key] for key in keys] for one in data["advice"]] == [
        [one[key] for key in keys] for one in whole["advice"]
    ]
    savings = [[one["saving_usd"] for one in both["advice"]] for both in (data, whole)]
    assert savings[0] == pytest.approx(savings[1], rel=0.0005)


def test_bad_arguments_name_the_fix_and_the_server_goes_on(world, two_sessions):
    cases = [
        ("usage", {"since": "soon"}, "since: 'soon' is not a date"),
        ("usage", {"by": ["colour"]}, "by: 'colour' is not one of day, week"),
        ("usage", {"top": 0}, "top: 0 is not a whole number from 1 up"),
        ("usage", {"top": True}, "top: give a whole number"),
        ("usage", {"where": {"model": "x"}}, "where: give a list"),
        ("usage", {"where": ["model"]}, "is not KEY=VALUE"),
        ("usage", {"since": "x" * 1001}, "at most 1000 characters"),
        ("usage", {"output": "a.json"}, "The arguments are by, since"),
        ("session", {"file": "/etc/hosts"}, "The arguments are id, more."),
        ("session", {"id": "zz"}, "starts with 'zz'. The usage tool lists"),
        ("session", {"id": "s"}, "Type more of its id"),
        ("advise", {"id": "s1", "project": "shop"}, "not both"),
    ]
    with serve(world) as server:
        for tool, arguments, expected in cases:
            error = server.error(tool, **arguments)
            assert expected in error and "--" not in error
        assert "The tools are" in server.request("tools/call", name="dump")["error"]["message"]
        assert server.data("usage", by="model", since=None, top="1")["totals"]["responses"] == 2


def test_a_damaged_ledger_is_an_error_that_says_so(world):
    world.data.mkdir()
    world.ledger.write_bytes(b"not a database" * 100)
    with pytest.raises(TokenbookError, match=r"ledger\.sqlite"):
        answer("usage")


def test_no_other_command_imports_the_sdk(world):
    code = (
        "import click, sys; from tokenbook.frontends.cli.main import cli;"
        "context = click.Context(cli);"
        "[cli.get_command(context, name) for name in cli.list_commands(context)];"
        "print(*sys.modules)"
    )
    modules = world.start(code=code).communicate(timeout=60)[0].decode().split()
    assert "tokenbook.frontends.cli.run.mcp" in modules
    assert not {"mcp", "mcp_types", "pydantic"} & set(modules)
