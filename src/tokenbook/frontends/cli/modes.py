"""`modes` and `mode`: output by mode, and recording a mode of one's own."""

import os
import re
from collections.abc import Sequence

import click

from tokenbook.core import caveman
from tokenbook.engine.lookup import find_session
from tokenbook.engine.mode_log import UNKNOWN_MODE
from tokenbook.engine.one_session import chosen_session
from tokenbook.engine.periods import span_between
from tokenbook.frontends.cli.console import warn
from tokenbook.frontends.cli.hook_call import hook_call
from tokenbook.frontends.cli.options import claude_roots, default_options, directory_options, limit
from tokenbook.frontends.cli.reports import synced_book, synced_ledger
from tokenbook.ledger.coverage import Named
from tokenbook.ledger.own_modes import record_mode
from tokenbook.ledger.view import open_view
from tokenbook.present.data import json_text
from tokenbook.reports.docs.compute import compressed_pairs
from tokenbook.reports.modes.compute import lifetime_modes, session_modes
from tokenbook.reports.modes.view import GEMINI, modes_data, modes_text, savings, share_line
from tokenbook.trial.links import links_for

_NAME = re.compile(r"\w[\w.+-]{0,63}")


@click.command()
@click.option("--all", "is_lifetime", is_flag=True, help="Cover every session.")
@click.option(
    "--since", metavar="WHEN", help="Cover every response from this date, or 7d, 12h ago."
)
@click.option("--share", is_flag=True, help="Print one line.")
@click.option("--session-file", type=click.Path(readable=False), help="Report on this transcript.")
@click.option(
    "--session-id", "--session", "session_id", metavar="ID", help="Report on this session."
)
@click.option(
    "--host",
    type=click.Choice(["claude", "gemini"], case_sensitive=False),
    help="The agent that is asking.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@directory_options
def modes(
    is_lifetime: bool,
    since: str | None,
    share: bool,
    session_file: str | None,
    session_id: str | None,
    host: str | None,
    as_json: bool,
    named: Sequence[Named],
) -> None:
    """Output tokens by mode: what /caveman-stats shows."""
    if host == "gemini" or (host is None and os.environ.get("GEMINI_CLI") == "1"):
        data = {"host": "gemini", "note": GEMINI, "savings": None}
        click.echo(json_text(data) if as_json else f"{GEMINI}\n{savings(is_lifetime)}\n", nl=False)
        return
    options, call = default_options()._replace(roots=claude_roots(named)), hook_call()
    claude, pairs = options.roots[0].path, []
    remarks: list[str] = []
    if is_lifetime or since is not None:
        since = None if since in ("0d", "0h") else since
        start = None if since is None else limit("--since", since, None, options.now)
        with synced_book(options) as (book, problems):
            report, name = lifetime_modes(book, span_between(start, None)), ""
    else:
        with chosen_session(options, session_id, session_file, both=True) as (
            book,
            session,
            remarks,
            problems,
        ):
            _, current = caveman.mode_file(claude, session) or ("", caveman.OFF)
            report = session_modes(book, session, current)
        name = session_file or (call.transcript if call and not session_id else "") or session
        pairs = compressed_pairs([claude, os.getcwd()])
    trials = links_for(list(report.by_mode))
    if as_json:
        click.echo(json_text(modes_data(report, pairs, trials) | problems.data()), nl=False)
    else:
        click.echo(
            share_line(report, since) if share else modes_text(report, name, since, pairs, trials)
        )
    problems.warn()
    for remark in remarks:
        warn(remark)


@click.command()
@click.argument("name", metavar="NAME|off")
@click.option("--session", metavar="ID", help="Only for this session. Default: for all.")
def mode(name: str, session: str | None) -> None:
    """Record that a mode of your own starts now.

    A mode is any way of working, such as a documentation strategy.
    """
    name, options = name.lower(), default_options()
    if not _NAME.fullmatch(name) or name == UNKNOWN_MODE:
        raise click.BadParameter(
            "use up to 64 letters, digits and .+-_, but not `unknown`.", param_hint="NAME"
        )
    with synced_ledger(options.roots) as (ledger, _):
        with open_view(ledger, options.roots) as view:
            chosen = "" if session is None else find_session(view, session)
        record_mode(ledger, options.roots[0], chosen, options.now, name)
    click.echo(
        f"From now on, the mode of {'that session' if chosen else 'every session'} is {name}."
    )
