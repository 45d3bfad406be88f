"""Reports on 1 GB of transcripts, against ccusage and aiburn."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Command, Result, race, ratio

ROUNDS = 9


def measure(scripts: Path) -> Iterator[Result]:
    large, small = harness.corpus(1000), harness.corpus(100)
    first, first_small = first_daily(scripts, large), first_daily(scripts, small)
    ccusage, aiburn = harness.ccusage(large), harness.aiburn(large)
    race([ccusage, aiburn, first_small, first], ROUNDS)
    _check_every_day(first.stdout, large)
    yield ratio("First daily / ccusage", first, ccusage, 1.0)
    yield ratio("First daily / aiburn", first, aiburn, None)
    yield Result("Peak memory, MB", first.peak_mb, 120, f"ccusage {ccusage.peak_mb:.0f} MB")
    tenth = f"{first_small.peak_mb:.0f} MB at 100 MB"
    yield Result("Peak memory / at a tenth", first.peak_mb / first_small.peak_mb, 1.5, tenth)
    size = sum(file.stat().st_size for file in Path(first.env["TOKENBOOK_HOME"]).iterdir())
    share = 100 * size / harness.truth(large)["corpus"]["bytes"]
    yield Result("Ledger, % of transcripts", share, 4, f"{size / 1e6:.1f} MB")

    with _growing(large) as grow:
        ccusage = harness.ccusage(large)
        as_json = Command(first.args, first.env, grow)
        as_table = Command([scripts / "tokenbook", "daily"], first.env, grow)
        race([ccusage, as_table, as_json], ROUNDS)
    counted = json.loads(as_json.stdout)["totals"]["responses"]
    if counted != harness.truth(large)["total"]["responses"] + 2 * (ROUNDS + 1):
        raise SystemExit("the later report missed new responses")
    yield ratio("Later daily --json / ccusage", as_json, ccusage, 0.1)
    yield ratio("Later daily / ccusage", as_table, ccusage, 0.1)


def first_daily(scripts: Path, claude_dir: Path) -> Command:
    env = harness.environment(claude_dir)
    args = [scripts / "tokenbook", "daily", "--json"]
    return Command(args, env, lambda: shutil.rmtree(env["TOKENBOOK_HOME"], ignore_errors=True))


def _check_every_day(report: bytes, claude_dir: Path) -> None:
    kinds = ("input", "output", "cache_write", "cache_read")
    ours = {
        row["day"]: [row["responses"], *(row[f"{kind}_tokens"] for kind in kinds)]
        for row in json.loads(report)["rows"]
    }
    days = harness.truth(claude_dir)["days"]
    if ours != {day: [sums[key] for key in ("responses", *kinds)] for day, sums in days.items()}:
        raise SystemExit("the report differs from the corpus's truth")


@contextmanager
def _growing(claude_dir: Path) -> Iterator:
    """A function that adds a response to the 100 MB session. The file is cut back afterwards."""
    path = claude_dir / harness.truth(claude_dir)["large_session"]
    size = path.stat().st_size

    def grow() -> None:
        usage = {"input_tokens": 3, "output_tokens": 200}
        message = {"id": f"msg_{os.urandom(8).hex()}", "model": "claude-opus-4-6", "usage": usage}
        line = {"type": "assistant", "timestamp": "2026-12-25T17:00:00Z", "message": message}
        with path.open("a") as file:
            print(json.dumps(line), file=file)

    try:
        yield grow
    finally:
        os.truncate(path, size)
