import gzip
import json
import socket
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.events import body, event
from tests.support.lines import reply
from tests.support.site import Site
from tests.support.world import DATA

TOKEN, LIMIT = "x-tokenbook-token", 16 * 2**20


def settings(world, document=None):
    path = world.claude / "settings.json"
    if document is not None:
        world.claude.mkdir(exist_ok=True)
        path.write_text(json.dumps(document))
    return json.loads(path.read_text())


def test_the_receiver_adds_events_and_nothing_else(world):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    world.env["TOKENBOOK_OTLP_PORT"] = str(port)
    world.write(reply("a", o=5))
    world.run("install", "--telemetry")
    token = settings(world)["env"]["OTEL_EXPORTER_OTLP_LOGS_HEADERS"].partition("=")[2]
    assert "no event has come yet" in world.run("doctor", code=None).stdout

    def send(data, headers=(), method="POST", path="/v1/logs"):
        headers = {TOKEN: token, "Content-Type": "application/json", **dict(headers)}
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request(method, path, data, headers)
            return connection.getresponse().status

    good, refused = body(event("a", o=5), event("t", o=1, source="side_question")), body(event("r"))
    recorded = (DATA / "otel" / "search.pb").read_bytes()  # as the real client sent it
    binary = {"Content-Type": "application/x-protobuf"}
    zipped = {"Content-Encoding": "gzip"}
    server = world.start("serve", "--otlp", "--port", "0", "--no-open")
    site = Site(server)
    try:
        assert send(refused, {TOKEN: ""}) == send(refused, {TOKEN: site.token}) == 401
        assert send(b"", {"Content-Length": str(LIMIT + 1)}) == 413
        assert send(gzip.compress(refused + b" " * LIMIT), zipped) == 413
        assert send(refused[:-9]) == send(refused, zipped) == 400
        assert send(refused, {"Content-Type": "text/plain"}) == 415
        assert send(recorded[:-9], binary) == 400
        assert send(b"{}") == send(b'{"newSignal": []}') == send(b"", binary) == 200
        assert send(None, method="GET", path="/api/daily") == 404
        assert site.get(f"/api/daily?token={token}", {TOKEN: token}).status == 403
        assert send(good) == send(gzip.compress(good), zipped) == 200
        assert site.get("/api/daily").json()["totals"]["responses"] == 2
        assert list(world.by("machine").values()) == [6]
        assert "the last event came at 2026-12-20 12:00" in world.run("doctor", code=None).stdout
        assert send(recorded, binary) == send(gzip.compress(recorded), binary | zipped) == 200
    finally:
        assert "Traceback" not in site.stop()
    [row] = world.json("usage", "--by", "repo", "--where", "repo=acme/shop")["rows"]
    assert (row["responses"], row["web_searches"]) == (3, 2)
    assert row["cost_usd"] == pytest.approx(0.050372)  # what the client's own events add up to


@pytest.mark.parametrize(
    "before", [{}, {"env": {}}, {"env": {"A": "b", "CLAUDE_CODE_ENABLE_TELEMETRY": "0"}}]
)
def test_uninstall_undoes_it(world, before):
    settings(world, before)
    world.run("install")
    world.run("install", "--telemetry")
    installed = settings(world)
    assert installed["env"]["CLAUDE_CODE_ENABLE_TELEMETRY"] == "1"
    # A command that the client runs has the client's variables.
    assert "nothing to change" in world.run("install", "--telemetry", **installed["env"]).stdout
    world.run("uninstall")
    assert settings(world) == before


@pytest.mark.parametrize("name", ["OTEL_LOGS_EXPORTER", "OTEL_EXPORTER_OTLP_ENDPOINT"])
def test_an_exporter_is_never_replaced(world, name):
    assert name in world.run("install", "--telemetry", code=1, **{name: "theirs"}).stderr
    before = settings(world, {"env": {name: "theirs"}})
    assert name in world.run("install", "--telemetry", "--force", code=1).stderr
    assert settings(world) == before
