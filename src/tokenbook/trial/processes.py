"""Runs a program with a time limit, and leaves nothing of it behind."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import NamedTuple

from tokenbook.core.process_tree import kill_tree

_GRACE_SECONDS = 5
_KEPT_BYTES = 16 * 2**20
_PR_SET_PDEATHSIG = 1


class Ended(NamedTuple):
    code: int | None  # None if it ran out of time
    out: str
    err: str


def clean_environment() -> dict[str, str]:
    """Without what would point git back at the user's own working tree."""
    located = (
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_COMMON_DIR",
        "GIT_OBJECT_DIRECTORY",
        "PWD",
    )
    return {name: value for name, value in os.environ.items() if name not in located}


def run(
    command: list[str] | str, folder: str, seconds: float, env: dict[str, str] | None = None
) -> Ended:
    """A string is for the shell. Output goes to files, as a stray child can hold a pipe open."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env=clean_environment() | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )
        try:
            code: int | None = process.wait(seconds)
        except subprocess.TimeoutExpired:
            code = None
        finally:
            _stop(process)
        texts = []
        for file in (out, err):
            file.seek(max(file.seek(0, 2) - _KEPT_BYTES, 0))
            texts.append(file.read().decode("utf-8", "replace"))
    return Ended(code, *texts)


def _end_with_parent() -> None:
    """Claude Code must not go on spending after we are killed."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":  # there it is no request, and would orphan the children
        process.terminate()  # first politely, so that Claude Code saves its counter
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
    kill_tree(process)
    process.wait()
