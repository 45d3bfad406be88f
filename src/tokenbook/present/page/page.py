"""A document as one HTML page that loads nothing."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
from msgspec import to_builtins

from tokenbook.core.text import printable
from tokenbook.present.blocks import Chart, Document, Figure
from tokenbook.reports.graph.charts import peaks

_HERE = Path(__file__).parent
_POINTS = 2000


def html_page(document: Document) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_harmless
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["figure"] = _figure
    template = environment.from_string(_text(_HERE / "page.html"))
    return template.render(
        document=document,
        styles=_text(_HERE / "page.css"),
        script=_text(_HERE / "page.js"),
        library=_text(_plotly_script()),
    )


def _harmless(value: Any) -> Any:
    return printable(value.replace("\n", " ")) if type(value) is str else value


def _figure(figure: Figure) -> dict[str, Any]:
    if not isinstance(figure, Chart):
        return {"kind": type(figure).__name__, **to_builtins(figure)}
    kept = peaks(figure, _POINTS)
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
