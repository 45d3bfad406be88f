"""A view shortens ids among those that it shows. To be typed back, they must differ from all."""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import astuple, replace

from tokenbook.engine.book.book import Book
from tokenbook.engine.keys.short_names import SHORT_ID, short_ids
from tokenbook.present.blocks import Chart, Column, Stacked
from tokenbook.present.cells import Cell

_Shown = TypeVar("_Shown")


def longer_ids(book: Book) -> dict[str, str]:
    """For the few sessions whose ids start alike, as much as picks one out of the whole ledger."""
    return short_ids(book.view.sessions_starting_alike(SHORT_ID))


def with_longer_ids(shown: _Shown, longer: Mapping[str, str]) -> _Shown:
    """A copy of these blocks or cells, in which each short id picks out one session."""
    return cast(_Shown, _copy(shown, longer)) if longer else shown


def _copy(shown: Any, longer: Mapping[str, str]) -> Any:
    if isinstance(shown, Cell):
        label = longer.get(str(shown.value), "")
        is_session = shown.link and shown.link.key == "session"
        # A label that is not the start of the id is a title.
        is_too_short = shown.label and label.startswith(shown.label)
        return replace(shown, label=label) if is_session and is_too_short else shown
    if isinstance(shown, Chart | Stacked) or (isinstance(shown, Column) and not shown.is_label):
        return shown
    if isinstance(shown, Struct):
        parts = (_copy(part, longer) for part in astuple(shown))
        return replace(shown, **dict(zip(shown.__struct_fields__, parts, strict=True)))
    if type(shown) in (list, tuple):
        return type(shown)(_copy(part, longer) for part in shown)
    return shown
