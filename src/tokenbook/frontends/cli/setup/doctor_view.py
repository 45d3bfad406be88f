"""The doctor's findings."""

from collections.abc import Iterator
from itertools import groupby

from click import style

from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.setup.checks import FAILED, OK, WARNING, Check

_MARKS = {OK: ("✓", "green"), WARNING: ("!", "yellow"), FAILED: ("✗", "red")}


def doctor_lines(checks: list[Check]) -> Iterator[str]:
    """Lines are left whole, so that a path or a command can be copied."""
    for area, group in groupby(checks, key=lambda check: check.area):
        yield style(area, bold=True)
        for check in group:
            mark, colour = _MARKS[check.status]
            yield f"  {style(mark, fg=colour)} {printable(check.finding)}"
            if check.fix:
                yield f"    Fix: {printable(check.fix)}"
    statuses = [check.status for check in checks]
    failed, warnings = statuses.count(FAILED), statuses.count(WARNING)
    yield f"\n{counted(failed, 'failure')}, {counted(warnings, 'warning')}."
