import json
import re
import sqlite3
from contextlib import closing

import pytest

from e2e.client import wait_for


def test_the_client_shows_our_line_after_install(client):
    client.run("git", "init", "-q", "-b", "trunk")
    client.tokenbook("install")
    client.tokenbook("doctor")
    client.start()
    assert "shop | trunk | Opus 5.6" in client.see("session $0.00")

    client.type("hello [[text i=10 w5=20000 r=0 o=500]]")
    assert "cache expires" in client.see("context 2% used (20k of 1M)")

    # With no further call from the client, the last reply reaches the ledger by itself.
    def summary():
        return [json.loads(path.read_text()) for path in client.data.glob("live/*/summary.json")]

    wait_for(lambda: [one for one in summary() if one["day"]["cost_usd"]], summary)
    with closing(sqlite3.connect(client.data / "ledger.sqlite")) as ledger:
        assert ledger.execute("SELECT output FROM responses").fetchall() == [(500,)]
    client.type("again [[text i=10 w5=100 r=320000 o=5]]")
    # The ledger has $0.11 of this so far. The title's call, $0.0015, is only in the counter.
    screen = client.see("session $0.18 | today $0.18 | cache expires")
    assert "context 32% used (320k of 1M)" in screen and "~$1.60 to rebuild" in screen, screen
    assert "80% of the room before auto-compact used (320k of ~400k)" in screen, screen
    client.quit()

    context = json.loads(client.tokenbook("--json"))["context"]
    assert (context["tokens"], context["zone"], context["window_basis"]) == (
        320_110,
        "Dump",
        "recorded",
    )


def test_the_last_prompts_cost_is_what_was_served_and_what_prompts_reports(client):
    client.tokenbook("install")
    (client.config / "statusline.conf").write_text("segments=last_prompt cost today")
    client.start()
    client.see("session $0.00")
    expected = []

    def send(text, responses):
        """Opus 5.6's list prices, on every call that the mock served for this prompt."""
        rates = {"input": 4, "output": 20, "cache_creation_input": 5, "cache_read_input": 0.2}
        before = len(client.mock.served)
        client.type(text)

        def own():
            return [one for one in client.mock.served[before:] if one["purpose"] != "title"]

        def cost(calls):
            return (
                sum(one["usage"][f"{kind}_tokens"] * rates[kind] for one in calls for kind in rates)
                / 1e6
            )

        client.until(lambda: sum(bool(one.get("completed")) for one in own()) == responses)
        expected.append(cost(own()))
        client.see(f"last prompt ~${cost(client.mock.served[before:]):.2f} |")

    send("one [[text i=10 w5=20000 r=0 o=500]]", 1)
    send("two [[multi o=10000]]", 2)
    # The subagent runs in the background, and its report comes under a prompt id of its own.
    send("three [[agent o=20000]]", 5)
    client.type("/tokenbook daily")
    assert f"last prompt ~${expected[-1]:.2f} |" in client.see("Total")
    send("/compact", 1)
    client.quit()

    client.start("--continue")
    send("four [[text o=30000]]", 1)
    session, today = re.findall(r"session (\S+) \| today (\S+)", client.screen())[-1]
    assert session == today
    client.quit()
    rows = json.loads(client.tokenbook("prompts", "--json"))["rows"]
    assert [row["cost_usd"] for row in rows] == pytest.approx(expected)
