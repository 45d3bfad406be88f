"""History, advice, apply, smaller requests, the report and undo, with the real client."""

import json

from e2e.mock import Handler
from tokenbook.agent_settings.claude import MANAGED_VARIABLE


class CountingHandler(Handler):
    """It reports a token for every four bytes that it was sent."""

    def usage(self, n, purpose, verb, opt, one_hour):
        sent = (self.server.request_dir / f"{n:03}.json").stat().st_size
        return super().usage(n, purpose, verb, {"i": 4, "w5": sent // 4, "w1": 0, "r": 0}, one_hour)


def sessions(client, count):
    """The first request of the last one."""
    mock = client.mock
    mock.RequestHandlerClass = CountingHandler
    for _ in range(count):
        client.claude("-p", "hello")
    last = [one["n"] for one in mock.served if one["purpose"] == "main"][-1]
    return json.loads((mock.request_dir / f"{last:03}.json").read_text())


def tools(request):
    return {one["name"] for one in request["tools"]}


def advised(client):
    found = json.loads(client.tokenbook("advise", "--json"))
    return {one["code"]: one for one in found["advice"]}, found["applied"]


def test_unused_tools_from_advice_to_undo(client):
    client.env[MANAGED_VARIABLE] = str(client.root / "managed")
    settings = client.config / "settings.json"
    original, before = settings.read_bytes(), sessions(client, 10)
    item = advised(client)[0]["unused_tools"]
    denied = set(item["settings"]["permissions"]["deny"])
    assert {"Workflow", "ScheduleWakeup"} <= denied < tools(before)

    client.tokenbook("apply", "--yes")
    assert advised(client)[1][0]["status"] == "too early"
    after = sessions(client, 3)
    assert tools(after) == tools(before) - denied
    assert after["model"] == before["model"]  # a bare --yes made no trade-off

    advice, [outcome] = advised(client)
    [measured] = outcome["measured"]
    assert "unused_tools" not in advice
    assert (outcome["code"], outcome["took_effect"]) == ("unused_tools", True)
    assert (measured["verdict"], measured["after"]["count"]) == ("lower", 3)
    dropped = measured["before"]["value"] - measured["after"]["value"]
    assert dropped > 0.1 * measured["before"]["value"]
    # The replay's tokens are estimated from the definitions. Opus 5.6 writes a million for $5.
    assert 0.9 < outcome["replay"]["saving_usd"] / (3 * dropped * 5e-6) < 1.1

    client.tokenbook("apply", "--undo", "unused_tools")
    assert settings.read_bytes() == original
    assert tools(sessions(client, 1)) == tools(before)
