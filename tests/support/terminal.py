"""Runs a full-screen command until it has painted, and then asks it to quit."""

import os
import select
import subprocess
from contextlib import suppress

_QUIT = b"\x11"  # Ctrl+Q


def on_a_terminal(args, options):
    """Its exit code, and all that it wrote."""
    ours, theirs = os.openpty()
    process = subprocess.Popen(args, stdin=theirs, stdout=theirs, stderr=theirs, **options)
    os.close(theirs)
    screen = b""
    with suppress(OSError):  # the terminal ends with the process
        while process.poll() is None:
            if select.select([ours], [], [], 1)[0]:
                screen += os.read(ours, 65536)
            elif screen:
                os.write(ours, _QUIT)
    os.close(ours)
    return process.wait(30), screen
