"""`install` and `uninstall`."""

import click

from tokenbook.core.text import printable
from tokenbook.frontends.cli import console
from tokenbook.setup.install import Plan, plan_install, plan_uninstall
from tokenbook.setup.mcp_server import CONTEXT_COST

_dry_run = click.option(
    "--dry-run", is_flag=True, help="Say what would change, and change nothing."
)


@click.command()
@click.option("--force", is_flag=True, help="Replace another tool's status line.")
@click.option("--no-statusline", is_flag=True, help="Add only the slash commands and hooks.")
@click.option(
    "--telemetry",
    is_flag=True,
    help="Also count the requests that transcripts leave out, with a receiver on this machine.",
)
@click.option(
    "--mcp", is_flag=True, help="Also let the agent ask for its own usage. This takes some context."
)
@_dry_run
def install(force: bool, no_statusline: bool, telemetry: bool, mcp: bool, dry_run: bool) -> None:
    """Set up the status line, slash commands and hooks in Claude Code.

    Your other settings stay as they are, and a backup is made first.
    """
    plan = plan_install(console.workspace(), force, not no_statusline, telemetry, mcp)
    carry_out(plan, dry_run, "Already installed")
    if mcp:
        click.echo(CONTEXT_COST)
    if plan.changes and not dry_run:
        step = 'ask it "how full is your context?"' if mcp else "type /tokenbook"
        click.echo(f"Open Claude Code again, and {step}")


@click.command()
@_dry_run
def uninstall(dry_run: bool) -> None:
    """Undo `install`, and restore what was there. Your history stays."""
    carry_out(plan_uninstall(console.workspace()), dry_run, "Not installed")


def carry_out(plan: Plan, dry_run: bool, if_nothing: str, err: bool = False) -> None:
    claude = console.workspace().settings_dir
    if not plan.changes:
        lines = [f"{if_nothing} in {claude}: nothing to change."]
    elif dry_run:
        lines = [f"In {claude}, this would:", *(f"  {change}" for change in plan.changes)]
    else:
        backup = plan.apply()
        lines = [f"Done, in {claude}:", *(f"  {change}" for change in plan.changes)]
        lines += [f"A backup of the earlier settings is in {backup}"] if backup else []
    if plan.link_target:
        lines.append(
            f"Your settings are a link, so the file that changes is {plan.link_target}."
            " Any other machine that shares it gets the same change."
        )
    click.echo("\n".join(map(printable, lines)), err=err)
