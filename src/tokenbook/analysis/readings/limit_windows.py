"""Sorts the readings of limits into accounts, and each account's into windows that never overlap.

A log may name its account. Where none does, the windows themselves tell: an account has one window
of a limit at a time, so a window that began while another was still in use is another account's.
One that began after the other's last use, and before its end, is an early reset. So is a fall of
the percentage within one window.
"""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter

from msgspec import Struct
from msgspec.structs import replace

from tokenbook.core import pace
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import future_start
from tokenbook.ledger.read.facts import Level
from tokenbook.ledger.read.view import Span

_WAVER_MS = 1000 * pace.SAME_RESET_SECONDS
_READING_LAG_MS = 5000  # a status line is told of a response soon after it
_LEAST_FALL = 10  # points; requests that run side by side may disagree by a few
_SPAN = attrgetter("span")

Turns = list[tuple[int, str]]  # from which time on each account was in use


class SeenWindow(Struct):
    limit: str
    account: str
    span: Span
    levels: list[Level]  # in the order in which they were first seen
    was_reset_early: bool = False

    @property
    def last_news(self) -> int:
        """An idle session repeats its last reading, so only a level's first time shows use."""
        return self.levels[-1].first

    @property
    def readings(self) -> list[tuple[int, float]]:
        """The time and the percentage of each."""
        return sorted({(at, one.percent) for one in self.levels for at in (one.first, one.last)})


