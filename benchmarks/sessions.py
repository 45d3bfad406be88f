"""Every report on 12,000 small sessions with counters, against 3,000, in CPU time."""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import corpora, harness
from benchmarks.corpora import FEW_SESSIONS, MANY_SESSIONS
from benchmarks.harness import Command, Result

TARGET = 5
TRIES = 3
REPORTS = (
    *("session", "daily", "weekly", "monthly", "sessions", "projects", "models"),
    *("usage --by session,model,branch,agent,mode", "graph", "export", "report"),
    *("audit", "cache", "context", "limits", "blocks", "modes --all", "docs", "budget"),
)
BUDGETS = "budget_session=5\nbudget_day=50\nbudget_month=500\n"


def measure(scripts: Path) -> Iterator[Result]:
    tokenbook, envs = scripts / "tokenbook", {}
    homes = [corpora.of_sessions(count) for count in (FEW_SESSIONS, MANY_SESSIONS)]

    def first_sync(home: Path) -> list[float]:
        (home / "statusline.conf").write_text(BUDGETS)
        envs[home] = harness.environment(home)
        shutil.rmtree(envs[home]["TOKENBOOK_HOME"], ignore_errors=True)
        return [_cpu_seconds(Command([tokenbook, "sync"], envs[home]))]

    yield from _compare(["first sync"], first_sync, homes)
    for home in homes:
        corpora.take_readings(scripts, envs[home], [home])
    _check_hidden_cost(tokenbook, corpora.copy_ledger(envs[homes[0]], "asked"), homes[0])

    for report in REPORTS:

        def twice(home: Path, report: str = report) -> list[float]:
            """On a ledger that no report has seen, and then with whatever that one kept."""
            command = Command(
                [tokenbook, *report.split()], corpora.copy_ledger(envs[home], "asked")
            )
            return [_cpu_seconds(command), _cpu_seconds(command)]

        name = report.split()[0]
        yield from _compare([f"{name}, first", f"{name}, repeat"], twice, homes)


def _compare(
    names: list[str], timed: Callable[[Path], list[float]], homes: list[Path]
) -> Iterator[Result]:
    """Noise only adds time, so a miss is tried again, and each side keeps its best."""
    tries: list[list[list[float]]] = [[], []]
    for _ in range(TRIES):
        for times, home in zip(tries, homes, strict=True):
            times.append(timed(home))
        few, many = (list(map(min, zip(*times, strict=True))) for times in tries)
        results = [
            Result(f"4x sessions: {name}", b / a, TARGET, f"{b:.2f} s against {a:.2f} s")
            for name, a, b in zip(names, few, many, strict=True)
        ]
        if not any(result.missed for result in results):
            break
    yield from results


def _cpu_seconds(command: Command) -> float:
    command.run()
    return command.cpu_seconds


def _check_hidden_cost(tokenbook: Path, env: dict[str, str], home: Path) -> None:
    audit = Command([tokenbook, "audit", "--json"], env)
    audit.run()
    ours, true = (
        json.loads(audit.stdout)["totals"]["unitemised_usd"],
        corpora.truth(home)["hidden_usd"],
    )
    if abs(ours - true) > 0.001:
        raise SystemExit(f"the audit found ${ours} of hidden calls, and there were ${true}")
