"""What the client's telemetry charged for the responses that no counter covers.

It stands in for a counter, so that cost which tokens cannot explain is found without one.
"""

from collections.abc import Sequence

from msgspec.structs import astuple

from tokenbook.analysis.counter.runs import Run
from tokenbook.engine.book.book import Book
from tokenbook.ledger.read.requests import Request
from tokenbook.pricing.model_ids import base_name

TYPE_CHECKING = False
if TYPE_CHECKING:  # `daily` needs no steps, and must start quickly
    from tokenbook.analysis.conversation.steps import SessionLog


def with_charges(book: Book, log: "SessionLog", runs: list[Run]) -> list[Run]:
    """A session's counter runs, then the one that stands in for the rest, with its steps."""
    if not (charged := charged_run(book, log.session, runs)):
        return runs
    run, covered = charged[0], set(map(astuple, charged[1]))
    run.covered = [step for step in log.steps if astuple(step.request) in covered]
    return [*runs, run]


def charged_run(book: Book, session: str, runs: Sequence[Run]) -> tuple[Run, list[Request]] | None:
    """With the responses that it covers. None if `runs` leave none to it."""
    known = [run for run in runs if run.baseline is not None]
    charged = [
        one
        for one in book.view.charged(session)
        if not any(run.covers(one.request.time) for run in known)
    ]
    if not charged:
        return None
    pricer, tariffs = book.pricer, book.tariffs
    times = [one.time for one in charged]
    run = Run(min(times), max(times), sum(one.cost_usd for one in charged), is_telemetry=True)
    for request, _, cost in charged:
        tariff = tariffs[request.tariff]
        if book.prices.is_foreign(tariff.model):
            run.guessed_models.add(base_name(tariff.model))
            run.guessed_usd = (run.guessed_usd or 0) + cost
        else:
            run.covered_usd += pricer.cost(request, pricer.price(request, tariff)) or 0
    return run, [one.request for one in charged]
