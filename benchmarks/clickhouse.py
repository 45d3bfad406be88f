"""ClickHouse's time to load and to query a large team's Parquet files."""

import json
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from operator import itemgetter
from pathlib import Path
from typing import Any

from benchmarks import harness
from benchmarks.harness import Result
from tokenbook.frontends.cli.history.sql import sql_text

ROWS, PEOPLE = 10_000_000, 50
ROUNDS = 3
SHARED_EVERY = 20  # one row in this many is a copy of a response of the person before
_ROWS_OF_PERSON = """
WITH
    {person} > 0 AND number % {shared_every} = 0 AS is_copy,
    toUInt64({person} * {rows} + number - if(is_copy, {rows} - 1, 0)) AS n,
    intDiv(n, 200) AS visit,
    cityHash64(n) AS chance,
    cityHash64(visit) % 40 AS place
SELECT
    concat('msg_01', substring(hex(sipHash128(n)), 1, 22)) AS response_id, 'claude' AS source,
    'dev-{person}' AS machine,
    toDateTime64('2026-01-01', 3, 'UTC') + intDiv(n % {rows} * 31536000, {rows}) AS time,
    toString(reinterpretAsUUID(sipHash128(visit))) AS session,
    concat('/work/repo-', toString(place)) AS project,
    concat('branch-', toString(visit % 500)) AS branch,
    if(chance % 4 = 0, 'Explore', 'main') AS agent,
    ['claude-sonnet-4-6', 'claude-opus-4-6', 'claude-haiku-4-5'][visit % 3 + 1] AS model,
    'standard' AS speed, NULL AS geo, NULL AS skill, NULL AS plugin, NULL AS mcp,
    '2.1.358' AS client_version,
    chance % 50 AS input_tokens, chance % 1999 AS output_tokens,
    chance % 4999 AS cache_write_tokens, chance % 150001 AS cache_read_tokens,
    0 AS cache_write_1h_tokens, 0 AS web_searches, chance % 10 > 0 AS finished,
    if(is_copy, 3, 1) AS copy_rank,
    (3 * input_tokens + 15 * output_tokens + 3.75 * cache_write_tokens + 0.3 * cache_read_tokens)
        / 1e6 AS cost_usd,
    NULL AS logged_cost_usd, NULL AS provider, machine AS person, NULL AS `group`,
    concat('acme/repo-', toString(place)) AS repo, concat(repo, '#', toString(visit % 500)) AS pr,
    if(is_copy, 2, 0) AS place_rank, hex(cityHash64(machine)) AS origin,
    toDateTime64('2027-01-01', 3, 'UTC') AS written_at,
    concat('req_01', substring(hex(sipHash128(n + 1)), 1, 22)) AS alias
FROM numbers({rows})
"""


def measure(scripts: Path, rows: int = ROWS) -> Iterator[Result]:
    """In a process of its own, since the engine's memory would hide that of later suites."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield from pool.submit(_results, rows).result()


def _results(rows: int) -> list[Result]:
    from chdb.session import Session

    folder, each = harness.WORK / "clickhouse", rows // PEOPLE
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    responses = rows - (PEOPLE - 1) * each // SHARED_EVERY
    with chdir(folder), Session(str(folder / "database")) as engine:
        engine.query(sql_text("clickhouse"))
        _write_files(engine, each)
        loading, _ = _timed(engine, sql_text("clickhouse-load"))
        results = [Result("ClickHouse load, s", loading, None, f"{rows:,} rows")]
        engine.query("CREATE TABLE plain ENGINE = MergeTree ORDER BY () AS SELECT * FROM responses")
        for name in ("by-person", "by-repo", "by-week"):
            ours = sql_text(name)
            pairs = [
                (_timed(engine, ours), _timed(engine, ours.replace("FROM responses", "FROM plain")))
                for _ in range(ROUNDS)
            ]
            (seconds, answer), (plain, _) = (
                min(runs, key=itemgetter(0)) for runs in zip(*pairs, strict=True)
            )
            if (found := sum(int(row["responses"]) for row in answer)) != responses:
                raise SystemExit(f"{name} counts {found:,} of {responses:,} responses")
            detail = f"{responses:,} responses: {seconds:.3f} s against {plain:.3f} s"
            results.append(Result(f"ClickHouse {name} / a plain table", seconds / plain, 2, detail))
    shutil.rmtree(folder)
    return results


def _write_files(engine: Any, rows: int) -> None:
    """With the columns and types that tokenbook writes."""
    import pyarrow.parquet

    from tokenbook.actions.parquet import ROWS_PER_GROUP, SCHEMA

    for person in range(PEOPLE):
        query = _ROWS_OF_PERSON.format(person=person, rows=rows, shared_every=SHARED_EVERY)
        table = engine.query(query, "ArrowTable").cast(SCHEMA)
        pyarrow.parquet.write_table(
            table, f"dev-{person}.parquet", ROWS_PER_GROUP, compression="zstd"
        )


def _timed(engine: Any, query: str) -> tuple[float, list[Any]]:
    started = time.perf_counter()
    answer = engine.query(query, "JSONEachRow").bytes()
    return time.perf_counter() - started, [json.loads(line) for line in answer.splitlines()]
