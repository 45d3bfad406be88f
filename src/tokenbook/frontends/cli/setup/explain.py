"""`explain`: how a status line input becomes each segment."""

import json
from collections.abc import Iterator
from typing import BinaryIO

import click

from tokenbook.core import numbers
from tokenbook.core.errors import TokenbookError
from tokenbook.core.text import printable
from tokenbook.frontends.cli.console import echo
from tokenbook.present.data import Record, json_text
from tokenbook.statusline import layout
from tokenbook.statusline.explanation import derived_values, explain_segments, style_of
from tokenbook.statusline.main import MAX_INPUT_BYTES, moment_of
from tokenbook.statusline.moment import Moment


@click.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--json", "as_json", is_flag=True, help="Print the explanation as JSON.")
def explain(file: BinaryIO, as_json: bool) -> None:
    """Show how the status line works out each of its parts, called segments.

    Reads Claude Code's JSON from FILE or stdin, and records nothing.
    """
    try:
        now = moment_of(b"" if file.isatty() else file.read(MAX_INPUT_BYTES + 1))
    except ValueError as error:
        raise TokenbookError(str(error)) from error
    echo(json_text(explain_data(now)) if as_json else "\n".join(explain_lines(now)) + "\n")


def explain_data(now: Moment) -> Record:
    return {
        "line": layout.render(now, layout.usable_width(), coloured=False),
        "segments": [one._asdict() for one in explain_segments(now)],
        "derived": derived_values(now),
        "settings": now.settings.given,
        "warnings": _warnings(now),
        "style": style_of(now)[0],
    }


def explain_lines(now: Moment) -> Iterator[str]:
    yield layout.render(now, layout.usable_width(), coloured=True)
    yield _heading("Style")
    yield "  {}: {}".format(*style_of(now))
    yield _heading("Segments")
    for one in explain_segments(now):
        remark = "" if one.is_chosen else " (not chosen in statusline.conf)"
        shown = click.style(one.text, fg="cyan") if one.text else "nothing to show"
        yield f"  {one.segment}: {shown}{remark}"
        yield click.style(f"      {one.rule}", dim=True)
        for field, value in one.inputs.items():
            yield click.style(
                f"      {field} = {'absent' if value is None else _json(value)}", dim=True
            )
    yield _heading("Derived Values")
    for name, count in derived_values(now).items():
        yield f"  {name}: {numbers.UNKNOWN if count is None else numbers.exact(count)}"
    yield _heading("Active Config")
    yield from (f"  {key} = {_json(value)}" for key, value in now.settings.given.items())
    yield "  Every other setting has its default."
    yield from (f"  ! {printable(warning)}" for warning in _warnings(now))
    yield _heading("Raw JSON")
    yield json.dumps(now.payload.document, indent=2)


def _warnings(now: Moment) -> list[str]:
    return list(dict.fromkeys([*(what for _, _, what in now.settings.mistakes), *now.warnings]))


def _heading(text: str) -> str:
    return "\n" + click.style(text, bold=True)


def _json(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False))
