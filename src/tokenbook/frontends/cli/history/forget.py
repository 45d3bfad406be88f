"""`forget`: remove a session, a project, a machine or a directory from the ledger."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

from tokenbook.actions.forget import Forgetting, forget_directories, forget_machine, forget_part
from tokenbook.actions.undo_forget import Undone, undo_forget
from tokenbook.core.numbers import counted, dollars
from tokenbook.core.text import printable
from tokenbook.engine.book.measures import Measures
from tokenbook.engine.book.periods import moment
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.parameters import Choosing, query_of, with_options
from tokenbook.reports.options import PLACES


@with_options(*PLACES)
@click.command()
@click.option(
    "--session",
    cls=Choosing,
    metavar="ID",
    help="Forget this session, by its id or the start of it.",
)
@click.option(
    "--project",
    cls=Choosing,
    metavar="PATH",
    help="Forget the work at or below this path, or the project with this name.",
)
@click.option(
    "--machine", cls=Choosing, metavar="NAME", help="Forget all that was merged from this machine."
)
@click.option(
    "--undo",
    is_flag=True,
    help="Undo the latest forget, or that of the session, project or machine.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def forget(machine: str | None, undo: bool, yes: bool, **given: Any) -> None:
    """Remove a session, project, machine or directory from your history.

    It first shows the period, projects and cost that will go. The agent's logs are never changed.
    What you forget stays out of later syncs and merges, but new activity counts. A forgotten part
    of your own history is also removed for anyone who merges your next dump. After --undo, the
    logs or a backup can bring it back.

    --dir or --claude-dir alone drops that whole directory, until a report reads it again.
    """
    workspace = console.workspace()
    query = query_of(workspace, given)
    if len(query.where) > 1:
        raise click.UsageError("Give --session or --project, not both.")
    if machine is not None and (query.where or query.directories):
        raise click.UsageError("Give --machine alone.")
    if undo:
        if query.directories and not query.where:
            raise click.UsageError("A forgotten directory leaves no mark to undo. Read it again.")
        named = [(kind, typed[0]) for kind, typed in query.where.items()]
        target = ("machine", machine) if machine is not None else next(iter(named), None)
        undone = undo_forget(workspace, target, (lambda: None) if yes else _ask_about_undated)
        click.echo(" ".join(_undone_sentences(undone)))
        return
    confirm = (lambda _: None) if yes else _ask
    if machine is not None:
        gone = forget_machine(workspace, machine, confirm)
    elif query.where:
        gone = forget_part(workspace, query, confirm)
    elif query.directories:
        gone = forget_directories(workspace, query, confirm)
    else:
        raise click.UsageError(
            "Say what to forget: --session, --project, --machine, --dir or --claude-dir."
        )
    click.echo(f"Forgot {_described(gone)}.")
    for line in _details(gone) if yes else ():
        click.echo(printable(line))
    if machine is not None or query.where:
        click.echo("After `tokenbook forget --undo`, the logs or a dump can bring it back.")


def _described(going: Forgetting) -> str:
    return f"{counted(going.by_project.totals.responses, 'response')} of {printable(going.name)}"


def _ask(going: Forgetting) -> None:
    for line in _details(going):
        click.echo(printable(line), err=True)
    click.confirm(f"Forget {_described(going)}? (--yes skips this question)", abort=True, err=True)


def _details(going: Forgetting) -> Iterator[str]:
    """Every project is listed, since the user must see all that goes."""
    rows = going.by_project.rows
    for row in rows:
        yield f"  {row.key[0] or '(unknown project)'}: {_summed(row.measures, [row])}"
    if len(rows) > 1:
        yield f"  In all: {_summed(going.by_project.totals, rows)}"
    yield from going.remarks


def _summed(measures: Measures, rows: Sequence[Any]) -> str:
    times = [time for row in rows for time in (row.activity.first_time, row.activity.last_time)]
    days = sorted({f"{time:%Y-%m-%d}" for time in times if time}) or ["undated"]
    period = days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}"
    mark = "at least " if measures.is_lower_bound else ""
    cost = "unpriced" if measures.cost_usd is None else mark + dollars(measures.cost_usd)
    return f"{counted(measures.responses, 'response')}, {cost}, {period}"


def _ask_about_undated() -> None:
    click.confirm(
        "An earlier tokenbook did not tell its forgets apart. Undo all of them?"
        " (--yes skips this question)",
        abort=True,
        err=True,
    )


def _undone_sentences(undone: Undone) -> Iterator[str]:
    for one in undone.forgets:
        if one.time is None:
            yield "Undid the forgets of an earlier tokenbook."
        else:
            size = "" if one.responses is None else f" ({counted(one.responses, 'response')})"
            yield f"Undid the forget of {moment(one.time, None):%Y-%m-%d %H:%M}{size}."
    yield f"{counted(undone.read_again, 'response')} came back from the logs."
    sizes = [one.responses for one in undone.forgets]
    if None in sizes or sum(filter(None, sizes)) > undone.read_again:
        yield "For any others, merge a dump from before the forget."
