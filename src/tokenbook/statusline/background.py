"""Work that the status line starts but does not wait for."""

import os
import sys

from tokenbook.core import files

# Files in the live directory. The first two matter only for their times.
SYNC_WANTED, SYNC_STARTED = "sync.wanted", "sync.started"
SYNC_LOCK, SYNC_ERROR, SUMMARY = "sync.lock", "sync.error", "summary.json"
# These are above us in the import rules, and run in processes of their own.
_SYNC, _RECEIVER = "tokenbook.frontends.background", "tokenbook.frontends.receiving"


def is_allowed() -> bool:
    return os.environ.get("TOKENBOOK_BACKGROUND_SYNC") != "0"


def installed_at() -> float:
    """A process of ours that began earlier is of the version before an upgrade."""
    return os.stat(__file__).st_ctime


def request_sync(live: str, claude: str) -> None:
    """Note new activity, and start the background sync unless it is already waiting its turn."""
    if not is_allowed():
        return
    files.touch(os.path.join(live, SYNC_WANTED))
    if not files.is_locked(os.path.join(live, SYNC_LOCK)):
        detach(_SYNC, os.path.abspath(claude))


def start_receiver(data: str) -> None:
    """After `install --telemetry`, unless something already listens. It waits for the port."""
    from tokenbook.statusline import receiver_files

    if not ((port := receiver_files.wanted_port(data)) and is_allowed()):
        return
    if (files.modified(os.path.join(data, receiver_files.LOCK)) or 0) < installed_at():
        receiver_files.make_way(data)  # it could not open a ledger that this version upgrades
    if not receiver_files.is_running(data) and receiver_files.is_port_free(port):
        detach(_RECEIVER, str(port))
        receiver_files.wait_until(data, runs=True)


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
