"""The requests that a limit refused, as the logs themselves tell."""

from datetime import datetime

from msgspec import Struct

from tokenbook.analysis.readings.limit_windows import Accounts, SeenWindow
from tokenbook.core import pace
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import HOUR_MS, future_start
from tokenbook.ledger.read.view import Span
from tokenbook.model.records import LimitHit

_NEARLY_FULL = 50  # per cent; an emptier window is not suspected of a hit that names no limit


class Hit(Struct):
    """A request that a limit refused, with the next tries that it refused too."""

    time: datetime
    last_time: datetime
    requests: int
    limit: str  # a key of `pace.HIT_LABELS`; empty if it is not known
    resets_at: datetime | None
    account: int | None
    inferred_from: float | None  # the last percentage, if only the readings point to the limit


def hits(book: Book, accounts: Accounts) -> list[Hit]:
    """Those of the book's period, oldest first."""
    start, end = book.span or Span()
    found: list[Hit] = []
    for logged in book.view.facts.limit_hits(start, min(end, future_start(book.now))):
        hit = _hit(book, logged, accounts)
        if found and _is_repeat(found[-1], hit):
            found[-1].last_time, found[-1].requests = hit.time, found[-1].requests + 1
        else:
            found.append(hit)
    return found


def last_refusal(
    book: Book, seen: SeenWindow, accounts: Accounts, every: list[Hit]
) -> datetime | None:
    """The last hit that may be this window's, unless a reading has risen since."""
    start, end, account = book.moment(seen.last_news), book.moment(seen.span.end), seen.account
    own = (
        one.last_time
        for one in every
        if one.account == accounts.number(account) and one.limit in ("", seen.limit)
    )
    return max((time for time in own if start <= time < end), default=None)


def _hit(book: Book, logged: LimitHit, accounts: Accounts) -> Hit:
    time, limit = logged.time, logged.limit_name if logged.limit_name in pace.HIT_LABELS else ""
    account = accounts.at(logged.session, time) if accounts.names else None
    open_windows = [
        (_percentage_at(one, time), one)
        for one in accounts.windows
        if one.account == account and one.span.start <= time < one.span.end
        if limit in ("", one.limit)
    ]
    resets, inferred_from = pace.plausible_end(logged.resets_at, 32 * 86_400, time / 1000), None
    if open_windows:
        percentage, window = max(open_windows, key=lambda pair: pair[0])
        if not limit and percentage >= _NEARLY_FULL:
            limit, inferred_from = window.limit, percentage
        if limit:
            resets = resets or window.span.end // 1000
    return Hit(
        book.moment(time),
        book.moment(time),
        1,
        limit,
        book.moment(1000 * resets) if resets and 1000 * resets > time else None,
        None if account is None else accounts.number(account),
        inferred_from,
    )


def _percentage_at(window: SeenWindow, time: int) -> float:
    return max((one.percent for one in window.levels if one.first <= time), default=0)


def _is_repeat(earlier: Hit, later: Hit) -> bool:
    if (earlier.limit, earlier.account) != (later.limit, later.account):
        return False
    if earlier.resets_at and later.resets_at:
        return abs(later.resets_at - earlier.resets_at).total_seconds() <= pace.SAME_RESET_SECONDS
    return 1000 * (later.time - earlier.last_time).total_seconds() < HOUR_MS
