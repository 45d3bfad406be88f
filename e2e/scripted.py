"""Runs of the real client in which a test chooses each reply and reads each request."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from e2e.mock import Handler, blocks, text_of, tool


@dataclass
class Reply:
    """A call of one tool, reported to have a context of this size, its output included."""

    name: str
    input: dict
    context: int = 20_000
    thread: str = "main"


@dataclass
class Request:
    purpose: str
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def cache_lifetimes(self):
        parts = [*self.body["system"], *self.body["tools"]]
        parts += [part for message in self.body["messages"] for part in blocks(message["content"])]
        return {part["cache_control"].get("ttl", "5m") for part in parts if "cache_control" in part}

    @property
    def tool_results(self):
        return [
            text_of(part["content"])
            for message in self.body["messages"]
            for part in blocks(message["content"])
            if part["type"] == "tool_result"
        ]


class ScriptedHandler(Handler):
    def content(self, n, purpose, verb, opt):
        self.scripted = None
        if self.server.script and self.server.script[0].thread == purpose:
            self.scripted = self.server.script.pop(0)
            return [tool(self.scripted.name, **self.scripted.input)], "tool_use"
        return super().content(n, purpose, verb, opt)

    def usage(self, n, purpose, verb, opt, one_hour):
        if self.scripted:
            opt = {"i": 10, "o": 90, "w5": 0, "w1": 0, "r": self.scripted.context - 100}
        return super().usage(n, purpose, verb, opt, one_hour)


class RunawayHandler(Handler):
    """A prompt that says RUN:a,b,c is carried out by those threads, each started by the one before.

    `fg` and `bg` start a subagent, `loop` calls a tool until `mock.rounds` are used up, and `many`
    starts a subagent in each round. Each response costs $0.25: 12,500 output tokens of Opus 5.6.
    """

    def content(self, n, purpose, verb, opt):
        messages = json.loads((self.server.request_dir / f"{n:03}.json").read_text())["messages"]
        texts = [text_of(one["content"]) for one in messages if one["role"] == "user"]
        plans = [(at, re.findall(r"RUN:([\w,]+)", text)) for at, text in enumerate(texts)]
        at, plan = next(((at, found[-1]) for at, found in reversed(plans) if found), (0, "end"))
        (step, _, rest), done = plan.partition(","), len(texts) - at - 1
        self.server.served[n - 1]["thread"] = plan
        if purpose not in ("main", "subagent") or done >= self.server.rounds:
            return super().content(n, purpose, "text", {})
        if step == "loop":
            return [tool("Bash", command=f"echo {n}")], "tool_use"
        if step == "many" or (step in ("fg", "bg") and not done):
            task = {"description": "A task", "prompt": f"SUBTASK RUN:{rest or 'end'}"}
            task |= {"subagent_type": "general-purpose", "run_in_background": step == "bg"}
            return [tool("Agent", **task)], "tool_use"
        return super().content(n, purpose, "text", {})

    def usage(self, n, purpose, verb, opt, one_hour):
        if purpose in ("main", "subagent"):
            opt = {"i": 0, "o": 12_500, "w5": 0, "w1": 0, "r": 0} | opt
        return super().usage(n, purpose, verb, opt, one_hour)


def run_away(client, rounds=20):
    client.mock.RequestHandlerClass, client.mock.rounds = RunawayHandler, rounds


def converse(client, arguments, replies=()):
    """The requests of one run. Once the replies are used up, the mock answers with text."""
    mock = client.mock
    mock.RequestHandlerClass, mock.script = ScriptedHandler, list(replies)
    earlier = len(mock.served)
    client.claude(*arguments)
    return [
        Request(one["purpose"], json.loads((mock.request_dir / f"{one['n']:03}.json").read_text()))
        for one in mock.served[earlier:]
    ]


def echo(context, thread="main"):
    return Reply("Bash", {"command": "echo hello"}, context, thread)


def delegate(agent, **choices):
    task = {"description": "A task", "prompt": "SUBTASK", "run_in_background": False}
    return Reply("Agent", {**task, "subagent_type": agent, **choices})


def subscribe(client):
    del client.env["ANTHROPIC_API_KEY"]
    client.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy-token-for-the-local-mock"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def update(path, entries):
    write(path, json.dumps((json.loads(path.read_text()) if path.exists() else {}) | entries))


def add_skill(folder, name):
    text = f"---\nname: {name}\ndescription: All about the {name} skill.\n---\nDo it well.\n"
    write(folder / "skills" / name / "SKILL.md", text)


def add_agent(folder, name, more=""):
    text = f"---\nname: {name}\ndescription: All about the {name} agent.\n{more}---\nDo it well.\n"
    write(folder / "agents" / f"{name}.md", text)


def servers(*names):
    program = str(Path(__file__).with_name("stub_server.py"))
    found = {name: {"command": sys.executable, "args": ["-IS", program, name]} for name in names}
    return {"mcpServers": found}


def furnish(client):
    """Skills, agents, MCP servers and memory files: the user's, the project's and a plugin's."""
    market = client.root / "market"
    plugin = market / "kit"
    for folder, owner in (
        (client.config, "user"),
        (client.project / ".claude", "project"),
        (plugin, "kit"),
    ):
        add_skill(folder, f"{owner}-skill")
        add_agent(folder, f"{owner}-agent")
    update(client.home / ".claude.json", servers("user-server"))
    update(client.project / ".mcp.json", servers("project-server"))
    update(plugin / ".mcp.json", servers("kit-server"))
    update(plugin / ".claude-plugin/plugin.json", {"name": "kit"})
    offer = {"name": "market", "owner": {"name": "test"}}
    offer["plugins"] = [{"name": "kit", "source": "./kit"}]
    update(market / ".claude-plugin/marketplace.json", offer)
    update(client.config / "settings.json", {"enableAllProjectMcpServers": True})
    write(client.config / "CLAUDE.md", "All about the user-memory file.\n")
    write(client.project / "CLAUDE.md", "All about the project-memory file.\n")
    write(client.project / ".claude/rules/style.md", "All about the rule-memory file.\n")
    client.claude("plugin", "marketplace", "add", market)
    client.claude("plugin", "install", "kit@market")
