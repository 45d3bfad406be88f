"""The commands that check a piece of advice, over the same history."""

import shlex
from collections.abc import Iterator

from tokenbook.engine.book import Book
from tokenbook.engine.periods import HOUR_MS, midnight
from tokenbook.engine.threads import MAIN
from tokenbook.ledger.view import Span
from tokenbook.reports.advise.advice import Advice


def whatif_command(book: Book, advice: Advice) -> str | None:
    if advice.changes is None:
        return None
    book = book.only("role", MAIN) if advice.is_main_only else book
    return shlex.join(["tokenbook", "whatif", *_changes(advice), *_query(book)])


def trial_command(asked: Book, advice: Advice) -> str | None:
    """`asked` has the query as it was typed, to which `trial init` adds the same default."""
    if advice.trial is None:
        return None
    return shlex.join(["tokenbook", "trial", "init", "--advice", advice.code, *_query(asked)])


def _changes(advice: Advice) -> Iterator[str]:
    changes = advice.changes
    assert changes
    for move in changes.models:
        yield from ("--model", f"{move.source}={move.target}")
        for key, values in move.where.items():
            yield from (word for value in values for word in ("--model-for", f"{key}={value}"))
    figures = {
        "--main-cache-lifetime": changes.main_lifetime,
        "--subagent-cache-lifetime": changes.subagent_lifetime,
        "--compact-at": changes.compact_at,
        "--trim-start": advice.usual_trim,
    }
    yield from (word for flag, value in figures.items() if value for word in (flag, str(value)))
    yield from ["--no-fast"] * changes.no_fast


def _query(book: Book) -> Iterator[str]:
    query, whole = book.query, Span()
    span = query.span or whole
    if span.start != whole.start:
        yield from ("--since", _when(book, span.start, span.start))
    if span.end != whole.end and not query.ends_now:
        yield from ("--until", _when(book, span.end, span.end - 1))
    if query.zone:
        yield from ("--timezone", str(query.zone))
    for key, values in query.where.items():
        for value in values:
            has_flag = key in ("project", "source") or (key == "session" and len(values) == 1)
            yield from (f"--{key}", value) if has_flag else ("--where", f"{key}={value}")
    if not query.redact:
        for source, path in query.directories:
            yield from ("--dir", f"{source}={path}")


def _when(book: Book, edge: int, inside: int) -> str:
    """A period's edge is a midnight, or whole hours ago."""
    if edge == midnight(book.moment(edge).date(), book.zone):
        return book.moment(inside).date().isoformat()
    return f"{max(round((book.now - edge) / HOUR_MS), 0)}h"
