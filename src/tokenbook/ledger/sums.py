"""The shapes in which the ledger gives sums of responses."""

from typing import NamedTuple

from tokenbook.model.records import NEVER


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


class SessionSums(NamedTuple):
    """Responses of one session that agree in tariff and role, and that no given cut divides."""

    first_time: int | None
    last_time: int | None
    tariff: int
    first_row: int | None  # in `responses`, where every later arrival gets a higher one
    is_main: int
    smallest_prompt: int
    largest_prompt: int
    input: int
    output: int
    cache_write: int
    cache_read: int
    cache_write_1h: int
    web_searches: int
