"""`forget`: remove a session, a project, a machine or a directory from the ledger."""

import shutil
from collections.abc import Sequence

import click

from tokenbook.analysis.lookup import find_project, find_session, known_sessions, select
from tokenbook.analysis.threads import named_threads
from tokenbook.cli.options import claude_dir_option
from tokenbook.cli.reports import leave_summary, synced_ledger
from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.ledger.coverage import every_root, find_machine
from tokenbook.ledger.database import Ledger, Root, open_ledger
from tokenbook.ledger.forget import forget_roots, forget_threads
from tokenbook.ledger.view import View, open_view
from tokenbook.sources.times import now_ms
from tokenbook.statusline import readings


@click.command()
@click.option("--session", metavar="ID", help="Forget this session, by id or a prefix.")
@click.option("--project", metavar="PATH", help="Forget this project, by path or name.")
@click.option("--machine", metavar="NAME", help="Forget all that was merged from this machine.")
@claude_dir_option
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def forget(
    session: str | None,
    project: str | None,
    machine: str | None,
    claude_dirs: Sequence[str],
    yes: bool,
) -> None:
    """Remove a session, project, machine or directory.

    --claude-dir alone forgets that whole directory. Transcripts are never touched. A forgotten
    session or project stays forgotten even if they are still on disk, but new activity counts.
    """
    if session is not None and project is not None:
        raise click.UsageError("Give --session or --project, not both.")
    roots, is_part = every_root(claude_dirs), session is not None or project is not None
    if machine is not None:
        if is_part or claude_dirs:
            raise click.UsageError("Give --machine alone.")
        _forget_machine(machine, yes)
    elif is_part:
        _forget_part(roots, session, project, yes)
    elif claude_dirs:
        _forget_directories(roots, yes)
    else:
        raise click.UsageError(
            "Say what to forget: --session, --project, --machine or --claude-dir."
        )
    files.remove(paths.audit_file())


def _forget_machine(typed: str, yes: bool) -> None:
    with open_ledger(paths.ledger_file()) as ledger:
        roots = find_machine(ledger, typed)
        what = _forget_whole(ledger, roots, f"the machine {typed}", yes)
        leave_summary(ledger, every_root())
    click.echo(f"Forgot {what}. Merging its dump again would bring them back.")


def _forget_directories(roots: list[Root], yes: bool) -> None:
    with open_ledger(paths.ledger_file()) as ledger:
        for root in roots:
            if ledger.root_id(root) is None:
                raise TokenbookError(f"the ledger holds nothing from {root.path}")
        what = _forget_whole(ledger, roots, ", ".join(root.path for root in roots), yes)
    for root in roots:
        shutil.rmtree(paths.live_dir(root.path), ignore_errors=True)
    click.echo(f"Forgot {what}. A report on that directory would read it afresh.")


def _forget_whole(ledger: Ledger, roots: list[Root], name: str, yes: bool) -> str:
    with open_view(ledger, roots) as view:
        what = _described(view, None, name)
    _confirm(what, yes)
    forget_roots(ledger, view.roots)
    return what


def _forget_part(roots: list[Root], session: str | None, project: str | None, yes: bool) -> None:
    with synced_ledger(roots) as (ledger, _):
        with open_view(ledger, roots) as view:
            session = None if session is None else find_session(view, session)
            project = None if project is None else find_project(view, project)
            threads = select(view, None, project, session).threads or frozenset()
            touched = view.sessions_of(threads)
            touched |= {seen.session for seen in known_sessions(view) if seen.cwd == project}
            # A session that also worked in another project keeps its title and counters.
            going_on = {t.session for t in named_threads(view, touched) if t.id not in threads}
            what = _described(view, threads, project or f"session {session}")
        _confirm(what, yes)
        sessions = [session] if session else touched - going_on
        forget_threads(ledger, view.roots, threads, sessions, now_ms())
        leave_summary(ledger, roots)
        for root in roots:
            for one in sessions:
                readings.forget(paths.live_dir(root.path), one)
    click.echo(f"Forgot {what}.")


def _described(view: View, threads: frozenset[int] | None, name: str) -> str:
    return f"{counted(view.count(threads), 'response')} of {printable(name)}"


def _confirm(what: str, yes: bool) -> None:
    if not yes:
        click.confirm(f"Forget {what}? (--yes skips this question)", abort=True, err=True)
