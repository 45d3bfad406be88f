"""Lays blocks out as Markdown."""

import re
from collections.abc import Iterable, Iterator

from tokenbook.core.text import printable
from tokenbook.present.blocks import (
    Block,
    Chart,
    Document,
    Facts,
    Figure,
    Findings,
    Heading,
    HeatMap,
    Intervals,
    Shares,
    Table,
)
from tokenbook.present.mermaid import mermaid_lines

# An underscore inside a word means nothing, and is common in names.
_MARKUP = re.compile(r"[\\`*\[\]|~]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES)


def markdown_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join("\n".join(_lines(block)) for block in blocks) + "\n"


def markdown_document(document: Document) -> str:
    parts = [f"# {escape(document.title)}", escape(document.detail)]
    for section in document.sections:
        parts.append(f"## {escape(section.title)}")
        parts += ("\n".join(_lines(block, "###")) for block in section.blocks)
    return "\n\n".join(filter(None, parts)) + "\n"


def _lines(block: Block | Figure, level: str = "##") -> Iterator[str]:
    if isinstance(block, Findings):
        yield from (f"- **{escape(lead)}** {escape(rest)}".rstrip() for lead, rest in block.items)
    elif isinstance(block, HeatMap):
        yield f"{escape(block.title)}:\n"
        yield from (
            _row(["Day", *(f"{hour:02}" for hour in range(24))]),
            _row([":--"] + ["--:"] * 24),
        )
        for name, counts in zip(block.rows, block.counts, strict=True):
            yield _row([name, *(str(count or "·") for count in counts)])
    elif isinstance(block, Intervals):
        return  # the table beside it has the same figures
    elif isinstance(block, Chart | Shares):
        yield f"{level} {escape(block.title)}\n"
        yield from mermaid_lines(block)
    elif isinstance(block, Table):
        columns = [column for column in block.columns if not column.is_ornament]
        yield _row(column.title.replace("\n", " ") for column in columns)
        yield _row(":--" if column.is_label else "--:" for column in columns)
        yield from map(_row, zip(*(column.cells for column in columns), strict=True))
        if any(column.total for column in columns):
            yield _row(column.total for column in columns)
    elif isinstance(block, Heading):
        yield f"{level} {escape(block.text)}"
        if block.detail:
            yield f"\n{escape(block.detail)}"
    elif isinstance(block, Facts):
        for name, figure, remark in block.lines:
            yield f"- **{name}:** {escape(figure)}" + (f" ({escape(remark)})" if remark else "")
    else:
        yield "\n\n".join(map(escape, block.lines))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"
