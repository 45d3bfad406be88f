"""Where Claude Code's cost counter stood when the day began, and when the last prompt did.

The input has only the session's total, so each redraw leaves a note for the next.
"""

import os
import time

from tokenbook.core import files, paths, quickjson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HOOKS_HEARD = "hooks.heard"  # matters only for its time
_START_SECONDS = 60  # between a session's start hook and its first redraw, at most
_NOTE_BYTES = 400  # of one size, so that one write replaces it: a rename takes far longer
_FIRST: "dict[str, Any]" = {
    "since": 0.0,
    "counter": 0.0,
    "day": "",
    "today": 0.0,
    "is_older": False,
    "prompt": "",
    "is_new": False,  # the prompt has cost nothing so far
    "prompt_start": -1.0,
}


class Tally:
    def __init__(self, live: str, session: str) -> None:
        self._live = live
        self._path, self._notices = _files(live, session)
        try:
            stored = quickjson.loads(files.read(self._path, _NOTE_BYTES) or b"{}")
        except ValueError:
            stored = {}
        self._stored = stored if _is_sound(stored) else {}
        self._marks: dict[str, Any] = dict(self._stored)

    def advance(self, counter: float, prompt: str, now: float) -> None:
        """Take in a redraw's counter and prompt id."""
        marks, day = self._marks, time.strftime("%Y-%m-%d", time.localtime(now))
        prompt = prompt and paths.name_for(prompt)
        if is_first := not marks:
            marks |= _FIRST | {"since": now, "day": day}
        before = marks["counter"]
        if marks["day"] != day:
            marks |= {"day": day, "today": 0.0, "is_older": before > 0}
        # A fork starts with its parent's total, a killed session starts again at 0, and a resumed
        # one, which has no prompt id yet, may have run without us.
        is_resumed = marks["prompt"] and not prompt
        if counter < before or (counter > before and (is_resumed or is_first)):
            marks |= {"prompt_start": -1.0, "is_new": False}
        else:
            if prompt != marks["prompt"] and not self._is_notice(prompt):
                marks["is_new"] = bool(prompt)
            # A command that costs nothing, such as /model, leaves the last prompt in place.
            if counter > before and marks["is_new"]:
                marks |= {"prompt_start": before, "is_new": False}
            marks["today"] += counter - before
        marks |= {"counter": float(counter), "prompt": prompt}

    def save(self) -> None:
        if self._marks != self._stored:
            descriptor = files.open_private(self._path, os.O_WRONLY)
            try:
                note = quickjson.dumps(self._marks).encode()
                files.write_at(descriptor, 0, note.ljust(_NOTE_BYTES))
            finally:
                os.close(descriptor)

    @property
    def today(self) -> float:
        """What we saw the counter rise by today."""
        return float(self._marks.get("today", 0))

    @property
    def began_before_today(self) -> bool:
        return bool(self._marks.get("is_older"))

    @property
    def last_prompt(self) -> float | None:
        """None unless we saw the counter before that prompt was sent."""
        start = self._marks.get("prompt_start", -1)
        return None if start < 0 else float(self._marks["counter"] - start)

    def hears_notices(self) -> bool:
        """Whether our hooks run. If not, a background task's report looks like a new prompt."""
        heard = files.modified(os.path.join(self._live, _HOOKS_HEARD)) or 0
        return heard >= self._marks["since"] - _START_SECONDS or os.path.exists(self._notices)

    def _is_notice(self, prompt: str) -> bool:
        return prompt.encode() in (files.read(self._notices) or b"").split()


def _is_sound(marks: object) -> bool:
    return isinstance(marks, dict) and all(
        type(marks.get(key)) is type(first) for key, first in _FIRST.items()
    )


def _files(live: str, session: str) -> tuple[str, str]:
    """Among the readings' own, which sync prunes. A session's id never has a comma."""
    folder, name = os.path.join(live, "seen"), paths.name_for(session)
    return os.path.join(folder, f"tally,{name}"), os.path.join(folder, f"notices,{name}")


def hear(live: str, session: str, notice: str) -> None:
    """For hooks: a session has started or, with the prompt id `notice`, a task has reported."""
    tally, notices = _files(live, session)
    try:
        if not notice:
            files.touch(os.path.join(live, _HOOKS_HEARD))
        elif os.path.exists(tally):
            with open(files.open_private(notices, os.O_WRONLY | os.O_APPEND), "w") as file:
                file.write(f"{paths.name_for(notice)}\n")
    except (OSError, ValueError):
        return  # the segment is then marked as a lower bound, and the hook goes on


def _cold_file(live: str, session: str) -> str:
    return os.path.join(live, "seen", f"cold,{paths.name_for(session)}")


def note_cold(live: str, session: str, since: float, usd: float) -> None:
    """After a resume, Claude Code tells only the hook what a rebuild of the cache would cost."""
    files.replace(_cold_file(live, session), f"{since} {usd}".encode())


def cold_price(live: str, session: str, now: float) -> float | None:
    try:
        since, usd = map(float, (files.read(_cold_file(live, session)) or b"").split())
    except ValueError:
        return None
    return usd if since <= now else None


def forget(live: str, session: str) -> None:
    for path in (*_files(live, session), _cold_file(live, session)):
        files.remove(path)
