"""The lines of code that a session added and removed, as its agent counted them."""

from collections.abc import Mapping

from msgspec import Struct

from tokenbook.analysis.counter.runs import summed_runs
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.measures import known_sum, rises


class Lines(Struct, frozen=True):
    added: int
    removed: int


def lines_changed(book: Book, session: str, began: int | None) -> Lines | None:
    """From whichever counter saw the most, less what a fork inherited."""
    facts, start = book.view.facts, (0, 0)
    counters = facts.counters(session)
    if counters and counters[0].start_time and began:
        start = _inherited(book, session, counters[0].start_time, began)
    found = []
    if edits := facts.edits(session):
        found.append(Lines(sum(one.added for one in edits), sum(one.removed for one in edits)))
    saved, sampled = (
        [(one.lines_added, one.lines_removed) for one in series]
        for series in (counters, facts.samples(session))
    )
    for series in filter(None, (saved, facts.live_lines(session), sampled)):
        added, removed = (
            known_sum(rises(values, first))
            for values, first in zip(zip(*series, strict=True), start, strict=True)
        )
        if added is not None and removed is not None:
            found.append(Lines(int(added), int(removed)))
    return max(found, key=lambda lines: lines.added + lines.removed, default=None)


def lines_of_each(book: Book, began: Mapping[str, int | None]) -> dict[str, Lines | None]:
    """Of these whole sessions, each given with the time of its first response."""
    if book.query.redact:  # its view has no stored results
        return {session: lines_changed(book, session, time) for session, time in began.items()}
    stored = book.view.results.by_session("lines", book.price_terms, list[Lines])
    found = stored.get(began.keys())
    for session in began.keys() - found.keys():
        lines = lines_changed(book, session, began[session])
        found[session] = [lines] if lines else []
        stored.put(session, found[session])
    return {session: next(iter(lines), None) for session, lines in found.items()}


def _inherited(book: Book, session: str, counter_start: int, began: int) -> tuple[int, int]:
    """The lines of the counter that its cost went on from."""
    if not book.view.facts.earlier_counters(session, counter_start, began):
        return 0, 0
    start = summed_runs(book, session)[0].started_from
    return (start.lines_added or 0, start.lines_removed or 0) if start else (0, 0)
