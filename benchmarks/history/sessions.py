"""Whole sessions: where and when they run, their forks, and what the client saves about them."""

import json
from pathlib import Path
from typing import NamedTuple

from history.conversation import MAIN_MODELS, Conversation, timestamp
from history.counter import Counter, Tokens
from history.thread import Thread
from history.truth import DAY

VERSIONS = ("2.1.217", "2.1.219", "2.1.240", "2.1.259", "2.1.283")
PROJECTS = ("api", "web-app", "infra", "ml_pipeline", "docs.site", "cli", "mobile", "sdk")
BRANCHES = ("main", "main", "feat/search", "fix/login")
TITLE_MODEL = b"claude-haiku-4-5-20251001"
_NOT_COPIED = tuple(
    b'{"type":"%s"' % kind
    for kind in (b"cost-state", b"pr-link", b"worktree-state", b"queue-operation")
)


class Mark(NamedTuple):
    """The end of a turn, from which a fork can go on."""

    lines: int
    parent: bytes
    cached: int
    last_call: int


class Sessions:
    def __init__(self, talk: Conversation, days: int) -> None:
        self.talk, self.rng, self.stats = talk, talk.rng, talk.truth.stats
        self.start, self.end = talk.end - days * DAY, talk.end
        self.forkable: list[tuple[Thread, list[Mark]]] = []

    def write(self, budget: int, large: bool = False) -> Path:
        """A session of about `budget` new bytes. A large one fills the last week."""
        rng, span = self.rng, self.end - self.start
        if large:
            t = self._begin(self._project(), self.end - min(span, 7 * DAY))
        elif self.forkable and rng.random() < 0.12:
            t = self._fork(*self.forkable.pop(rng.randrange(len(self.forkable))))
        else:
            now = self.start + int(rng.random() * (span - DAY // 4))
            t = self._in_worktree(now) if rng.random() < 0.15 else self._begin(self._project(), now)
        can_be_forked = not large and t.parent == b"null"  # forks are not forked again
        self.talk.readings.take(t)
        self.talk.hidden_call(t, TITLE_MODEL, Tokens(400, 15))
        marks, began, budget = [], t.now, budget + t.size
        while t.size < budget:
            if large:
                t.now = max(t.now, began + (self.end - 600_000 - began) * t.size // budget)
            self.talk.turn(t, budget)
            marks.append(Mark(len(t.lines), t.parent, t.cached, t.last_call))
            if rng.random() < 0.05:  # the user leaves, and resumes it
                self._save_counter(t)
        if rng.random() < 0.2:
            self._link_pull_request(t)
        self._save_counter(t)
        if can_be_forked and t.size < 5_000_000:
            self.forkable = [*self.forkable[-7:], (t, marks)]
        self.stats["sessions"] += 1
        self.talk.truth.add_file(t)
        return t.save(self.talk.root, f"{t.session}.jsonl")

    def _project(self) -> str:
        rank = min(int(self.rng.expovariate(0.45)), len(PROJECTS) - 1)
        return f"/home/dev/code/{PROJECTS[rank]}"

    def _begin(self, cwd: str, now: int, branch: str = "") -> Thread:
        rng, session = self.rng, self.talk.fill.uuid().decode()
        version = VERSIONS[min((now - self.start) * 5 // (self.end - self.start), 4)]
        tail = (
            f',"userType":"external","entrypoint":"cli","cwd":"{cwd}","sessionId":"{session}",'
            f'"version":"{version}","gitBranch":"{branch or rng.choice(BRANCHES)}"}}\n'
        )
        return Thread(
            session,
            cwd,
            rng.choice(MAIN_MODELS).encode(),
            now,
            tail.encode(),
            Counter(now),
            hour_cache=rng.random() < 0.7,
            logs_progress=rng.random() < 0.52,
            pending=rng.randrange(16_000, 30_000),
        )

    def _in_worktree(self, now: int) -> Thread:
        project, name = self._project(), f"task-{self.talk.fill.ident(6).decode()}"
        t = self._begin(f"{project}/.claude/worktrees/{name}", now, f"worktree-{name}")
        worktree = {
            "originalCwd": project,
            "worktreePath": t.cwd,
            "worktreeName": name,
            "worktreeBranch": f"worktree-{name}",
            "originalBranch": "main",
            "sessionId": t.session,
        }
        _emit(t, {"type": "worktree-state", "worktreeSession": worktree, "sessionId": t.session})
        self.stats["worktree_sessions"] += 1
        return t

    def _fork(self, source: Thread, marks: list[Mark]) -> Thread:
        """By `--fork-session`, by `/branch`, or as older clients copy: with or without the id."""
        kind = self.rng.choice(("fork-session", "branch", "new id", "old id"))
        t = self._begin(source.cwd, source.now)
        self.talk.wait(t, self.rng.random() * DAY)
        inherits, old = kind == "fork-session", source.session.encode()
        t.counter = source.counter.inherited() if inherits else Counter(t.now)
        count, t.parent, t.cached, t.last_call = marks[-1] if inherits else self.rng.choice(marks)
        t.pending = 0
        if kind in ("new id", "old id"):  # only this line shows which of the two files came later
            queued = {"type": "queue-operation", "operation": "enqueue"}
            _emit(t, queued | {"timestamp": timestamp(t.now).decode(), "sessionId": t.session})
        for line in source.lines[:count]:
            if line.startswith(_NOT_COPIED):
                continue
            if kind != "old id":
                line = line.replace(old, t.session.encode())
            t.emit(_marked(line, kind, old))
        self.stats.update(resumed_sessions=1, copied_lines=len(t.lines))
        return t

    def _link_pull_request(self, t: Thread) -> None:
        self.stats["pull_requests"] += 1
        number, repository = self.stats["pull_requests"], f"example/{t.cwd.split('/')[4]}"
        link = {
            "type": "pr-link",
            "sessionId": t.session,
            "prNumber": number,
            "prUrl": f"https://github.com/{repository}/pull/{number}",
            "prRepository": repository,
            "timestamp": timestamp(t.now).decode(),
        }
        _emit(t, link)

    def _save_counter(self, t: Thread) -> None:
        for _ in range(self.rng.choice((1, 2))):  # the client often writes it twice
            _emit(t, t.counter.line(t.session, t.now))
            self.stats["counter_lines"] += 1


def _marked(line: bytes, kind: str, parent: bytes) -> bytes:
    """Newer clients say where a copied line came from."""
    if kind == "branch" and line.startswith(b'{"parentUuid"') and b'"forkedFrom"' not in line:
        return line[:-2] + b',"forkedFrom":{"sessionId":"%s"}}\n' % parent
    if kind == "fork-session" and b'"requestId"' in line and b'"requestSessionId"' not in line:
        return line[:-2] + b',"requestSessionId":"%s"}\n' % parent
    return line


def _emit(t: Thread, line: dict[str, object]) -> None:
    t.emit(json.dumps(line, separators=(",", ":")).encode() + b"\n")
