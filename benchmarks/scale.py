"""Ten times the 1 GB history, against that history. Linux only."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import corpora
from benchmarks.corpora import LAST_YEAR, OLDER, YEARS
from benchmarks.harness import Command, Result, race, ratio
from benchmarks.reports import first_daily

ROUNDS = 11
LAST_WEEK = ("daily", "--json", "--since", f"{LAST_YEAR}-12-19")  # `7d`, on the history's last day


def measure(scripts: Path) -> Iterator[Result]:
    one, ten = corpora.of_size(corpora.MEGABYTES), corpora.of_ten_years()
    histories = [ten, *(ten / OLDER / str(back) for back in range(1, YEARS))]
    first_one, first_ten = _from_the_disk(scripts, one), _from_the_disk(scripts, ten)
    race([first_one], 2)
    with corpora.older_transcripts_on_disk(ten):
        first_ten.seconds.append(first_ten.run())  # long enough to even out its own noise
    responses = sum(corpora.truth(history)["total"]["responses"] for history in histories)
    if _responses(first_ten) != responses:
        raise SystemExit("the longer history differs from its truth")
    yield ratio("First daily, 10x / 1x, from the disk", first_ten, first_one, YEARS + 1)
    peaks = f"{first_ten.peak_mb:.0f} MB against {first_one.peak_mb:.0f} MB"
    yield Result("Peak memory, 10x / 1x", first_ten.peak_mb / first_one.peak_mb, 1.5, peaks)

    envs = corpora.copy_ledger(corpora.in_use(scripts, one), "growing"), dict(first_ten.env)

    def last_week(name: str, target: float | None) -> Result:
        short, long = (Command([scripts / "tokenbook", *LAST_WEEK], env) for env in envs)
        race([short, long], ROUNDS)
        if json.loads(short.stdout)["rows"] != json.loads(long.stdout)["rows"]:
            raise SystemExit("older history changed the last week")
        return ratio(name, long, short, target)

    with corpora.older_transcripts_on_disk(ten) as older:
        corpora.take_readings(scripts, envs[1], [ten, *sorted(older.iterdir())])
        yield last_week("Last week, old transcripts on disk", None)
    yield last_week("Last week, 10x / 1x", 1.1)

    daily = [scripts / "tokenbook", "daily", "--json"]
    with corpora.growing(one) as grow_one, corpora.growing(ten) as grow_ten:
        short, long = Command(daily, envs[0], grow_one), Command(daily, envs[1], grow_ten)
        race([short, long], ROUNDS)
    if _responses(long) != responses + ROUNDS + 1:
        raise SystemExit("the later report lost old responses, or missed new ones")
    yield ratio("Later daily, 10x / 1x", long, short, 1.5)


def _from_the_disk(scripts: Path, claude_dir: Path) -> Command:
    """The longer history may not fit in memory, so neither is read from there."""
    first = first_daily(scripts, claude_dir)
    remove_ledger = first.before
    first.before = lambda: (remove_ledger(), corpora.drop_from_memory(claude_dir))
    return first


def _responses(daily: Command) -> int:
    return json.loads(daily.stdout)["totals"]["responses"]
