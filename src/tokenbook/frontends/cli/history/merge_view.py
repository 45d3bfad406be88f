"""What `merge` says that it did."""

from collections.abc import Iterator

from tokenbook.core.numbers import counted
from tokenbook.ledger.exchange.event_files import EventFiles
from tokenbook.ledger.exchange.merge import Merged
from tokenbook.ledger.exchange.shared_folder import SharedFolders

_NAMED = 20  # machines or files, in a sentence


def merged_data(
    merged: Merged, telemetry: EventFiles, folders: SharedFolders | None
) -> dict[str, object]:
    data: dict[str, object] = {
        "machines": merged.machines,
        "new_responses": merged.new,
        "responses": merged.responses,
        "removed_responses": merged.removed,
        "removed_local_responses": merged.removed_here,
        "removed_from_sessions": list(merged.removed_sessions),
        "kept_forgotten_responses": merged.kept + merged.kept_elsewhere,
    }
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


def merged_lines(
    merged: Merged, telemetry: EventFiles, folders: SharedFolders | None
) -> Iterator[str]:
    counts = f"{counted(merged.new, 'new response')}, {merged.responses:,} in all."
    if merged.machines:
        yield f"Merged {_listed(merged.machines)}: {counts}"
    elif folders:
        yield f"Nothing new to merge: {counted(merged.responses, 'response')} in all."
    else:
        empty = "no event of Claude Code's requests" if telemetry.files else "an empty dump"
        yield f"Merged {empty}: {counts}"
    if folders:
        yield from _file_lines(folders)
    if merged.removed:
        here = f" This machine had read {merged.removed_here:,} of them from its own logs."
        yield (
            f"Removed {counted(merged.removed, 'response')} of"
            f" {counted(len(merged.removed_sessions), 'session')}, forgotten on the machine that"
            f" they came from.{here if merged.removed_here else ''}"
        )
    if merged.kept:
        yield (
            f"Kept {counted(merged.kept, 'response')} that a dump of format 1 calls forgotten."
            " That old format does not say which machine they belong to."
            " `tokenbook forget` removes them."
        )
    if merged.kept_elsewhere:
        yield (
            f"Kept {counted(merged.kept_elsewhere, 'response')} that one machine forgot and"
            " another still holds. `tokenbook forget` removes them."
        )


def _file_lines(folders: SharedFolders) -> Iterator[str]:
    sizes = len(folders.merged), len(folders.unchanged), len(folders.failures)
    states = zip(sizes, ("merged", "unchanged", "failed"), strict=True)
    counts = [f"{size:,} {state}" for size, state in states if size]
    yield f"Files: {', '.join(counts)}." if counts else "Found no dump and no file of telemetry."
    if folders.strays and not counts:
        yield f"These are neither: {_listed(sorted(folders.strays))}."


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
    return ", ".join(names[:_NAMED]) + more
