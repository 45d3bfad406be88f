"""Lays blocks out as Markdown."""

import re
from collections.abc import Iterable, Iterator

from tokenbook.core.text import printable
from tokenbook.present import blocks
from tokenbook.present.blocks import Block
from tokenbook.present.cells import Text
from tokenbook.present.formats import column_texts, plain
from tokenbook.present.mermaid import caption, mermaid_lines
from tokenbook.present.simpler import fact_lines, simpler, stacked_table

# An underscore inside a word means nothing, and is common in names.
_MARKUP = re.compile(r"[\\`*\[\]|~]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escape(text: Text) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(plain(text))).translate(_ENTITIES)


def markdown_text(shown: Iterable[Block], level: str = "##") -> str:
    texts = ("\n".join(_lines(block, level)) for block in shown)
    return "\n\n".join(filter(None, texts)) + "\n"


def _lines(block: Block, level: str) -> Iterator[str]:
    """Intervals are not drawn: the table beside them has the same figures."""
    match block:
        case blocks.Title(text, detail) | blocks.Heading(text, detail):
            yield f"{'#' if isinstance(block, blocks.Title) else level} {escape(text)}"
            if shown := escape(detail):
                yield f"\n{shown}"
        case blocks.Section(title, inner):
            yield f"{level} {escape(title)}\n\n{markdown_text(inner, level + '#')}".rstrip("\n")
        case blocks.Findings(items):
            for one in items:
                yield f"- **{escape(one.statement)}** {escape(one.detail)}".rstrip()
        case blocks.Facts():
            for name, figure, remark in fact_lines(block):
                rest = escape(remark)
                yield f"- **{escape(name)}:** {escape(figure)}" + (rest and f" ({rest})")
        case blocks.Notes(notes):
            yield "\n\n".join(map(escape, notes))
        case blocks.Verbatim(verbatim):
            yield from (f"    {printable(plain(line))}" for line in verbatim)
        case blocks.Table():
            yield from _table([one for one in block.columns if one.unit != "bar"])
        case blocks.HeatMap(title, names, counts):
            yield f"{escape(title)}:\n"
            yield _row(["Day", *(f"{hour:02}" for hour in range(24))])
            yield _row([":--"] + ["--:"] * 24)
            for name, row in zip(names, counts, strict=True):
                yield _row([name, *(str(count or "·") for count in row)])
        case blocks.Headlines() | blocks.Gauge() | blocks.Composition() | blocks.AdviceCard():
            yield markdown_text(simpler(block), level).rstrip("\n")
        case blocks.Stacked(title):
            yield markdown_text([blocks.Heading(title), stacked_table(block)], level).rstrip("\n")
        case blocks.Chart() | blocks.Shares():
            drawing = "\n".join(mermaid_lines(block))
            parts = f"{level} {escape(block.title)}", drawing, escape(caption(block))
            yield "\n\n".join(filter(None, parts))


def _table(columns: list[blocks.Column]) -> Iterator[str]:
    yield _row(column.one_line_title for column in columns)
    yield _row(":--" if column.is_label else "--:" for column in columns)
    *rows, totals = zip(*(column_texts([*one.cells, one.total]) for one in columns), strict=True)
    yield from map(_row, [*rows, totals] if any(totals) else rows)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"
