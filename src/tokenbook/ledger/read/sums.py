"""Adds up responses in SQL, and the shapes in which the sums come."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cache, cached_property, partial
from operator import add
from typing import Any, NamedTuple

from tokenbook.ledger.db.database import JSON_LIST, json_list
from tokenbook.ledger.read.parts import PartsReader
from tokenbook.model.records import ADVISOR, DECLINED, MAIN_THREAD, NEVER, REPLY

# No sum has responses both up to and after a pull request's link, a commit, or an end of a tag.
# A team has thousands of those, which is too many to ask for a span between each two.
AT_LINKS = "links"
_LINK_TIMES = """
    SELECT time FROM pull_requests WHERE time UNION SELECT time FROM commits WHERE time
    UNION SELECT since - 1 FROM tags WHERE until UNION SELECT until FROM tags WHERE until ORDER BY 1
"""
_FEW_THREADS = 200  # up to here, reading their responses beats reading a time range
_SPLITS = {"thread": "0", "labels": "0", "prompt_id": "''"}  # each with its value when not split
_PROMPT = "input + cache_write + cache_read"
_TOKENS = (
    "sum(input), sum(output), sum(cache_write), sum(cache_read), sum(cache_write_1h),"
    " sum(web_searches)"
)


class Span(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: int = 0
    end: int = NEVER


class Sums(NamedTuple):
    """Responses that agree in root, tariff, side of a threshold, and in what was asked for."""

    root: int
    tariff: int
    over_threshold: int
    thread: int
    labels: int
    prompt_id: str
    time: int | None  # the start of the span that they lie in
    first_time: int | None  # like `last_time`, known only when grouping by thread
    last_time: int | None
    responses: int
    finished: int
    input: int
    output: int
    cache_write: int
    cache_read: int
    cache_write_1h: int
    web_searches: int
    logged_nanousd: float = 0

    def after(self, earlier: "Sums | None", time: int) -> "Sums":
        """Added to the sums of the same thread on earlier days, in a span that starts at `time`."""
        if earlier is None:
            return Sums._make((*self[:_TIME], time, *self[_TIME + 1 :]))
        counts = map(add, earlier[_COUNTS:], self[_COUNTS:])
        return Sums._make((*self[:_TIME], time, earlier.first_time, self.last_time, *counts))


_TIME, _COUNTS = map(Sums._fields.index, ("time", "responses"))


class SessionSums(NamedTuple):
    """Responses of one session that agree in tariff and role, and that no given cut divides."""

    first_time: int | None
    last_time: int | None
    tariff: int
    is_main: int
    smallest_prompt: int
    largest_prompt: int
    input: int
    output: int
    cache_write: int
    cache_read: int
    cache_write_1h: int
    web_searches: int


class SumsReader(PartsReader):
    def first_time(self, span: Span, threads: Collection[int] | None) -> int | None:
        """A time in `span` that no response of `threads` precedes; None if they have none in it."""
        values: list[Any] = []
        if threads is not None and len(threads) <= _FEW_THREADS:
            select = f"min(+time) FROM {{}} AND thread IN {JSON_LIST} AND +time >= ? AND +time < ?"
            values.append(json_list(threads))
        else:
            select = "(SELECT min(time) FROM {} AND tariff = tariffs.id AND time >= ? AND time < ?)"
            select += " FROM tariffs"
        # Each part narrows the search. The settled ones come first, so few copies are passed over.
        first = span.end
        for part in self._parts:
            times = self._db.execute(f"SELECT {select.format(part)}", [*values, span.start, first])
            first = min([first, *(time for (time,) in times if time is not None)])
        return first if first < span.end else None

    def sums(
        self,
        span: Span | None,
        tariffs: Collection[int],
        *,
        threshold: int | None = None,
        threads: Collection[int] | None = None,
        split: Collection[str] = (),
        labelled_roots: Collection[int] = (),
    ) -> Iterator[Sums]:
        """Add up the responses in `span`, or with None those that have no time.

        `split` names the columns of `_SPLITS` that sums must not mix, and perhaps `AT_LINKS`.
        Sums of `labelled_roots` never mix labels.
        """
        is_over = f"{_PROMPT} > {threshold:d}" if threshold else ""
        time, links = str(span.start) if span else "NULL", ""
        if span and AT_LINKS in split:
            time, links = "min(time)", self._links_before
        few = threads is not None and len(threads) <= _FEW_THREADS
        # A plus sign keeps SQLite from using the index on that column.
        conditions = [f"{'+' if few else ''}tariff IN {JSON_LIST}"]
        values: list[Any] = [json_list(tariffs)]
        conditions.append("time >= ? AND time < ?" if span else "time IS NULL")
        values += span or ()
        if threads is not None:
            conditions.append(f"{'' if few else '+'}thread IN {JSON_LIST}")
            values.append(json_list(threads))
        for part in self._parts:
            own = {*split, "labels"} if part.root in labelled_roots else split
            keys = ["tariff", is_over, *(column for column in _SPLITS if column in own), links]
            shown = [column if column in own else empty for column, empty in _SPLITS.items()]
            rows = self._db.execute(
                f"SELECT {part.root}, tariff, {is_over or 0}, {', '.join(shown)}, {time},"
                f" {'min(time), max(time)' if 'thread' in split else 'NULL, NULL'},"
                f" count(*), sum(finished), {_TOKENS}, total(logged_nanousd)"
                f" FROM {part} AND {' AND '.join(conditions)}"
                f" GROUP BY {', '.join(filter(None, keys))}",
                values,
            )
            yield from map(Sums._make, rows)

    @cached_property
    def _links_before(self) -> str:
        """SQL for how many links precede a response. All views of a snapshot share the function."""
        rows = self._db.execute(_LINK_TIMES)
        self._db.create_function("links_before", 1, partial(bisect_left, [one for (one,) in rows]))
        return "links_before(time)"

    def session_sums(
        self, session: str, times: Collection[int], prompts: Collection[int]
    ) -> list[SessionSums]:
        """No sum has responses both up to and beyond one of these times or prompt sizes."""
        is_main = f"agent = '{MAIN_THREAD}' AND kind IN ('{REPLY}', '{ADVISOR}', '{DECLINED}')"
        values: list[Any] = [session]
        keys = ["tariff", is_main, "time IS NULL"]
        for value, cuts in (("time", times), (_PROMPT, prompts)):
            if cuts:
                keys.append(_position(value, len(values) + 1, len(values) + 1 + len(cuts)))
                values += sorted(cuts)
        found: list[SessionSums] = []
        for part in self._joined:
            rows = self._db.execute(
                f"SELECT min(time), max(time), tariff,"
                f" {is_main}, min({_PROMPT}), max({_PROMPT}), {_TOKENS} FROM threads"
                f" CROSS JOIN {part} AND thread = threads.id AND session = ?1"
                f" GROUP BY {', '.join(keys)}",
                values,
            )
            found += map(SessionSums._make, rows)
        return found

    def has_undated(self) -> bool:
        undated = "tariff IN (SELECT id FROM tariffs) AND time IS NULL LIMIT 1"
        queries = (f"SELECT 1 FROM {part} AND {undated}" for part in self._parts)
        return any(self._db.execute(query).fetchall() for query in queries)

    def count(self, threads: Collection[int] | None = None) -> int:
        # Naming every tariff lets SQLite count one root's part of the index, and not all of it.
        among, values = (
            (" AND tariff IN (SELECT id FROM tariffs)", ())
            if threads is None
            else (f" AND thread IN {JSON_LIST}", (json_list(threads),))
        )
        queries = (f"SELECT count(*) FROM {part}{among}" for part in self._parts)
        return sum(self._db.execute(query, values).fetchone()[0] for query in queries)

    def quarter_hours(
        self, span: Span, threads: Collection[int] | None
    ) -> Iterator[tuple[int, int]]:
        """The start of each quarter of an hour that has responses, and how many."""
        among = "" if threads is None else f"AND +thread IN {JSON_LIST}"
        for part in self._parts:
            yield from self._db.execute(
                f"SELECT time / 900000 * 900000, count(*) FROM {part} AND time >= ? AND time < ?"
                f" AND tariff IN (SELECT id FROM tariffs) {among} GROUP BY 1",
                (*span, *([] if threads is None else [json_list(threads)])),
            )


@cache
def _position(value: str, first: int, end: int) -> str:
    """SQL that finds, by halving, where a value lies among the sorted parameters in this range."""
    if first == end:
        return str(first)
    half = (first + end) // 2
    upper, lower = _position(value, half + 1, end), _position(value, first, half)
    return f"CASE WHEN {value} > ?{half} THEN {upper} ELSE {lower} END"
