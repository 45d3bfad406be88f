"""The commands that make a change or check it, over the same history."""

import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from tokenbook.analysis.conversation.start_up import BYTES_PER_TOKEN
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.threads import MAIN
from tokenbook.reports.advise.advice import Advice
from tokenbook.reports.parts.query_words import query_words


def whatif_command(book: Book, advice: Advice) -> str | None:
    if advice.changes is None or (advice.changes.result_caps and advice.code != "tool_results"):
        return None  # its --tool-output sets all of an agent's limits at once
    book = book.only("role", MAIN) if advice.is_main_only else book
    return shlex.join(["tokenbook", "whatif", *_changes(advice), *query_words(book)])


def trial_command(asked: Book, advice: Advice) -> str:
    """`asked` has the query as it was typed, to which `trial init` adds the same default."""
    return shlex.join(["tokenbook", "trial", "init", "--advice", advice.code, *query_words(asked)])


def apply_command(asked: Book, advice: Advice) -> str:
    """Its --project says where to write, so the filter of that name is spelled with --where."""
    where = dict(asked.query.where)
    projects = [word for one in where.pop("project", ()) for word in ("--where", f"project={one}")]
    others = query_words(replace(asked, query=replace(asked.query, where=where)))
    return shlex.join(["tokenbook", "apply", advice.code, *projects, *others])


def detail_command(asked: Book) -> str:
    hiding = ["--redact"] if asked.query.redact else []
    return shlex.join(["tokenbook", "advise", "--detail", *query_words(asked), *hiding])


def _changes(advice: Advice) -> Iterator[str]:
    changes = advice.changes
    assert changes
    for move in changes.models:
        yield from ("--model", f"{move.source}={move.target}")
    for key, values in changes.models[0].where.items() if changes.models else ():
        yield from (word for value in values for word in ("--model-for", f"{key}={value}"))
    figures = {
        "--main-cache-lifetime": changes.main_lifetime,
        "--subagent-cache-lifetime": changes.subagent_lifetime,
        "--compact-at": changes.compact_at,
        "--trim-start": changes.trimmed and advice.aim.tokens,
        "--tool-output": changes.result_caps and advice.aim.tokens // BYTES_PER_TOKEN,
        "--effort": changes.effort,
    }
    yield from (word for flag, value in figures.items() if value for word in (flag, str(value)))
    if changes.no_fast:
        yield "--no-fast"
