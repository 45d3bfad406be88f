"""Lays blocks out for a terminal. Click removes the colours where they are not wanted."""

from collections.abc import Iterable, Iterator

from click import style

from tokenbook.core.text import printable
from tokenbook.present import blocks
from tokenbook.present.blocks import Block
from tokenbook.present.formats import plain, wrapped
from tokenbook.present.plot import plot
from tokenbook.present.simpler import fact_lines, simpler
from tokenbook.present.terminal_table import table_lines

_LEAST_REMARK = 24


def terminal_text(shown: Iterable[Block], width: int, chart_height: int = 11) -> str:
    texts = ("\n".join(_lines(block, width, chart_height)) for block in shown)
    return "\n\n".join(filter(None, texts)) + "\n"


def _lines(block: Block, width: int, chart_height: int) -> Iterator[str]:
    """Of the figures, only charts are drawn here. A table beside the others has their values."""
    match block:
        case blocks.Table():
            yield from table_lines(block, width)
        case blocks.Title(text, detail) | blocks.Heading(text, detail):
            yield from (style(line, bold=True) for line in wrapped(text, width))
            yield from (style(line, dim=True) for line in wrapped(detail, width))
        case blocks.Section(title, inner):
            yield terminal_text([blocks.Heading(title), *inner], width, chart_height).rstrip("\n")
        case blocks.Findings(items):
            for one in items:
                yield from (style(line, bold=True) for line in wrapped(one.statement, width))
                yield from (f"  {line}" for line in wrapped(one.detail, width - 2))
        case blocks.Facts():
            yield from _facts(block, width)
        case blocks.Notes(notes):
            yield from (style(line, dim=True) for note in notes for line in wrapped(note, width))
        case blocks.Verbatim(lines):
            yield from (printable(plain(line)) for line in lines)
        case blocks.Headlines() | blocks.Gauge() | blocks.Composition() | blocks.AdviceCard():
            yield terminal_text(simpler(block), width, chart_height).rstrip("\n")
        case blocks.Chart():
            yield plot(block, width, chart_height)


def _facts(facts: blocks.Facts, width: int) -> Iterator[str]:
    lines = [(name, printable(plain(figure)), remark) for name, figure, remark in fact_lines(facts)]
    names = max(len(name) for name, _, _ in lines)
    figures = max(len(figure) for _, figure, _ in lines)
    indent = names + figures + 4
    for name, figure, remark in lines:
        line = f"{name:{names}}  {style(figure.rjust(figures), bold=True)}"
        if width - indent >= _LEAST_REMARK:
            first, *rest = list(wrapped(remark, width - indent)) or [""]
            yield f"{line}  {first}".rstrip()
            yield from (" " * indent + more for more in rest)
        else:
            yield line
            yield from (f"  {more}" for more in wrapped(remark, width - 2))
