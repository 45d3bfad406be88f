"""The first sync of 1 GB against aiburn and against a tenth of it, and the ledger's size."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpora, harness
from benchmarks.harness import Result, race, ratio
from benchmarks.reports import check_every_day, first_daily

ROUNDS = 5


def measure(scripts: Path) -> Iterator[Result]:
    large, small = corpora.of_size(corpora.MEGABYTES), corpora.of_size(corpora.MEGABYTES // 10)
    first, first_small = first_daily(scripts, large), first_daily(scripts, small)
    aiburn = harness.aiburn(large)
    race([aiburn, first_small, first], ROUNDS)
    check_every_day(first.stdout, large)
    yield ratio("First daily / aiburn", first, aiburn, None)
    yield ratio("First daily / at a tenth", first, first_small, 11)
    tenth = f"{first_small.peak_mb:.0f} MB at a tenth"
    yield Result("Peak memory / at a tenth", first.peak_mb / first_small.peak_mb, 1.5, tenth)
    yield _size("Ledger, % of transcripts", first.env, 4)
    yield _size("Ledger with readings, %", corpora.in_use(scripts, large), None)


def _size(name: str, env: dict[str, str], target: float | None) -> Result:
    size = sum(file.stat().st_size for file in Path(env["TOKENBOOK_HOME"]).iterdir())
    written = corpora.truth(Path(env["CLAUDE_CONFIG_DIR"]))["corpus"]["bytes"]
    return Result(name, 100 * size / written, target, f"{size / 1e6:.1f} MB")
