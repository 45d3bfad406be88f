"""The four answers to "why did it cost that?", for documents and the dashboard."""

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.engine.grouping import totals
from tokenbook.engine.steps import SessionLog, session_logs
from tokenbook.ledger.view import View
from tokenbook.present.blocks import Notes, Section
from tokenbook.present.data import Record
from tokenbook.reports.audit import compute as audit
from tokenbook.reports.cache import compute as cache
from tokenbook.reports.context import compute as context
from tokenbook.reports.limits import compute as limits
from tokenbook.reports.registry import report_named
from tokenbook.sources.source import CACHE, COUNTERS, INPUTS, LIMITS

_REPORTS = {name: report_named(name) for name in ("audit", "cache", "context", "limits")}

# Command -> its question.
QUESTIONS = {name: report.help.partition("\n")[0] for name, report in _REPORTS.items()}


class Why(Struct, frozen=True):
    audit: audit.Audit
    cache: cache.Cache
    context: context.Context
    limits: limits.Limits
    leaves_out_others: bool  # some responses are from sources whose logs cannot tell why
    has_only_others: bool


def why(book: Book) -> Why:
    """It names nothing outside the book's filters and period, so that it can be passed on."""
    read: dict[View, list[SessionLog]] = {}

    def logs(able: Book) -> list[SessionLog]:
        if able.view not in read:
            read[able.view] = list(session_logs(able))
        return read[able.view]

    counted, cached, filled, limited = map(book.able_to, (COUNTERS, CACHE, INPUTS, LIMITS))
    rebuilt = cache.compute(cached, logs=logs(cached))
    covered = totals(cached).responses
    has_others = cached is not book and totals(book).responses > covered
    return Why(
        audit.compute(counted, logs=logs(counted)),
        rebuilt,
        context.compute(filled, logs=logs(filled)),
        limits.compute(limited, own_rebuilds=rebuilt.rebuilds.every),
        has_others,
        has_others and not covered,
    )


def why_sections(answers: Why) -> list[Section]:
    """In the order of `QUESTIONS`. There are none if no response is from a source that can tell."""
    notes = [Notes(["Of Claude Code alone."])] if answers.leaves_out_others else []
    return [
        Section(QUESTIONS[name], [*report.view(getattr(answers, name)), *notes])
        for name, report in _REPORTS.items()
        if not answers.has_only_others
    ]


def why_data(answers: Why) -> Record:
    """Each command's own JSON under its name, or null where there would be no section."""
    return {
        name: None if answers.has_only_others else report.data(getattr(answers, name))
        for name, report in _REPORTS.items()
    }
