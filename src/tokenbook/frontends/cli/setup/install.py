"""`install` and `uninstall`."""

import click

from tokenbook.core.text import printable
from tokenbook.frontends.cli import console
from tokenbook.frontends.hooks.main import has_budgets
from tokenbook.setup.install import Plan, plans_to_install, plans_to_uninstall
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
@click.option(
    "--experimental",
    is_flag=True,
    help="Also replace Codex's status line, through an interface that may change.",
)
@_dry_run
def install(
    force: bool, no_statusline: bool, telemetry: bool, mcp: bool, experimental: bool, dry_run: bool
) -> None:
    """Set up the status line and hooks in Claude Code, Codex and OpenCode.

    It sets up those that are on this machine. Your other settings stay as they are, and a backup
    is made first.
    """
    workspace = console.workspace()
    plans = plans_to_install(workspace, force, not no_statusline, telemetry, mcp, experimental)
    carry_out(plans, dry_run, "Already installed")
    if mcp:
        click.echo(CONTEXT_COST)
    has_changed = any(plan.changes for plan in plans) and not dry_run
    if has_changed and not has_budgets(workspace.home, workspace.settings_dir):
        click.echo("Nothing stops a runaway prompt until you set a budget. See: tokenbook budget")


@click.command()
@_dry_run
def uninstall(dry_run: bool) -> None:
    """Undo `install`, and restore what was there. Your history and budgets stay."""
    carry_out(plans_to_uninstall(console.workspace()), dry_run, "Not installed")


def carry_out(plans: list[Plan], dry_run: bool, if_nothing: str, err: bool = False) -> None:
    for plan in plans:
        click.echo("\n".join(map(printable, _carried_out(plan, dry_run, if_nothing))), err=err)


def _carried_out(plan: Plan, dry_run: bool, if_nothing: str) -> list[str]:
    if not plan.changes:
        lines = [f"{if_nothing} in {plan.folder}: nothing to change."]
    elif dry_run:
        lines = [f"In {plan.folder}, this would:", *(f"  {change}" for change in plan.changes)]
    else:
        backup = plan.apply()
        lines = [f"Done, in {plan.folder}:", *(f"  {change}" for change in plan.changes)]
        lines += [f"A backup of the earlier settings is in {backup}"] if backup else []
    if plan.link_target:
        lines.append(
            f"Your settings are a link, so the file that changes is {plan.link_target}."
            " Any other machine that shares it gets the same change."
        )
    return lines + plan.next_steps if plan.changes and not dry_run else lines
