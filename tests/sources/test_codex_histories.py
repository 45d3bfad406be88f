"""Random families of Codex threads, against the requests that were really made."""

import random
from collections import Counter
from operator import add

import pytest

from tests.support.agents import count, meta, record, spawned_by, turn, uuid7
from tests.support.lines import encode, stamp
from tests.support.world import counts


class Rollout:
    def __init__(self, made, head, session):
        self.made, self.head, self.session = made, head, session
        self.lines = [head]
        self.history = []  # what a fork would copy
        self.totals = [(0, 0, 0), (50_000_000, 0, 900_000)]  # two counters may alternate
        self.events = []

    def write(self, *lines):
        self.lines += lines
        self.history += lines


class Family:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.has_turn_ids, self.has_records = [(False, False), (True, False), (True, True)][
            seed % 3
        ]
        self.now, self.requests = 0, []
        self.rollouts = [Rollout(0, meta(), uuid7(0))]
        for _ in range(25):
            self.now += 1000
            [step] = self.random.choices([self.ask, self.fork, self.revert], [6, 2, 1])
            step(self.random.choice(self.rollouts))

    def ask(self, rollout):
        pick = self.random.randrange
        rollout.write(turn(self.now, turn_id=uuid7(self.now) if self.has_turn_ids else None))
        for nth in range(1, pick(2, 5)):
            used, at = (pick(5000, 90_000), pick(5000), pick(1, 3000)), self.now + nth
            if rollout.events and pick(3) == 0:
                rollout.write(count(*self.random.choice(rollout.events), at))  # late, or a repeat
            self.requests.append((rollout.session, used))
            if self.has_records:
                rollout.write(record(f"r{at}", used, at, thread_id=uuid7(rollout.made)))
            counter = pick(5) == 0
            rollout.totals[counter] = total = tuple(map(add, rollout.totals[counter], used))
            rollout.events.append((total, used))
            rollout.write(count(total, used, at))

    def fork(self, parent):
        is_subagent = parent.session == uuid7(parent.made) and self.random.random() < 0.5
        named = spawned_by(parent.made) if is_subagent else {"forked_from_id": uuid7(parent.made)}
        session = parent.session if is_subagent else uuid7(self.now)
        child = Rollout(self.now, meta(self.now, **named), session)
        child.totals = list(parent.totals)
        gap = self.random.choice([None, 0, 0.01, 2])  # None keeps the original times
        if self.random.random() < 0.8:
            for nth, line in enumerate([parent.head, *parent.history]):
                at = {} if gap is None else {"timestamp": stamp(self.now + nth * gap)}
                child.write(line | at)
            child.events = list(parent.events)
        self.rollouts.append(child)

    def revert(self, old):
        if old.events and old.made == 0:
            new = Rollout(0, meta(self.now, id=uuid7(0)), old.session)
            new.totals[0] = self.random.choice(old.events)[0]
            new.totals[1] = (self.now * 10**5, 0, 0)
            self.rollouts.append(new)


@pytest.mark.parametrize("seed", range(18))
def test_each_request_counts_once(world, seed):
    family = Family(seed)
    unwritten = {f"{n}.jsonl": list(one.lines) for n, one in enumerate(family.rollouts)}
    folder = world.home / ".codex" / "sessions"
    folder.mkdir(parents=True)
    while unwritten:
        name = family.random.choice(list(unwritten))
        lines, some = unwritten[name], family.random.randrange(1, 40)
        with (folder / name).open("ab") as file:
            file.write(encode(lines[:some]))
        del lines[:some]
        world.run("sync")
        if not lines:
            del unwritten[name]
            if family.random.random() < 0.5:
                (folder / name).unlink()

    prompt, cached, output = map(sum, zip(*(used for _, used in family.requests), strict=True))
    assert counts(world.totals()) == (len(family.requests), prompt - cached, output, 0, cached)
    by_session = Counter()
    for session, used in family.requests:
        by_session[session] += used[2]
    assert world.by("session") == by_session
