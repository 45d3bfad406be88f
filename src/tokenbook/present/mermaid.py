"""Charts as Mermaid, for Markdown."""

from collections.abc import Iterator

from tokenbook.core.text import printable
from tokenbook.present.blocks import Chart, Shares
from tokenbook.present.formats import plain

_POINTS = 60
_LABELLED_POINTS = 12


def mermaid_lines(figure: Chart | Shares) -> Iterator[str]:
    lines = list(_pie(figure) if isinstance(figure, Shares) else _xy(figure))
    if lines:
        yield from ("```mermaid", *lines, "```")
    else:
        yield figure.if_unknown if isinstance(figure, Chart) else "No data."


def _pie(shares: Shares) -> Iterator[str]:
    if parts := [(plain(name), amount) for name, amount, _ in shares.parts if round(amount, 4)]:
        yield "pie showData"
        yield from (f"    {_quoted(name)} : {_number(amount)}" for name, amount in parts)


def _xy(chart: Chart) -> Iterator[str]:
    """Mermaid has no gaps, so unknown values are left out rather than drawn as 0."""
    kept = [(n, value) for n in chart.peaks(_POINTS) if (value := chart.values[n]) is not None]
    if not kept:
        return
    labels = [chart.labels[n] for n, _ in kept]
    yield "xychart-beta"
    is_labelled = len(set(labels)) == len(labels) <= _LABELLED_POINTS
    if is_labelled:
        yield f"    x-axis [{', '.join(map(_quoted, labels))}]"
    else:
        yield f"    x-axis {_quoted(f'{labels[0]} to {labels[-1]}')} 1 --> {len(chart.values)}"
    top = max(value for _, value in kept) or 1
    yield f"    y-axis {_quoted(chart.axis)} 0 --> {_number(max(top, 0.0001))}"
    # A bar is as wide as the gap between ticks, so on a numeric axis bars would hide each other.
    shape = "line" if len(kept) > 1 and (chart.is_level or not is_labelled) else "bar"
    yield f"    {shape} [{', '.join(_number(value) for _, value in kept)}]"


def _number(value: float) -> str:
    return f"{value:.4f}".rstrip("0").rstrip(".")


def _quoted(text: str) -> str:
    """Mermaid's own entities, for anything that could end a label or start markup."""
    safe = (c if c.isalnum() or c in " -_./:(),?" else f"#{ord(c)};" for c in printable(text))
    return f'"{"".join(safe)}"'
