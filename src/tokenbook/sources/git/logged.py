"""The commits that a shell command made, as its text and its output tell."""

import re

from msgspec.structs import replace

from tokenbook.model.records import UNNAMED_COMMIT, Commit

# What a command's text says: it has nothing to do with git, it may commit, or it does.
NO_COMMIT, MAY_COMMIT, COMMITS, AMENDS = range(4)

_COMMITS = re.compile(r"""\bgit(?: +-[Cc] +(?:"[^"]*"|\S+))* +commit(?![\w-])([^;&|\n]*)""")
# Git's own line, `[fix 1a2b3c4] Subject`, in text that may be escaped as JSON once or twice.
_SUMMARY = re.compile(
    rb"""(?:^|\\n|")\[(detached HEAD|[^\s\]\\"]{1,250})"""
    rb"""(?: \([^)\n]{1,40}\))? ([0-9a-f]{7,64})\] """,
    re.MULTILINE,
)
_FAILED_OR_RUNNING = re.compile(
    rb"nothing (?:added )?to commit|no changes added to commit|fatal: "
    rb"|(?:Process|Script) running|[Ee]xit(?:ed with |_| )code\W{1,4}[1-9]"
)


def intent_of(command: object) -> int:
    """A log that does not give the command leaves it to the output."""
    if not isinstance(command, str):
        return MAY_COMMIT
    if "git" not in command and "commit" not in command:
        return NO_COMMIT
    if not (found := _COMMITS.search(command)) or "--dry-run" in found[1]:
        return MAY_COMMIT
    return AMENDS if "--amend" in found[1] else COMMITS


def commits_in(output: bytes | memoryview, intent: int, at: Commit) -> list[Commit]:
    """`at` has the session, the time and the place. A quiet commit prints no hash."""
    named = [
        (sha.decode(), name.decode(errors="replace")) for name, sha in _SUMMARY.findall(output)
    ]
    if not named and intent >= COMMITS and not _FAILED_OR_RUNNING.search(output):
        named = [(UNNAMED_COMMIT, at.branch)]
    is_amend = intent == AMENDS and len(named) == 1
    return [
        Commit(at.session, at.time, sha, at.cwd, branch.removeprefix("detached "), is_amend)
        for sha, branch in named
    ]


def with_named(found: list[Commit], at: Commit, sha: str, is_amend: bool) -> list[Commit]:
    """With a commit that the agent itself names, which the output may show too."""
    if not re.fullmatch("[0-9a-f]{7,64}", sha):
        return found
    same = [one for one in found if one.sha[:7] in (sha[:7], UNNAMED_COMMIT)]
    named = same[0] if same else at
    others = [one for one in found if one not in same]
    return [*others, replace(named, sha=sha, is_amend=is_amend or named.is_amend)]
