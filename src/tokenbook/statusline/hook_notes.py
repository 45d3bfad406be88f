"""The small files in which hooks leave notes for each other, and for `budget` and `doctor`."""

import os
import time

from tokenbook.core import files, paths

KEPT_SECONDS = 62 * 86_400
TOO_SLOW, BUSY = "the check took too long", "another process is holding the ledger"


def is_news(live: str, subject: str, is_crossed: bool = True) -> bool:
    """True only for the first to hear of a crossing. Falling back below makes the next one news."""
    folder = os.path.join(live, "warned")
    mark = os.path.join(folder, paths.name_for(subject))
    if not is_crossed:
        files.remove(mark)
        return False
    try:
        os.close(files.open_private(mark, os.O_WRONLY | os.O_EXCL))
    except FileExistsError:
        return False
    files.prune(folder, time.time() - KEPT_SECONDS)
    return True


def fault_file(data: str) -> str:
    """Why the last check of the budgets failed. The next one that works removes it."""
    return os.path.join(data, "live", "check.error")


def called_file(data: str, source: str) -> str:
    """Its time says when this agent last ran our hook at a prompt."""
    return os.path.join(data, "live", f"{source}.called")


def sessions_folder(data: str) -> str:
    return os.path.join(data, "stops")


def session_file(data: str, session: str) -> str:
    """What the check of the budgets remembers of a session."""
    return os.path.join(sessions_folder(data), f"{paths.name_for(session)}.json")


def forget(live: str, session: str) -> None:
    files.remove(session_file(os.path.dirname(os.path.dirname(live)), session))
