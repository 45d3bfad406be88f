"""What a statement leaves out, and what its sender should know."""

from collections.abc import Iterator

from tokenbook.analysis.counter.gaps import counted_by_client
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.totals.grouping import Grouped, future_responses, grouped, totals
from tokenbook.ledger.read.view import Span
from tokenbook.present.formats import plain
from tokenbook.reports.parts.no_history import no_responses_warning


def gaps(book: Book, usage: Grouped) -> list[str]:
    found, whole, end = [], usage.totals, (book.span or Span()).end
    if whole.unpriced_responses:
        models = ", ".join(model or "no model named" for model in usage.unpriced_models)
        unpriced = counted(whole.unpriced_responses, "response")
        found.append(f"Nothing is charged for {unpriced} with no known price ({models}).")
    if whole.unfinished_responses:
        found.append(
            f"The logs lack the final count of {counted(whole.unfinished_responses, 'response')},"
            " so only the recorded part is charged."
        )
    if book.now < end < Span().end and not book.query.ends_now:
        found.append(f"The period is not over. This is as of {book.moment(book.now):%Y-%m-%d}.")
    if book.problems.is_incomplete:
        found.append("Some logs had not been read yet, so usage may be missing.")
    return found


def sender_warnings(book: Book, usage: Grouped) -> Iterator[str]:
    if not usage.rows:
        yield plain(no_responses_warning(book))
    elif not book.query.where:
        yield "This statement covers all your work. For one client, add --where group=NAME."
    if book.span and (undated := _undated_responses(book)):
        yield f"Not in any period, since their logs give no time: {counted(undated, 'response')}."
    if ahead := future_responses(book):
        yield f"This includes {counted(ahead, 'response')} dated in the future. Check the clock."
    if usage.rows and _has_unlogged_calls(book):
        yield (
            "In these sessions the agent counted calls that its logs leave out, such as titles"
            " and web searches. They are not charged. To see them, run: tokenbook audit"
        )


def _undated_responses(book: Book) -> int:
    return totals(book.within(None)).responses - totals(book.within(Span())).responses


def _has_unlogged_calls(book: Book) -> bool:
    sessions = (row.key[0] or "" for row in grouped(book, ["session"]).rows)
    return bool(counted_by_client(book.unfiltered().only("session", *sessions)).unitemised_usd)
