"""The mode that was active at a time, derived from the recorded changes whenever it is asked."""

from bisect import bisect_right
from collections import defaultdict

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.book.threads import MAIN
from tokenbook.engine.keys.key import Keyed, Reader
from tokenbook.model.records import ModeChange
from tokenbook.sources.source import MODES

UNKNOWN_MODE = "unknown"

# How far back the first change of a log that names no sessions speaks for the mode before it.
_REACH_BACK_MS = DAY_MS


class ModeLog:
    def __init__(self, changes: list[ModeChange]) -> None:
        """`changes` run oldest first. One without a session is every session's."""
        self._by_session: dict[str, list[ModeChange]] = defaultdict(list)
        for change in changes:
            self._by_session[change.session].append(change)
        self._shared = self._by_session[""]
        self.times = [change.time for change in changes]  # at which any answer may change
        self.times += [first.time - _REACH_BACK_MS for first in self._shared[:1]]

    def covers(self, session: str) -> bool:
        return bool(self._shared or self._by_session.get(session))

    def mode_at(self, session: str, time: int | None) -> str:
        lists = [changes for changes in (self._by_session.get(session), self._shared) if changes]
        if time is None or not lists:
            return UNKNOWN_MODE
        ends = [
            (changes, bisect_right(changes, time, key=lambda one: one.time)) for changes in lists
        ]
        if past := [changes[end - 1] for changes, end in ends if end]:
            return max(past, key=lambda one: one.time).mode
        first = min((changes[0] for changes in lists), key=lambda one: one.time)
        is_near = bool(first.session) or time >= first.time - _REACH_BACK_MS
        return (first.previous if is_near else None) or UNKNOWN_MODE


def mode_logs(book: Book) -> dict[int, ModeLog]:
    """For each root that has modes. A change for every session stays on its own machine."""
    view = book.able_to(MODES).view
    machines: dict[str, list[int]] = defaultdict(list)
    for number, root in view.roots.items():
        machines[root.machine].append(number)
    logs = {name: ModeLog(view.facts.mode_changes(roots)) for name, roots in machines.items()}
    return {number: logs[root.machine] for number, root in view.roots.items()}


def reader(book: Book) -> Reader:
    logs = mode_logs(book)

    def mode(row: Keyed) -> str | None:
        thread, log = book.threads[row.thread], logs.get(row.root)
        return log.mode_at(thread.session, row.time) if log and thread.role == MAIN else None

    return mode


def changes(book: Book) -> set[int]:
    return {time for log in mode_logs(book).values() for time in log.times}
