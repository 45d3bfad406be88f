"""Remembers the parts of screens while they hold, and draws slow ones in the background."""

import logging
import queue
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from markupsafe import Markup

from tokenbook.core.errors import TokenbookError

_Part = TypeVar("_Part")

_MOST_DRAWINGS = 48
_LIFE_SECONDS = 600  # periods such as 7d move with the clock
_WAIT_SECONDS = 0.25
_QUICK_SECONDS = 0.3
_REST = 10  # a slow part is drawn again only after this many times as long as it took


class Expiring(NamedTuple):
    """A drawing that is wrong from a known time on, and is then not shown even while waiting."""

    markup: Markup
    time: float


Draw = Callable[[], Markup | Expiring]


class _Drawing(NamedTuple):
    value: Any
    version: str
    time: float
    seconds: float


class Parts:
    def __init__(self, version: Callable[[], str], clock: Callable[[], float] = time.time) -> None:
        self._version, self._clock = version, clock
        self._lock, self._one_at_a_time = threading.Lock(), threading.RLock()
        self._drawings: OrderedDict[Hashable, _Drawing] = OrderedDict()
        self._wanted: dict[Hashable, threading.Event] = {}
        # The latest first, since the user has left the screens that asked for the others.
        self._queue: queue.LifoQueue[tuple[Hashable, Draw]] = queue.LifoQueue()
        threading.Thread(target=self._work, name="slow parts", daemon=True).start()

    def now(self, key: Hashable, draw: Callable[[], _Part]) -> _Part:
        """One at a time: requests that came together would each need the time and the memory."""
        if not (drawing := self._fresh(key)):
            with self._one_at_a_time:
                drawing = self._fresh(key) or self._draw(key, draw)
        value: _Part = drawing.value
        return value

    def soon(self, key: Hashable, draw: Draw) -> tuple[Markup | None, bool]:
        """The latest drawing, if there is one yet, and whether it is up to date."""
        drawing = self._find(key)
        if not (drawing and (self._is_fresh(drawing) or self._is_resting(drawing))):
            with self._lock:
                if is_new := key not in self._wanted:
                    self._wanted[key] = threading.Event()
                    self._queue.put((key, draw))
                drawn = self._wanted[key]
            if is_new and not (drawing and drawing.seconds > _QUICK_SECONDS):
                drawn.wait(_WAIT_SECONDS)
            drawing = self._find(key)
        if drawing and isinstance(drawing.value, Exception):
            raise drawing.value.with_traceback(None)
        if not drawing:
            return None, False
        value = drawing.value
        return value.markup if isinstance(value, Expiring) else value, self._is_fresh(drawing)

    def next_expiry(self) -> float | None:
        """It changes as each one passes, which tells an open page to ask again."""
        with self._lock:
            values = [one.value for one in self._drawings.values()]
        times = (one.time for one in values if isinstance(one, Expiring))
        return min((time for time in times if time > self._clock()), default=None)

    def _fresh(self, key: Hashable) -> _Drawing | None:
        drawing = self._find(key)
        is_fresh = drawing and self._is_fresh(drawing) and self._is_of_this_minute(drawing)
        return drawing if is_fresh else None

    def _is_fresh(self, drawing: _Drawing) -> bool:
        is_young = self._clock() - drawing.time < _LIFE_SECONDS
        if isinstance(drawing.value, Expiring):  # it also tells how much of its time has passed
            is_young = self._is_of_this_minute(drawing)
        return drawing.version == self._version() and is_young

    def _is_of_this_minute(self, drawing: _Drawing) -> bool:
        return (drawing.time - drawing.seconds) // 60 == self._clock() // 60

    def _is_resting(self, drawing: _Drawing) -> bool:
        return (
            drawing.seconds > _QUICK_SECONDS
            and self._clock() - drawing.time < _REST * drawing.seconds
        )

    def _find(self, key: Hashable) -> _Drawing | None:
        with self._lock:
            if drawing := self._drawings.get(key):
                self._drawings.move_to_end(key)
        value = drawing and drawing.value
        return None if isinstance(value, Expiring) and value.time <= self._clock() else drawing

    def _draw(self, key: Hashable, draw: Callable[[], Any]) -> _Drawing:
        version, started = self._version(), self._clock()
        drawing = _Drawing(draw(), version, self._clock(), self._clock() - started)
        with self._lock:
            self._drawings[key] = drawing
            while len(self._drawings) > _MOST_DRAWINGS:
                self._drawings.popitem(last=False)
        return drawing

    def _work(self) -> None:
        while True:
            key, draw = self._queue.get()
            self._draw(key, _or_its_error(draw))
            with self._lock:
                self._wanted.pop(key).set()


def _or_its_error(draw: Draw) -> Callable[[], Markup | Expiring | Exception]:
    def attempt() -> Markup | Expiring | Exception:
        try:
            return draw()
        except (TokenbookError, OSError) as error:
            return error
        except Exception as error:  # the thread must live on for the other parts
            logging.getLogger(__name__).exception("a part of a screen could not be drawn")
            return TokenbookError(f"this could not be drawn: {error!r}")

    return attempt
