import json
from pathlib import Path

import pytest

from e2e.client import SCRIPTS

CHECKOUT = Path(__file__).resolve().parent.parent


def replies(client):
    return [one for one in client.mock.served if one["purpose"] == "main"]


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
