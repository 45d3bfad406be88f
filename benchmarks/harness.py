"""Sets up rivals under `.cache/bench`, and times commands side by side."""

import os
import platform
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
WORK = (CHECKOUT / ".cache" / "bench").resolve()
CCUSAGE, AIBURN, CONTEXT_STATS = "20.0.24", "0.4.5", "2.0.0"
RELEASED = "f8fe183"  # the last release, which some targets are set against


@dataclass
class Command:
    args: Sequence[str | Path]
    env: Mapping[str, str]
    before: Callable[[], object] = lambda: None  # not timed
    stdin: bytes = b""
    cwd: Path = WORK
    seconds: list[float] = field(default_factory=list)
    warm_up: float = 0  # the seconds of the run before those
    cpu_seconds: float = 0  # of the last run, workers included
    max_rss: int = 0
    inherited_rss: int = 0  # the benchmark's own peak, when it last started this
    stdout: bytes = b""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def peak_mb(self) -> float:
        """Of the largest single process, workers included."""
        # A child's peak starts at its parent's, so one that is no higher was not measured.
        if self.max_rss <= self.inherited_rss:
            raise SystemExit(f"the benchmark's own memory hides that of {self.args[0]}")
        return self.max_rss * (1 if sys.platform == "darwin" else 1024) / 1e6

    def output(self) -> bytes:
        self.run()
        return self.stdout

    def run(self) -> float:
        self.before()
        self.inherited_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        started = time.perf_counter()
        with subprocess.Popen(
            self.args, env=self.env, cwd=self.cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process:
            assert process.stdin and process.stdout
            process.stdin.write(self.stdin)
            process.stdin.close()
            self.stdout = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - started
        if status:
            raise SystemExit(f"failed: {' '.join(map(str, self.args))}")
        self.max_rss = max(self.max_rss, usage.ru_maxrss)
        self.cpu_seconds = usage.ru_utime + usage.ru_stime
        return elapsed


def race(commands: Sequence[Command], rounds: int) -> None:
    """One round to warm up, then timed ones. Taking turns spreads the machine's noise evenly."""
    for command in commands:
        command.warm_up = command.run()
    for _ in range(rounds):
        for command in commands:
            command.seconds.append(command.run())


@dataclass
class Result:
    name: str
    value: float
    target: float | None  # at most
    detail: str

    @property
    def missed(self) -> bool:
        return self.target is not None and self.value > self.target


def ratio(name: str, ours: Command, theirs: Command, target: float | None) -> Result:
    detail = f"{1000 * ours.median:,.1f} ms against {1000 * theirs.median:,.1f} ms"
    return Result(name, ours.median / theirs.median, target, detail)


def install() -> Path:
    """A fresh install of this checkout, as a user has it. Returns its folder of executables."""
    scripts = _venv("tokenbook")
    _pip(scripts, "--constraint", CHECKOUT / "constraints.txt", CHECKOUT)
    _pip(scripts, "--force-reinstall", "--no-deps", CHECKOUT)
    return scripts


def released() -> Path:
    """The last release, from this repository's history. Returns its folder of executables."""
    scripts = _venv(RELEASED)
    if not (scripts / "tokenbook").exists():
        archive = WORK / f"{RELEASED}.tar.gz"
        export = ["git", "-C", CHECKOUT, "archive", "--prefix=tokenbook/", "-o", archive, RELEASED]
        subprocess.run(export, check=True)
        _pip(scripts, "--constraint", CHECKOUT / "constraints.txt", archive)
    return scripts


def ccusage(claude_dir: Path) -> Command:
    prefix = WORK / "ccusage"
    if not (prefix / "node_modules").exists():
        install = ["npm", "install", "--silent", "--prefix", prefix, f"ccusage@{CCUSAGE}"]
        subprocess.run(install, check=True, timeout=600)
    # The native binary itself, without Node's start-up time.
    binary = next(prefix.glob("node_modules/@ccusage/*/bin/ccusage"))
    binary.chmod(0o755)
    args = [binary, "claude", "daily", "--offline", "--json", "-z", "UTC"]
    return Command(args, environment(claude_dir))


def aiburn(claude_dir: Path) -> Command:
    scripts = _rival("aiburn", AIBURN)
    return Command([scripts / "aiburn", "daily", "--claude", "--json"], environment(claude_dir))


def context_stats() -> Path:
    return _rival("context-stats", CONTEXT_STATS) / "claude-statusline"


def environment(claude_dir: Path, ledger: str = "tokenbook") -> dict[str, str]:
    home = claude_dir.parent
    return {
        "HOME": str(home),
        "CLAUDE_CONFIG_DIR": str(claude_dir),
        "TOKENBOOK_HOME": str(home / ledger),
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "TZ": "UTC",
    }


def machine() -> str:
    return (
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()},"
        f" Python {platform.python_version()}"
    )


def _rival(name: str, version: str) -> Path:
    scripts = _venv(f"{name}-{version}")
    if not (scripts / name).exists():
        _pip(scripts, f"{name}=={version}")
    return scripts


def _venv(name: str) -> Path:
    folder = WORK / f"venv-{name}"
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder / "bin"


def _pip(scripts: Path, *args: str | Path) -> None:
    command = [scripts / "python", "-m", "pip", "install", "-qq", *args]
    subprocess.run(command, check=True, timeout=900)
