import json
import sqlite3
from contextlib import closing

from e2e.client import wait_for


def test_the_client_shows_our_line_after_install(client):
    client.run("git", "init", "-q", "-b", "trunk")
    client.tokenbook("install")
    client.tokenbook("doctor")
    client.start()
    client.see("shop | trunk | $0.00 | Opus 5.6")

    client.type("hello [[text i=10 w5=20000 r=0 o=500]]")
    assert "cache warm to" in client.see("979,990 (98.0%)·Plan")

    # With no further call from the client, the last reply reaches the ledger by itself.
    def summary():
        return [json.loads(path.read_text()) for path in client.data.glob("live/*/summary.json")]

    wait_for(lambda: [one for one in summary() if one["day"]["cost_usd"]], summary)
    with closing(sqlite3.connect(client.data / "ledger.sqlite")) as ledger:
        assert ledger.execute("SELECT output FROM responses").fetchall() == [(500,)]
    client.type("again [[text i=10 w5=100 r=320000 o=5]]")
    screen = client.see("679,890")
    assert "today $0.11" in screen and "cold ~$1.60" in screen, screen
    assert "320k / ~400k (80% to auto-compact): /compact" in screen, screen
    client.quit()

    context = json.loads(client.tokenbook("--json"))["context"]
    assert (context["tokens"], context["zone"], context["window_basis"]) == (
        320_110,
        "Dump",
        "recorded",
    )
