"""What became of commits: whether the default branch has their change, and through what.

A commit that is not there under its own hash may be there as
- its amended or rebased form: the reflog says so, or author, time and subject are the same;
- the same patch, as after a cherry-pick;
- a part of a squash, whose patch is the branch's up to some commit, or whose message lists it.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tokenbook.model.records import MERGED, REVERTED, UNMERGED
from tokenbook.sources.git.clone import Change, Clone, Revision

_CLOCK_ERROR_SECONDS = 3600
_REVERT = re.compile(r"This reverts commit ([0-9a-f]{40,64})\b")
_IN_SUBJECT = re.compile(
    r"^(?:Merge pull request #|Merged PR |Pull request #)(\d{1,9})\b"
    r"|\((?:pull request )?[#!](\d{1,9})\)(?:$| from )"
)
_IN_BODY = re.compile(r"^See merge request \S*!(\d{1,9})$", re.MULTILINE)


class Fate(NamedTuple):
    outcome: str  # empty if it cannot be told
    number: int = 0  # of the pull request that brought it
    # The commit that holds its change, then the merge and the reverts of that.
    through: Sequence[str] = ()


def reverted_in(history: Mapping[str, Revision]) -> set[str]:
    return {sha for one in history.values() for sha in _REVERT.findall(one.body)}


class Search:
    """Looks for commits in a stretch of the default branch's history."""

    def __init__(
        self,
        clone: Clone,
        tips: Sequence[str],
        history: dict[str, Revision],
        amended: Mapping[str, str],
    ) -> None:
        """`tips` are the default branch's, the remote's first. `amended` leads from old to new."""
        self._clone, self._tips, self._history, self._amended = clone, tips, history, amended
        self._side: dict[str, Revision] = {}  # what the default branch lacks, parents first
        self._bases: dict[str, str] = {}  # where each of those left it
        self._files: dict[Change, dict[str, str]] = {}

    def fates(self, commits: Collection[str], others: Collection[str]) -> dict[str, Fate]:
        """`others` are where their branches may have gone on: other branches and the reflog."""
        landed = {sha: sha for sha in commits if sha in self._history}
        if missing := [sha for sha in commits if sha not in landed]:
            self._side = self._clone.revisions({*missing, *others}, self._tips)
            self._bases = self._find_bases()
            landed |= self._under_other_hashes([sha for sha in missing if sha in self._side])
        return {
            sha: self._landed(sha, landed[sha]) if sha in landed else self._not_landed(sha)
            for sha in commits
        }

    def _find_bases(self) -> dict[str, str]:
        """A branch that has merged the default branch in counts from there."""
        bases: dict[str, str] = {}
        for sha, one in self._side.items():
            outside = [parent for parent in one.parents if parent not in self._side]
            if base := outside[-1] if outside else one.parents and bases.get(one.parents[0]):
                bases[sha] = base
        return bases

    def _under_other_hashes(self, commits: list[str]) -> dict[str, str]:
        if not commits:
            return {}
        oldest = min(self._side[sha].time for sha in commits) - _CLOCK_ERROR_SECONDS
        later = [one for one in self._history.values() if one.time >= oldest]
        forms = {sha: self._forms(sha) for sha in commits}
        own = {sha: list(self._changes_holding(some)) for sha, some in forms.items()}
        theirs = [Change(one.sha) for one in later if len(one.parents) < 2]
        self._files = self._clone.changed_files({*theirs, *(c for o in own.values() for c in o)})
        equal, listing = self._equal_patches(own, theirs), self._by_listed_line(later)
        found = {}
        for sha in commits:
            subject = self._side[sha].subject
            known = [form for form in forms[sha] if form in self._history]
            known += [equal[change] for change in own[sha] if change in equal]
            known += [one for form in forms[sha] for one in listing[f"commit {form}"]]
            known += [one for one in listing[f"* {subject}"] if self._overlap(sha, one)]
            if known:
                found[sha] = known[0]
        return found

    def _forms(self, sha: str) -> list[str]:
        """It, and what amending and rebasing have made of it."""
        forms = [sha]
        for form in forms:
            alike = self._by_identity[_identity(one)] if (one := self._side.get(form)) else []
            rewritten = [other for other in alike if other not in forms]
            if rewritten:
                unread = {Change(one) for one in (form, *rewritten)} - self._files.keys()
                self._files |= self._clone.changed_files(unread)
            forms += [other for other in rewritten if self._overlap(form, other)]
            if (new := self._amended.get(form)) and new not in forms:
                forms.append(new)
        return forms

    @cached_property
    def _by_identity(self) -> dict[tuple[str, str], list[str]]:
        found = defaultdict(list)
        for one in (*self._history.values(), *self._side.values()):
            found[_identity(one)].append(one.sha)
        return found

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for one in self._side.values():
            for parent in one.parents:
                found[parent].append(one.sha)
        return found

    def _changes_holding(self, forms: list[str]) -> Iterator[Change]:
        """Their own, then those of their branch up to each commit from them on."""
        onwards = [form for form in forms if form in self._side]
        yield from map(Change, list(onwards))
        seen = set(onwards)
        for sha in onwards:
            if base := self._bases.get(sha):
                yield Change(sha, base)
            onwards += [child for child in self._children[sha] if child not in seen]
            seen.update(self._children[sha])

    def _equal_patches(
        self, own: dict[str, list[Change]], theirs: list[Change]
    ) -> dict[Change, str]:
        """Patches are slow to make, so only changes to the same files are compared."""
        by_files = defaultdict(list)
        for change in theirs:
            by_files[tuple(self._files[change])].append(change)
        alike = {
            change: by_files[tuple(self._files[change])]
            for change in {change for some in own.values() for change in some}
            if self._files[change] and tuple(self._files[change]) in by_files
        }
        patches = self._clone.patch_ids({*alike, *(one for some in alike.values() for one in some)})
        return {
            change: other.sha
            for change, others in alike.items()
            for other in reversed(others)  # so that the oldest stands
            if self._files[change] == self._files[other]
            or (change in patches and patches[change] == patches.get(other))
        }

    def _by_listed_line(self, revisions: list[Revision]) -> dict[str, list[str]]:
        """Git lists a squash's commits by their hashes, and GitHub by their subjects."""
        found = defaultdict(list)
        for one in revisions:
            lines = one.body.split("\n") if len(one.parents) == 1 else []
            if lines and _number_in(one):
                lines.append(f"* {one.subject.rpartition(' (')[0]}")
            for line in lines:
                if line.startswith("commit ") or (line.startswith("* ") and _number_in(one)):
                    found[line].append(one.sha)
        return found

    def _overlap(self, one: str, other: str) -> bool:
        return (
            not self._files.get(Change(one), {})
            .keys()
            .isdisjoint(self._files.get(Change(other), ()))
        )

    def _not_landed(self, sha: str) -> Fate:
        """A shallow clone may lack the very stretch of history that has it."""
        base, own = self._bases.get(sha), self._side.get(sha)
        ends = self._clone.shallow_ends()
        gaps = [self._history[end] for end in ends - {base} if end in self._history]
        if not own or (ends and not base) or any(gap.time >= own.time for gap in gaps):
            return Fate("")
        return Fate(UNMERGED)

    def _landed(self, sha: str, holder: str) -> Fate:
        merge, own = self._merges.get(holder), self._side.get(sha) or self._history[sha]
        number = _number_in(self._history[merge]) if merge else 0
        # A number that the commit's author wrote is more often an issue's.
        if not number and self._history[holder].subject != own.subject:
            number = _number_in(self._history[holder])
        through = list(dict.fromkeys(filter(None, (holder, merge, sha))))
        is_reverted = any(map(self._is_reverted, through))
        for one in through:
            through += self._reverts.get(one, ())
        return Fate(REVERTED if is_reverted else MERGED, number, through)

    def _is_reverted(self, sha: str) -> bool:
        return any(not self._is_reverted(revert) for revert in self._reverts.get(sha, ()))

    @cached_property
    def _reverts(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for one in self._history.values():
            for sha in _REVERT.findall(one.body):
                found[sha].append(one.sha)
        return found

    @cached_property
    def _merges(self) -> dict[str, str | None]:
        """The merge that brought each commit in: the nearest that names a pull request, or any."""
        found: dict[str, str | None] = {}
        waiting: list[tuple[str, str | None]] = [(tip, None) for tip in reversed(self._tips)]
        while waiting:
            sha, merge = waiting.pop()
            while sha in self._history and sha not in found:
                found[sha], one = merge, self._history[sha]
                inner = sha if _number_in(one) or not merge else merge
                waiting += [(parent, inner) for parent in one.parents[1:]]  # the oldest goes first
                sha = one.parents[0] if one.parents else ""
        return found


def _identity(one: Revision) -> tuple[str, str]:
    return one.authorship, one.subject


def _number_in(one: Revision) -> int:
    found = _IN_SUBJECT.search(one.subject) or _IN_BODY.search(one.body)
    return int(next(filter(None, found.groups()))) if found else 0
