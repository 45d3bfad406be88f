"""`forget`: remove a session, a project, a machine or a directory from the ledger."""

import shutil
from collections import defaultdict
from collections.abc import Sequence

import click

from tokenbook.core import files, paths
from tokenbook.core.errors import TokenbookError
from tokenbook.core.folders import is_within
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.engine.lookup import (
    find_project,
    find_session,
    known_sessions,
    select,
    sessions_in,
)
from tokenbook.engine.threads import NamedThread, named_threads
from tokenbook.frontends.cli.options import directory_options
from tokenbook.frontends.cli.reports import leave_summary, synced_ledger
from tokenbook.ledger.coverage import Named, covered, every_root, find_machine
from tokenbook.ledger.database import Root, open_ledger
from tokenbook.ledger.directories import Loss, loss
from tokenbook.ledger.forget import forget_roots, forget_threads
from tokenbook.ledger.view import View, open_view
from tokenbook.sources.times import now_ms
from tokenbook.statusline import readings


@click.command()
@click.option("--session", metavar="ID", help="Forget this session, by id or a prefix.")
@click.option("--project", metavar="PATH", help="Forget this project, by path or name.")
@click.option("--machine", metavar="NAME", help="Forget all that was merged from this machine.")
@directory_options
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def forget(
    session: str | None,
    project: str | None,
    machine: str | None,
    named: Sequence[Named],
    yes: bool,
) -> None:
    """Remove a session, project, machine or directory.

    --dir or --claude-dir alone forgets that whole directory. Transcripts are never touched. A
    forgotten session or project stays forgotten even if they are still on disk, but new activity
    counts. Your dumps carry what you forget of your own history to whoever merges them.
    """
    if session is not None and project is not None:
        raise click.UsageError("Give --session or --project, not both.")
    roots, is_part = every_root(named), session is not None or project is not None
    if machine is not None:
        if is_part or named:
            raise click.UsageError("Give --machine alone.")
        _forget_machine(machine, yes)
    elif is_part:
        _forget_part(roots, session, project, yes)
    elif named:
        _forget_directories(roots, yes)
    else:
        raise click.UsageError(
            "Say what to forget: --session, --project, --machine, --dir or --claude-dir."
        )
    files.remove(paths.audit_file())


def _forget_machine(typed: str, yes: bool) -> None:
    with open_ledger(paths.ledger_file()) as ledger:
        with open_view(ledger, find_machine(ledger, typed)) as view:
            what = _described(view, None, f"the machine {typed}")
        _confirm(what, [], yes)
        forget_roots(ledger, view.roots)
        leave_summary(ledger, every_root())
    click.echo(f"Forgot {what}. Merging its dump again would bring them back.")


def _forget_directories(roots: list[Root], yes: bool) -> None:
    with open_ledger(paths.ledger_file()) as ledger:
        for root in roots:
            if not covered(ledger, [root]):
                raise TokenbookError(
                    f"the ledger holds nothing of {root.source}'s from {root.path}."
                    " `tokenbook directories` lists what it holds."
                )
        with open_view(ledger, roots) as view:
            places = sorted({root.path for root in view.roots.values()})
            what = _described(view, None, ", ".join(places))
        remarks = _loss_remarks(loss(ledger, view.roots, roots))
        _confirm(what, remarks, yes)
        forget_roots(ledger, view.roots)
    for path in places:
        shutil.rmtree(paths.live_dir_of(path), ignore_errors=True)
    click.echo(" ".join([f"Forgot {what}.", *remarks]))


def _loss_remarks(lost: Loss) -> list[str]:
    remarks = [
        f"{counted(lost.unreadable, 'response')} cannot be read again: the logs are gone."
        if lost.unreadable
        else "A report on that directory would read all its responses afresh."
    ]
    if lost.readings:
        remarks.append(f"{counted(lost.readings, 'status line reading')} cannot be read again.")
    if lost.returning:
        earlier = counted(lost.returning, "response")
        remarks.append(f"Reading it again would bring back {earlier} that you forgot earlier.")
    return remarks


def _forget_part(roots: list[Root], session: str | None, project: str | None, yes: bool) -> None:
    with synced_ledger(roots) as (ledger, _):
        with open_view(ledger, roots) as view:
            session = None if session is None else find_session(view, session)
            project = None if project is None else find_project(view, project)
            threads = select(view, None, project, session).threads or frozenset()
            begun = sessions_in(view, project, known_sessions(view)) if project else []
            touched = view.sessions_of(threads)
            touched |= {seen.session for seen in begun}
            # A session that also worked in another project keeps its title and counters.
            going_on = {t.session for t in named_threads(view, touched) if t.id not in threads}
            what = _described(view, threads, project or f"session {session}")
            remarks = _staying_below(view, project, threads) if project else []
        _confirm(what, remarks, yes)
        sessions = [session] if session else touched - going_on
        forget_threads(ledger, view.roots, threads, sessions, now_ms())
        leave_summary(ledger, roots)
        for root in roots:
            for one in sessions:
                readings.forget(paths.live_dir(root.path), one)
    click.echo(" ".join([f"Forgot {what}.", *remarks]))


def _staying_below(view: View, project: str, going: frozenset[int]) -> list[str]:
    """A session that began in a folder inside the project is in a project of its own."""
    below: dict[str, list[NamedThread]] = defaultdict(list)
    for thread in named_threads(view):
        if thread.id not in going and is_within(thread.project, project):
            below[thread.project].append(thread)
    return [
        f"This leaves {counted(view.count([t.id for t in threads]), 'response')} in"
        f" {counted(len({t.session for t in threads}), 'session')} of {printable(folder)},"
        " which is a project of its own."
        for folder, threads in sorted(below.items())
    ]


def _described(view: View, threads: frozenset[int] | None, name: str) -> str:
    return f"{counted(view.count(threads), 'response')} of {printable(name)}"


def _confirm(what: str, remarks: list[str], yes: bool) -> None:
    if not yes:
        for remark in remarks:
            click.echo(remark, err=True)
        click.confirm(f"Forget {what}? (--yes skips this question)", abort=True, err=True)
