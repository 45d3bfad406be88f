"""The directories that the ledger has history from."""

from tokenbook.core.numbers import counted
from tokenbook.ledger.directories import StoredDirectory
from tokenbook.present import cells
from tokenbook.present.blocks import Block, Column, Heading, Notes, Table
from tokenbook.reports.directories.compute import utc_day
from tokenbook.reports.parts.groups import key_cells, key_column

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
