"""`directories`: what the ledger holds from each directory, and whether reports cover it."""

from datetime import UTC, date

from tokenbook.core.numbers import counted
from tokenbook.engine.book.book import Book
from tokenbook.engine.book.periods import moment
from tokenbook.ledger.directories import StoredDirectory, stored_directories
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Heading, Notes, Table
from tokenbook.present.data import Fields, Sheet
from tokenbook.reports.definition import Report
from tokenbook.reports.parts.groups import key_cells, key_column


def compute(book: Book) -> list[StoredDirectory]:
    """It asks the ledger itself, since a book leaves out the directories that it does not cover."""
    with book.workspace.ledger() as ledger:
        return stored_directories(ledger, book.roots)


def utc_day(time: int | None) -> date | None:
    return None if time is None else moment(time, UTC).date()


_ANSWERS = {True: "yes", False: "no", None: "unknown"}


def view(stored: list[StoredDirectory]) -> list[Block]:
    notes = [
        f"Reports leave out {counted(one.left_out, 'response')} from {one.path}."
        for one in stored
        if one.left_out
    ]
    if notes:
        notes.append("To use them, give --dir SOURCE=PATH to a report, `dump` or `forget`.")
    notes.append("If several directories have the same response, reports count it once.")
    columns = [
        Column("Path", [one.path for one in stored], keeps_whole=True),
        Column("Source", key_cells("source", [one.source for one in stored]), keeps_whole=True),
        key_column("machine", [one.machine for one in stored]),
        Column("Responses", [cells.count(one.responses) for one in stored]),
        Column("From", [str(utc_day(one.first_time) or "") for one in stored], keeps_whole=True),
        Column("To", [str(utc_day(one.last_time) or "") for one in stored], keeps_whole=True),
        Column("In\nreports", [_ANSWERS[one.is_covered] for one in stored], keeps_whole=True),
        Column("On\ndisk", [_ANSWERS[one.is_on_disk] for one in stored], keeps_whole=True),
    ]
    return [
        Heading("Stored directories", "Dates are in UTC"),
        Table(columns, grouped=1),
        Notes(notes),
    ]


_ROW = Fields(
    *("source", "path", "machine", "is_merged", "responses"),
    first_day=lambda one: utc_day(one.first_time),
    last_day=lambda one: utc_day(one.last_time),
) + Fields(is_covered="is_covered", left_out_responses="left_out", is_on_disk="is_on_disk")

REPORT = Report[list[StoredDirectory]](
    help="The directories that your history came from.\n\n"
    "Shows which of them are in reports. To report on another one, give --dir SOURCE=PATH.",
    options=(),
    compute=compute,
    view=view,
    data=lambda stored: {"rows": _ROW.each(stored)},
    sheet=lambda stored: Sheet(_ROW.keys, _ROW.each(stored)),
)
