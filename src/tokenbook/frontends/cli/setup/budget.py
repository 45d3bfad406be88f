"""`budget set` and `budget unset`. Without those words, `budget` is a report."""

import click

from tokenbook.core.text import printable
from tokenbook.frontends.cli import console
from tokenbook.setup.budgets import set_budgets, unset_budgets


@click.command()
@click.argument("amounts", nargs=-1, required=True, metavar="KIND=AMOUNT...")
@click.option("--stop", is_flag=True, help="Halt the agent at the amount. Otherwise it only warns.")
def budget_set(amounts: tuple[str, ...], stop: bool) -> None:
    """Set budgets, such as prompt=10 day=100. They count every agent.

    prompt, session, day, week, month and cold are dollars at list price. subagents is how many
    one prompt may start. five_hour, seven_day and context are percentages.
    """
    click.echo("\n".join(map(printable, set_budgets(console.workspace(), amounts, stop))))


@click.command()
@click.argument("kinds", nargs=-1, metavar="[KIND]...")
def budget_unset(kinds: tuple[str, ...]) -> None:
    """Remove these budgets, or all that `budget set` made."""
    click.echo("\n".join(map(printable, unset_budgets(console.workspace(), kinds))))
