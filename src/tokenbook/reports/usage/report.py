"""`usage`, and its presets."""

from collections.abc import Sequence

import click

from tokenbook.engine.grouping import KEYS, parse_keys, usage_report
from tokenbook.engine.lookup import filters, select
from tokenbook.engine.sampled import sampled_sessions
from tokenbook.engine.steps import Scope
from tokenbook.engine.unitemised import unitemised
from tokenbook.frontends.cli.console import warn
from tokenbook.frontends.cli.options import ReportOptions, report_options, source_option
from tokenbook.frontends.cli.reports import scope_words, show_report, synced_book, where_we_looked
from tokenbook.reports.usage.summaries import project_efficiency, sessions_summary
from tokenbook.reports.usage.view import usage_output


def _keys(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> list[str]:
    try:
        return parse_keys(given)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def _complete_keys(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    earlier, comma, last = typed.rpartition(",")
    return [earlier + comma + key for key in KEYS if key.startswith(last)]


@click.command()
@click.option(
    "--by",
    "keys",
    multiple=True,
    default=["day"],
    callback=_keys,
    shell_complete=_complete_keys,
    metavar="KEY[,KEY]",
    help=f"Group by: {', '.join(KEYS)}. Default: day.",
)
@source_option("all")
@report_options()
def usage(options: ReportOptions, keys: list[str]) -> None:
    """Usage and cost, grouped by any keys."""
    _report(options, keys)


def _preset(name: str, key: str, summary: str) -> click.Command:
    @click.command(name, help=summary)
    @source_option("all")
    @report_options()
    def preset(options: ReportOptions) -> None:
        _report(options, [key])

    return preset


daily = _preset("daily", "day", "Usage and cost by day.")
weekly = _preset("weekly", "week", "Usage and cost by week, from Monday.")
monthly = _preset("monthly", "month", "Usage and cost by month.")
sessions = _preset("sessions", "session", "Each session, with averages and the cache trend.")
projects = _preset("projects", "project", "Each project, and how efficient it is.")
models = _preset("models", "model", "Usage and cost by model.")


def _report(options: ReportOptions, keys: list[str]) -> None:
    with synced_book(options) as (book, problems):
        view = book.view
        project, session = filters(view, options.project, options.session)
        report = usage_report(book, select(view, options.span, project, session), keys)
        hidden = unitemised(book, Scope(options.span, project, session))
        sampled = (
            sampled_sessions(book, options.span, project, session) if keys == ["session"] else None
        )
    output = usage_output(
        report,
        scope_words(options, project, session),
        sessions_summary(report) if keys == ["session"] else None,
        project_efficiency(report) if keys in (["project"], ["directory"]) else None,
        sampled,
        hidden,
    )
    show_report(output, problems, options.form)
    if not (report.rows or sampled):
        within = " in that period" if options.span else ""
        warn(f"found no responses{within}. {where_we_looked(options.roots)}")
