"""`session`: the default command."""

import click

from tokenbook.core.errors import TokenbookError
from tokenbook.engine.one_session import chosen_session, session_choice
from tokenbook.frontends.cli.console import warn
from tokenbook.frontends.cli.options import ReportOptions, report_options
from tokenbook.frontends.cli.reports import show_report
from tokenbook.reports.session.compute import session_report
from tokenbook.reports.session.view import session_env, session_output


@click.command()
@session_choice
@report_options("env")
def session(options: ReportOptions, session_id: str | None, file: str | None) -> None:
    """What one session used.

    By default, the newest session of the current project, or else the newest of all.
    """
    with chosen_session(options, session_id, file) as (book, chosen, remarks, problems):
        report = session_report(book, chosen, options.span)
    if options.span:
        remarks.append("Only responses within --since and --until are counted.")
    if options.form in ("env", "csv") and report.sampled:
        raise TokenbookError(f"session {chosen} has no transcript, only samples: see --json")
    if options.form == "env":
        click.echo(session_env(report), nl=False)
        problems.warn()
    else:
        show_report(session_output(report, remarks), problems, options.form)
    if options.form in ("env", "csv"):
        for remark in remarks:
            warn(remark)
