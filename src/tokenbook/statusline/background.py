"""Work that the status line starts but does not wait for."""

import os
import sys

from tokenbook.core import files

# Files in the live directory. The first two matter only for their times.
SYNC_WANTED, SYNC_STARTED = "sync.wanted", "sync.started"
SYNC_LOCK, SYNC_ERROR, SUMMARY = "sync.lock", "sync.error", "summary.json"


def request_sync(live: str, claude: str) -> None:
    """Note new activity, and start the background sync unless it is already waiting its turn."""
    if os.environ.get("TOKENBOOK_BACKGROUND_SYNC") == "0":
        return
    files.touch(os.path.join(live, SYNC_WANTED))
    if not files.is_locked(os.path.join(live, SYNC_LOCK)):
        detach("tokenbook.frontends.background", os.path.abspath(claude))


def detach(module: str, *args: str) -> None:
    """Call the module's `run` in a process that shares no stream or signal with this one."""
    # After a sync with workers, a fork would inherit multiprocessing's record of a pipe that is
    # closed below, and write to whichever file took its number.
    if sys.platform == "win32" or "multiprocessing" in sys.modules:
        _start_afresh(module, *args)
    elif os.fork() == 0:
        try:
            os.setsid()
            null = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(null, stream)
            os.closerange(3, 1024)
            __import__(module)
            sys.modules[module].run(*args)
        finally:
            os._exit(0)


def _start_afresh(module: str, *args: str) -> None:
    import subprocess

    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    code = f"import sys, {module} as module; module.run(*sys.argv[1:])"
    subprocess.Popen(
        [sys.executable, "-P", "-c", code, *args],
        # Otherwise Windows would run a git.exe in the project's folder in the place of git.
        env=os.environ | {"NoDefaultCurrentDirectoryInExePath": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        creationflags=flags,
        start_new_session=True,
    )
