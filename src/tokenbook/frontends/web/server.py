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

from tokenbook.core import files
from tokenbook.core.errors import TokenbookError
from tokenbook.engine.workspace import Workspace
from tokenbook.frontends.web.app import site
from tokenbook.frontends.web.asking import Asker
from tokenbook.frontends.web.guards import LOOPBACK, TOKEN, Guards, forwarding_page
from tokenbook.frontends.web.syncer import Syncer

USUAL_PORT = 8642


def run(
    workspace: Workspace, port: int | None, opens_browser: bool, announce: Callable[[str], None]
) -> None:
    """Returns when the user stops it. Without a port it takes the usual one, or any if it must."""
    token = secrets.token_urlsafe(32)
    with _listening(port) as listener, Syncer(workspace).running() as syncer:
        port = int(listener.getsockname()[1])
        address = f"http://{LOOPBACK}:{port}/?{TOKEN}={token}"
        config = uvicorn.Config(
            Guards(site(Asker(workspace, syncer)), token, port),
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
            uvicorn.Server(config).run([listener])


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listening(0)
        why = "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
        raise TokenbookError(
            f"cannot listen on port {port}: {why}. Choose another, or give --port 0 for a free one."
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
