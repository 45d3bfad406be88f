"""What a statement leaves out, and what its sender should know."""

from collections.abc import Iterator

from tokenbook.analysis.counter.gaps import counted_by_client
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.redaction.public_names import is_public_model
from tokenbook.engine.totals.grouping import Grouped, future_responses, grouped, totals
from tokenbook.ledger.read.view import Span
from tokenbook.present.formats import plain
from tokenbook.reports.parts.measures import lacking
from tokenbook.reports.parts.no_history import no_responses_warning

# The filters that can tell one client's work from another's.
_OF_A_CLIENT = {"group", "project", "directory", "repo", "pr", "commit", "tag", "session", "prompt"}


def public_model(model: str) -> str:
    if not model:
        return "no model named"
    return name if is_public_model(name := model.rpartition("/")[2]) else "a private model"


def gaps(book: Book, usage: Grouped) -> list[str]:
    found, whole, end = [], usage.totals, (book.span or Span()).end
    if whole.unpriced_responses:
        models = ", ".join(dict.fromkeys(map(public_model, usage.unpriced_models)))
        unpriced = counted(whole.unpriced_responses, "response")
        found.append(f"Nothing is charged for {unpriced} with no known price ({models}).")
    if missing := lacking(whole):
        found.append(f"The logs lack {missing}, so only the recorded part is charged.")
    if book.now < end < Span().end and not book.query.ends_now:
        found.append(f"The period is not over. This is as of {book.moment(book.now):%Y-%m-%d}.")
    if book.problems.is_incomplete:
        found.append("Some logs had not been read yet, so usage may be missing.")
    return found


def sender_warnings(book: Book, usage: Grouped) -> Iterator[str]:
    if not usage.rows:
        yield plain(no_responses_warning(book))
    else:
        yield from _other_clients(book)
    if private := [one for one in usage.unpriced_models if one and public_model(one) != one]:
        yield f"The statement does not give these ids with no price: {', '.join(private)}."
    if book.span and (undated := _undated_responses(book)):
        yield f"Not in any period, since their logs give no time: {counted(undated, 'response')}."
    if ahead := future_responses(book):
        yield f"This includes {counted(ahead, 'response')} dated in the future. Check the clock."
    if usage.rows and _has_unlogged_calls(book):
        yield (
            "In these sessions the agent counted calls that its logs leave out, such as titles"
            " and web searches. They are not charged. To see them, run: tokenbook audit"
        )


def _other_clients(book: Book) -> Iterator[str]:
    where, fix = book.query.where, "For one client, add --where group=NAME."
    if not _OF_A_CLIENT & where.keys():
        scope = "your work for every client" if where else "all your work"
        yield f"This statement covers {scope}. {fix}"
    elif book.config.groups and "group" not in where:
        groups = [name for row in grouped(book, ["group"]).rows if (name := row.key[0])]
        if len(groups) > 1:
            yield f"This statement covers several groups: {', '.join(groups)}. {fix}"


def _undated_responses(book: Book) -> int:
    return totals(book.within(None)).responses - totals(book.within(Span())).responses


def _has_unlogged_calls(book: Book) -> bool:
    sessions = (row.key[0] or "" for row in grouped(book, ["session"]).rows)
    return bool(counted_by_client(book.unfiltered().only("session", *sessions)).unitemised_usd)
