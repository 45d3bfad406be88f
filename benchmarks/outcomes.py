"""What asking git adds to a report, in a repository of 100,000 commits."""

import json
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Command, Result, environment, race, ratio

COMMITS, SESSIONS, ROUNDS = 100_000, 100, 20
_START, _STEP, _EVERY = 1_700_000_000, 300, 50  # a session makes one of each 50 of the last commits


def measure(scripts: Path, rounds: int = ROUNDS) -> Iterator[Result]:
    top = harness.WORK / "outcomes"
    shutil.rmtree(top, ignore_errors=True)
    (clone := top / "shop").mkdir(parents=True)

    def git(*words: str, stdin: bytes = b"") -> str:
        done = Command(["git", *words], environment(top / ".claude"), stdin=stdin, cwd=clone)
        return done.output().decode()

    def report(name: str, cwd: Path) -> Command:
        _write_logs(top / name / ".claude", cwd, made)
        words = ["usage", "--by", "outcome", "--json"]
        return Command(
            [scripts / "tokenbook", *words], environment(top / name / ".claude"), cwd=top
        )

    git("init", "--quiet", "--initial-branch=main")
    git("fast-import", "--quiet", stdin="".join(_history()).encode())
    listed = git("for-each-ref", "--format=%(objectname) %(committerdate:unix)", "refs/heads/work")
    made = [(sha, int(time)) for sha, time in map(str.split, listed.splitlines())]
    asking, alone = report("asking", clone), report("alone", Path("/no/such/clone"))
    race([asking, alone], rounds)
    found = {row["outcome"]: row["responses"] for row in json.loads(asking.stdout)["rows"]}
    if found != {"merged": SESSIONS // 2, "unmerged": SESSIONS // 2}:
        raise SystemExit(f"the outcomes are {found}")
    yield ratio("Repeat report, 100,000 commits / no clone", asking, alone, 1.2)
    yield Result("First look at 100,000 commits, s", asking.warm_up, None, f"{SESSIONS} sessions")
    shutil.rmtree(top)


def _history() -> Iterator[str]:
    """For `git fast-import`. Every other session's commit is squashed into main."""
    for n in range(1, COMMITS + 1):
        who = f"committer A <a@example.com> {_START + n * _STEP} +0000"
        change = f"M 644 inline {n % 20}/{n % 400}\ndata <<E\n{n}\nE\n"
        session, rest = divmod(COMMITS - n, _EVERY)
        if not rest and session < SESSIONS:
            yield f"commit refs/heads/work/{n}\n{who}\ndata <<E\nWork\nE\nfrom :{n - 1}\n{change}"
            change = change if session % 2 else ""
        yield f"commit refs/heads/main\nmark :{n}\n{who}\ndata <<E\nChange (#{n})\nE\n{change}"


def _write_logs(claude: Path, cwd: Path, made: list[tuple[str, int]]) -> None:
    (folder := claude / "projects" / "p").mkdir(parents=True)
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "git commit"}}
    for sha, time in made:
        reply = {"id": f"msg_{sha}", "model": "claude-sonnet-4-6", "usage": {"output_tokens": 9}}
        result = {"type": "tool_result", "tool_use_id": "t", "content": f"[work {sha[:9]}] Work"}
        place = {"sessionId": sha, "cwd": str(cwd)}
        place["timestamp"] = datetime.fromtimestamp(time, UTC).isoformat()
        lines = [
            {"type": "assistant", "message": {**reply, "content": [call]}, **place},
            {"type": "user", "message": {"content": [result]}, **place},
        ]
        (folder / f"{sha}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
