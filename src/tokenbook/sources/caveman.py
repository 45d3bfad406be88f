"""The caveman plugin's log of mode changes, and its history of reports."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from tokenbook.core.caveman import MODES, OFF
from tokenbook.model.records import CAVEMAN, ModeChange, PastReport, Problem
from tokenbook.sources.registry import HISTORY as HISTORY
from tokenbook.sources.registry import MODE_LOG as MODE_LOG

Time = Annotated[float, Meta(ge=1, lt=2**42)]
Count = Annotated[int, Meta(ge=0, le=10**13)]
_Row = TypeVar("_Row")


class _Change(Struct):
    ts: Time
    mode: str | None
    prev: str | UnsetType | None = UNSET
    session_id: str | None = None


class _Report(Struct):
    """Its estimated savings are deliberately not among these."""

    ts: Time
    session_id: str
    output_tokens: Count | None = None
    turns: Count | None = None
    cache_read_input_tokens: Count | UnsetType | None = UNSET
    output_tokens_availability: str | None = None
    output_tokens_by_mode: dict[str, Count] | None = None
    mode_attribution: str | None = None


def _rows(data: bytes, shape: type[_Row], problems: list[Problem]) -> Iterator[tuple[int, _Row]]:
    lines = data.decode("utf-8-sig", "replace").split("\n")
    decode = msgspec.json.Decoder(shape, strict=False).decode
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield number, decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            if number < len(lines) or isinstance(error, msgspec.ValidationError):
                problems.append(Problem(number, str(error)))  # else it is still being written


def _mode(word: str | None) -> str | None:
    name = (word or OFF).strip().lower()
    return OFF if name == "none" else name if name in MODES else None


def parse_log(_: str, data: bytes) -> tuple[list[ModeChange], list[Problem]]:
    changes: list[ModeChange] = []
    problems: list[Problem] = []
    at_once: Counter[tuple[str, int]] = Counter()
    for number, row in _rows(data, _Change, problems):
        if mode := _mode(row.mode):
            at_once[moment := (row.session_id or "", int(row.ts))] += 1
            previous = None if row.prev is UNSET else _mode(row.prev)
            changes.append(ModeChange(*moment, CAVEMAN, at_once[moment], mode, previous))
        else:
            problems.append(Problem(number, "not one of caveman's modes"))
    return changes, problems


def parse_history(_: str, data: bytes) -> tuple[list[PastReport], list[Problem]]:
    reports: list[PastReport] = []
    problems: list[Problem] = []
    for _number, row in _rows(data, _Report, problems):
        read = row.cache_read_input_tokens
        # These fields came with the release that stopped counting every line as a turn.
        is_later = read is not UNSET or row.mode_attribution or row.output_tokens_availability
        by_mode = row.output_tokens_by_mode if row.mode_attribution == "log" else None
        known: Counter[str] = Counter()
        for word, count in (by_mode or {}).items():
            if mode := _mode(word):
                known[mode] += count  # `none` and `off` are one mode
        reports.append(
            PastReport(
                row.session_id,
                int(row.ts),
                row.turns,
                row.output_tokens,
                None if read is UNSET else read,
                not is_later,
                row.output_tokens_availability not in (None, "complete"),
                msgspec.json.encode(known).decode(),
            )
        )
    return reports, problems
