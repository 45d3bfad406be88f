"""The directories that the ledger has history from."""

from datetime import UTC

from tokenbook.core.numbers import counted
from tokenbook.engine.periods import moment
from tokenbook.ledger.directories import StoredDirectory
from tokenbook.present.blocks import Block, Column, Heading, Notes, Table
from tokenbook.present.data import Record
from tokenbook.present.media import Output

_KEYS = (
    *("source", "path", "machine", "is_merged", "responses", "first_day", "last_day"),
    *("is_covered", "left_out_responses", "is_on_disk"),
)
_ANSWERS = {True: "yes", False: "no", None: "unknown"}


def directories_output(stored: list[StoredDirectory]) -> Output:
    rows = list(map(_row, stored))

    def blocks() -> list[Block]:
        notes = [
            f"Reports leave out {counted(one.left_out, 'response')} from {one.path}."
            for one in stored
            if one.left_out
        ]
        if notes:
            notes.append("Give --dir SOURCE=PATH to a report, `dump` or `forget` to reach them.")
        notes.append("A response that several directories hold counts once in reports.")
        return [Heading("Stored directories", "UTC days"), _table(stored), Notes(notes)]

    return Output({"rows": rows}, _KEYS, rows, blocks)


def _row(one: StoredDirectory) -> Record:
    where = (one.source, one.path, one.machine, one.is_merged)
    held = (one.responses, _day(one.first_time), _day(one.last_time))
    state = (one.is_covered, one.left_out, one.is_on_disk)
    return dict(zip(_KEYS, (*where, *held, *state), strict=True))


def _table(stored: list[StoredDirectory]) -> Table:
    return Table(
        [
            Column("Path", [one.path for one in stored], is_label=True, keeps_whole=True),
            Column("Source", [one.source for one in stored], is_label=True, keeps_whole=True),
            Column("Machine", [one.machine for one in stored], is_label=True),
            Column("Responses", [f"{one.responses:,}" for one in stored]),
            Column("From", [_day(one.first_time) or "" for one in stored]),
            Column("To", [_day(one.last_time) or "" for one in stored]),
            Column("In\nreports", [_ANSWERS[one.is_covered] for one in stored]),
            Column("On\ndisk", [_ANSWERS[one.is_on_disk] for one in stored]),
        ],
        grouped=1,
    )


def _day(time: int | None) -> str | None:
    return None if time is None else f"{moment(time, UTC):%Y-%m-%d}"
