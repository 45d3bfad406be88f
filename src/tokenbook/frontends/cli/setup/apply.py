"""`apply`: make the changes that `advise` suggests, and take them back."""

import select
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from tokenbook.agent_settings.applied import Applied, read_applied, undo_command
from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.text import printable
from tokenbook.engine.book.workspace import Workspace
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.parameters import with_options
from tokenbook.present.formats import plain
from tokenbook.reports.advise.findings import agent_of, stake, worth_text
from tokenbook.reports.advise.result import Advised, Item
from tokenbook.reports.advise.scope import project_here
from tokenbook.reports.answer import ask
from tokenbook.reports.options import SESSION, SINCE, SOURCE, TIMEZONE, UNTIL, WHERE
from tokenbook.reports.registry import report_named
from tokenbook.setup.apply import Plan, make_change, plan_change, plan_undo, undo_change

_PIPE_SECONDS = 2


@with_options(SINCE, UNTIL, TIMEZONE, SESSION, WHERE, SOURCE)
@click.command()
@click.argument("codes", metavar="[CODE]...", nargs=-1)
@click.option("--dry-run", is_flag=True, help="Show the difference, and change nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--project", is_flag=True, help="Change the settings of this project alone.")
@click.option("--undo", is_flag=True, help="Take back these changes, or all of them.")
def apply(
    codes: Sequence[str], dry_run: bool, yes: bool, project: bool, undo: bool, **query: Any
) -> None:
    """Make a change that `advise` suggests, or take it back.

    With no CODE, it goes through the changes and asks. --yes with no CODE makes only those that
    leave the work as it is. The rest of the agent's settings stays as it is. Later, `advise` says
    what came of each change. --since and the other filters choose the history, as for `advise`.
    """
    workspace = console.workspace()
    codes = list(dict.fromkeys(code.strip().lower().replace("-", "_") for code in codes))
    if undo:
        is_done = _undo(workspace, codes, query["source"], project, dry_run, yes)
    else:
        is_done = _apply(workspace, codes, query, project, dry_run, yes)
    if not is_done:
        raise SystemExit(1)


def _apply(
    workspace: Workspace,
    codes: list[str],
    query: dict[str, Any],
    is_for_project: bool,
    dry_run: bool,
    yes: bool,
) -> bool:
    advised: Advised = ask(workspace, report_named("advise"), query).result
    items = _named(advised, codes) if codes else [one for one in advised.items if one.apply]
    if not (items or codes):
        _say("There is no setting to change. To see why, run: tokenbook advise")
    made, is_done = [], True
    for item in items:
        advice = item.advice
        worth = plain(stake(advice.worth, item.weekly_points))
        _say(f"{agent_of(advised, item.source)}{plain(advice.title)}: {worth}")
        if advice.trades_quality and yes and not codes:
            command = f"{item.apply} --project" if is_for_project else item.apply
            _say(f"  Left out, because it trades quality for money. To make it: {command}", "")
            continue
        try:
            if (plan := plan_change(workspace, item, is_for_project)) is None:
                _say("  Your settings already have it.", "")
                continue
            sort = "This trades quality for money. " if advice.trades_quality else "Risk: "
            _say(
                *_wrapped(f"{plain(advice.evidence)} {plain(worth_text(item))}"),
                *_wrapped(sort + plain(advice.risk)),
            )
            _show(plan)
            if not dry_run and (yes or _confirm("Make this change?")):
                make_change(workspace, plan)
                made.append(advice.code)
                undo = undo_command(plan.change, read_applied(workspace.home))
                _say(f"  Done. To take it back: {undo}")
        except TokenbookError as error:
            console.warn(str(error))
            is_done = False
        _say("")
    if made:
        _say("New sessions have the change. After a few of them, run: tokenbook advise")
    elif dry_run and items:
        _say("This was a dry run, so nothing was changed.")
    return is_done


def _named(advised: Advised, codes: list[str]) -> list[Item]:
    """Every code is checked before anything is changed."""
    known = ", ".join(dict.fromkeys(one.advice.code for one in advised.items if one.apply))
    found = []
    for code in codes:
        items = [one for one in advised.items if one.advice.code == code]
        passed = [one for one in advised.passed if one.code == code]
        if own := [one for one in items if one.apply]:
            found += own
        elif items and items[0].advice.entries:
            raise BadInput(f"{code} is advice on logs that are not this machine's own.")
        elif items:
            raise BadInput(f"{code} has no setting to change. {plain(items[0].advice.action)}")
        elif settled := [one for one in passed if one.is_in_force]:
            _say(f"{code}: {plain(settled[0].reason)}")
        elif passed:
            reason = plain(passed[0].reason) or "there is too little to save."
            raise BadInput(f"{code} is not advised for this history: {reason}")
        else:
            raise BadInput(f"{code!r} is not among the advice. The codes are: {known or 'none'}.")
    return found


def _undo(
    workspace: Workspace,
    codes: list[str],
    sources: Sequence[str],
    is_for_project: bool,
    dry_run: bool,
    yes: bool,
) -> bool:
    changes = [
        one
        for one in reversed(read_applied(workspace.home))
        if (not sources or one.source in sources)
        and (not is_for_project or one.project == project_here(workspace))
    ]
    known = ", ".join(dict.fromkeys(one.code for one in changes))
    if missing := [code for code in codes if all(one.code != code for one in changes)]:
        raise BadInput(f"{missing[0]!r} was not applied. These were: {known or 'none'}.")
    if not changes:
        _say("`tokenbook apply` has made no such change, so there is nothing to take back.")
    is_done = True
    for change in _meant(changes, codes, project_here(workspace)) if codes else changes:
        _say(f"Take back: {change.title}")
        try:
            _show(plan := plan_undo(change))
            if not dry_run and (yes or codes or _confirm("Take it back?")):
                undo_change(workspace, plan)
                _say("  Done.")
        except TokenbookError as error:
            console.warn(str(error))
            is_done = False
    return is_done


def _meant(changes: list[Applied], codes: list[str], here: str) -> list[Applied]:
    """For each code and agent, the last change: the user's own, or else this project's, or any."""
    ranked = sorted(changes, key=lambda one: (not one.project, one.project == here, one.time))
    last = {(one.code, one.source): one for one in ranked if one.code in codes}
    return [one for one in changes if one in last.values()]


def _show(plan: Plan) -> None:
    lines = plan.difference()
    _say(f"  In {plan.file.path}:" if lines else f"  {plan.file.path} no longer has it.")
    for line in lines:
        colour = "green" if line.startswith("+") else "red"
        console.echo(click.style(f"    {printable(line.expandtabs(2))}", fg=colour) + "\n")
    _say(*(line for remark in plan.remarks for line in _wrapped(remark)))


def _confirm(question: str) -> bool:
    with suppress(OSError):  # Windows cannot wait for a pipe
        if not (sys.stdin.isatty() or select.select([sys.stdin], [], [], _PIPE_SECONDS)[0]):
            raise click.ClickException("there is no terminal to ask on. To go on, add --yes.")
    return click.confirm(f"  {question} (--yes skips this question)", err=True)


def _wrapped(text: str) -> list[str]:
    return click.wrap_text(text, console.terminal_width(), "  ", "  ").splitlines()


def _say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))
