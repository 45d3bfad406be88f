"""`doctor`: check the whole chain."""

from collections.abc import Iterator
from itertools import groupby

import click

from tokenbook.core.errors import TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.frontends.cli.console import echo, warn, workspace
from tokenbook.frontends.cli.setup.install import carry_out
from tokenbook.present.data import Fields, json_text
from tokenbook.setup.checks import FAILED, OK, WARNING, Check
from tokenbook.setup.doctor import examine
from tokenbook.setup.install import plans_to_install

_MARKS = {OK: ("✓", "green"), WARNING: ("!", "yellow"), FAILED: ("✗", "red")}
_CHECK = Fields("area", "status", "finding", "fix")


@click.command()
@click.option(
    "--fix",
    is_flag=True,
    help="First run `install`. It edits your user settings, and no project's.",
)
@click.option("--force", is_flag=True, help="With --fix, replace another tool's status line.")
@click.option("--json", "as_json", is_flag=True, help="Print the checks as JSON.")
@click.pass_context
def doctor(context: click.Context, fix: bool, force: bool, as_json: bool) -> None:
    """Check the set-up, and say how to fix each problem.

    The exit code is 1 if a check fails.
    """
    if force and not fix:
        raise click.UsageError("--force needs --fix.")
    if fix:
        try:
            carry_out(plans_to_install(workspace(), force), False, "Already installed", as_json)
        except TokenbookError as error:
            warn(str(error))
    checks = examine(workspace())
    echo(
        json_text({"checks": _CHECK.each(checks)})
        if as_json
        else "\n".join(doctor_lines(checks)) + "\n"
    )
    context.exit(int(any(check.status == FAILED for check in checks)))


def doctor_lines(checks: list[Check]) -> Iterator[str]:
    """Lines are left whole, so that a path or a command can be copied."""
    for area, group in groupby(checks, key=lambda check: check.area):
        yield click.style(area, bold=True)
        for check in group:
            mark, colour = _MARKS[check.status]
            yield f"  {click.style(mark, fg=colour)} {printable(check.finding)}"
            if check.fix:
                yield f"    Fix: {printable(check.fix)}"
    statuses = [check.status for check in checks]
    failed, warnings = statuses.count(FAILED), statuses.count(WARNING)
    yield f"\n{counted(failed, 'failure')}, {counted(warnings, 'warning')}."
