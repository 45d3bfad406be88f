"""Reports on 1 GB of transcripts, as a share of ccusage's `daily`: the first, and later ones."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpora, harness
from benchmarks.harness import Command, Result, race, ratio

FIRST_ROUNDS, LATER_ROUNDS = 3, 5
PEAK_MB = 120
_WHOLE = ("--since", "2020-01-01")
# Each runs after one new response. With its words, and its target.
LATER = {
    "daily": (("daily",), 0.07),
    "daily --json": (("daily", "--json"), 0.07),
    "tokenbook": ((), 0.15),
    "context, whole history": (("context", *_WHOLE), 0.3),
    "advise, whole history": (("advise", *_WHOLE), 0.3),
    "report, whole history": (("report", *_WHOLE, "-o", "report.html"), 0.6),
}


def measure(scripts: Path) -> Iterator[Result]:
    large = corpora.of_size(corpora.MEGABYTES)
    first, ccusage = first_daily(scripts, large), harness.ccusage(large)
    race([ccusage, first], FIRST_ROUNDS)
    check_every_day(first.stdout, large)
    yield ratio("First daily / ccusage", first, ccusage, 1.3)
    yield Result(
        "First daily, peak MB", first.peak_mb, PEAK_MB, f"ccusage {ccusage.peak_mb:.0f} MB"
    )

    env = corpora.copy_ledger(corpora.in_use(scripts, large), "growing")
    with corpora.growing(large) as grow:
        ccusage = harness.ccusage(large)
        later = {
            name: Command([scripts / "tokenbook", *words], env, grow)
            for name, (words, _) in LATER.items()
        }
        race([ccusage, *later.values()], LATER_ROUNDS)
        totals = json.loads(Command(first.args, env).output())["totals"]
    added = len(later) * (LATER_ROUNDS + 1)
    if totals["responses"] != corpora.truth(large)["total"]["responses"] + added:
        raise SystemExit("the later reports missed new responses")
    for name, command in later.items():
        result = ratio(f"Later {name} / ccusage", command, ccusage, LATER[name][1])
        result.detail += f"; {1000 * command.warm_up:,.0f} ms the first time"
        yield result
    name, largest = max(later.items(), key=lambda one: one[1].max_rss)
    yield Result("Later reports, peak MB", largest.peak_mb, PEAK_MB, name)


def first_daily(scripts: Path, claude_dir: Path) -> Command:
    """As a new user runs it: with no ledger, and so with no readings yet."""
    env = harness.environment(claude_dir, "first")
    args = [scripts / "tokenbook", "daily", "--json"]
    return Command(args, env, lambda: shutil.rmtree(env["TOKENBOOK_HOME"], ignore_errors=True))


def check_every_day(report: bytes, claude_dir: Path) -> None:
    kinds = ("input", "output", "cache_write", "cache_read")
    ours = {
        row["day"]: [row["responses"], *(row[f"{kind}_tokens"] for kind in kinds)]
        for row in json.loads(report)["rows"]
    }
    days = corpora.truth(claude_dir)["days"]
    if ours != {day: [sums[key] for key in ("responses", *kinds)] for day, sums in days.items()}:
        raise SystemExit("the report differs from the corpus's truth")
