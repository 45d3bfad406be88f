"""`doctor`: check the whole chain."""

import click

from tokenbook.core.errors import TokenbookError
from tokenbook.frontends.cli.console import echo, warn, workspace
from tokenbook.frontends.cli.setup.doctor_view import doctor_lines
from tokenbook.frontends.cli.setup.install import carry_out
from tokenbook.present.data import Fields, json_text
from tokenbook.setup.checks import FAILED
from tokenbook.setup.doctor import examine
from tokenbook.setup.install import plan_install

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
            carry_out(plan_install(workspace(), force), False, "Already installed", as_json)
        except TokenbookError as error:
            warn(str(error))
    checks = examine(workspace())
    echo(
        json_text({"checks": _CHECK.each(checks)})
        if as_json
        else "\n".join(doctor_lines(checks)) + "\n"
    )
    context.exit(int(any(check.status == FAILED for check in checks)))
