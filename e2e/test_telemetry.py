"""The real client, sending its telemetry to our receiver."""

import json
import subprocess
import sys

from e2e.client import SCRIPTS, wait_for

TOKENS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_write_tokens": "cache_creation_input_tokens",
    "cache_read_tokens": "cache_read_input_tokens",
}
# An event counts as missing only after a minute.
GAP_LATER = """
from tokenbook.engine.book.workspace import now_ms, user_workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.event_gaps import event_gap
with open_book(user_workspace().changed(clock=lambda: now_ms() + 120_000)) as book:
    print(event_gap(book))
"""


def test_every_served_response_is_counted_once(client):
    before = (client.config / "settings.json").read_bytes()
    client.tokenbook("install", "--telemetry")
    client.claude("-p", "one [[text]]", "--no-session-persistence")  # a hook starts the receiver
    command = [SCRIPTS / "tokenbook", "serve", "--otlp", "--no-open"]
    with subprocess.Popen(command, env=client.env, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline()  # which makes way for this one
            client.claude("-p", "two [[agent]]")
        finally:
            server.terminate()
    client.claude("-p", "three [[search]]", "--allowedTools", "WebSearch")
    served = [one["usage"] for one in client.mock.served if one.get("usage")]

    def totals():
        return json.loads(client.tokenbook("daily", "--json"))["totals"]

    wait_for(lambda: totals()["responses"] >= len(served), totals, seconds=20)
    found = totals()
    assert found["responses"] == len(served)
    for ours, theirs in TOKENS.items():
        assert found[ours] == sum(one[theirs] for one in served)
    rows = json.loads(client.tokenbook("usage", "--by", "purpose", "--json"))["rows"]
    assert {"reply", "search"} <= {row["purpose"] for row in rows}
    assert "the last event came at" in client.run(SCRIPTS / "tokenbook", "doctor", check=False)
    assert client.run(sys.executable, "-c", GAP_LATER).strip() == "None"
    client.tokenbook("uninstall")
    assert (client.config / "settings.json").read_bytes() == before
