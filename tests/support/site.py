"""The site, as a process of its own or in this one, and requests to it."""

import json
import os
import socket
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPMessage
from subprocess import PIPE, Popen
from typing import NamedTuple
from urllib.parse import urlsplit

import uvicorn

from tokenbook.engine.book.workspace import user_workspace
from tokenbook.frontends.web import app
from tokenbook.frontends.web.asking import Asker
from tokenbook.frontends.web.guards import Guards
from tokenbook.frontends.web.syncer import Syncer

_NEEDED = ("PATH", "PYTHONPATH", "SYSTEMROOT", "LD_LIBRARY_PATH", "LD_PRELOAD")


class Reply(NamedTuple):
    status: int
    headers: HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


class Site:
    def __init__(self, process=None, address=None):
        self.process = process
        self.address = address or process.stdout.readline().decode().strip()
        assert self.address, process.stderr.read()
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parts.query.removeprefix("token=")
        self.origin = f"http://{parts.netloc}"
        self.cookie = f"tokenbook-{self.port}={self.token}"

    def get(self, path, headers=None, method="GET"):
        """As the owner, unless other headers are given."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(
                method, path, headers={"Cookie": self.cookie} if headers is None else headers
            )
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def stop(self):
        self.process.terminate()
        return self.process.communicate(timeout=30)[1].decode()


@contextmanager
def serving(world, *before):
    """With nothing of the real environment, since it may start before any test's fixtures."""
    command = [sys.executable, "-m", "tokenbook", *before, "serve", "--port", "0", "--no-open"]
    env = {name: os.environ[name] for name in _NEEDED if name in os.environ} | world.env
    site = Site(Popen(command, env=env, cwd=world.home, stdout=PIPE, stderr=PIPE))
    try:
        yield site
    finally:
        said = site.stop() if site.process.returncode is None else ""
    assert "Traceback" not in said, said


@contextmanager
def serving_here(clock=None):
    """The current test's user's site, on a thread. It starts at once, and its clock can be set."""
    workspace = user_workspace().changed(**{"clock": clock} if clock else {})
    with socket.create_server(("127.0.0.1", 0)) as listener, Syncer(workspace).running() as syncer:
        port = listener.getsockname()[1]
        guarded = Guards(app.site(Asker(workspace, syncer)), "secret", port)
        server = uvicorn.Server(uvicorn.Config(guarded, ws="none", lifespan="off", log_config=None))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield Site(address=f"http://127.0.0.1:{port}/?token=secret")
        finally:
            server.should_exit = True
            thread.join(30)


def eventually(check, seconds=30):
    end = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < end, "it did not happen in time"
        time.sleep(0.05)
    return found
