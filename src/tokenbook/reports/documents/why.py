"""The four answers to "why did it cost that?", for documents and the dashboard."""

from msgspec import Struct

from tokenbook.engine.book.abilities import titles
from tokenbook.engine.book.book import Book
from tokenbook.engine.totals.grouping import grouped
from tokenbook.present.blocks import Notes, Section
from tokenbook.present.data import Record
from tokenbook.reports.audit import compute as audit
from tokenbook.reports.cache import compute as cache
from tokenbook.reports.context import compute as context
from tokenbook.reports.limits import compute as limits
from tokenbook.reports.registry import report_named
from tokenbook.sources.registry import sources_with
from tokenbook.sources.source import CACHE, INPUTS, LIMITS

_REPORTS = {name: report_named(name) for name in ("audit", "cache", "context", "limits")}

# Command -> its question.
QUESTIONS = {name: report.help.partition("\n")[0] for name, report in _REPORTS.items()}


class Why(Struct, frozen=True):
    audit: audit.Audit
    cache: cache.Cache
    context: context.Context
    limits: limits.Limits
    # By command, the book's sources whose logs can answer it, and those whose logs cannot.
    covered: dict[str, list[str]]
    left_out: dict[str, list[str]]

    def has_answer(self, name: str) -> bool:
        return bool(self.covered[name] or not self.left_out[name])


def why(book: Book, is_drawn: bool = False) -> Why:
    """It names nothing outside the book's filters and period, so that it can be passed on."""
    cached, filled, limited = map(book.able_to, (CACHE, INPUTS, LIMITS))
    rebuilt = cache.compute(cached)
    used = [source for row in grouped(book, ["source"]).rows if (source := row.key[0])]
    able = {name: sources_with(report.needs) for name, report in _REPORTS.items()}
    return Why(
        audit.compute(book),
        rebuilt,
        context.compute(filled),
        limits.compute(limited, own_rebuilds=rebuilt.rebuilds.every, is_drawn=is_drawn),
        {name: [one for one in able[name] if one in used] for name in able},
        {name: [one for one in used if one not in able[name]] for name in able},
    )


def why_sections(answers: Why) -> list[Section]:
    """In the order of `QUESTIONS`, without those that no response's source can answer."""
    sections = []
    for name, report in _REPORTS.items():
        if answers.has_answer(name):
            blocks = list(report.view(getattr(answers, name)))
            if answers.left_out[name]:
                blocks.append(Notes([f"This covers only {titles(answers.covered[name])}."]))
            sections.append(Section(QUESTIONS[name], blocks))
    return sections


def why_data(answers: Why) -> Record:
    """Each command's own JSON under its name, or null where there would be no section."""
    return {
        name: report.data(getattr(answers, name)) if answers.has_answer(name) else None
        for name, report in _REPORTS.items()
    }
