"""`export` and `report`: one session, or a period, as a Markdown file or an HTML page."""

import click
from msgspec.structs import replace

from tokenbook.analysis.detail import session_detail
from tokenbook.analysis.logs import Scope
from tokenbook.analysis.lookup import filters
from tokenbook.analysis.names import Names
from tokenbook.analysis.period import periods
from tokenbook.analysis.periods import moment
from tokenbook.analysis.sampled import sampled_sessions
from tokenbook.analysis.why import Why
from tokenbook.cli.choice import chosen_session, session_choice
from tokenbook.cli.console import warn
from tokenbook.cli.hook_call import hook_call
from tokenbook.cli.options import Command, ReportOptions, scope_options, source_option, span_options
from tokenbook.cli.output_file import OUTPUT, STDOUT, output_file
from tokenbook.cli.reports import scope_words, synced_book, where_we_looked
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.render.document import Document
from tokenbook.render.export import session_document
from tokenbook.render.markdown import markdown_document
from tokenbook.render.period import period_document
from tokenbook.render.why import why_sections


def _file_options(command: Command) -> Command:
    for option in (
        click.option(
            "--redact", is_flag=True, help="Replace project, branch, path and title names."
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
    with chosen_session(options, session_id, file) as (book, session, remarks, problems):
        shown = replace(book, names=Names(redact))
        detail, answers = (
            session_detail(shown, session),
            why_sections(Why(shown, Scope(session=session))),
        )
    command = f"{_made(options)} with: tokenbook export {session}{' --redact' * redact}"
    if write_document(session_document(detail, command, answers), output, kind):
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
        book = replace(own_book, names=Names(redact))
        project, session = filters(book.view, options.project, options.session)
        found = periods(book, options.span, project, session)
        answers = why_sections(Why(book, Scope(options.span, project, session)))
        sampled = sampled_sessions(book, options.span, project, session)
    problems.warn()
    if not (found or sampled):
        raise TokenbookError(f"found nothing to report. {where_we_looked(options.roots)}")
    scope = scope_words(options, project and book.names.project(project), session) or "All history"
    notes = [f"{_made(options)} with: tokenbook report{' --redact' * redact}"]
    if bare := sum(one.tokens is None for one in sampled):
        notes.append(f"Left out: {counted(bare, 'sampled session')} with only context sizes.")
    if problems.skipped_lines:
        notes.append(f"Left out: {counted(problems.skipped_lines, 'unreadable line')}.")
    if write_document(period_document(found, scope, notes, answers), output, kind):
        click.echo(f"✓ Report generated: {printable(output)}")


def _made(options: ReportOptions) -> str:
    return f"Made on {moment(options.now, options.zone):%Y-%m-%d at %H:%M %Z}"


def write_document(document: Document, output: str, kind: str | None) -> bool:
    """Returns whether it went to a file."""
    if hook_call() and (output != STDOUT or kind == "html"):
        raise TokenbookError("/tokenbook writes no files or pages. Run this in a terminal.")
    if kind == "html" or (kind is None and output.lower().endswith((".html", ".htm"))):
        from tokenbook.render.page.page import html_page

        text = html_page(document)
    else:
        text = markdown_document(document)
    if output == STDOUT:
        click.echo(text, nl=False)
        return False
    with output_file(output) as file:
        file.write(text.encode())
    return True
