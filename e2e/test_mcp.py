"""The real client calls our MCP server, with none of our hooks or status line installed."""

import json

import pytest

from e2e.scripted import Reply, Request, ScriptedHandler, converse, delegate
from tokenbook.setup.mcp_server import DEFERRED_TOKENS, LOADED_TOKENS

CHARACTERS_A_TOKEN = 4
USD_A_MILLION = {  # Opus 5.6, with the 5-minute cache that an API key gets
    "input_tokens": 4,
    "output_tokens": 20,
    "cache_creation_input_tokens": 5,
    "cache_read_input_tokens": 0.2,
}


def ask(tool="session", context=20_000, thread="main"):
    return Reply(f"mcp__tokenbook__{tool}", {}, context, thread)


def install_only_the_server(client):
    client.tokenbook("install", "--mcp")
    path = client.config / "settings.json"
    for command in client.config.glob("commands/*.md"):
        command.unlink()
    path.write_text(json.dumps({"permissions": json.loads(path.read_text())["permissions"]}))
    client.env["MCP_CONNECTION_NONBLOCKING"] = "false"  # so that -p waits for the server
    client.env["MCP_CONNECT_TIMEOUT_MS"] = "60000"
    client.mock.RequestHandlerClass, client.mock.script = ScriptedHandler, []


def start(client):
    """A prompt that is sent before the server is up would not have its tools."""
    client.start()
    client.type("/mcp")
    client.see("6 tools")
    client.tmux("send-keys", "Escape")
    client.until(lambda: "6 tools" not in client.screen())


def replies(client):
    return [one for one in client.mock.served if one["purpose"] in ("main", "subagent")]


def say(client, words, *script):
    """Sends a prompt, waits for its last reply, and returns its session."""
    earlier, client.mock.script[:] = len(replies(client)), script
    client.type(words)

    def last_reply():
        new = replies(client)[earlier:]
        last_of_threads = {one["purpose"]: one.get("blocks") for one in new}.values()
        is_over = not client.mock.script and all(blocks == ["text"] for blocks in last_of_threads)
        return new and is_over and new[-1]["purpose"] == "main" and new[-1]

    client.until(last_reply)
    client.see(f"Reply {last_reply()['n']}.")
    return last_reply()["session_id"]


def last_result(client, thread="main"):
    """What the model got from our tool, and the responses of its session up to that call."""
    *earlier, last = replies(client)
    while last["purpose"] != thread:
        last = earlier.pop()
    body = json.loads((client.mock.request_dir / f"{last['n']:03}.json").read_text())
    result, _ = json.JSONDecoder().raw_decode(Request(thread, body).tool_results[-1])
    return result, [one for one in earlier if one["session_id"] == last["session_id"]]


def check_figures(client):
    result, served = last_result(client)
    assert result["session"] == served[-1]["session_id"]
    is_logged = not any("not in the log yet" in note for note in result["notes"])
    counted = result["totals"]["responses"]
    assert counted > 0 and len(served) - counted in ((0,) if is_logged else (0, 1))
    usages = [one["usage"] for one in served[:counted]]
    cost = sum(usage[kind] * usd for usage in usages for kind, usd in USD_A_MILLION.items()) / 1e6
    assert result["totals"]["output_tokens"] == sum(usage["output_tokens"] for usage in usages)
    assert result["totals"]["cost_usd"] == pytest.approx(cost, rel=0.0005)  # to four digits
    last = [one["usage"] for one in served[:counted] if one["purpose"] == "main"][-1]
    context = sum(last[kind] for kind in USD_A_MILLION if kind != "output_tokens")
    assert result["context"]["tokens"] == context
    return result