class Accounts:
    """The windows of one source that overlap the book's period, and whose each response is."""

    def __init__(self, book: Book, shortest: int = 0) -> None:
        """It leaves out the limits whose windows last less than `shortest` seconds."""
        self._book = book
        start, end = book.span or Span()
        every: list[SeenWindow] = []
        self._turns: dict[str, Turns] = {}
        # Longer windows overlap for longer, so they tell accounts apart for the shorter ones.
        for limit, length in sorted(pace.LIMIT_SECONDS.items(), key=itemgetter(1), reverse=True):
            if length < shortest:
                break
            # The window before the period decides where the first one within it begins.
            levels = _plausible_levels(book, limit, start // 1000 - length)
            if self._turns:
                levels = list(map(self._with_account, levels))
            longer, own = every, _by_account(_windows(limit, levels), every)
            every = longer + own
            if len({one.account for one in every}) > 1:
                self._turns = _turns_by_session(longer) | _turns_by_session(own)
        every = [part for one in every for part in _cut_at_falls(one)]
        self.windows = sorted(
            (one for one in every if one.span.end > start and one.span.start < end),
            key=lambda one: one.span.end,
        )
        by_age = sorted(every, key=lambda one: one.levels[0].first)
        self.names = list(dict.fromkeys(one.account for one in by_age))
        self._every = every

    def number(self, account: str) -> int:
        """From 1, in the order in which they were first seen."""
        return self.names.index(account) + 1

    def at(self, session: str, time: int) -> str:
        """A session with no readings counts for the account that was in use when it began."""
        if len(self.names) == 1:
            return self.names[0]
        if session in self._turns:
            return _in_use(self._turns[session], time)
        return _in_use(self._all_turns, self._starts.get(session, 0))

    @cached_property
    def _all_turns(self) -> Turns:
        return sorted((level.first, one.account) for one in self._every for level in one.levels)

    @cached_property
    def _starts(self) -> dict[str, int]:
        return {one.session: one.started for one in self._book.view.sessions()}

    def steady_spans(self, span: Span) -> list[Span]:
        """`span`, cut wherever a session went on under another account."""
        changes = {time for turns in self._turns.values() for time, _ in turns[1:]}
        cuts = sorted({*span, *(time for time in changes if span.start < time < span.end)})
        return [Span(*pair) for pair in pairwise(cuts)]

    def _with_account(self, level: Level) -> Level:
        turns = self._turns.get(level.session)
        return replace(level, account=_in_use(turns, level.first)) if turns else level


def _in_use(turns: Turns, time: int) -> str:
    return turns[max(bisect_right(turns, time, key=itemgetter(0)) - 1, 0)][1]


def _plausible_levels(book: Book, limit: str, resets_after: int) -> list[Level]:
    """A merged dump may hold anything. What was read for a longer period serves a shorter one."""
    read: dict[int, list[Level]] = book.once((Level, limit), dict)
    if min(read, default=resets_after + 1) > resets_after:
        read[resets_after] = [
            one
            for one in book.view.facts.limit_levels(limit, resets_after, future_start(book.now))
            if pace.plausible_percentage(one.percent) is not None
            and pace.plausible_reset(limit, one.resets_at, one.first / 1000)
        ]
    levels = read[min(read)]
    return levels[bisect_right(levels, resets_after, key=attrgetter("resets_at")) :]


def _windows(limit: str, levels: Iterable[Level]) -> Iterator[SeenWindow]:
    """`levels` come in the order of their resets."""
    by_reset: list[list[Level]] = []
    for level in levels:
        if not by_reset or level.resets_at - by_reset[-1][0].resets_at > pace.SAME_RESET_SECONDS:
            by_reset.append([])
        by_reset[-1].append(level)
    for alike in by_reset:
        named = next((one.account for one in alike if one.account), "")
        by_account = defaultdict(list)
        for level in alike:
            by_account[level.account or named].append(level)
        for account, own in by_account.items():
            # The reset that is given with a window's first request is provisional.
            start = own[0].resets_at - pace.LIMIT_SECONDS[limit]
            own.sort(key=attrgetter("first"))
            yield SeenWindow(limit, account, Span(1000 * start, 1000 * own[-1].resets_at), own)


def _by_account(windows: Iterable[SeenWindow], longer: list[SeenWindow]) -> list[SeenWindow]:
    """Gives each window its account, and cuts it where that account's next one begins."""
    windows = sorted(windows, key=_SPAN)
    series: dict[str, list[SeenWindow]] = {one.account: [] for one in longer}
    for one in windows:
        if one.account and _fits(one, series.setdefault(one.account, [])):
            series[one.account].append(one)
        else:
            one.account = ""
    for one in windows:
        if not one.account:
            one.account = _likeliest(one, series) or f"#{len(series)}"
            insort(series.setdefault(one.account, []), one, key=_SPAN)
    for own in series.values():
        for earlier, later in pairwise(own):
            (start, end), begins = earlier.span, later.span.start
            if begins < end - _WAVER_MS:
                earlier.span, earlier.was_reset_early = Span(start, begins), True
            elif begins <= end + _WAVER_MS:
                later.span = Span(end, later.span.end)
    return windows


def _cut_at_falls(window: SeenWindow) -> Iterator[SeenWindow]:
    """A window may keep its end when the provider clears it, or the user buys a larger plan."""
    while fall := _first_fall(window.levels):
        (start, end), old = window.span, [one for one in window.levels if one.first < fall]
        repeated = {one.session: one for one in old}  # by an idle session, and so no news
        new = [
            one if one.first >= fall else replace(one, first=one.last)
            for one in window.levels
            if one.last == fall or (one.last > fall and one is not repeated.get(one.session))
        ]
        old = [one if one.last < fall else replace(one, last=one.first) for one in old]
        cut = min(max(fall - _READING_LAG_MS, start), end)
        yield replace(window, span=Span(start, cut), levels=old, was_reset_early=True)
        window = replace(window, span=Span(cut, end), levels=sorted(new, key=attrgetter("first")))
    yield window


def _first_fall(levels: list[Level]) -> int | None:
    """A low reading may be stale, unless its session's reading changed after the high was seen."""
    high, latest = levels[0], dict[str, Level]()
    seen = ((time, one) for one in levels for time in (one.first, one.last))
    for time, level in sorted(seen, key=itemgetter(0)):
        before, low = latest.get(level.session, level), high.percent - _LEAST_FALL
        if level.percent != before.percent and level.percent <= low and time > high.first:
            return before.first if before.percent <= low and before.first > high.first else time
        latest[level.session] = level
        high = level if level.percent > high.percent else high
    return None


def _likeliest(window: SeenWindow, series: dict[str, list[SeenWindow]]) -> str | None:
    """Of the accounts that can have had it: one that needs no early reset, then the last used."""
    able = []
    for account, own in series.items():
        if _fits(window, own):
            before = bisect_left(own, window.span, key=_SPAN)
            able.append(
                (not _met(window, own), own[before - 1].last_news if before else 0, account)
            )
    return max(able)[2] if able else None


def _fits(window: SeenWindow, own: list[SeenWindow]) -> bool:
    """Whether one account can have had it beside those."""
    pairs = (sorted((one, window), key=_SPAN) for one in _met(window, own))
    return all(first.last_news <= second.span.start + _WAVER_MS for first, second in pairs)


def _met(window: SeenWindow, own: list[SeenWindow]) -> list[SeenWindow]:
    """Those that it overlaps. They have its length, and are in the order of their starts."""
    start, end = window.span
    reach = end - start - _WAVER_MS
    first, after = (
        bisect_left(own, Span(at, 0), key=_SPAN) for at in (start - reach, start + reach)
    )
    return own[first:after]


def _turns_by_session(windows: list[SeenWindow]) -> dict[str, Turns]:
    seen = defaultdict(list)
    for window in windows:
        for level in window.levels:
            seen[level.session].append((level.first, window.account))
    turns: dict[str, Turns] = {}
    for session, times in seen.items():
        turns[session], before = [], 0
        for account, run in groupby(sorted(times), itemgetter(1)):
            own = [time for time, _ in run]
            turns[session].append((max(before + 1, own[0] - _READING_LAG_MS), account))
            before = own[-1]
    return turns
