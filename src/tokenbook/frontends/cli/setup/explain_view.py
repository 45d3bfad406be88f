"""The explanation of a status line."""

import json
from collections.abc import Iterator

from click import style

from tokenbook.core import numbers
from tokenbook.core.text import printable
from tokenbook.present.data import Record
from tokenbook.statusline import layout
from tokenbook.statusline.explanation import derived_values, explain_segments, style_of
from tokenbook.statusline.moment import Moment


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
        shown = style(one.text, fg="cyan") if one.text else "nothing to show"
        yield f"  {one.segment}: {shown}{remark}"
        yield style(f"      {one.rule}", dim=True)
        for field, value in one.inputs.items():
            yield style(f"      {field} = {'absent' if value is None else _json(value)}", dim=True)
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
    return "\n" + style(text, bold=True)


def _json(value: object) -> str:
    return printable(json.dumps(value, ensure_ascii=False))
