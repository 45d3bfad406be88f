"""The command of a report, made from its definition."""

import os
import shutil
import sys
from collections.abc import Mapping
from typing import Any

import click

from tokenbook.core.text import printable
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.ccusage_words import CcusageCommand, order_warnings
from tokenbook.frontends.cli.parameters import (
    OUTPUT,
    STDOUT,
    chosen_format,
    format_parameters,
    parameter,
)
from tokenbook.present.media import as_ascii
from tokenbook.reports.answer import Answer, ask
from tokenbook.reports.definition import Report
from tokenbook.reports.options import ASCII, NO_COLOR
from tokenbook.reports.parts.ccusage_options import CCUSAGE
from tokenbook.reports.registry import report_named

_SUFFIXES = {".html": "html", ".htm": "html", ".json": "json", ".csv": "csv", ".md": "markdown"}


def report_command(name: str) -> click.Command:
    report = report_named(name)
    output = click.Option(
        ["-o", "--output"],
        type=OUTPUT,
        metavar="FILE",
        default=STDOUT,
        help="Write to a file. Its ending, such as .csv, chooses the format. Default: - (stdout).",
    )
    parameters = [
        *map(parameter, report.options),
        *format_parameters(report.formats, report.default_format),
        output,
    ]
    kind = CcusageCommand if CCUSAGE in report.formats else click.Command
    return kind(
        name, callback=lambda **given: _run(report, **given), params=parameters, help=report.help
    )


def _run(report: Report[Any], form: str | None, as_json: bool, output: str, **given: Any) -> None:
    suggested = _SUFFIXES.get(os.path.splitext(output)[1].lower())
    default = suggested if suggested in report.formats else None
    form = chosen_format(form, as_json) or default or report.default_format
    on_own_screen = output == STDOUT and sys.stdout.isatty()
    answer = ask(console.workspace(), report, given, on_own_screen=on_own_screen, form=form)
    text = terminal_text(answer, form, given, console.terminal_width())
    if output == STDOUT:
        console.echo(text, plain=given.get(NO_COLOR.name, False))
    else:
        _save(answer, click.unstyle(text) if form == "table" else text, output)
    console.warn(*answer.warnings(form), *order_warnings(report, output))
    if answer.has_failed:
        click.get_current_context().exit(1)


def terminal_text(answer: Answer, form: str, given: Mapping[str, Any], width: int) -> str:
    text = answer.text(form, width, shutil.get_terminal_size().lines)
    if ASCII.name in given and form == "table" and (given[ASCII.name] or console.wants_ascii()):
        return as_ascii(text)
    return text


def _save(answer: Answer, text: str, output: str) -> None:
    from tokenbook.frontends.cli.output_file import output_file

    with output_file(output, [answer.query.file] if answer.query.file else []) as file:
        file.write(text.encode())
    saved = answer.report.saved
    lines = saved(answer.result, output) if saved else [f"Wrote {output}"]
    click.echo("\n".join(map(printable, lines)))
