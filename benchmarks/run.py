"""`make bench`, or `make bench ONLY=ledger,hooks`. Exits 1 if a target is missed.

`ONLY=reports` takes a few minutes. `BENCH_MB=50` tries a suite on a small history, where start-up
outweighs the work, so that its ratios mean nothing.
"""

import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import (
    clickhouse,
    harness,
    hooks,
    ledger,
    outcomes,
    reports,
    scale,
    sessions,
    site,
    sources,
    statusline,
    team,
    telemetry,
    views,
)

SUITES = {
    "reports": reports.measure,
    "ledger": ledger.measure,
    "scale": scale.measure,
    "sessions": sessions.measure,
    "sources": sources.measure,
    "telemetry": telemetry.measure,
    "team": team.measure,
    "clickhouse": clickhouse.measure,
    "outcomes": outcomes.measure,
    "statusline": statusline.measure,
    "views": views.measure,
    "hooks": hooks.measure,
    "site": site.measure,
}


def main() -> int:
    names = " ".join(sys.argv[1:]).replace(",", " ").split() or list(SUITES)
    if unknown := sorted(set(names) - set(SUITES)):
        sys.exit(f"There is no suite {unknown[0]!r}. The suites: {', '.join(SUITES)}.")
    harness.WORK.mkdir(parents=True, exist_ok=True)
    scripts = harness.install()
    print(harness.machine(), flush=True)
    # A child's peak memory starts from its parent's, so no suite may inherit another's.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        missed = [pool.submit(_misses_a_target, name, scripts).result() for name in names]
    return int(any(missed))


def _misses_a_target(name: str, scripts: Path) -> bool:
    started, missed = time.monotonic(), False
    for result in SUITES[name](scripts):
        target = "" if result.target is None else f"at most {result.target:g}"
        verdict = "MISSED" if result.missed else ""
        line = f"{result.name:42}{result.value:8.3f}  {target:13}{result.detail}  {verdict}"
        print(line.rstrip(), flush=True)
        missed |= result.missed
    print(f"({name} took {time.monotonic() - started:.0f} s)", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
