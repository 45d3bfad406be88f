import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from e2e.client import SCRIPTS, wait_for
from e2e.scripted import Reply, Request, ScriptedHandler, update

CHECKOUT = Path(__file__).resolve().parent.parent


def replies(client):
    return [one for one in client.mock.served if one["purpose"] == "main"]


def transcripts(client, session="*"):
    return list(client.config.glob(f"projects/*/{session}.jsonl"))


def install_plugin(client):
    client.env["PATH"] += f":{SCRIPTS}"
    client.claude("plugin", "marketplace", "add", CHECKOUT)
    client.claude("plugin", "install", "tokenbook@tokenbook")


@pytest.mark.parametrize("folder", [CHECKOUT, CHECKOUT / "plugin"], ids=["marketplace", "plugin"])
def test_the_manifests_are_valid(client, folder):
    assert "Validation passed" in client.claude("plugin", "validate", folder)


@pytest.mark.parametrize("ways", [["install"], ["plugin"], ["install", "plugin"]], ids="+".join)
def test_the_commands_and_a_budget(client, ways):
    if "install" in ways:
        client.tokenbook("install", "--no-statusline")
    if "plugin" in ways:
        install_plugin(client)
    (client.config / "statusline.conf").write_text("budget_session=0.02\n")
    (client.config / ".caveman-active").write_text("full")
    client.start()

    client.type("/tokenbook")
    client.see("No responses.")
    assert client.mock.served == []

    client.type("hello [[text i=7 o=1000 r=2400 w5=0]]")
    client.see("● Reply")
    client.type("/caveman-stats")
    client.see("$0.02 / $0.02 budget this session")
    client.until(lambda: client.screen().count("● Reply") == 2)
    request = json.loads(
        (client.root / "requests" / f"{replies(client)[1]['n']:03}.json").read_text()
    )
    sent = json.dumps(request["messages"], ensure_ascii=False)
    for figure in ("Turns:    1", "Output tokens:         1,000", "Cache-read tokens:     2,400"):
        assert sent.count(figure) == 1
    assert "Mode: full (current mode; no transition log)" in sent
    assert "budget this session" not in sent and "No responses." not in sent

    served = len(client.mock.served)
    client.type("/tokenbook models")
    screen = client.see("Usage by model")
    assert f"{sum(one['usage']['output_tokens'] for one in replies(client)):,}" in screen
    assert len(client.mock.served) == served
    assert screen.count("budget this session") == 1 and screen.count("Usage by model") == 1
    client.quit()


@pytest.mark.parametrize("columns", [60, pytest.param(140, marks=pytest.mark.long)])
def test_a_report_is_free_says_so_and_is_wrapped_once(client, columns):
    client.tokenbook("install", "--no-statusline")
    client.start()
    client.tmux("resize-window", "-x", str(columns), "-y", "500")
    client.type("hello [[text i=7 o=1000 r=2400 w5=0]]")
    client.see("● Reply")
    client.until(lambda: "1,000" in client.tokenbook("session"))
    served = len(client.mock.served)

    # The glossary has lines of every length, up to the whole width.
    for number, words in enumerate(("session", "help glossary"), 1):
        client.type(f"/tokenbook {words}")
        client.until(lambda number=number: client.screen().count("blocked by hook:") == number)
        shown = client.screen().rpartition("blocked by hook:\n")[2].splitlines()
        hook = {"prompt": f"/tokenbook {words}", "cwd": str(client.project)}
        typed = f"echo '{json.dumps(hook)}' | COLUMNS={columns} {SCRIPTS}/tokenbook hook"
        sent = json.loads(client.run("sh", "-c", typed))["reason"].splitlines()
        lines = [f"  {line}" for line in sent if line]
        assert [line.rstrip() for line in shown if line.strip()][: len(lines)] == lines
        assert "It cost nothing" in shown[0]
    assert max(map(len, sent)) >= columns - 12
    assert len(client.mock.served) == served
    client.quit()


def ask_from_bash(client, contexts, before="true"):
    """The next replies, with these contexts, each run `tokenbook session` in the Bash tool."""
    update(client.config / "settings.json", {"permissions": {"allow": ["Bash"]}})
    command = f"{before}; cd / && {SCRIPTS}/tokenbook session --format env"
    client.mock.RequestHandlerClass = ScriptedHandler
    client.mock.script = [Reply("Bash", {"command": command}, size) for size in contexts]


def told(client):
    """What each such command printed, as the model was sent it."""
    bodies = (client.root / "requests" / f"{one['n']:03}.json" for one in replies(client))
    requests = [Request("main", json.loads(path.read_text())) for path in bodies]
    results = [result for request in requests for result in request.tool_results]
    found = [dict(re.findall(r"^(\w+)=(.*)", result, re.M)) for result in results]
    return {one["SESSION_ID"]: int(one["CONTEXT_TOKENS"]) for one in found}


def test_two_sessions_in_one_folder_each_get_their_own_figures(client):
    go = client.root / "go"
    sessions = {str(uuid.uuid4()): 30_000, str(uuid.uuid4()): 50_000}
    ask_from_bash(client, sessions.values(), f"until [ -e {go} ]; do sleep 0.2; done")

    def has_replied(session):
        return any('"tool_use"' in path.read_text() for path in transcripts(client, session))

    with ThreadPoolExecutor() as pool:
        runs = []
        try:
            for session in sessions:
                runs.append(pool.submit(client.claude, "-p", "hello", "--session-id", session))
                wait_for(partial(has_replied, session), lambda: "a reply in the transcript")
        finally:
            go.touch()
    assert all(run.result() for run in runs)
    assert told(client) == {session: size - 90 for session, size in sessions.items()}


def test_after_clear_the_bash_tool_gets_the_new_session(client):
    ask_from_bash(client, [30_000], "sleep 2")
    client.start()
    client.type("first")
    client.see("● Reply")
    client.type("/clear")
    client.until(lambda: len(transcripts(client)) == 2)
    ask_from_bash(client, [50_000], "sleep 2")
    client.type("second")
    client.until(lambda: len(replies(client)) == 4)
    client.quit()
    found = told(client)
    assert found.keys() == {path.stem for path in transcripts(client)}
    assert list(found.values()) == [29_910, 49_910]
