"""Takes out the notes that repeat where several reports, or several tables, stand together."""

from collections.abc import Iterable

from msgspec.structs import replace

from tokenbook.core.numbers import AT_LEAST
from tokenbook.present.blocks import Block, Notes, Section
from tokenbook.present.cells import Text
from tokenbook.reports.cache.findings import WHAT_A_REBUILD_IS
from tokenbook.reports.parts.measures import LIST_PRICE_NOTE

_MARK = f"{AT_LEAST} means at least: "
# How the notes begin that hold for every table. Any other may be about only the one above it.
_GENERAL = (LIST_PRICE_NOTE, WHAT_A_REBUILD_IS, _MARK, "Some of these logs do not count ")


def said_once(blocks: Iterable[Block]) -> list[Block]:
    """The first of each stays. A later lower bound with another cause gives only that cause."""
    said: set[str] = set()

    def if_new(note: Text) -> Text:
        if not (isinstance(note, str) and note.startswith(_GENERAL)):
            return note
        if note in said:
            return ""
        is_mark_known = _MARK in said
        said.update([note, _MARK] if note.startswith(_MARK) else [note])
        return note.replace(_MARK, "Here ") if is_mark_known else note

    def shorter(block: Block) -> Block:
        if isinstance(block, Section):
            return replace(block, blocks=list(map(shorter, block.blocks)))
        if isinstance(block, Notes):
            return replace(block, lines=list(filter(None, map(if_new, block.lines))))
        return block

    return list(map(shorter, blocks))
