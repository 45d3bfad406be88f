"""`audit`, `cache`, `context`, `limits` and `blocks`: why did it cost that?"""

from collections.abc import Callable

import click

from tokenbook.engine.lookup import filters
from tokenbook.engine.one_session import typed_id
from tokenbook.engine.steps import Scope
from tokenbook.frontends.cli.console import warn
from tokenbook.frontends.cli.hook_call import hook_call
from tokenbook.frontends.cli.options import ReportOptions, report_options
from tokenbook.frontends.cli.reports import show_report, synced_book, where_we_looked
from tokenbook.present.media import Output
from tokenbook.reports.limits import compute as windows
from tokenbook.reports.limits.view import blocks_output
from tokenbook.reports.parts.why import Why
from tokenbook.reports.parts.why_view import ANSWERS

_ABOUT_THE_ACCOUNT = ("limits", "blocks")


def _command(name: str, question: str, answer: Callable[[Why], Output]) -> click.Command:
    @click.command(name, help=f"{question}\n\nOver all sessions, or the one with this ID.")
    @click.argument("session_id", metavar="[ID]", required=False)
    @report_options()
    def command(options: ReportOptions, session_id: str | None) -> None:
        typed = options.session if session_id is None else typed_id(options, session_id)
        call = hook_call()
        with synced_book(options) as (book, problems):
            project, session = filters(book.view, options.project, typed)
            if call and not (project or session or options.span or name in _ABOUT_THE_ACCOUNT):
                session = call.session or None
            output, is_empty = (
                answer(Why(book, Scope(options.span, project, session))),
                not book.view.sessions(),
            )
        show_report(output, problems, options.form)
        if is_empty:
            warn(f"found no transcripts. {where_we_looked(options.roots)}")

    return command


audit, cache, context, limits = (
    _command(name, *ANSWERS[name]) for name in ("audit", "cache", "context", "limits")
)
blocks = _command(
    "blocks",
    "Usage in inferred 5-hour blocks.",
    lambda why: blocks_output(windows.blocks(why.book, why.scope), why.book.zone),
)
