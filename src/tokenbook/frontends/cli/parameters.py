"""Click's parameters, from the options that reports declare."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from tokenbook.core.errors import BadInput
from tokenbook.engine.book.query import Query, typed_query
from tokenbook.engine.book.workspace import Workspace
from tokenbook.reports.options import GIVEN_TWICE, QUERY, SESSION, Option, read_options
from tokenbook.reports.parts.ccusage_options import CCUSAGE

STDOUT = "-"
OUTPUT = click.Path(readable=False, allow_dash=True)  # so that shells complete file names


class Choosing(click.Option):
    """It names one thing, so a second value is refused. Click would silently drop the first."""

    def __init__(self, *args: Any, **others: Any) -> None:
        others.update(multiple=True, callback=_only_value)
        super().__init__(*args, **others)


def _only_value(_context: click.Context, _option: object, typed: Sequence[str]) -> str | None:
    if len(set(typed)) > 1:
        raise click.BadParameter(GIVEN_TWICE)
    return typed[0] if typed else None


def parameter(option: Option) -> click.Parameter:
    """It passes on what was typed. `Option.value` reads that, as for every front end."""
    if not option.flags:
        count = -1 if option.is_repeatable else 1
        return click.Argument([option.name], False, metavar=option.metavar, nargs=count)
    kind: Any = {"path": click.Path(readable=False), "number": int}.get(option.kind)
    complete = option.complete
    return (Choosing if option.name == SESSION.name else click.Option)(
        [*option.flags.split(), option.name],
        help=option.help,
        metavar=option.metavar,
        type=click.Choice(list(option.choices), case_sensitive=False) if option.choices else kind,
        is_flag=option.kind == "switch" or None,
        multiple=option.is_repeatable,
        shell_complete=(lambda _context, _option, typed: complete(typed)) if complete else None,
    )


def with_options(*options: Option) -> Callable[[click.Command], click.Command]:
    """Gives shared options to a command that is no report. Put it above `click.command`."""

    def decorate(command: click.Command) -> click.Command:
        command.params += map(parameter, options)
        return command

    return decorate


def query_of(workspace: Workspace, given: Mapping[str, Any]) -> Query:
    """From what such a command was given for the shared options."""
    return typed_query(workspace.clock(), **read_options(QUERY, given))


def format_parameters(formats: list[str], default: str) -> list[click.Parameter]:
    choice = click.Choice(formats, case_sensitive=False)
    return [
        click.Option(["--format", "form"], type=choice, help=f"Default: {default}."),
        click.Option(["-j", "--json", "as_json"], is_flag=True, help="Short for --format json."),
    ]


def chosen_format(form: str | None, as_json: bool) -> str | None:
    if form == CCUSAGE:  # it is JSON too, and the scripts that want it say --json already
        return form
    if as_json and form not in (None, "json"):
        raise BadInput(f"--json contradicts --format {form}.")
    return "json" if as_json else form
