"""Reports on 1 GB of transcripts, against ccusage and aiburn."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpora, harness
from benchmarks.harness import Command, Result, race, ratio

FIRST_ROUNDS, LATER_ROUNDS = 5, 9


def measure(scripts: Path) -> Iterator[Result]:
    large, small = corpora.of_size(1000), corpora.of_size(100)
    first, first_small = first_daily(scripts, large), first_daily(scripts, small)
    ccusage, aiburn = harness.ccusage(large), harness.aiburn(large)
    race([ccusage, aiburn, first_small, first], FIRST_ROUNDS)
    _check_every_day(first.stdout, large)
    yield ratio("First daily / ccusage", first, ccusage, 1.0)
    yield ratio("First daily / aiburn", first, aiburn, None)
    yield Result("Peak memory, MB", first.peak_mb, 120, f"ccusage {ccusage.peak_mb:.0f} MB")
    tenth = f"{first_small.peak_mb:.0f} MB at 100 MB"
    yield Result("Peak memory / at a tenth", first.peak_mb / first_small.peak_mb, 1.5, tenth)
    yield _size("Ledger, % of transcripts", first.env, 4)
    env = corpora.copy_ledger(corpora.in_use(scripts, large), "growing")
    yield _size("The same, with readings", env, None)

    with corpora.growing(large) as grow:
        ccusage = harness.ccusage(large)
        as_json = Command(first.args, env, grow)
        as_table = Command([scripts / "tokenbook", "daily"], env, grow)
        race([ccusage, as_table, as_json], LATER_ROUNDS)
    counted = json.loads(as_json.stdout)["totals"]["responses"]
    if counted != corpora.truth(large)["total"]["responses"] + 2 * (LATER_ROUNDS + 1):
        raise SystemExit("the later report missed new responses")
    yield ratio("Later daily --json / ccusage", as_json, ccusage, 0.07)
    yield ratio("Later daily / ccusage", as_table, ccusage, 0.07)


def first_daily(scripts: Path, claude_dir: Path) -> Command:
    """As a new user runs it: with no ledger, and so with no readings yet."""
    env = harness.environment(claude_dir, "first")
    args = [scripts / "tokenbook", "daily", "--json"]
    return Command(args, env, lambda: shutil.rmtree(env["TOKENBOOK_HOME"], ignore_errors=True))


def _check_every_day(report: bytes, claude_dir: Path) -> None:
    kinds = ("input", "output", "cache_write", "cache_read")
    ours = {
        row["day"]: [row["responses"], *(row[f"{kind}_tokens"] for kind in kinds)]
        for row in json.loads(report)["rows"]
    }
    days = corpora.truth(claude_dir)["days"]
    if ours != {day: [sums[key] for key in ("responses", *kinds)] for day, sums in days.items()}:
        raise SystemExit("the report differs from the corpus's truth")


def _size(name: str, env: dict[str, str], target: float | None) -> Result:
    size = sum(file.stat().st_size for file in Path(env["TOKENBOOK_HOME"]).iterdir())
    written = corpora.truth(Path(env["CLAUDE_CONFIG_DIR"]))["corpus"]["bytes"]
    return Result(name, 100 * size / written, target, f"{size / 1e6:.1f} MB")
