"""The telemetry receiver that a hook starts. It has no site, and ends when it is not needed."""

import os
import socket
import threading
import time

from tokenbook.core import files, paths
from tokenbook.statusline import receiver_files

# Every prompt starts it again, and a working session sends events.
_IDLE_SECONDS = 2 * 3600


def run(port: str) -> None:
    os.environ["TOKENBOOK_HOME"] = data = os.path.abspath(paths.data_dir())
    os.environ["CLAUDE_CONFIG_DIR"] = os.path.abspath(paths.claude_dir())
    os.environ["TOKENBOOK_OTLP_PORT"] = port
    os.chdir(os.path.abspath(os.sep))  # so as not to hold the project's folder open
    # The port comes first, so that events wait there while the rest is imported.
    with (
        socket.create_server(("127.0.0.1", int(port))) as inbox,
        files.Lock(os.path.join(data, receiver_files.LOCK), 1),
    ):
        files.touch(os.path.join(data, receiver_files.LOCK))  # says when it began
        files.remove(os.path.join(data, receiver_files.MAKE_WAY))
        _serve(inbox, data)


def _serve(inbox: socket.socket, data: str) -> None:
    import uvicorn
    from starlette.responses import Response

    from tokenbook.engine.book.workspace import user_workspace
    from tokenbook.frontends.web.receiver import Receiver

    port = inbox.getsockname()[1]
    app = Receiver(Response(status_code=404), user_workspace(), lambda _: None)
    server = uvicorn.Server(
        uvicorn.Config(app, ws="none", lifespan="off", log_config=None, timeout_graceful_shutdown=1)
    )

    def end_when_unwanted() -> None:
        requests, last = 0, time.monotonic()
        while (
            receiver_files.wanted_port(data) == port
            and not os.path.exists(os.path.join(data, receiver_files.MAKE_WAY))
            and time.monotonic() < last + _IDLE_SECONDS
        ):
            time.sleep(0.3)
            if server.server_state.total_requests != requests:
                requests, last = server.server_state.total_requests, time.monotonic()
        server.should_exit = True

    threading.Thread(target=end_when_unwanted, daemon=True).start()
    server.run([inbox])
