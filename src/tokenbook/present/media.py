"""Draws blocks for a person. Each medium is imported only when it is used."""

from collections.abc import Sequence

from tokenbook.present.blocks import Block

_LOWEST_CHART, _TALLEST_CHART = 11, 20
_ASCII = str.maketrans("▁▂▃▄▅▆▇█░─┈│┤├└┬▼·…→", "__..==##.-.|++++v-~>")


def drawn(blocks: Sequence[Block], form: str, width: int = 80, height: int = 24) -> str:
    """`form` is markdown, html or table, which is for a terminal of this size."""
    if form == "markdown":
        from tokenbook.present.markdown import markdown_text

        return markdown_text(blocks)
    if form == "html":
        from tokenbook.present.page.page import html_page

        return html_page(blocks)
    from tokenbook.present.terminal import terminal_text

    return terminal_text(blocks, width, min(max(height // 3, _LOWEST_CHART), _TALLEST_CHART))


def as_ascii(text: str) -> str:
    """For a terminal that cannot show Unicode."""
    marked = text.replace("≥", ">=").replace("≤", "<=")
    return marked.translate(_ASCII).encode("ascii", "replace").decode()
