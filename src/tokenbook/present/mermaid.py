"""Charts as Mermaid, for Markdown."""

from collections import defaultdict
from collections.abc import Iterator

from tokenbook.core.text import printable
from tokenbook.present.blocks import Chart, Shares
from tokenbook.present.cells import EXACT, Cell, Text
from tokenbook.present.formats import BASIS_WORDS, column_texts, plain

_POINTS = 60
_LABELLED_POINTS = 12
_NAMED_POINTS = 5


def mermaid_lines(figure: Chart | Shares) -> Iterator[str]:
    lines = list(_pie(figure) if isinstance(figure, Shares) else _xy(figure))
    if lines:
        yield from ("```mermaid", *lines, "```")


def caption(figure: Chart | Shares) -> str:
    """What the drawing cannot show: Mermaid has neither gaps nor marks on its values."""
    if isinstance(figure, Shares):
        unknown = [(name, one) for name, one, _ in figure.parts if one.value is None]
        names = ", ".join(f"{plain(name)} ({plain(one)})" for name, one in unknown)
        return f"Not drawn: {names}." if names else "" if _slices(figure) else "No data."
    if all(value is None for value in figure.values):
        return figure.if_unknown
    doubtful = defaultdict(list)
    for position, label in enumerate(figure.labels):
        doubtful[figure.cell(position).basis].append(label)
    return " ".join(
        f"{words.capitalize()}: {_some_of(doubtful[basis], len(figure.labels))}."
        for basis, words in BASIS_WORDS.items()
        if basis in doubtful
    )


def _some_of(labels: list[str], points: int) -> str:
    if len(labels) == points:
        return "every value"
    return (
        ", ".join(labels)
        if len(labels) <= _NAMED_POINTS
        else f"{len(labels):,} of {points:,} values"
    )


def _slices(shares: Shares) -> list[tuple[Text, Cell, float]]:
    sizes = ((name, one, one.value) for name, one, _ in shares.parts)
    return [
        (name, one, size)
        for name, one, size in sizes
        if isinstance(size, int | float) and round(size, 4)
    ]


def _pie(shares: Shares) -> Iterator[str]:
    """Mermaid's own figures have no marks, so doubtful ones go in the labels."""
    if slices := _slices(shares):
        is_exact = all(one.basis == EXACT for _, one, _ in slices)
        yield "pie showData" if is_exact else "pie"
        texts = column_texts([one for _, one, _ in slices])
        for (name, _, size), text in zip(slices, texts, strict=True):
            label = plain(name) if is_exact else f"{plain(name)}: {text}"
            yield f"    {_quoted(label)} : {_number(size)}"


def _xy(chart: Chart) -> Iterator[str]:
    """Mermaid has no gaps, so unknown values are left out rather than drawn as 0."""
    points = [(n, value) for n in chart.peaks(_POINTS) if (value := chart.values[n]) is not None]
    if not points:
        return
    labels = [chart.labels[n] for n, _ in points]
    yield "xychart-beta"
    is_labelled = len(set(labels)) == len(labels) <= _LABELLED_POINTS
    if is_labelled:
        yield f"    x-axis [{', '.join(map(_quoted, labels))}]"
    else:
        yield f"    x-axis {_quoted(f'{labels[0]} to {labels[-1]}')} 1 --> {len(chart.values)}"
    top = max(value for _, value in points) or 1
    yield f"    y-axis {_quoted(chart.axis)} 0 --> {_number(max(top, 0.0001))}"
    # A bar is as wide as the gap between ticks, so on a numeric axis bars would hide each other.
    shape = "line" if len(points) > 1 and (chart.is_level or not is_labelled) else "bar"
    yield f"    {shape} [{', '.join(_number(value) for _, value in points)}]"


def _number(value: float) -> str:
    return f"{value:.4f}".rstrip("0").rstrip(".")


def _quoted(text: str) -> str:
    """Mermaid's own entities, for anything that could end a label or start markup."""
    safe = (c if c.isalnum() or c in " -_./:(),?≥≤" else f"#{ord(c)};" for c in printable(text))
    return f'"{"".join(safe)}"'
