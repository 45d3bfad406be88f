"""One look at a clone, going on from the last: at new commits, and at what history has added."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from msgspec import Struct

from tokenbook.model.records import UNMERGED, UNNAMED_COMMIT, Commit
from tokenbook.sources.git.clone import Clone, Move
from tokenbook.sources.git.files import default_branches
from tokenbook.sources.git.outcomes import Fate, Search, reverted_in

_COMMAND_SECONDS = 120  # how long before its result a command may have committed


class Looked(Struct):
    """What the next look needs to know of this one."""

    tips: list[str] = []
    through: dict[str, Sequence[str]] = {}  # `Fate.through`, by the whole hash


def look(
    folder: str, known: Mapping[Commit, tuple[str, str]], last: Looked, seconds: float
) -> tuple[dict[Commit, tuple[str, Fate]], Looked]:
    """`known` has each commit's whole hash and outcome so far, empty if they are not known.

    It gives the hash and the fate of those that it looked at. Raises `GitFailed`.
    """
    clone = Clone(folder, seconds)
    branches, moves = clone.branches(), list(clone.moves())
    tips = [branches[name] for name in default_branches(folder) if name in branches]
    if not tips:
        return {commit: ("", Fate("")) for commit in known}, last
    added = clone.revisions(tips, last.tips) if last.tips else {}
    reverted = reverted_in(added)
    starts, whole_looks = {}, set()
    for commit, (sha, outcome) in known.items():
        through = last.through.get(sha, ())
        if not outcome or not reverted.isdisjoint(through) or not (through or last.tips):
            starts[commit] = sha or _logged_hash(commit, moves)
            whole_looks.add(commit)
        elif outcome == UNMERGED and added:
            starts[commit] = sha
    # Git may have dropped a squashed commit since, so the one that holds its change serves.
    holders = {sha: last.through[sha][0] for sha in starts.values() if sha in last.through}
    present = clone.whole_hashes({*filter(None, starts.values()), *holders.values()})
    hashes = {c: present.get(holders.get(sha, "")) or present.get(sha) for c, sha in starts.items()}

    amended = _amended(hashes, moves)
    first_time = min((commit.time for commit in starts), default=0) // 1000 - _COMMAND_SECONDS
    others = {
        *branches.values(),
        *amended.values(),
        *(m.new for m in moves if m.time >= first_time),
    }
    fates: dict[str, Fate] = {}
    if waiting := {sha for commit, sha in hashes.items() if sha and commit not in whole_looks}:
        fates |= Search(clone, tips, added, amended).fates(waiting, others)
    if new := {sha for commit, sha in hashes.items() if sha and commit in whole_looks}:
        base = clone.common_ancestor([*new, *tips])
        history = clone.revisions(tips, clone.only([base])[base].parents if base else ())
        fates |= Search(clone, tips, history, amended).fates(new, others)
    found = {
        commit: (known[commit][0] or sha or "", fates[sha] if sha else Fate(""))
        for commit, sha in hashes.items()
    }
    traced = {sha: fate.through for sha, fate in found.values() if fate.through}
    return found, Looked(tips, last.through | traced)


def _logged_hash(commit: Commit, moves: list[Move]) -> str:
    """A quiet commit is the last one in the reflog before its command ended."""
    if commit.sha != UNNAMED_COMMIT:
        return commit.sha if commit.sha.isalnum() else ""
    end = commit.time // 1000
    last_of_each = {
        one.reflog: one
        for one in moves
        if one.action.startswith("commit") and end - _COMMAND_SECONDS <= one.time <= end
    }.values()
    last_time = max((one.time for one in last_of_each), default=0)
    latest = [one.new for one in last_of_each if one.time == last_time]
    return latest[0] if len(latest) == 1 else ""  # two worktrees may commit in one second


def _amended(hashes: Mapping[Commit, str | None], moves: list[Move]) -> dict[str, str]:
    """From old to new. The log still tells of an amend when a worktree's reflog has gone."""
    found = {}
    for old, new in pairwise(sorted(hashes)):
        is_next = (old.session, old.branch) == (new.session, new.branch) and new.is_amend
        if is_next and (before := hashes[old]) and (after := hashes[new]):
            found[before] = after
    return found | {move.old: move.new for move in moves if move.action == "commit (amend)"}
