"""The telemetry receiver of `serve --otlp`, as Claude Code sees it."""

import socket
from contextlib import closing
from http.client import HTTPConnection

from tests.support.site import Reply

SERVE = ("serve", "--otlp", "--port", "0", "--no-open")


def choose_port(world):
    with socket.create_server(("127.0.0.1", 0)) as free:
        world.env["TOKENBOOK_OTLP_PORT"] = str(free.getsockname()[1])


def token(world):
    return (world.data / "telemetry.token").read_text().strip()


def post(world, data, headers=()):
    usual = {"x-tokenbook-token": token(world), "Content-Type": "application/json"}
    headers = usual | dict(headers)
    port = int(world.env["TOKENBOOK_OTLP_PORT"])
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", "/v1/logs", data, headers)
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read().decode())
