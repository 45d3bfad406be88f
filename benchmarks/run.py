"""`make bench`, or `make bench ONLY=ledger`. Exits 1 if a target is missed."""

import sys

from benchmarks import harness, hooks, ledger, scale, statusline, views

SUITES = {
    "ledger": ledger.measure,
    "scale": scale.measure,
    "statusline": statusline.measure,
    "views": views.measure,
    "hooks": hooks.measure,
}


def main() -> int:
    harness.WORK.mkdir(parents=True, exist_ok=True)
    scripts = harness.install()
    print(harness.machine())
    missed = False
    for name in sys.argv[1:] or SUITES:
        for result in SUITES[name](scripts):
            target = "" if result.target is None else f"at most {result.target:g}"
            verdict = "MISSED" if result.missed else ""
            line = f"{result.name:38}{result.value:8.3f}  {target:13}{result.detail}  {verdict}"
            print(line.rstrip(), flush=True)
            missed |= result.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
