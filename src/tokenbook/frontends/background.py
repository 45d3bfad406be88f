"""The sync that the status line starts: one at a time, at most every 30 seconds, then gone."""

import os
import time

from tokenbook.core import files, paths
from tokenbook.statusline.background import SYNC_ERROR, SYNC_LOCK, SYNC_STARTED, SYNC_WANTED

INTERVAL_SECONDS = 30.0
LAG_SECONDS = 2.0  # the transcript is written after the status line hears of a reply


def run(claude: str) -> None:
    # This is a process of its own. It imports the engine only at its first turn, in another folder.
    os.environ["TOKENBOOK_HOME"] = os.path.abspath(paths.data_dir())
    os.environ["CLAUDE_CONFIG_DIR"] = claude = os.path.abspath(claude)
    live = paths.live_dir(claude)
    os.chdir(os.path.abspath(os.sep))  # so as not to hold the project's folder open
    # Checked again after the lock is let go: activity in between started no other process.
    while _is_wanted(live):
        try:
            with files.Lock(os.path.join(live, SYNC_LOCK), 0.1):
                while _wait_for_turn(live):
                    files.touch(os.path.join(live, SYNC_STARTED))
                    _sync(live)
        except TimeoutError:
            return


def _times(live: str) -> tuple[float | None, float]:
    """When there was last activity, and when the last sync started."""
    wanted, started = (
        files.modified(os.path.join(live, name)) for name in (SYNC_WANTED, SYNC_STARTED)
    )
    now = time.time()  # a clock that was set back must not leave us waiting, or looping
    return (
        wanted if wanted and wanted <= now + 1 else None,
        started if started and started <= now + 1 else 0,
    )


def _is_wanted(live: str) -> bool:
    wanted, started = _times(live)
    return wanted is not None and wanted > started - LAG_SECONDS


def _wait_for_turn(live: str) -> bool:
    earliest = time.time() + LAG_SECONDS + 0.05
    while _is_wanted(live):
        if (left := max(earliest, _times(live)[1] + INTERVAL_SECONDS) - time.time()) <= 0:
            return True
        time.sleep(min(left, 1))
    return False


def _sync(live: str) -> None:
    """No one sees this process fail, so it leaves the cause for `doctor`."""
    from tokenbook.actions.status_summary import refresh_summary
    from tokenbook.engine.book.workspace import Syncing, user_workspace

    try:
        refresh_summary(user_workspace().changed(syncing=Syncing(is_parallel=True)))
    except Exception as error:
        files.replace(os.path.join(live, SYNC_ERROR), str(error).encode("utf-8", "replace"))
    else:
        files.remove(os.path.join(live, SYNC_ERROR))
