"""Short forms of paths and ids, for tables and sentences."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise, takewhile
from operator import eq

from tokenbook.core.paths import path_parts

SHORT_ID = 8
# The start of an id may be the same for many: a prompt's number, a word, or a time.
_TELLING_START = r"""(\d+@)?(
    ses_\w{12}                                      # a word, then a time and a counter
  | ([a-z]+_)?( [\da-f]{8}-[\da-f]{4}(?=-7)         # a version 7 UUID's time, to the millisecond
              | \d{13}
              | .{0,8} )
)"""


def short_id(whole: str) -> str:
    """Enough of it that another id, even a later one, is unlikely to start the same."""
    start = re.match(_TELLING_START, whole, re.VERBOSE)
    return whole[: max(SHORT_ID, start.end() if start else 0)]


def short_ids(ids: set[str]) -> dict[str, str]:
    """Prefixes that can be typed back: each is as long as tells it from the others."""
    short = {one: short_id(one) for one in ids}
    for pair in pairwise(sorted(ids)):
        if pair[1].startswith(short[pair[0]]) or pair[0].startswith(short[pair[1]]):
            length = 1 + sum(1 for _ in takewhile(bool, map(eq, *pair)))
            short.update({one: max(short[one], one[:length]) for one in pair})
    return short


def short_names(projects: Iterable[str]) -> dict[str, str]:
    """For each path, the fewest trailing names that tell it from the others."""
    names: dict[str, str] = {}
    unnamed = {project: path_parts(project) for project in projects}
    depth = 1
    while unnamed:
        sharing: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for project, parts in unnamed.items():
            sharing[parts[-depth:]].append(project)
        for ending, paths in sharing.items():
            if len(paths) == 1 or len(ending) < depth:
                for path in paths:
                    names[path] = "/".join(ending) if len(ending) == depth else path
                    del unnamed[path]
        depth += 1
    return names