@pytest.mark.parametrize("gap", [0, 0.3], ids=["call after the stream", "call during the stream"])
def test_the_figures_are_those_served_across_clear_resume_and_a_subagent(client, gap):
    install_only_the_server(client)
    client.mock.gap = gap
    start(client)
    first = say(client, "first [[text i=7 o=1000 r=2400 w5=300]]")
    say(client, "how full am I", ask(context=31_000))
    assert check_figures(client)["session"] == first

    client.type("/clear")
    client.until(lambda: "how full am I" not in client.tmux("capture-pane", "-p"))
    second = say(client, "second [[text i=3 o=50 r=0 w5=9000]]")
    say(client, "and now", ask(context=12_000))
    assert check_figures(client)["session"] == second != first

    say(client, "delegate", delegate("general-purpose"), ask(thread="subagent"))
    result, _ = last_result(client, "subagent")  # its figures race with the main thread's replies
    assert result["session"] == second and "are a subagent" in str(result["notes"])

    client.type(f"/resume {first}")
    client.until(lambda: "how full am I" in client.tmux("capture-pane", "-p"))
    say(client, "back again", ask(context=45_000))
    assert check_figures(client)["session"] == first
    client.quit()


def test_two_sessions_in_one_folder_each_get_their_own(client):
    install_only_the_server(client)
    client.mock.gap = 0.3
    sessions = {}
    for terminal, output in (("left", 111), ("right", 2222)):
        client.terminal = terminal
        start(client)
        client.type("/clear")  # so that neither server's variable is right
        client.until(lambda: "MCP" not in client.tmux("capture-pane", "-p"))
        sessions[terminal] = say(client, f"hello [[text o={output}]]")
    assert len(set(sessions.values())) == 2
    for terminal, session in sessions.items():
        client.terminal = terminal
        say(client, "how full am I", ask())
        assert check_figures(client)["session"] == session


def test_it_is_allowed_under_print_and_says_when_it_cannot_know(client):
    install_only_the_server(client)
    converse(client, ["-p", "hello [[text o=777]]"])
    unsaved = ["-p", "hello", "--no-session-persistence"]
    session, usage = converse(client, unsaved, [ask(), ask("usage")])[-1].tool_results
    assert "Cannot tell which session is calling" in session
    assert '"output_tokens":777' in usage


@pytest.mark.parametrize("is_moved", [False, True], ids=["home", "CLAUDE_CONFIG_DIR"])
def test_uninstall_restores_every_file(client, is_moved):
    def files():
        return {path: path.read_bytes() for path in client.home.rglob("*") if path.is_file()}

    if is_moved:
        client.env["CLAUDE_CONFIG_DIR"] = str(client.config)
        (client.home / ".claude.json").rename(client.config / ".claude.json")
    client.claude("mcp", "add", "--scope", "user", "other", "--", "true")
    before = files()
    client.tokenbook("install", "--mcp")
    assert files() != before
    client.tokenbook("uninstall")
    assert files() == before

    client.tokenbook("install", "--mcp")
    assert "Connected" in client.claude("mcp", "get", "tokenbook")
    client.claude("mcp", "add", "--scope", "user", "later", "--", "true")
    client.tokenbook("uninstall")
    listed = client.claude("mcp", "list")
    assert "other" in listed and "later" in listed and "tokenbook" not in listed


@pytest.mark.parametrize(
    ("search", "stated"), [("true", DEFERRED_TOKENS), ("false", LOADED_TOKENS)]
)
def test_the_context_that_it_costs_is_as_stated(client, search, stated):
    def characters(is_installed=False):
        requests = converse(client, ["-p", "hello"])
        body = next(one.body for one in requests if one.purpose == "main")
        assert ("mcp__tokenbook__limits" in str(body)) == is_installed
        tools = [tool for tool in body["tools"] if not tool.get("defer_loading")]
        sent = [body["system"], tools, body["messages"]]
        return len(json.dumps(sent, ensure_ascii=False, separators=(",", ":")))

    client.env["ENABLE_TOOL_SEARCH"] = search
    characters()  # a first run says more
    without = characters()
    install_only_the_server(client)
    added = characters(is_installed=True) - without
    print(f"ENABLE_TOOL_SEARCH={search}: {added} characters more than {without}")
    assert added / CHARACTERS_A_TOKEN == pytest.approx(stated, rel=0.15)
