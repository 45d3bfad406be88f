"""Keeps the parts of screens until the ledger changes, and draws slow ones in the background."""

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

_MOST_KEPT = 48
_LIFE_SECONDS = 600  # periods such as 7d move with the clock
_WAIT_SECONDS = 0.25
_QUICK_SECONDS = 0.3
_REST = 10  # a slow part is drawn again only after this many times as long as it took


class _Kept(NamedTuple):
    value: Any
    version: str
    time: float
    seconds: float


class Parts:
    def __init__(self, version: Callable[[], str], clock: Callable[[], float] = time.time) -> None:
        self._version, self._clock = version, clock
        self._lock, self._drawing = threading.Lock(), threading.RLock()
        self._kept: OrderedDict[Hashable, _Kept] = OrderedDict()
        self._wanted: dict[Hashable, threading.Event] = {}
        # The latest first, since the user has left the screens that asked for the others.
        self._queue: queue.LifoQueue[tuple[Hashable, Callable[[], Markup]]] = queue.LifoQueue()
        threading.Thread(target=self._work, name="slow parts", daemon=True).start()

    def now(self, key: Hashable, draw: Callable[[], _Part]) -> _Part:
        """One at a time: requests that came together would each need the time and the memory."""
        if not (kept := self._fresh(key)):
            with self._drawing:
                kept = self._fresh(key) or self._draw(key, draw)
        value: _Part = kept.value
        return value

    def soon(self, key: Hashable, draw: Callable[[], Markup]) -> tuple[Markup | None, bool]:
        """The latest drawing, if there is one yet, and whether it is up to date."""
        kept = self._find(key)
        if not (kept and (self._is_fresh(kept) or self._is_resting(kept))):
            with self._lock:
                if is_new := key not in self._wanted:
                    self._wanted[key] = threading.Event()
                    self._queue.put((key, draw))
                drawn = self._wanted[key]
            if is_new and not (kept and kept.seconds > _QUICK_SECONDS):
                drawn.wait(_WAIT_SECONDS)
            kept = self._find(key)
        if kept and isinstance(kept.value, Exception):
            raise kept.value.with_traceback(None)
        return (kept.value, self._is_fresh(kept)) if kept else (None, False)

    def _fresh(self, key: Hashable) -> _Kept | None:
        kept = self._find(key)
        return kept if kept and self._is_fresh(kept) else None

    def _is_fresh(self, kept: _Kept) -> bool:
        return kept.version == self._version() and self._clock() - kept.time < _LIFE_SECONDS

    def _is_resting(self, kept: _Kept) -> bool:
        return kept.seconds > _QUICK_SECONDS and self._clock() - kept.time < _REST * kept.seconds

    def _find(self, key: Hashable) -> _Kept | None:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)

    def _draw(self, key: Hashable, draw: Callable[[], Any]) -> _Kept:
        version, started = self._version(), self._clock()
        kept = _Kept(draw(), version, self._clock(), self._clock() - started)
        with self._lock:
            self._kept[key] = kept
            while len(self._kept) > _MOST_KEPT:
                self._kept.popitem(last=False)
        return kept

    def _work(self) -> None:
        while True:
            key, draw = self._queue.get()
            self._draw(key, _or_its_error(draw))
            with self._lock:
                self._wanted.pop(key).set()


def _or_its_error(draw: Callable[[], Markup]) -> Callable[[], Markup | Exception]:
    def attempt() -> Markup | Exception:
        try:
            return draw()
        except (TokenbookError, OSError) as error:
            return error
        except Exception as error:  # the thread must live on for the other parts
            logging.getLogger(__name__).exception("a part of a screen could not be drawn")
            return TokenbookError(f"this could not be drawn: {error!r}")

    return attempt
