"""How large a compaction's summary is, by the user's own compactions."""

from collections.abc import Collection
from statistics import median_low
from typing import NamedTuple

from msgspec.structs import replace

from tokenbook.analysis.conversation.lineage import start_up_tokens
from tokenbook.analysis.conversation.steps import SessionLog, active_sessions
from tokenbook.analysis.conversation.stored import whole_log
from tokenbook.analysis.replay.conversation import cached_end
from tokenbook.analysis.replay.outcome import Summary
from tokenbook.engine.book.book import Book
from tokenbook.engine.totals.pieces import priced_pieces
from tokenbook.model.records import COMPACTION, NEVER

# About the median of five real compactions, with the files that Claude Code attached again.
DEFAULT_SUMMARY = Summary(10_000, 10_000)
WHOSE = ("person", "machine")
_STEP = 2000  # tokens
_ENOUGH = 9  # compactions for a steady median; reading every long session would be slow


class _Last(NamedTuple):
    time: int  # of its last compaction
    session: str


class _Sizes(NamedTuple):
    summaries: list[int]  # what each left in the context
    outputs: list[int]  # of their calls


def usual_summary(book: Book) -> Summary:
    """From the latest compactions of the same people, whatever the book's other filters."""
    book = of_its_people(book).unredacted
    return book.once(Summary, lambda: _measured(book.whole()))


def of_its_people(book: Book) -> Book:
    """Without the logs of those whom its filters leave out, so that their habits play no part."""
    whose = {key: values for key, values in book.query.where.items() if key in WHOSE}
    if not whose:
        return book
    theirs = replace(book, query=replace(book.query, span=None, where=whose))
    return book.of_roots({piece.sums.root for piece in priced_pieces(theirs)})


def _measured(book: Book) -> Summary:
    def last_compactions(sessions: Collection[str] | None) -> dict[str, tuple[_Last, int]]:
        every = active_sessions(book) if sessions is None else sessions
        found = ((session, book.view.facts.compactions(session, None)) for session in every)
        return {
            session: (_Last(own[-1].time or 0, session), NEVER) for session, own in found if own
        }

    results = book.view.results
    latest = results.by_session("last compaction", None, _Last).of_all(last_compactions)
    stored = results.by_session("summaries", None, _Sizes)
    sizes, outputs = list[int](), list[int]()
    for _, session in sorted(latest, reverse=True):
        if (own := stored.get([session]).get(session)) is None:
            stored.put(session, own := _sizes_in(whole_log(book, session)))
        sizes += own.summaries
        outputs += own.outputs
        if len(sizes) >= _ENOUGH:
            break
    if not sizes:
        return DEFAULT_SUMMARY
    medians = median_low(sizes), median_low(outputs or sizes)
    if len(sizes) >= _ENOUGH:  # or each new compaction would outdate every stored replay
        medians = _roughly(medians[0]), _roughly(medians[1])
    return Summary(*medians, len(sizes))


def _roughly(tokens: int) -> int:
    return round(tokens / _STEP) * _STEP or tokens


def _sizes_in(log: SessionLog) -> _Sizes:
    growths = (
        cached_end(step) - cached_end(steps[0])
        for steps in log.conversations()
        if start_up_tokens(steps) is not None
        for step in steps
        if step.follows_compaction and step.is_selected
    )
    calls = (one.request for one in log.steps if one.thread.kind == COMPACTION)
    outputs = [call.output for call in calls if call.finished and call.output]
    return _Sizes([size for size in growths if size > 0], outputs)
