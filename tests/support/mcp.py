"""Talks to `tokenbook mcp` as Claude Code does, with plain lines of JSON."""

import itertools
import json
import os
import subprocess

HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


class Mcp:
    """Any line on the server's stdout that is not the protocol fails the test."""

    def __init__(self, process):
        self.process, self.ids = process, itertools.count(1)
        self.greeting = self.request("initialize", **HELLO)["result"]
        self.send(b'{"jsonrpc":"2.0","method":"notifications/initialized"}')

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.rest, self.errors = self.process.communicate(timeout=60)
        finally:
            self.process.kill()

    def send(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def post(self, method, **params):
        number = f"r{next(self.ids)}"
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        self.send(json.dumps(request).encode())
        return number

    def receive(self):
        line = self.process.stdout.readline()
        assert line, "the server has ended"
        reply = json.loads(line)
        assert reply["jsonrpc"] == "2.0"
        return reply

    def request(self, method, **params):
        number = self.post(method, **params)
        while (reply := self.receive())["id"] != number:
            pass
        return reply

    def call(self, tool, arguments, call_id=None):
        meta = {"_meta": {"claudecode/toolUseId": call_id}} if call_id else {}
        return self.request("tools/call", name=tool, arguments=arguments, **meta)["result"]

    def data(self, tool, call_id=None, **arguments):
        result = self.call(tool, arguments, call_id)
        assert not result.get("isError"), result
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result["structuredContent"]

    def error(self, tool, call_id=None, **arguments):
        result = self.call(tool, arguments, call_id)
        assert result["isError"] and "structuredContent" not in result, result
        return result["content"][0]["text"]


def serve(world):
    # To a file, since a pipe that nobody reads would fill up.
    with (world.root / "mcp.log").open("ab") as log:
        return Mcp(world.start("mcp", **PIPES | {"stderr": log}))


def client_is_in(world, session, pid=None, started=1, **more):
    """The file that a running client keeps. This process is the server's parent."""
    path = world.claude / "sessions" / f"{pid or os.getpid()}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    client = {"pid": pid or os.getpid(), "sessionId": session, "startedAt": started, **more}
    path.write_text(json.dumps(client))
