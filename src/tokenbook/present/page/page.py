"""A document as one HTML page that loads nothing."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
from msgspec import to_builtins

from tokenbook.core.text import printable
from tokenbook.present.blocks import Block, Chart, Figure, Section, Title
from tokenbook.present.cells import Cell, Phrase
from tokenbook.present.formats import column_texts, plain

_HERE = Path(__file__).parent
_POINTS = 2000


def html_page(blocks: Sequence[Block]) -> str:
    sections = [one for one in blocks if isinstance(one, Section)]
    loose = [one for one in blocks if not isinstance(one, Section | Title)]
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_harmless
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["figure"] = _figure
    environment.filters["texts"] = lambda column: column_texts([*column.cells, column.total])
    template = environment.from_string(_text(_HERE / "page.html"))
    return template.render(
        title=next((one for one in blocks if isinstance(one, Title)), Title("Report")),
        sections=[Section("", loose), *sections] if loose else sections,
        styles=_text(_HERE / "page.css"),
        script=_text(_HERE / "page.js"),
        library=_text(_plotly_script()),
    )


def _harmless(value: Any) -> Any:
    value = plain(value, with_bars=False) if isinstance(value, Cell | Phrase) else value
    return printable(value.replace("\n", " ")) if type(value) is str else value


def _figure(figure: Figure) -> dict[str, Any]:
    if not isinstance(figure, Chart):
        return {"kind": type(figure).__name__, **to_builtins(figure)}
    kept = figure.peaks(_POINTS)
    thinned = {
        "positions": [position + 1 for position in kept],
        "labels": [figure.labels[position] for position in kept],
        "values": [figure.values[position] for position in kept],
    }
    return {"kind": "Chart", **to_builtins(figure), **thinned}


def _plotly_script() -> Path:
    """Plotly's own bundle, found without importing the package, which is slow."""
    package = find_spec("plotly")
    assert package and package.origin
    return Path(package.origin).parent / "package_data" / "plotly.min.js"


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
