"""The responses that this machine's Claude Code logged while its telemetry did not arrive."""

import os

from tokenbook.core import files
from tokenbook.core.hook_events import RECEIVER_TOKEN
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import DAY_MS
from tokenbook.engine.book.problems import EventGap
from tokenbook.engine.totals.filters import chosen_threads
from tokenbook.ledger.read.view import Span
from tokenbook.sources.registry import CLAUDE

_LOOKED_BACK_MS = 30 * DAY_MS
_DELIVERY_MS = 60_000  # Claude Code sends an event about 5 seconds after its response


def event_gap(book: Book) -> EventGap | None:
    """In the last 30 days, as far as the book's period and sessions reach into them."""
    book, workspace, asked = book.unredacted, book.workspace, book.span or Span()
    began = int(1000 * (files.modified(os.path.join(workspace.home, RECEIVER_TOKEN)) or 0))
    start = max(began, book.now - _LOOKED_BACK_MS, asked.start)
    end = min(book.now - _DELIVERY_MS, asked.end)
    own, threads = workspace.own_roots[CLAUDE.name].place, chosen_threads(book)
    times = sorted(
        time
        for number, root in book.view.roots.items()
        if root.path == own.path and not root.machine
        for time, thread in book.view.without_event(number, start, end, began)
        if threads is None or thread in threads
    )
    return EventGap(len(times), book.moment(times[0]), book.moment(times[-1])) if times else None
