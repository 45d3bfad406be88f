"""Generated histories, kept until the generator changes, and ledgers that have read them.

`python -m benchmarks.corpora` builds them all ahead of a run.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from benchmarks.harness import WORK, Command, environment

HERE = Path(__file__).parent
MEGABYTES = int(os.environ.get("BENCH_MB", 1000))  # less only to try the benchmarks themselves
YEARS, LAST_YEAR = 10, 2026
FEW_SESSIONS, MANY_SESSIONS = 3000, 12_000
OLDER = "older"


def of_size(megabytes: int) -> Path:
    """A `.claude` in a scratch home of its own."""
    return _generated(WORK / f"home-{megabytes}" / ".claude", f"--mb={megabytes}")


def of_sessions(count: int) -> Path:
    return _generated(WORK / f"home-{count}-sessions" / ".claude", f"--sessions={count}")


def of_a_month() -> Path:
    """A little over 20,000 responses."""
    return _generated(
        WORK / f"home-month-{MEGABYTES}" / ".claude", f"--mb={0.26 * MEGABYTES}", "--days=30"
    )


def of_ten_years() -> Path:
    """The 1 GB history, and another as large, from its own seed, in each of the years before."""
    claude_dir = WORK / f"home-years-{MEGABYTES}" / ".claude"

    def generate(back: int) -> None:
        end = f"--end={LAST_YEAR - back}-12-25T17:00:00"
        _generated(claude_dir / OLDER / str(back), f"--mb={MEGABYTES}", f"--seed={1 + back}", end)

    if (claude_dir / "projects" / OLDER).exists():  # a run was interrupted
        (claude_dir / "projects" / OLDER).rename(claude_dir / OLDER)
    _generated(claude_dir, f"--mb={MEGABYTES}")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(generate, range(1, YEARS)))
    return claude_dir


@contextmanager
def older_transcripts_on_disk(claude_dir: Path) -> Iterator[Path]:
    """Otherwise they are out of sight, as after Claude Code's clean-up."""
    there, away = claude_dir / "projects" / OLDER, claude_dir / OLDER
    away.rename(there)
    try:
        yield there
    finally:
        there.rename(away)


def drop_from_memory(claude_dir: Path) -> None:
    """So that its transcripts are next read from the disk."""
    os.sync()  # a page that is not written yet cannot be dropped
    for path in (claude_dir / "projects").rglob("*.jsonl"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def truth(claude_dir: Path) -> dict:
    return json.loads((claude_dir / "truth.json").read_text())


def _generated(folder: Path, *options: str) -> Path:
    sources = [HERE / "mkcorpus.py", *sorted(HERE.glob("history/*.py"))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    recipe, stamp = " ".join([digest, *options]), folder / "recipe"
    if not stamp.exists() or stamp.read_text() != recipe:
        shutil.rmtree(folder, ignore_errors=True)
        make = [sys.executable, sources[0], folder, *options]
        subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
        stamp.write_text(recipe)
    return folder


@cache
def in_use(scripts: Path, claude_dir: Path) -> dict[str, str]:
    """The environment of a user whose ledger has the whole history, with its readings."""
    env = environment(claude_dir)
    shutil.rmtree(env["TOKENBOOK_HOME"], ignore_errors=True)
    take_readings(scripts, env, [claude_dir])
    return env


def take_readings(scripts: Path, env: dict[str, str], histories: list[Path]) -> None:
    """Through the status line's spool and `sync`, as real readings arrive."""
    sync = Command([scripts / "tokenbook", "sync"], env)
    sync.run()
    [live] = Path(env["TOKENBOOK_HOME"]).glob("live/*/")
    for history in histories:
        spool = Path(shutil.copy(history / "readings.jsonl", live))
        sync.run()
        if spool.exists():
            raise SystemExit("sync did not take the readings")


def copy_ledger(env: dict[str, str], name: str) -> dict[str, str]:
    """For a measurement that changes the ledger. Returns the copy's environment."""
    copied = environment(Path(env["CLAUDE_CONFIG_DIR"]), name)
    shutil.rmtree(copied["TOKENBOOK_HOME"], ignore_errors=True)
    shutil.copytree(env["TOKENBOOK_HOME"], copied["TOKENBOOK_HOME"])
    return copied


@contextmanager
def growing(claude_dir: Path) -> Iterator:
    """A function that adds a response to the large session. The file is cut back afterwards."""
    path = claude_dir / truth(claude_dir)["large_session"]
    before = path.stat()

    def grow() -> None:
        usage = {"input_tokens": 3, "output_tokens": 200}
        message = {"id": f"msg_{os.urandom(8).hex()}", "model": "claude-opus-4-6", "usage": usage}
        message["stop_reason"] = "end_turn"
        line = {
            "type": "assistant",
            "timestamp": f"{LAST_YEAR}-12-25T17:00:00Z",
            "message": message,
        }
        with path.open("a") as file:
            print(json.dumps(line), file=file)

    # If this run is killed, the file stays longer than its truth, and must be generated again.
    recipe = (claude_dir / "recipe").rename(claude_dir / "recipe.changed")
    try:
        yield grow
    finally:
        os.truncate(path, before.st_size)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        recipe.rename(claude_dir / "recipe")


if __name__ == "__main__":
    for count in (FEW_SESSIONS, MANY_SESSIONS):
        of_sessions(count)
    for megabytes in (MEGABYTES // 10, MEGABYTES):
        of_size(megabytes)
    of_a_month()
    of_ten_years()
