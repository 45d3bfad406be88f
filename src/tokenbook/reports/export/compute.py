"""One session in depth, with its findings and the answers to why it cost that."""

import shlex

from msgspec import Struct

from tokenbook.engine.book import Book
from tokenbook.present.blocks import Finding
from tokenbook.reports.advise import compute as advise
from tokenbook.reports.export.findings import findings
from tokenbook.reports.graph.detail import SessionDetail, session_detail
from tokenbook.reports.parts.why import Why, why
from tokenbook.reports.prompts.compute import Prompts, prompt_list


class Export(Struct, frozen=True):
    detail: SessionDetail
    findings: list[Finding]
    why: Why
    prompts: Prompts
    command: str  # that makes the document again
    advice: advise.Advised


def compute(book: Book, text: bool = False, on_own_screen: bool = False) -> Export:
    detail, query = session_detail(book), book.query
    words = ["tokenbook", "export", detail.report.session]
    for key in [key for key in query.where if key != "session"]:
        words += [f"--where {shlex.quote(f'{key}={value}')}" for value in query.where[key]]
    command = " ".join(words) + " --redact" * query.redact + " --text" * text
    prompts = prompt_list(book, text=text, on_own_screen=on_own_screen)
    return Export(detail, list(findings(detail)), why(book), prompts, command, advise.compute(book))
