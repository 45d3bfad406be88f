"""The dashboard, with 1 GB synced, against ccusage's `daily`. Linux only."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import corpora, harness
from benchmarks.harness import Command, Result, race, ratio

ROUNDS = 5
IDLE_SECONDS = 15
_PAINTED = b"Hit rate"  # in the summary, which is painted after the chart


class _FirstPaint(Command):
    def run(self) -> float:
        started = time.perf_counter()
        with _dashboard(self):
            return time.perf_counter() - started


def measure(scripts: Path) -> Iterator[Result]:
    large = corpora.of_size(corpora.MEGABYTES)
    env, tokenbook = (
        corpora.in_use(scripts, large) | {"TERM": "xterm-256color"},
        scripts / "tokenbook",
    )
    session = Path(corpora.truth(large)["large_session"]).stem
    ccusage, paint = harness.ccusage(large), _FirstPaint([tokenbook, "watch", session], env)
    race([ccusage, paint], ROUNDS)
    yield ratio("First dashboard paint / ccusage", paint, ccusage, 0.4)

    with _dashboard(paint) as (pid, terminal):
        _drain(terminal, 5)
        before = _cpu_seconds(pid)
        _drain(terminal, IDLE_SECONDS)
        share = 100 * (_cpu_seconds(pid) - before) / IDLE_SECONDS
    yield Result("Idle dashboard, % of a core", share, 2, f"over {IDLE_SECONDS} s")


@contextmanager
def _dashboard(command: Command) -> Iterator[tuple[int, int]]:
    """Starts it on an 80x24 terminal, and waits for the whole screen to be painted."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(command.args, env=command.env, cwd=command.cwd, **streams)
    try:
        screen = b""
        while _PAINTED not in screen:
            if not select.select([ours], [], [], 30)[0]:
                raise SystemExit(f"the dashboard was not painted: {screen[-500:]!r}")
            screen += os.read(ours, 65536)
        yield process.pid, ours
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def _drain(terminal: int, seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            os.read(terminal, 65536)


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
