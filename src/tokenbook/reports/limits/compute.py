"""What used a limit's window: the official percentage, and the local activity beside it."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter, itemgetter

from tokenbook.analysis.conversation.rebuilds import Rebuild
from tokenbook.analysis.readings.limit_windows import Accounts, SeenWindow
from tokenbook.engine.book.abilities import sources_here
from tokenbook.engine.book.book import Book
from tokenbook.engine.totals.grouping import totals
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.ledger.read.view import Span
from tokenbook.reports.blocks import compute as blocks
from tokenbook.reports.cache import compute as cache
from tokenbook.reports.limits.filling import Filling, Owner, filling
from tokenbook.reports.limits.findings import findings
from tokenbook.reports.limits.hits import Hit, hits, last_refusal
from tokenbook.reports.limits.result import Limits as Limits
from tokenbook.reports.limits.result import Peak
from tokenbook.reports.limits.window import Window as Window
from tokenbook.reports.limits.window import (
    average_pace,
    has_status_line,
    highs,
    name_of,
    recent_pace,
    unexplained_rises,
)
from tokenbook.reports.listing import Sorts, listed
from tokenbook.reports.parts.measures import measure_sorts
from tokenbook.reports.parts.no_history import no_history_warnings
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import LIMITS

EARLIER = 10  # how many windows, blocks or hits a view lists, besides the latest


SORTS: Sorts[Window] = {
    **measure_sorts("filling.totals"),
    "time": attrgetter("start"),
    "used": attrgetter("percentage"),
}


def compute(
    book: Book,
    sort: str | None = None,
    top: int | None = None,
    own_rebuilds: Sequence[Rebuild] | None = None,
    is_drawn: bool = False,
) -> Limits:
    """A limit is the whole account's, so filters never narrow a window's percentage or totals.

    Given the book's `own_rebuilds`, it names nothing outside the book's filters and period, and
    gives what its filters leave out only as one sum.
    If it `is_drawn`, it has only the windows that its view shows.
    """
    book = book.at_list_price()
    first, *others = (
        _of_source(book.of_sources(source), source, sort, top, own_rebuilds, is_drawn)
        for source in _sources_to_show(book)
    )
    first.others = others
    return first


def _sources_to_show(book: Book) -> list[str]:
    """Those that the filters keep, and that have readings or blocks. There is always one."""
    asked = {root.source for root in book.roots}
    able = [name for name in sources_with(LIMITS) if name in asked] or sources_with(LIMITS)
    stored = [name for name in able if book.of_sources(name).view.roots]
    if len(stored) < 2:
        return stored or able[:1]
    used = [name for name in stored if totals(book.of_sources(name).within(None)).responses]
    chosen = used if used and book.query.where else stored
    return [
        name
        for name in chosen
        if (name in used and has_status_line(name))
        or Accounts(book.of_sources(name)).windows
        or book.of_sources(name).view.facts.limit_hits(*book.span or Span())
    ] or (used or chosen)[:1]


def _of_source(
    book: Book,
    source: str,
    sort: str | None,
    top: int | None,
    own: Sequence[Rebuild] | None,
    is_drawn: bool,
) -> Limits:
    own_rebuilds = own and [one for one in own if one.step.request.root in book.view.roots]
    whole, names_all = book.whole().within(_period(book)), own_rebuilds is None
    accounts = Accounts(whole)
    every, refused = accounts.windows, hits(whole, accounts)
    seen = _shown(every) if is_drawn and not (sort or top) else every
    # A filtered document may go to a client, who is told of other work in one sum alone.
    is_narrow = not names_all and bool(book.query.where.keys() - {"source"})
    inferred = None
    if not seen and has_status_line(source):
        inferred = blocks.compute(book if is_narrow else whole, sort, top)
    last = inferred.last.span if inferred and inferred.last and not is_narrow else None
    period = whole.span if book.span or inferred else None
    if is_narrow:
        period = whole.span or Span()

    rebuilds = own_rebuilds or ()
    if names_all and (spans := [*(one.span for one in seen), *filter(None, (last, period))]):
        around = Span(min(span.start for span in spans), max(span.end for span in spans))
        rebuilds = cache.compute(whole.within(around)).rebuilds.every

    def window(one: SeenWindow) -> Window:
        owner = Owner(accounts, one.account) if len(accounts.names) > 1 else None
        filled = filling(book, one.span, rebuilds, names_all, owner, is_narrow)
        return _window(book, source, one, accounts, filled, refused)

    of_period = filling(book, period, rebuilds, names_all) if period else None
    here = sources_here(book.workspace.own_roots.values())
    limits = Limits(
        source,
        listed(list(map(window, seen)), SORTS, sort, top),
        inferred,
        filling(book, last, rebuilds, names_all) if last else None,
        of_period if of_period and of_period.totals.responses else None,
        bool(book.query.where.keys() - {"source"}),
        is_narrow,
        no_history_warnings(book),
        _peaks(book, source, accounts),
        refused,
        book.moment(book.now),
        bool(whole.span),
        [one for one in here if one not in sources_with(LIMITS)],
    )
    limits.findings = list(findings(limits))
    return limits


def _shown(every: list[SeenWindow]) -> list[SeenWindow]:
    """The last window of each account's limits, and the latest of the others."""
    last = set({(one.account, one.limit): n for n, one in enumerate(every)}.values())
    earlier = [n for n in range(len(every)) if n not in last][-EARLIER:]
    return [every[n] for n in sorted({*last, *earlier})]


def _peaks(book: Book, source: str, accounts: Accounts) -> dict[str, Peak]:
    tops = defaultdict(list)
    for one in accounts.windows:
        top = max(level.percent for level in one.levels)
        tops[name_of(source, one, accounts)].append((top, book.moment(one.span.end)))
    return {name: Peak(len(own), *max(own, key=itemgetter(0))) for name, own in tops.items()}


def _period(book: Book) -> Span | None:
    """The one that was asked for, or else the time in which a session or the like was active."""
    if book.span or not book.query.where.keys() - {"project", "directory", "source"}:
        return book.span
    sums = [piece.sums for piece in priced_pieces(book, ["session"])]
    times = [time for one in sums for time in (one.first_time, one.last_time) if time]
    return Span(min(times), max(times) + 1) if times else Span(book.now)


def _window(
    book: Book, source: str, seen: SeenWindow, accounts: Accounts, filled: Filling, every: list[Hit]
) -> Window:
    history = highs(seen.readings)
    return Window(
        source,
        seen.limit,
        name_of(source, seen, accounts),
        accounts.number(seen.account),
        book.moment(seen.span.start),
        book.moment(seen.span.end),
        seen.was_reset_early,
        [(book.moment(time), percentage) for time, percentage in history],
        average_pace(book, seen, history),
        recent_pace(book, seen, history),
        book.now < seen.span.end and not seen.was_reset_early,
        unexplained_rises(book, source, seen),
        filled,
        last_refusal(book, seen, accounts, every),
    )
