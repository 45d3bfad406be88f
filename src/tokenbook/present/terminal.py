"""Lays blocks out for a terminal. Click removes the colours where they are not wanted."""

from collections.abc import Iterable, Iterator

from click import style

from tokenbook.core.text import display_width, printable, shorten
from tokenbook.present.blocks import Block, Facts, Findings, Heading, Table
from tokenbook.present.terminal_table import table_lines

_LEAST_REMARK = 24


def terminal_text(blocks: Iterable[Block], width: int) -> str:
    return "\n\n".join("\n".join(_lines(block, width)) for block in blocks) + "\n"


def _lines(block: Block, width: int) -> Iterator[str]:
    if isinstance(block, Table):
        yield from table_lines(block, width)
    elif isinstance(block, Heading):
        yield from (style(line, bold=True) for line in _wrapped(block.text, width))
        yield from (style(line, dim=True) for line in _wrapped(block.detail, width))
    elif isinstance(block, Findings):
        for lead, rest in block.items:
            yield from (style(line, bold=True) for line in _wrapped(lead, width))
            yield from (f"  {line}" for line in _wrapped(rest, width - 2))
    elif isinstance(block, Facts):
        yield from _fact_lines(block, width)
    else:
        yield from (style(line, dim=True) for note in block.lines for line in _wrapped(note, width))


def _fact_lines(facts: Facts, width: int) -> Iterator[str]:
    names = max(len(name) for name, _, _ in facts.lines)
    figures = max(len(figure) for _, figure, _ in facts.lines)
    indent = names + figures + 4
    for name, figure, remark in facts.lines:
        line = f"{name:{names}}  {style(figure.rjust(figures), bold=True)}"
        if width - indent >= _LEAST_REMARK:
            first, *rest = list(_wrapped(remark, width - indent)) or [""]
            yield f"{line}  {first}".rstrip()
            yield from (" " * indent + more for more in rest)
        else:
            yield line
            yield from (f"  {more}" for more in _wrapped(remark, width - 2))


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Whole words by display width, which `textwrap` does not know."""
    line = ""
    for word in printable(text).split(" "):
        if line and display_width(f"{line} {word}") > width:
            yield line
            line = ""
        line += (" " if line else "") + shorten(word, width)
    if line:
        yield line
