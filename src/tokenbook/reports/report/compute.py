"""A period in depth: its transcripts, why they cost what they did, and its sampled sessions."""

import shlex

from msgspec import Struct

from tokenbook.analysis.readings.sampled import sampled_sessions
from tokenbook.core.errors import NotFound
from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.present.blocks import Finding
from tokenbook.present.cells import Text
from tokenbook.reports.advise import compute as advise
from tokenbook.reports.documents.why import Why, why
from tokenbook.reports.documents.words import made_note
from tokenbook.reports.overview.work import Work, work_of
from tokenbook.reports.parts.query_words import query_words
from tokenbook.reports.report.findings import caveats, findings
from tokenbook.reports.report.period import Period, recorded_period, sampled_period


class Analysis(Struct, frozen=True):
    period: Period
    findings: list[Finding]
    notes: list[Text]
    every_session: str  # the command that lists them, for a list that is cut


class UsageReport(Struct, frozen=True):
    scope: str
    recorded: Analysis | None
    why: Why | None
    sampled: Analysis | None
    notes: list[Text]
    advice: advise.Advised | None
    work: Work | None


def compute(book: Book, is_drawn: bool = False) -> UsageReport:
    recorded, sessions = recorded_period(book), sampled_sessions(book)
    if not (recorded or sessions):
        nothing = "found nothing to report"
        if scope := book.query.in_words():
            nothing += f" ({scope}). `tokenbook sessions` lists what there is"
        raise NotFound("; ".join([*book.problems.warnings(), nothing]))
    notes: list[Text] = [made_note(book.moment(book.now), _command(book))]
    if bare := sum(one.tokens is None for one in sessions):
        notes.append(f"Left out: {counted(bare, 'sampled session')} with only context sizes.")
    if skipped := book.problems.skipped_lines:
        notes.append(f"Left out: {counted(skipped, 'unreadable line')}.")
    answers = why(book, is_drawn) if recorded else None
    return UsageReport(
        book.query.in_words() or "All history",
        _analysis(book, recorded, answers),
        answers,
        _analysis(book, sampled_period(book, sessions), None),
        notes,
        advise.compute(book) if recorded else None,
        work_of(book) if recorded else None,
    )


def _analysis(book: Book, period: Period | None, answers: Why | None) -> Analysis | None:
    if period is None:
        return None
    listing = shlex.join(["tokenbook", "sessions", *query_words(book)])
    if book.query.redact:  # only the documents can hide names
        listing = f"{_command(book)} --json"
    return Analysis(period, list(findings(book, period, answers)), caveats(period), listing)


def _command(book: Book) -> str:
    hiding = ["--redact"] if book.query.redact else []
    return shlex.join(["tokenbook", "report", *query_words(book), *hiding])
