"""Causes planted in runs of the real client: the mock takes its usage from the prompt."""

import json
import re
from datetime import datetime, timedelta

import pytest


class Session:
    def __init__(self, client):
        self.client, self.id = client, None

    def say(self, prompt, *args):
        resume = ["--resume", self.id] if self.id else []
        answer = json.loads(
            self.client.claude("-p", prompt, "--output-format", "json", *resume, *args)
        )
        self.id = answer["session_id"]

    def ask(self, read, write, *args, more=""):
        self.say(f"go [[text i=3 o=50 r={read} w5={write} {more}]]", *args)


def causes(client):
    return [
        (one["cause"], one["tokens"])
        for one in json.loads(client.tokenbook("cache", "--json"))["rebuilds"]
    ]


def test_a_steady_session_has_no_rebuild(client):
    session = Session(client)
    for prompt in ("one [[multi]]", "two [[agent]]", "three [[text]]"):
        session.say(prompt)
    assert causes(client) == []


def test_each_planted_cause_is_found_and_no_other(client):
    session, low = Session(client), ("--model", "sonnet", "--effort", "low")
    session.ask(0, 20_000)
    # The client has no clock to wind on, so its first turn is moved ten minutes back.
    [transcript] = client.config.glob("projects/*/*.jsonl")

    def earlier(stamp):
        return (datetime.fromisoformat(stamp[0]) - timedelta(minutes=10)).isoformat(
            timespec="milliseconds"
        )

    transcript.write_text(re.sub(r'(?<="timestamp":")[^"]+', earlier, transcript.read_text()))
    session.ask(0, 21_000)
    session.ask(21_000, 1000)
    session.ask(0, 23_000, "--model", "sonnet", "--effort", "high")
    session.ask(5000, 19_000, *low)
    session.ask(24_000, 1000, *low)
    session.ask(10_000, 16_000, *low)
    session.ask(0, 27_000, *low, more="speed=fast")
    session.say("/compact", *low)
    session.ask(5000, 4000, *low, more="speed=fast")
    assert causes(client) == [
        ("expired", 20_000),
        ("model_changed", 22_000),
        ("effort_changed", 18_000),
        ("resumed", 15_000),  # nothing else changed, and each turn here resumes the session
        ("speed_changed", 26_000),
        ("compaction", 4000),
    ]


def test_a_fork_with_hidden_calls_before_and_after_it_balances(client):
    parent, fork, tools = Session(client), Session(client), ("--allowedTools", "WebSearch")
    parent.say("one [[search]]", *tools)
    fork.id = parent.id
    fork.say("two [[search]]", "--fork-session", *tools)
    parent.say("three [[search]]", *tools)
    assert [one["purpose"] for one in client.mock.served].count("web_search") == 3

    rates = {"claude-opus-5-6": (4, 5, 0.2, 20), "claude-haiku-5-5": (0.1, 0.125, 0.01, 0.5)}
    kinds = ("input", "cache_creation_input", "cache_read_input", "output")
    served = sum(
        sum(
            one["usage"][f"{kind}_tokens"] * rate
            for kind, rate in zip(kinds, rates[one["model"]], strict=True)
        )
        / 1e6
        + one["usage"]["server_tool_use"]["web_search_requests"] / 100
        for one in client.mock.served
    )
    totals = json.loads(client.tokenbook("audit", "--json"))["totals"]
    assert totals["total_usd"] == pytest.approx(served, abs=1e-6)
    assert totals["unitemised_usd"] > 0.06 and not totals["is_lower_bound"]


def test_the_start_up_load_and_a_change_to_it_are_as_they_were_sent(client):
    session = Session(client)
    session.say("one [[multi]]")
    session.ask(0, 30_000, "--disallowedTools", "Workflow")
    sent = json.loads((client.root / "requests" / "001.json").read_bytes())

    def size(value):
        return len(json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode())

    items = json.loads(client.tokenbook("context", "--json"))["start_up"]["items"]
    tools = {one["name"]: one for one in items if one["kind"] == "tool"}
    loaded = {one["name"]: size(one) for one in sent["tools"] if not one.get("defer_loading")}
    assert {name: one["bytes"] for name, one in tools.items()} == pytest.approx(loaded, rel=0.02)
    assert (tools["Bash"]["calls"], tools["Workflow"]["calls"]) == (2, 0)
    prompt = sum(one["bytes"] for one in items if one["kind"] == "system_prompt")
    assert prompt == pytest.approx(sum(size(block["text"]) for block in sent["system"]), rel=0.05)
    [rebuild] = json.loads(client.tokenbook("cache", "--json"))["rebuilds"]
    assert (rebuild["cause"], rebuild["change"]) == ("tools_changed", "Workflow removed")
