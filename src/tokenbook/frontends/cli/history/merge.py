"""`merge`: adds dumps and files of telemetry to the ledger."""

import shlex
from collections.abc import Iterator, Sequence

import click

from tokenbook.actions.merge import MergeOutcome, merge_files
from tokenbook.core.numbers import counted
from tokenbook.core.text import printable
from tokenbook.frontends.cli import console
from tokenbook.present.data import json_text

_NAMED = 20  # machines or files, in a sentence


@click.command()
@click.argument(
    "dumps", metavar="FILE|FOLDER...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option(
    "--mine", is_flag=True, help="These dumps are your own backups: count them as this machine's."
)
@click.option("--json", "as_json", is_flag=True, help="Print what was merged as JSON.")
def merge(dumps: Sequence[str], mine: bool, as_json: bool) -> None:
    """Add the history of other machines, or of a backup.

    A FILE is what `tokenbook dump` wrote, Claude Code's telemetry as OTLP JSON Lines, or the
    output of `claude -p --output-format json`. A response counts once, even if you merge it many
    times. If a dump that you name is damaged or too new,
    nothing changes. If a machine ran `forget` on its own history, that part is removed here too.
    To take out what a merge added, run: tokenbook forget --machine NAME

    In a FOLDER, only the files that have changed are read. If one of them is bad, the others are
    still merged, and the exit code is 1. The next merge tries the bad file again.
    """
    outcome = merge_files(console.workspace(), dumps, mine)
    if as_json:
        click.echo(json_text(_data(outcome)), nl=False)
    else:
        click.echo("\n".join(map(printable, _lines(outcome))))
    console.warn(*outcome.telemetry.warnings())
    if outcome.folders and (failures := outcome.folders.failures):
        console.warn(*(f"{one.reason}. The next merge tries it again." for one in failures))
        raise SystemExit(1)


def _data(outcome: MergeOutcome) -> dict[str, object]:
    merged, telemetry, folders = outcome
    data: dict[str, object] = {
        "machines": merged.machines,
        "new_responses": merged.new,
        "responses": merged.responses,
        "removed_responses": merged.removed,
        "removed_local_responses": merged.removed_here,
        "removed_from_sessions": list(merged.removed_sessions),
        "kept_forgotten_responses": merged.doubted + merged.held_elsewhere,
    }
    if merged.forgotten_machines:
        data["forgotten_machines"] = list(merged.forgotten_machines)
    if telemetry.files:
        data |= {"events": telemetry.count, "unreadable": telemetry.unreadable}
    if folders:
        data |= {
            "merged_files": sorted(folders.merged),
            "unchanged_files": sorted(folders.unchanged),
            "ignored_files": sorted(folders.strays),
            "failed_files": [{"file": path, "reason": why} for path, why in folders.failures],
        }
    return data


def _lines(outcome: MergeOutcome) -> Iterator[str]:
    merged, telemetry, folders = outcome
    counts = f"{counted(merged.new, 'new response')}, {merged.responses:,} in all."
    if merged.machines:
        yield f"Merged {_listed(merged.machines)}: {counts}"
    elif folders or merged.forgotten_machines:
        yield f"Nothing new to merge: {counted(merged.responses, 'response')} in all."
    else:
        empty = "no event of Claude Code's requests" if telemetry.files else "an empty dump"
        yield f"Merged {empty}: {counts}"
    yield from _file_lines(outcome)
    for machine in merged.forgotten_machines[:_NAMED]:
        yield (
            f"Left out what you forgot of {machine}. To let it in again, run:"
            f" tokenbook forget --undo --machine {shlex.quote(machine)}"
        )
    if merged.has_namesake:
        yield (
            "A dump has this machine's name, but another ledger wrote it, so it counts as someone"
            " else's. If it is your own backup, merge it again with --mine."
        )
    if merged.has_lifted:
        yield "A dump undid a forget, so that work counts again wherever a log or a dump has it."
    if merged.removed:
        here = f" This machine had read {merged.removed_here:,} of them from its own logs."
        yield (
            f"Removed {counted(merged.removed, 'response')} of"
            f" {counted(len(merged.removed_sessions), 'session')}, forgotten on the machine that"
            f" they came from.{here if merged.removed_here else ''}"
        )
    if merged.doubted:
        yield (
            f"Kept {counted(merged.doubted, 'response')} that a dump of format 1 calls forgotten."
            " That old format does not say which machine they belong to."
            " `tokenbook forget` removes them."
        )
    if merged.held_elsewhere:
        yield (
            f"Kept {counted(merged.held_elsewhere, 'response')} that one machine forgot and"
            " another still holds. `tokenbook forget` removes them."
        )


def _file_lines(outcome: MergeOutcome) -> Iterator[str]:
    if not (folders := outcome.folders):
        return
    sizes = len(folders.merged), len(folders.unchanged), len(folders.failures)
    states = zip(sizes, ("merged", "unchanged", "failed"), strict=True)
    counts = [f"{size:,} {state}" for size, state in states if size]
    yield f"Files: {', '.join(counts)}." if counts else "Found no dump and no file of telemetry."
    if folders.strays and not counts:
        yield f"These are neither: {_listed(sorted(folders.strays))}."


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
