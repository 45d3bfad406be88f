"""What a check of `doctor` gives."""

from collections.abc import Iterator

from msgspec import Struct

OK, WARNING, FAILED = "ok", "warning", "failed"

Findings = Iterator[tuple[str, ...]]  # each is a status, what was found, and perhaps its fix


class Check(Struct, frozen=True):
    area: str
    status: str
    finding: str
    fix: str = ""
