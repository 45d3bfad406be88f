"""`install` and budgets in the real Codex and OpenCode, against what the mock served."""

import json
import re
import shlex
import socket
import subprocess
import time
from contextlib import closing

import pytest

from e2e.agents.mock_api import MockApi, Served, is_result
from e2e.agents.programs import Codex, OpenCode
from e2e.client import SCRIPTS

ROUNDS = 8
COMMANDS = {"bash": {"command": "echo ran >> ran"}, "exec_command": {"cmd": "echo ran >> ran"}}
TASK = {"description": "work", "prompt": "LOOP", "subagent_type": "general"}


def call(served):
    """LOOP calls a tool again and again, and DELEGATE has OpenCode's subagent do that."""
    if "DELEGATE" in served.prompt:
        return None if is_result(served.messages[-1]) else ("task", TASK)
    if "LOOP" in served.prompt and sum(map(is_result, served.messages)) < ROUNDS:
        return next((one for one in COMMANDS.items() if one[0] in served.tools), None)
    return None


@pytest.fixture
def set_up(client, monkeypatch):
    """A response costs $0.30, in gpt-5.5 ($30 a million) and in Sonnet 4.5 ($15)."""

    def tokens(served):
        output = 10_000 if "gpt" in served.request["model"] else 20_000
        return {"input": 1, "output": output, "write": 0, "read": 0}

    def agent_of(program, *options):
        agent = program(client.root, api)
        agent.command = [word for word in agent.command if word != "--pure"]
        agent.env |= {name: client.env[name] for name in ("TERM", "TMUX_TMPDIR")}
        agent.env["npm_config_registry"] = f"http://127.0.0.1:{no_registry.getsockname()[1]}"
        client.env, client.project = agent.env, agent.project
        client.data = client.root / "agent-data"
        client.tokenbook("install", *options)
        return agent

    monkeypatch.setattr(Served, "call", property(call))
    monkeypatch.setattr(Served, "tokens", property(tokens))
    with closing(MockApi()) as api, socket.socket() as no_registry:
        no_registry.bind(("127.0.0.1", 0))  # refuses, as with no network
        yield agent_of


def replies(agent):
    return sum(not COMMANDS.keys().isdisjoint(one.tools) for one in agent.api.served)


def run(agent, *words):
    options = {"env": agent.env, "cwd": agent.project, "stdin": subprocess.DEVNULL, "timeout": 60}
    return subprocess.run(words, text=True, capture_output=True, **options)


def open_terminal(client, *command):
    client.started.add(client.terminal)
    client.tmux("new-session", "-d", "-x", "160", "-y", "60", shlex.join(map(str, command)))


def tools_run(agent):
    return len((agent.project / "ran").read_text().split())


def answer_dialogs(client):
    """As a person would, whichever comes first. True once our line is on the screen."""
    screen = client.screen()
    for choice in ("Trust and continue", "Trust all and continue", "Use existing model"):
        if choice in screen:
            client.tmux("send-keys", "Enter" if re.search(f"› .. {choice}", screen) else "Down")
            time.sleep(0.5)
    return "today $0.00" in screen


def test_codex_warns_refuses_holds_and_shows_our_line(client, set_up):
    codex, free = set_up(Codex, "--experimental"), "--dangerously-bypass-approvals-and-sandbox"
    assert "cannot halt" in client.tokenbook("budget", "set", "prompt=0.8", "--stop")
    client.tokenbook("budget", "set", "session=0.5")
    assert "not trusted" in run(codex, SCRIPTS / "tokenbook", "doctor").stdout
    open_terminal(client, codex.command[0], "--no-daemon", free)
    client.until(lambda: answer_dialogs(client))
    client.type("LOOP")
    client.see("/ $0.50 budget this session, at list price")
    client.see(f"session ${0.3 * (ROUNDS + 1):.2f}")  # the mock does not end its turn when asked
    assert tools_run(codex) in (2, 3)
    client.type("again")
    client.see("Press Up and then Enter")
    assert replies(codex) == ROUNDS + 1
    client.tmux("send-keys", "Up")
    time.sleep(0.5)
    client.tmux("send-keys", "Enter")
    client.until(lambda: replies(codex) > ROUNDS + 1)
    sent = json.dumps(codex.api.served[-1].request)
    assert "budget this session" not in sent and "tokenbook_line" not in sent
    assert "not trusted" not in run(codex, SCRIPTS / "tokenbook", "doctor").stdout

    session, served = codex.ask(free, "LOOP"), len(codex.api.served)
    for _ in range(2):  # nobody is there, so sending it again allows nothing
        run(codex, *codex.command, *codex.resume(session), "again")
    assert len(codex.api.served) == served
    assert run(codex, SCRIPTS / "tokenbook", "budget", "--check").returncode == 1


def test_opencode_halts_a_subagent_and_its_parent(client, set_up):
    opencode = set_up(OpenCode)
    client.tokenbook("budget", "set", "prompt=0.8", "--stop")
    done = run(opencode, *opencode.command, "DELEGATE")
    assert done.returncode == 1 and "of 1 subagent (general)" in done.stdout
    assert replies(opencode) in (3, 4)


@pytest.mark.long
def test_opencode_holds_a_prompt_and_shows_our_line(client, set_up):
    opencode = set_up(OpenCode)
    client.tokenbook("budget", "set", "prompt=0.8", "--stop")
    open_terminal(client, opencode.command[0])
    client.see("today $0.00")
    client.type("LOOP")
    client.see("tokenbook stopped this prompt")
    client.see("session $0.90")
    client.type("again")
    client.see("held this prompt")
    assert replies(opencode) == 3
    client.tmux("send-keys", "Enter")
    client.until(lambda: replies(opencode) == 4)
    assert '"again"' in json.dumps(opencode.api.served[-1].messages)
