"""What a report is. The command line, the slash command and the Python API derive from this."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from tokenbook.engine.opening.opening import ALL_SESSIONS, Subject
from tokenbook.present.blocks import Block
from tokenbook.present.cells import Text
from tokenbook.present.data import Record, Sheet
from tokenbook.reports.options import QUERY, Option

Result = TypeVar("Result")


class Report(Struct, Generic[Result], frozen=True, kw_only=True):
    help: str  # its first line is a summary
    compute: Callable[..., Result]  # takes the book, and its own options as keywords
    view: Callable[[Result], Sequence[Block]]
    data: Callable[[Result], Record]  # the public JSON
    sheet: Callable[[Result], Sheet] | None = None  # the CSV
    options: Sequence[Option] = QUERY
    # A function chooses the subject from the values of the options.
    subject: Subject | Callable[[Mapping[str, Any]], Subject] = ALL_SESSIONS
    needs: str | None = None  # an ability: only the sources that have it are covered
    is_need_a_default: bool = False  # a source that is asked for is covered without it
    is_for_others: bool = False  # it is sent to someone else, so its data names no unreadable file
    is_told_if_drawn: bool = False  # compute gets `is_drawn`, and may skip what only data has
    default_format: str = "table"
    own_formats: Mapping[str, Callable[[Result], str]] = {}
    # Formats that ask another question, each with the `module:name` of the report that answers it.
    answered_by: Mapping[str, str] = {}
    # Said beside the output, not in it. It takes the result and the format.
    warnings: Callable[[Result, str], Sequence[Text]] | None = None
    fails: Callable[[Result], bool] | None = None  # whether the command exits with 1
    lacks_sessions: Callable[[Result], bool] | None = None  # whether it surely shows no session
    saved: Callable[[Result, str], list[str]] | None = None  # the lines to say of a written file

    @property
    def formats(self) -> list[str]:
        as_data = ["json", "csv"] if self.sheet else ["json"]
        return ["table", *as_data, "markdown", "html", *self.own_formats, *self.answered_by]
