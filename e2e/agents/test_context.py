"""`context`, `audit` and `session` on real agents, against a mock that counts what it is sent."""

import json
import sys
from pathlib import Path

import pytest

from e2e.agents.mock_api import is_result
from e2e.agents.programs import Codex, OpenCode

PATCH = (
    "*** Begin Patch\n*** Add File: new.txt\n+a\n+b\n+c\n"
    "*** Update File: old.txt\n@@\n-one\n+uno\n+eins\n*** End Patch\n"
)


def tokens(sent):
    return len(json.dumps(sent, separators=(",", ":"))) // 4


class Counting:
    """Answers in OpenAI's style with the next step's calls. A token is four bytes of a request."""

    def __init__(self, api, steps):
        self.steps, self.requests, self.tools = list(steps), [], {}
        api.apis["/v1/responses"] = self.events

    def events(self, served, _call):
        request, items = served.request, []
        if "title generator" not in json.dumps(request):
            self.requests.append(request)
            for nth, (tool, item) in enumerate(self.steps.pop(0) if self.steps else ()):
                items.append(item | {"call_id": f"call_{served.number}_{nth}"})
                self.tools[items[-1]["call_id"]] = tool
        text = {"type": "output_text", "text": "Done.", "annotations": []}
        items = items or [{"type": "message", "role": "assistant", "content": [text]}]
        usage = {"input_tokens": self.size(request), "output_tokens": tokens(items)}
        usage["total_tokens"] = sum(usage.values())
        response = {"id": f"resp_{served.number}", "model": request["model"], "created_at": 1}
        yield {"type": "response.created", "response": response}
        for index, item in enumerate(items):
            item |= {"id": f"item_{served.number}_{index}", "status": "completed"}
            for stage in ("added", "done"):
                yield {"type": f"response.output_item.{stage}", "output_index": index, "item": item}
        done = {**response, "status": "completed", "output": items, "usage": usage}
        yield {"type": "response.completed", "response": done}

    def size(self, request):
        return tokens([request.get(part) for part in ("instructions", "tools", "input")])

    def results(self):
        """The tokens of each tool's results, in the last request."""
        sizes = dict.fromkeys(self.tools.values(), 0)
        for item in self.requests[-1]["input"]:
            if is_result(item) or item.get("type") == "custom_tool_call_output":
                sizes[self.tools[item["call_id"]]] += tokens(item)
        return sizes


def function(name, **arguments):
    return name, {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}


def script(tool, argument):
    code = f"const result = await tools.{tool}({json.dumps(argument)}); text(result.output ?? '')"
    return tool, {"type": "custom_tool_call", "name": "exec", "input": code}


def check(agent, mock, session, large):
    """Returns what `context` and `session` say."""
    context = agent.report("context", session)
    items = {one["tool"]: one["tokens"] for one in context["items"]}
    assert items["(start-up load)"] == mock.size(mock.requests[0])
    for tool in large:
        assert items[tool] == pytest.approx(mock.results()[tool], rel=0.1), tool
    [audited] = agent.report("audit", session)["token_counters"]
    assert audited["counter_tokens"] == audited["logged_tokens"] > 0
    summary = agent.report("session", session)
    assert (summary["lines_added"], summary["lines_removed"]) == (5, 1)
    return context, summary


@pytest.mark.parametrize("model", ["gpt-5.5", "gpt-6.3-astra"])
def test_codex(set_up, model):
    agent = set_up(Codex)
    (agent.project / "AGENTS.md").write_text("Be brief. " * 400)
    (agent.project / "old.txt").write_text("one\ntwo\n")
    agent.write("docs.py", (Path(__file__).parents[1] / "stub_server.py").read_text())
    server = f"mcp_servers.docs={{command='{sys.executable}',args=['{agent.home}/docs.py','docs']}}"
    if model == "gpt-5.5":
        patch = "apply_patch", {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH}
        fetch = "mcp__docs__fetch", function("fetch", size=2500)[1] | {"namespace": "mcp__docs"}
        steps = [[function("exec_command", cmd="seq 1 9000"), fetch], [patch]]
    else:  # its log holds ten times more of the first result than it sends
        fetch = script("mcp__docs__fetch", {"size": 2500})
        fetch[1]["input"] = fetch[1]["input"].replace("output ?? ''", "content[0].text")
        steps = [
            [script("exec_command", {"cmd": "seq 1 9000"}), fetch],
            [script("apply_patch", PATCH)],
        ]
    mock = Counting(agent.api, steps)

    unasked = "--dangerously-bypass-approvals-and-sandbox"
    session = agent.ask(
        unasked, "-m", model, "-c", "tool_output_token_limit=1000", "-c", server, "Go"
    )

    context, summary = check(agent, mock, session, ["exec_command", "mcp__docs__fetch"])
    assert (summary["context"]["window"], summary["context"]["window_basis"]) == (
        258400,
        "recorded",
    )
    listed = {one["name"]: one["estimated_tokens"] for one in context["start_up"]["items"]}
    assert listed["AGENTS.md"] == pytest.approx(1000, rel=0.1)
    # The definitions of tools are in the log only where they are among the messages.
    assert sum(listed.values()) == pytest.approx(tokens(mock.requests[0]["input"]), rel=0.1)


def test_opencode(set_up):
    agent = set_up(OpenCode)
    (agent.project / "old.txt").write_text("one\ntwo\n")
    (agent.project / "long.txt").write_text("Some words on a line.\n" * 300)
    read = function("read", filePath=str(agent.project / "long.txt"))
    cut = function("bash", command="seq 1 90000", description="count")
    mock = Counting(agent.api, [[cut, read], [function("apply_patch", patchText=PATCH)]])

    session = agent.ask("--auto", "--model", "openai/gpt-5", "Go")

    context, _ = check(agent, mock, session, ["bash", "read"])
    assert str(agent.project / "long.txt") in [one["file"] for one in context["files"]]
