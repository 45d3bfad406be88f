"""Ten times the responses of the 1 GB history, against that history."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Command, Result, race, ratio
from benchmarks.ledger import first_daily

TIMES, YEAR = 10, 2026
LAST_WEEK = ("daily", "--json", "--since", f"{YEAR}-12-19")  # `7d`, on the history's last day
_OLDER = "older"


def measure(scripts: Path) -> Iterator[Result]:
    one = harness.corpus(1000)
    ten = _with_earlier_years(one)
    first_one, first_ten = first_daily(scripts, one), first_daily(scripts, ten)
    race([first_one, first_ten], 3)
    totals = [json.loads(first.stdout)["totals"] for first in (first_one, first_ten)]
    if any(TIMES * totals[0][key] != totals[1][key] for key in ("responses", "output_tokens")):
        raise SystemExit("the longer history does not add up to ten times the shorter")
    yield ratio("First daily, 10x / 1x", first_ten, first_one, TIMES)
    peaks = f"{first_ten.peak_mb:.0f} MB against {first_one.peak_mb:.0f} MB"
    yield Result("Peak memory, 10x / 1x", first_ten.peak_mb / first_one.peak_mb, 1.5, peaks)

    def later(name: str, args: tuple[str, ...], target: float | None) -> Result:
        short, long = (
            Command([scripts / "tokenbook", *args], f.env) for f in (first_one, first_ten)
        )
        race([short, long], 21)
        if args == LAST_WEEK and short.stdout != long.stdout:
            raise SystemExit("older history changed the last week")
        return ratio(name, long, short, target)

    yield later("Later daily, 10x / 1x", ("daily", "--json"), TIMES)
    yield later("Last week, old transcripts on disk", LAST_WEEK, None)
    with _older_transcripts_gone(ten):
        yield later("Last week, 10x / 1x", LAST_WEEK, 1.1)


def _with_earlier_years(recent: Path) -> Path:
    """The same history again in each of the nine years before, under other ids."""
    claude_dir = harness.WORK / "home-years" / ".claude"
    if (done := claude_dir / "done").exists():
        return claude_dir
    shutil.rmtree(claude_dir.parent, ignore_errors=True)
    shutil.copytree(recent / "projects", claude_dir / "projects")
    for path in (path for path in (recent / "projects").rglob("*") if path.is_file()):
        for back in range(1, TIMES):
            copy = (
                claude_dir / "projects" / _OLDER / str(back) / path.relative_to(recent / "projects")
            )
            copy.parent.mkdir(parents=True, exist_ok=True)
            with path.open("rb") as lines, copy.open("wb") as older:
                older.writelines(_years_before(line, back) for line in lines)
    done.touch()
    return claude_dir


def _years_before(line: bytes, years: int) -> bytes:
    return (
        line.replace(b'"timestamp":"%d' % YEAR, b'"timestamp":"%d' % (YEAR - years))
        .replace(b'"id":"msg_0', b'"id":"msg_%d' % years)
        .replace(b'"sessionId":"', b'"sessionId":"%d' % years)
    )


@contextmanager
def _older_transcripts_gone(claude_dir: Path) -> Iterator[None]:
    """As Claude Code leaves it, with old history in the ledger alone."""
    there, away = claude_dir / "projects" / _OLDER, claude_dir / _OLDER
    there.rename(away)
    try:
        yield
    finally:
        away.rename(there)
