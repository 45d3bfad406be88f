"""The one rule for a response that is seen more than once.

Each part takes a minimum or a maximum of values, so neither the order of reading nor reading a
copy again changes the result.
"""

from typing import Any

from msgspec.structs import astuple, replace

from tokenbook.model.events import completed, is_event
from tokenbook.model.records import Labels, Response, Setting


def settle(a: Response, b: Response) -> Response:
    """Two copies of one response as one. Counts, ownership and place are settled apart.

    `finished` goes with the counts. Taken from another copy, it would make an estimate look final
    to the next comparison. The ids go with the place, since replays and forks rewrite them.
    """
    if is_event(a.setting) != is_event(b.setting):
        return completed(b, a) if is_event(a.setting) else completed(a, b)
    counted, placed = _fuller(a, b), _nearer_original(a, b)
    times = [time for time in (a.usage.time, b.usage.time) if time is not None]
    setting = Setting(
        counted.setting.tariff,
        min(a.setting.claim, b.setting.claim),
        placed.setting.place,
        Labels(*map(max, astuple(a.setting.labels), astuple(b.setting.labels))),
        counted.setting.parser,
        counted.setting.origin,
    )
    usage = replace(
        counted.usage,
        time=min(times, default=None),
        line=placed.usage.line,
        inputs=placed.usage.inputs,
        request_id=placed.usage.request_id,
        prompt_id=placed.usage.prompt_id,
    )
    return Response(setting, usage)


def _fuller(a: Response, b: Response) -> Response:
    if a.setting.parser != b.setting.parser and a.setting.origin == b.setting.origin:
        # A newer parser corrects its predecessor's reading of the same file, even downwards.
        return a if a.setting.parser > b.setting.parser else b
    return max(a, b, key=_fullness)


def _fullness(response: Response) -> tuple[Any, ...]:
    usage, setting = response.usage, response.setting
    counts = (usage.output, usage.input, usage.cache_write, usage.cache_read)
    details: tuple[int, ...] = (
        usage.cache_write_1h,
        usage.web_searches,
        usage.context,
        usage.logged_nanousd,
    )
    details += (usage.thinking,)
    total = sum(counts)
    # A proxy's first line may hold a larger estimate, and a fork zeroes the counts of a copy.
    is_final = bool(usage.finished and total)
    source = (setting.parser, setting.origin)
    return (is_final, total, counts, details, usage.finished, setting.tariff, source)


def _nearer_original(a: Response, b: Response) -> Response:
    return min(a, b, key=_distance)


def _distance(response: Response) -> tuple[Any, ...]:
    place, usage = response.setting.place, response.usage
    carried = (place.thread, usage.inputs, usage.request_id, usage.prompt_id)
    return (place.rank, place.file_start, -place.parser, usage.line, carried)
