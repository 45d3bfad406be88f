"""Listens on loopback, and shows the user where."""

import errno
import os
import secrets
import signal
import socket
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import Workspace
from tokenbook.frontends.web.app import site
from tokenbook.frontends.web.asking import Asker
from tokenbook.frontends.web.guards import LOOPBACK, TOKEN, Guards, forwarding_page
from tokenbook.frontends.web.receiver import Receiver
from tokenbook.frontends.web.syncer import Syncer
from tokenbook.setup import telemetry

USUAL_PORT = 8642


def run(
    workspace: Workspace,
    port: int | None,
    opens_browser: bool,
    announce: Callable[[str], None],
    say_of_events: Callable[[str], None] | None = None,
) -> None:
    """Returns when the user stops it. Without a port it takes the usual one, or any if it must.

    With `say_of_events`, it receives telemetry too.
    """
    token = secrets.token_urlsafe(32)
    with (
        _for_events(workspace) if say_of_events else nullcontext() as inbox,
        _listening(port) as listener,
        Syncer(workspace).running() as syncer,
    ):
        port = int(listener.getsockname()[1])
        address = f"http://{LOOPBACK}:{port}/?{TOKEN}={token}"
        app: ASGIApp = Guards(site(Asker(workspace, syncer)), token, port)
        if inbox and say_of_events:
            app = Receiver(app, workspace, say_of_events)
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,  # it would hold the token
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        # uvicorn raises a signal again once it has stopped, and temporary files must still go.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), _browser_at(address) if opens_browser else nullcontext():
            announce(address)
            uvicorn.Server(config).run([listener, inbox] if inbox else [listener])


def _for_events(workspace: Workspace) -> socket.socket:
    port = telemetry.claimed_port(workspace)
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise TokenbookError(
            f"cannot receive telemetry on port {port}: {_why(error)}. Stop what is using it, or set"
            f" {telemetry.PORT_VARIABLE} to another port and run `tokenbook install --telemetry`."
        ) from error


def _why(error: OSError) -> str:
    return "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        raise TokenbookError(
            f"cannot listen on port {port}: {_why(error)}."
            " Choose another, or give --port 0 for a free one."
        ) from error


@contextmanager
def _browser_at(address: str) -> Iterator[None]:
    """The browser is given a private file, because any user can read its command line."""
    with tempfile.TemporaryDirectory(prefix="tokenbook-serve-") as folder:
        page = Path(folder, "open.html")
        files.replace(str(page), forwarding_page(address).encode())
        # A browser in the terminal does not return until it ends.
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
