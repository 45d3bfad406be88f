"""How large a compaction's summary is, by the user's own compactions."""

from statistics import median_low

from msgspec.structs import replace

from tokenbook.analysis.conversation.lineage import start_up_tokens
from tokenbook.analysis.conversation.steps import active_sessions, session_logs
from tokenbook.analysis.replay.conversation import cached_end
from tokenbook.analysis.replay.outcome import Summary
from tokenbook.engine.book.book import Book
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.model.records import COMPACTION

# About the median of five real compactions, with the files that Claude Code attached again.
DEFAULT_SUMMARY = Summary(10_000, 10_000)
WHOSE = ("person", "machine")
_ENOUGH = 9  # compactions for a steady median; reading every long session would be slow


def usual_summary(book: Book) -> Summary:
    """From the latest compactions of the same people, whatever the book's other filters."""
    book = of_its_people(book)
    return book.once(Summary, lambda: _measured(book.whole()))


def of_its_people(book: Book) -> Book:
    """Without the logs of those whom its filters leave out, so that their habits play no part."""
    whose = {key: values for key, values in book.query.where.items() if key in WHOSE}
    if not whose:
        return book
    theirs = replace(book, query=replace(book.query, span=None, where=whose))
    return book.of_roots({piece.sums.root for piece in priced_pieces(theirs)})


def _measured(book: Book) -> Summary:
    sizes, outputs = list[int](), list[int]()
    latest = {
        session: found[-1].time or 0
        for session in active_sessions(book)
        if (found := book.view.facts.compactions(session, None))
    }
    for log in session_logs(book, sorted(latest, key=lambda session: -latest[session])):
        for steps in log.conversations():
            if start_up_tokens(steps) is not None:
                after = (one for one in steps if one.follows_compaction and one.is_selected)
                growths = (cached_end(one) - cached_end(steps[0]) for one in after)
                sizes += (size for size in growths if size > 0)
        calls = (one.request for one in log.steps if one.thread.kind == COMPACTION)
        outputs += (call.output for call in calls if call.finished and call.output)
        if len(sizes) >= _ENOUGH:
            break
    if not sizes:
        return DEFAULT_SUMMARY
    return Summary(median_low(sizes), median_low(outputs or sizes), len(sizes))
