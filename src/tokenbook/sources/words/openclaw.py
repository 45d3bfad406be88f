"""The prompts in OpenClaw's database, or in one of its older files."""

from collections.abc import Iterable, Iterator

from tokenbook.sources.drivers.database import Guest
from tokenbook.sources.openclaw import EVENTS, event_columns, event_in
from tokenbook.sources.source import Opening
from tokenbook.sources.words import pi
from tokenbook.sources.words.stored import stored_openings


def openings(path: str) -> Iterable[Opening]:
    if path.endswith(".sqlite"):
        return stored_openings(path, (EVENTS,), _select)
    return pi.openings(path)


def _select(db: Guest) -> Iterator[Opening]:
    rows = db.select(f"SELECT {event_columns(db)} FROM {EVENTS} ORDER BY rowid")
    return pi.openings_in(event_in(*row) for row in rows)
