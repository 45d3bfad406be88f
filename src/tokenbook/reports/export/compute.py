"""One session in depth, with its findings and the answers to why it cost that."""

import shlex

from msgspec import Struct

from tokenbook.engine.book.book import Book
from tokenbook.present.blocks import Finding
from tokenbook.reports.advise import compute as advise
from tokenbook.reports.documents.why import Why, why
from tokenbook.reports.export.findings import findings
from tokenbook.reports.graph.detail import SessionDetail, session_detail
from tokenbook.reports.parts.query_words import query_words
from tokenbook.reports.prompts.compute import Prompts, prompt_list


class Export(Struct, frozen=True):
    detail: SessionDetail
    findings: list[Finding]
    why: Why
    prompts: Prompts
    command: str  # that makes the document again
    advice: advise.Advised


def compute(book: Book, text: bool = False, on_own_screen: bool = False) -> Export:
    detail, answers = session_detail(book), why(book)
    prompts = prompt_list(book, text=text, on_own_screen=on_own_screen)
    command = _command(book, detail.report.session, text)
    found = list(findings(detail, answers))
    return Export(detail, found, answers, prompts, command, advise.compute(book))


def _command(book: Book, session: str, text: bool) -> str:
    query = book.query
    words = ["--file", query.file] if query.file and not query.redact else [session]
    # An ID does not go with --project, so every filter is spelled as --where.
    for key in [key for key in query.where if key != "session"]:
        words += [word for value in query.where[key] for word in ("--where", f"{key}={value}")]
    words += query_words(book.unfiltered())
    switches = {"--redact": query.redact, "--text": text}
    return shlex.join(["tokenbook", "export", *words, *(one for one in switches if switches[one])])
