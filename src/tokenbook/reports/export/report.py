"""`export` and `report`: one session, or a period, as a Markdown file or an HTML page."""

import os
from collections.abc import Iterable

import click

from tokenbook.core import paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.engine.book import Book
from tokenbook.engine.lookup import filters
from tokenbook.engine.one_session import chosen_session, session_choice
from tokenbook.engine.periods import moment
from tokenbook.engine.redaction.book import redacted
from tokenbook.engine.redaction.redactor import redaction_key
from tokenbook.engine.sampled import sampled_sessions
from tokenbook.engine.steps import Scope
from tokenbook.frontends.cli.console import warn
from tokenbook.frontends.cli.hook_call import hook_call
from tokenbook.frontends.cli.options import (
    Command,
    ReportOptions,
    scope_options,
    source_option,
    span_options,
)
from tokenbook.frontends.cli.output_file import OUTPUT, STDOUT, output_file
from tokenbook.frontends.cli.reports import scope_words, synced_book, where_we_looked
from tokenbook.present.blocks import Document
from tokenbook.present.markdown import markdown_document
from tokenbook.reports.export.view import session_document
from tokenbook.reports.graph.detail import session_detail
from tokenbook.reports.parts.why import Why
from tokenbook.reports.parts.why_view import why_sections
from tokenbook.reports.report.compute import periods
from tokenbook.reports.report.view import period_document
from tokenbook.sources.claude.files import companions


def _file_options(command: Command) -> Command:
    for option in (
        click.option(
            "--redact", is_flag=True, help="Replace your names with stand-ins, as `dump` does."
        ),
        click.option(
            "--format",
            "kind",
            type=click.Choice(["markdown", "html"], case_sensitive=False),
            help="Default: html if FILE ends in .html, else markdown.",
        ),
        click.option(
            "-o",
            "--output",
            type=OUTPUT,
            metavar="FILE",
            default=STDOUT,
            help="Default: -, for stdout.",
        ),
    ):
        command = option(command)
    return command


@click.command()
@session_choice
@_file_options
@scope_options
def export(
    options: ReportOptions,
    session_id: str | None,
    file: str | None,
    output: str,
    kind: str | None,
    redact: bool,
) -> None:
    """One session in depth, as Markdown or a self-contained page."""
    with chosen_session(options, session_id, file) as (own_book, chosen, remarks, problems):
        book, scope = _shown(own_book, Scope(session=chosen), redact)
        session = scope.session or ""
        detail, answers = session_detail(book, session), why_sections(Why(book, scope))
    inputs = [file, *companions(os.path.expanduser(file))] if file else []
    command = f"{_made(options)} with: tokenbook export {session}{' --redact' * redact}"
    if write_document(session_document(detail, command, answers), output, kind, inputs):
        model = "".join(f", {point.model}" for point in detail.points[-1:])
        about = f"Session {session}: {counted(len(detail.points), 'main-thread response')}{model}"
        click.echo(f"Exported to {printable(output)}\n{printable(about)}")
    problems.warn()
    for remark in remarks:
        warn(remark)


@click.command()
@_file_options
@source_option("all")
@span_options
@scope_options
def report(options: ReportOptions, output: str, kind: str | None, redact: bool) -> None:
    """A period in depth, as Markdown or a self-contained page."""
    with synced_book(options) as (own_book, problems):
        wanted = Scope(options.span, *filters(own_book.view, options.project, options.session))
        book, scope = _shown(own_book, wanted, redact)
        project, session = scope.project, scope.session
        found = periods(book, options.span, project, session)
        answers = why_sections(Why(book, scope))
        sampled = sampled_sessions(book, options.span, project, session)
    problems.warn()
    if not (found or sampled):
        raise TokenbookError(f"found nothing to report. {where_we_looked(options.roots)}")
    words = scope_words(options, project, session) or "All history"
    notes = [f"{_made(options)} with: tokenbook report{' --redact' * redact}"]
    if bare := sum(one.tokens is None for one in sampled):
        notes.append(f"Left out: {counted(bare, 'sampled session')} with only context sizes.")
    if problems.skipped_lines:
        notes.append(f"Left out: {counted(problems.skipped_lines, 'unreadable line')}.")
    if write_document(period_document(found, words, notes, answers), output, kind):
        click.echo(f"✓ Report generated: {printable(output)}")


def _shown(book: Book, scope: Scope, redact: bool) -> tuple[Book, Scope]:
    if not redact:
        return book, scope
    return redacted(book, scope, redaction_key(paths.redaction_key_file()))


def _made(options: ReportOptions) -> str:
    return f"Made on {moment(options.now, options.zone):%Y-%m-%d at %H:%M %Z}"


def write_document(
    document: Document, output: str, kind: str | None, inputs: Iterable[str] = ()
) -> bool:
    """Returns whether it went to a file."""
    if hook_call() and (output != STDOUT or kind == "html"):
        raise TokenbookError("/tokenbook writes no files or pages. Run this in a terminal.")
    if kind == "html" or (kind is None and output.lower().endswith((".html", ".htm"))):
        from tokenbook.present.page.page import html_page

        text = html_page(document)
    else:
        text = markdown_document(document)
    if output == STDOUT:
        click.echo(text, nl=False)
        return False
    with output_file(output, inputs) as file:
        file.write(text.encode())
    return True
