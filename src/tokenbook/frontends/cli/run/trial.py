"""`trial init`, `trial run` and `trial report`: does a change really save anything?"""

import os
import signal
from collections.abc import Iterator
from datetime import date
from typing import Any

import click

from tokenbook.agent_settings.levers import as_table
from tokenbook.core import files, paths
from tokenbook.core.errors import BadInput, TokenbookError
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.frontends.cli import console
from tokenbook.frontends.cli.output_file import output_file
from tokenbook.frontends.cli.own_files import refuse_input
from tokenbook.frontends.cli.parameters import (
    STDOUT,
    chosen_format,
    format_parameters,
    with_options,
)
from tokenbook.present import cells
from tokenbook.present.data import csv_text, json_text
from tokenbook.present.formats import plain
from tokenbook.present.media import drawn
from tokenbook.reports.answer import ask
from tokenbook.reports.options import QUERY
from tokenbook.reports.registry import report_named
from tokenbook.trial.comparison import Link, TrialReport, compare, save_link
from tokenbook.trial.data import trial_data, trial_sheet
from tokenbook.trial.definition import EXAMPLES, Trial, advised_trial, example, load_trial
from tokenbook.trial.progress import held_back, plan_lines, progress_line
from tokenbook.trial.results import read_results
from tokenbook.trial.runner import Runner
from tokenbook.trial.view import trial_view

_FORMATS = ["table", "json", "csv", "markdown", "html"]
_DEFAULT_FILE = "trial.toml"


@click.group()
def trial() -> None:
    """Measure whether a change really saves anything."""


@with_options(*QUERY)
@trial.command()
@click.argument("file", default=_DEFAULT_FILE)
@click.option("--example", "name", type=click.Choice(EXAMPLES), help="Default: terse.")
@click.option(
    "--advice",
    "code",
    metavar="CODE",
    help="Test this item of `tokenbook advise`. The options below choose its history.",
)
def init(file: str, name: str | None, code: str | None, **query: Any) -> None:
    """Write a trial file with comments. FILE is trial.toml by default, and - prints it."""
    if name and code is not None:
        raise BadInput("Give only one of --example and --advice.")
    if code is None and any(query.values()):
        raise BadInput("A period, a filter or a directory needs --advice.")
    if file != STDOUT and os.path.lexists(os.path.expanduser(file)):
        raise TokenbookError(f"{file} already exists; give another name")
    text = example(name or EXAMPLES[0]) if code is None else _for_advice(code, query)
    if file == STDOUT:
        click.echo(text, nl=False)
        return
    with output_file(file) as out:
        out.write(text.encode())
    click.echo(
        printable(f"Wrote {file}. Edit it, then see the plan: tokenbook trial run {file} --dry-run")
    )


@trial.command()
@click.argument("file", default=_DEFAULT_FILE)
@click.option("-o", "--results", metavar="CSV", help="Default: beside FILE, as NAME.results.csv.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before spending.")
@click.option("--dry-run", is_flag=True, help="Check the file and show the plan; spend nothing.")
def run(file: str, results: str | None, yes: bool, dry_run: bool) -> None:
    """Run each task under each set-up ("arm") with your own `claude -p`. It spends real money.

    Run it again to resume. It exits with 1 if the spending cap stops it before the end.
    """
    path = os.path.abspath(results or f"{os.path.splitext(file)[0]}.results.csv")
    definition = load_trial(file)
    for written in (path, f"{path}.state"):
        refuse_input(written, [file, *_arm_files(definition)])
    if not os.access(os.path.dirname(path), os.W_OK):
        raise TokenbookError(f"cannot write {path}; give --results")
    name = paths.name_for(os.path.normcase(os.path.realpath(path)))
    home = console.workspace().home
    try:
        with files.Lock(os.path.join(home, "trials", f"{name}.lock"), 0):
            runner = Runner(definition, path)
            click.echo("\n".join(printable(plain(line)) for line in plan_lines(runner)))
            if not dry_run:
                _carry_out(runner, yes, home)
    except TimeoutError as error:
        raise TokenbookError(f"another tokenbook is running the trial for {path}") from error


