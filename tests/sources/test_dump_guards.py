"""A dump gets the checks that a log gets."""

import pytest

from tokenbook.core.errors import TokenbookError
from tokenbook.ledger.exchange.dump_format import Directory, Entry, read_dump, write_dump
from tokenbook.model.records import Reading


def written(world, *entries):
    with (world.root / "dump").open("wb") as file:
        write_dump(file, [Entry(Directory("desk", "claude", "/logs")), *entries])
    return world.root / "dump"


def test_a_crowded_line_is_refused(world):
    path = written(world)
    header, rest = path.read_bytes().split(b"\n", 1)
    path.write_bytes(header + b'\n{"more":[' + b"0," * 2_000_001 + b"0]}\n" + rest)
    with pytest.raises(TokenbookError, match="line 2: more than 2,000,000 JSON values"):
        list(read_dump(str(path)))


def test_a_reading_loses_only_what_cannot_be_true(world):
    given = Reading("s1", 1_790_000_000_000, five_hour_percent=1e9, seven_day_percent=40.0)
    *_, entry = read_dump(str(written(world, Entry(readings=[given]))))
    assert entry.readings == [Reading("s1", 1_790_000_000_000, seven_day_percent=40.0)]
