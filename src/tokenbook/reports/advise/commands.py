"""The commands that check a piece of advice, over the same history."""

import shlex
from collections.abc import Iterator

from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import MAIN
from tokenbook.reports.advise.advice import Advice
from tokenbook.reports.parts.query_words import query_words


def whatif_command(book: Book, advice: Advice) -> str | None:
    if advice.changes is None:
        return None
    book = book.only("role", MAIN) if advice.is_main_only else book
    return shlex.join(["tokenbook", "whatif", *_changes(advice), *query_words(book)])


def trial_command(asked: Book, advice: Advice) -> str | None:
    """`asked` has the query as it was typed, to which `trial init` adds the same default."""
    if advice.trial is None:
        return None
    return shlex.join(["tokenbook", "trial", "init", "--advice", advice.code, *query_words(asked)])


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
