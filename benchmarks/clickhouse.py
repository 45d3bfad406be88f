"""ClickHouse's time to load and to query a large team's Parquet files. It has no target."""

import json
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks import harness
from benchmarks.harness import Result

ROWS, PEOPLE = 10_000_000, 50
SHARED_EVERY = 20  # one row in this many is a copy of a response of the person before
SQL = harness.CHECKOUT / "src" / "tokenbook" / "sql"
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
    toDateTime64('2027-01-01', 3, 'UTC') AS written_at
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
        engine.query(_sql("clickhouse"))
        _write_files(engine, each)
        results = [_timed(engine, "clickhouse-load", "load", f"{rows:,} rows")[0]]
        for name in ("by-person", "by-repo", "by-week"):
            result, answer = _timed(
                engine, name, name.replace("-", " "), f"{responses:,} responses"
            )
            if (found := sum(int(row["responses"]) for row in answer)) != responses:
                raise SystemExit(f"{name} counts {found:,} of {responses:,} responses")
            results.append(result)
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


def _timed(engine: Any, name: str, title: str, detail: str) -> tuple[Result, list[Any]]:
    started, cpu_started = time.perf_counter(), time.process_time()
    answer = engine.query(_sql(name), "JSONEachRow").bytes()
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    result = Result(
        f"ClickHouse {title}, s", seconds, None, f"{detail}, {cpu_seconds:.1f} s of CPU"
    )
    return result, [json.loads(line) for line in answer.splitlines()]


def _sql(name: str) -> str:
    return (SQL / f"{name}.sql").read_text(encoding="utf-8")
