"""Runs the shipped SQL files on the real engines."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from importlib.util import find_spec
from pathlib import Path

import duckdb
import pytest

from tokenbook.frontends.cli.history.sql import sql_text

# In a process of its own, since the engine's threads and signal handlers outlive a session.
_CLICKHOUSE = """
import json, os, sys
from chdb.session import Session
with Session() as engine:
    for folder, sql in json.load(sys.stdin):
        os.chdir(folder)
        rows = engine.query(sql, "JSONEachRow").bytes().splitlines()
        print(json.dumps([json.loads(row) for row in rows]))
"""


def skip_without_clickhouse():
    if not find_spec("chdb") and not os.environ.get("CI"):
        pytest.skip("needs chdb, which has no build for Python 3.15")


def shipped(name):
    return sql_text(name)


def clickhouse_steps(steps):
    """The rows that each step gives. A step is a folder to run in, and SQL."""
    skip_without_clickhouse()
    done = subprocess.run(
        [sys.executable, "-c", _CLICKHOUSE],
        input=json.dumps(steps, default=str),
        capture_output=True,
        text=True,
        timeout=150,
    )
    assert not done.returncode, done.stderr
    return list(map(json.loads, done.stdout.splitlines()))


def in_clickhouse(files, *queries):
    """Loads the files one by one. The answers must be the same before and after merges."""
    with tempfile.TemporaryDirectory() as top:
        steps = [(top, shipped("clickhouse")), (top, "SYSTEM STOP MERGES copies")]
        for number, file in enumerate(files):
            (folder := Path(top, str(number))).mkdir()
            shutil.copy(file, folder)
            load = shipped("clickhouse-load")  # settling is slow, and only the last one counts
            steps.append((folder, load if number == len(files) - 1 else load.split(";")[0]))
        merge = ("SYSTEM START MERGES copies", "OPTIMIZE TABLE copies FINAL", shipped("clickhouse"))
        answers = clickhouse_steps(steps + [(top, sql) for sql in (*queries, *merge, *queries)])
    before, after = answers[len(steps) :][: len(queries)], answers[-len(queries) :]
    assert before == after
    return before


def in_duckdb(files, *queries):
    with tempfile.TemporaryDirectory() as folder, chdir(folder), duckdb.connect() as engine:
        for number, file in enumerate(files):
            shutil.copy(file, f"{number:02}.parquet")
        engine.execute("SET TimeZone = 'Pacific/Auckland'")  # the user's zone must not matter
        engine.execute(shipped("duckdb"))
        answers = [_rows(engine.execute(query)) for query in queries]
    return json.loads(json.dumps(answers, default=str))


def _rows(cursor):
    names = [name for name, *_ in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
