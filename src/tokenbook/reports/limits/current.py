"""How full each limit is now, for a first screen. It adds up no responses, so it is quick."""

from datetime import datetime

from msgspec import Struct

from tokenbook.analysis.readings.limit_windows import Accounts
from tokenbook.core import pace
from tokenbook.engine.book.book import Book
from tokenbook.ledger.read.view import Span
from tokenbook.present import cells
from tokenbook.present.cells import Text, say
from tokenbook.reports.limits.hits import hits, last_refusal
from tokenbook.reports.limits.window import OLD_READING, average_pace, highs, name_of, recent_pace
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import LIMITS


class CurrentLimit(Struct, frozen=True):
    name: str
    percentage: float
    resets_at: datetime
    last_seen: datetime
    is_old: bool  # whether it may have risen much since
    is_hit: bool
    runs_out_at: datetime | None  # by the quicker of the two paces, if that is still to come
    pace: str  # "recent" or "average"; empty if it does not run out


def current_limits(book: Book) -> list[CurrentLimit]:
    """Of every agent and account, the windows that have not reset, the fullest first."""
    found, now = [], book.moment(book.now)
    week = book.whole().within(Span(book.now - 1000 * max(pace.LIMIT_SECONDS.values())))
    for source in sources_with(LIMITS):
        own = week.of_sources(source)
        accounts = Accounts(own)
        refused = hits(own, accounts)
        for seen in accounts.windows:
            if book.now >= seen.span.end or seen.was_reset_early:
                continue
            history = highs(seen.readings)
            last_seen, percentage = book.moment(history[-1][0]), history[-1][1]
            paces = {"average": average_pace, "recent": recent_pace}
            ends = [
                (one.runs_out_at, name)
                for name, measure in paces.items()
                if (one := measure(book, seen, history)) and one.runs_out_at
                if one.runs_out_at > now
            ]
            runs_out_at, by = min(ends) if ends else (None, "")
            found.append(
                CurrentLimit(
                    name_of(source, seen, accounts),
                    percentage,
                    book.moment(seen.span.end),
                    last_seen,
                    now - last_seen > OLD_READING,
                    percentage >= 100 or bool(last_refusal(book, seen, accounts, refused)),
                    runs_out_at,
                    by,
                )
            )
    return sorted(found, key=lambda one: (not one.is_hit, -one.percentage))


def short_line(limit: CurrentLimit) -> Text:
    used, resets = cells.share(limit.percentage / 100), f"{limit.resets_at:%a %H:%M}"
    if limit.is_hit:
        return say("{} limit: hit, resets {}", limit.name, resets)
    if limit.runs_out_at:
        end = f"{limit.runs_out_at:%a %H:%M}"
        return say(
            "{} limit: {} used, runs out ~{} at its {} pace", limit.name, used, end, limit.pace
        )
    when = f" on {limit.last_seen:%a %H:%M}" if limit.is_old else ""
    return say("{} limit: {} used{}, resets {}", limit.name, used, when, resets)
