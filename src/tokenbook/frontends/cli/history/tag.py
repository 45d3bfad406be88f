"""`tag`: say what some work was for."""

from collections.abc import Mapping
from typing import Any

import click

from tokenbook.actions import tag as tagging
from tokenbook.core.errors import BadInput
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.parameters import query_of, with_options
from tokenbook.reports.options import QUERY


@with_options(*QUERY)
@click.command()
@click.argument("values", metavar="KEY=VALUE...", nargs=-1)
@click.option(
    "--undo",
    is_flag=True,
    help="Alone, undo the last tag command. With a KEY and filters, take that tag off that work.",
)
def tag(values: tuple[str, ...], undo: bool, **given: Any) -> None:
    """Give some work a pull request, a repo, a person or a tag of your own.

    KEY is pr, repo, person or tag. The tag goes on the responses that the filters keep now. With
    --session alone, it also covers what that session does later. Tags travel in dumps.
    """
    workspace = console.workspace()
    query = query_of(workspace, given)
    if not values:
        if not undo or query.where or query.span:
            raise BadInput("Say which tag is meant, as in pr=acme/shop#42 or tag=JIRA-7.")
        click.echo(printable(f"Undid the last change of {_words(tagging.undo_last(workspace))}."))
        return
    done = tagging.tag(workspace, query, values, removes=undo)
    work = f"{counted(done.responses, 'response')} in {counted(done.sessions, 'session')}"
    what = (
        f"Took {_words(done.values)} off {work}"
        if undo
        else f"Gave {_words(done.values)} to {work}"
    )
    click.echo(printable(f"{what}. To undo this, run: tokenbook tag --undo"))


def _words(values: Mapping[str, str]) -> str:
    return " and ".join(f"{key}={value}" if value else key for key, value in values.items())
