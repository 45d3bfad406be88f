"""Path patterns, as in Claude Code's settings and in groups: `*`, `?`, `[ab]`, `{a,b}` and `**`."""

import re
from fnmatch import fnmatchcase

from tokenbook.core.paths import path_parts

_CHOICE = re.compile(r"\{([^{},]*,[^{}]*)\}")
_MOST_CHOICES = 1000  # their number doubles with each pair of braces


def matches(path: str, pattern: str) -> bool:
    """Whether the pattern describes the whole of an absolute path."""
    waiting = [pattern]
    for _ in range(_MOST_CHOICES):
        if not waiting:
            break
        if choice := _CHOICE.search(one := waiting.pop()):
            before, after = one[: choice.start()], one[choice.end() :]
            waiting += [before + option + after for option in choice[1].split(",")]
        elif _names_match(path_parts(path), path_parts(one)):
            return True
    return False


def _names_match(names: tuple[str, ...], patterns: tuple[str, ...]) -> bool:
    reached = {0}  # how many names the patterns so far can have used up
    for pattern in patterns:
        if pattern == "**" and reached:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and fnmatchcase(names[n], pattern)}
    return len(names) in reached
