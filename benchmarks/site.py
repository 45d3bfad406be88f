"""The site in Chromium, with 1 GB synced, against ccusage's `daily`. Linux only."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks import corpora, harness
from benchmarks.harness import Command, Result, race, ratio
from benchmarks.views import IDLE_SECONDS, ROUNDS, _cpu_seconds

_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_PATIENCE_MS = 300_000


class _Visit(Command):
    """From the address to a painted chart. The first visit also waits for the slow parts."""

    page: Any

    def run(self) -> float:
        self.before()
        started = time.perf_counter()
        self.page.goto(self.args[0])
        self.page.wait_for_selector(".plot")
        self.page.evaluate(_PAINTED)
        elapsed = time.perf_counter() - started
        self.page.wait_for_selector("[data-behind]", state="detached")
        self.page.goto("about:blank")
        return elapsed


def measure(scripts: Path) -> Iterator[Result]:
    large = corpora.of_size(1000)
    env = corpora.copy_ledger(corpora.in_use(scripts, large), "site")
    session = Path(corpora.truth(large)["large_session"]).stem
    ccusage = harness.ccusage(large)
    with _server(scripts, env) as (pid, address), _tab() as page:

        def visit(path: str, before: Callable[[], object] = lambda: None) -> _Visit:
            made = _Visit([address.partition("/?")[0] + path], {}, before)
            made.page = page
            return made

        page.goto(address)
        # A fixed month, so that the work does not depend on today's date.
        month = f"since={corpora.LAST_YEAR}-11-26&until={corpora.LAST_YEAR}-12-25"
        paths = {"Overview": f"/?{month}", "Session": f"/session?id={session}"}
        again = {name: visit(path) for name, path in paths.items()}
        race([ccusage, *again.values()], ROUNDS)
        for name, timed in again.items():
            yield ratio(f"{name}, second visit / ccusage", timed, ccusage, 0.5)

        # A change of prices outdates all that the server has kept, as a new response does.
        outdate = Path(env["TOKENBOOK_HOME"], "prices.toml").touch
        for name, path in paths.items():
            timed = visit(path, outdate)
            timed.seconds.append(timed.run())
            yield ratio(f"{name}, after a change / ccusage", timed, ccusage, None)

        for path in ("/explore?by=session", f"/advice?{month}&compact_at=150k", "/limits"):
            page.goto(visit(path).args[0])
            page.wait_for_selector("[data-behind]", state="detached")
        page.goto(again["Overview"].args[0])
        page.wait_for_selector("[data-behind]", state="detached")
        before = _cpu_seconds(pid)
        page.wait_for_timeout(1000 * IDLE_SECONDS)
        share = 100 * (_cpu_seconds(pid) - before) / IDLE_SECONDS
        yield Result("Idle server, % of a core", share, 2, f"over {IDLE_SECONDS} s, one page open")
        [peak] = re.findall(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
        yield Result("Server's peak memory, MB", int(peak) * 1024 / 1e6, 200, "after every screen")


@contextmanager
def _server(scripts: Path, env: dict[str, str]) -> Iterator[tuple[int, str]]:
    args = [scripts / "tokenbook", "serve", "--port", "0", "--no-open"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(args, env=env, cwd=harness.WORK, text=True, **streams) as process:
        try:
            yield process.pid, process.stdout.readline().strip()
        finally:
            process.terminate()


@contextmanager
def _tab() -> Iterator[Any]:
    # Only here, because the benchmark's own memory hides that of the commands that it starts.
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(_PATIENCE_MS)
        yield page
