"""Which budget warnings have been given, so that each is given once."""

import os
import time

from tokenbook.core import files, paths

_KEPT_SECONDS = 62 * 86_400


def is_news(live: str, subject: str, is_crossed: bool) -> bool:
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
    files.prune(folder, time.time() - _KEPT_SECONDS)
    return True
