"""What status lines leave behind: context-stats' state files, and our own readings."""

import os
from collections import Counter
from typing import Annotated

import msgspec

from tokenbook.core import pace
from tokenbook.core.text import encodable
from tokenbook.model.bounds import Total
from tokenbook.model.records import LOGGED, NEARBY, Checkout, Problem, PullRequest, Reading, Sample
from tokenbook.sources.decoding import DECODE_ERRORS
from tokenbook.sources.registry import STATE_FILES as STATE_FILES
from tokenbook.sources.registry import STATE_PREFIX, STATE_SUFFIX
from tokenbook.statusline import state
from tokenbook.statusline.payload import LONGEST_CACHE_SECONDS, MAX_COST_USD

_NO_ID = "statusline"
_MAX_NUMBER = 10**14  # above any that the status line writes, and within a date's range


def parse_state_file(path: str, data: bytes) -> tuple[list[Sample], list[Problem]]:
    named = encodable(os.path.basename(path)[len(STATE_PREFIX) : -len(STATE_SUFFIX)].lstrip("."))
    samples, problems = [], []
    in_second: Counter[int] = Counter()
    for number, line in enumerate(state.whole_lines(data), 1):
        row = state.parse_row(line)
        if row is None:
            if line.strip():
                problems.append(Problem(number, "not a row of a state file"))
        elif context := state.used(row):  # the zeros after a compaction are no request
            in_second[row[state.TIME]] += 1
            samples.append(
                Sample(
                    session=named or row[state.SESSION] or _NO_ID,
                    time=1000 * row[state.TIME],
                    nth=in_second[row[state.TIME]],
                    context=context,
                    input=row[state.INPUT],
                    output=row[state.OUTPUT],
                    cache_write=row[state.CACHE_WRITE],
                    cache_read=row[state.CACHE_READ],
                    cost_usd=row[state.COST] if (row[state.COST] or 0) < MAX_COST_USD else None,
                    lines_added=row[state.LINES_ADDED],
                    lines_removed=row[state.LINES_REMOVED],
                    model=row[state.MODEL] or "",
                    cwd=row[state.PROJECT] or "",
                    window=row[state.WINDOW] or None,
                    api_ms=row[state.API_MS] or None,
                )
            )
    return samples, problems


def plausible_reading(one: Reading) -> Reading:
    """Without the values that cannot be true, which an older status line let through."""
    now = one.time / 1000
    plausible: dict[str, float | None] = {
        "cache_expires_at": pace.plausible_end(one.cache_expires_at, LONGEST_CACHE_SECONDS, now),
        "cost_usd": one.cost_usd if (one.cost_usd or 0) < MAX_COST_USD else None,
    }
    for limit in pace.LIMIT_SECONDS:
        percent, resets = f"{limit}_percent", f"{limit}_resets_at"
        plausible[percent] = pace.plausible_percentage(getattr(one, percent))
        plausible[resets] = pace.plausible_reset(limit, getattr(one, resets), now)
    return msgspec.structs.replace(one, **plausible)


def parse_readings(data: bytes) -> list[Reading]:
    """A line can only be damaged by a crash, and the next reading repeats its counters."""
    readings = []
    for line in data.splitlines():
        try:
            given = msgspec.json.decode(line, type=dict[str, object])
            values = [given.get(name) for name in Reading.__struct_fields__]
            if all(0 <= one < _MAX_NUMBER for one in values if isinstance(one, int | float)):
                readings.append(plausible_reading(msgspec.convert(values, Reading)))
        except DECODE_ERRORS:
            continue
    return readings


class _Whereabouts(msgspec.Struct):
    session: str
    time: Annotated[int, msgspec.Meta(ge=0, lt=_MAX_NUMBER)]
    cwd: str
    directory: str
    repo: str
    pr_repo: str = ""
    pr: Total = 0
    branch: str = ""


def parse_repositories(data: bytes) -> tuple[list[Checkout], list[PullRequest]]:
    """What readings say of repos and pull requests, once each. A link may lack its branch."""
    checkouts: set[Checkout] = set()
    links: dict[tuple[str, str, int], PullRequest] = {}
    for line in data.splitlines():
        try:
            one = msgspec.json.decode(line, type=_Whereabouts)
        except DECODE_ERRORS:
            continue
        if one.repo:
            rank = LOGGED if one.directory == one.cwd else NEARBY
            checkouts.add(Checkout(one.session, one.directory, rank, one.repo))
        if one.pr and (key := (one.session, one.pr_repo, one.pr)) not in links:
            links[key] = PullRequest(*key, one.time, one.directory, one.branch)
    return sorted(checkouts), list(links.values())