@trial.command(params=format_parameters(_FORMATS, "table"))
@click.argument("results")
@click.option(
    "--baseline",
    metavar="ARM",
    help="Default: the arm named baseline, control or base, or else the first.",
)
@click.option("-o", "--output", metavar="FILE", help="Write Markdown or, for .html, a page.")
def report(
    results: str, baseline: str | None, output: str | None, form: str | None, as_json: bool
) -> None:
    """Compare the set-ups ("arms") in a trial's results.

    It reads any CSV file with the columns task, arm, repeat, output_tokens, cost_usd and passed.
    """
    form, found = chosen_format(form, as_json) or "table", compare(read_results(results), baseline)
    if output and form == "table":
        form = "html" if output.lower().endswith((".html", ".htm")) else "markdown"
    if output is None or output == STDOUT:
        console.echo(_text(found, form))
        return
    if form in ("json", "csv"):
        raise BadInput(f"--output is for Markdown and HTML; redirect {form} with >.")
    with output_file(output, [results, f"{results}.state"]) as file:
        file.write(_text(found, form).encode())
    click.echo(printable(f"Wrote {output}"))


def _for_advice(typed: str, query: dict[str, Any]) -> str:
    items = ask(console.workspace(), report_named("advise"), query).result.items
    trials = {item.advice.code: item.advice for item in items if item.trial}
    code = typed.strip().lower().replace("-", "_")
    if advice := trials.get(code):
        return advised_trial(code, as_table(advice.entries), advice.rule, advice.trial_hint)
    if any(item.advice.code == code for item in items):
        raise BadInput(f"a trial cannot test {code}. See `tokenbook advise`.", "--advice")
    known = ", ".join(trials) or "none"
    problem = f"{typed!r} is not among the advice for this history. Those with a trial: {known}."
    raise BadInput(problem, "--advice")


def _text(found: TrialReport, form: str) -> str:
    if form == "json":
        return json_text(trial_data(found))
    if form == "csv":
        return csv_text(trial_sheet(found))
    return drawn(trial_view(found, is_document=form != "table"), form, console.terminal_width())


def _arm_files(definition: Trial) -> Iterator[str]:
    for arm in definition.arms:
        yield from arm.overlay.values()
        if arm.settings and isinstance(arm.settings, str):
            yield arm.settings


def _carry_out(runner: Runner, yes: bool, home: str) -> None:
    one, count = runner.trial, len(runner.remaining())
    runner.write()
    if count and runner.can_spend:
        if not yes:
            click.confirm(
                f"Spend up to {plain(cells.usd(runner.spent.left))} of real money?",
                abort=True,
                err=True,
            )
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # to end Claude Code too
        try:
            for number, result in enumerate(runner.run(), 1):
                console.warn(f"[{number}/{count}] {plain(progress_line(result, runner.spent))}")
        finally:
            signal.signal(signal.SIGTERM, before)
    if left := len(runner.remaining()):
        raise TokenbookError(
            f"stopped at the cap of {plain(cells.usd(one.cap_usd))}, with"
            f" {counted(left, 'run')} to do. The results so"
            f" far are in {runner.path}. Raise cap_usd and run this again to go on."
            f" {plain(held_back(runner.spent))}".rstrip()
        )
    found = compare(runner.results, one.arms[0].name)
    modes = {arm.name: arm.mode.lower() for arm in one.arms}
    day = max(result.finished_at[:10] for result in runner.results) or date.today().isoformat()
    for comparison in found.comparisons:
        if mode := modes.get(comparison.arm):
            save_link(home, Link(mode, day, found.baseline, comparison))
    click.echo()
    console.echo(_text(found, "table"))
