"""Three machines do anything that users do, and must agree with a model made of sets.

A response's output is a power of two, so a total says exactly which responses count, and that none
counts twice. For a longer run: EXAMPLES=900 pytest --timeout 0
"""

import itertools
import os
import shutil

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    rule,
    run_state_machine_as_test,
)

from tests.support.lines import reply
from tests.support.world import AFTER_ANY_FORGET, posix_only

STEPS = 25
MACHINES, ANY = st.integers(0, 2), st.integers(0, 100)
SESSIONS = 2  # that each machine adds to
numbers = itertools.count()


class Model:
    """What one machine should know, as sets of outputs."""

    def __init__(self):
        self.logs = {}  # by session, the responses on disk
        self.read = set()  # from its own directory
        self.merged = set()
        self.forgotten = set()
        self.announced = set()  # the forgets that its dumps carry

    def sync(self):
        self.read |= set().union(*self.logs.values()) - self.forgotten

    def take(self, responses, forgets):
        self.merged |= responses
        self.forgotten |= forgets
        self.announced |= forgets

    def shown(self):
        return (self.read | self.merged) - self.forgotten


class Histories(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        self.scratch = world.other(f"case{next(numbers)}")
        self.users = [self.scratch.other(f"machine{n}") for n in range(3)]
        self.models = [Model() for _ in self.users]
        self.session_of, self.dumps = {}, []

    def teardown(self):
        """Whatever happened, each then forgets something, and gets every dump, old and new."""
        try:
            for n in range(3):
                self.forget(n, len(self.dumps) + n, by_project=False)
                self.dump(n)
            for n, user in enumerate(self.users):
                user.run("merge", *(path for path, _, _ in self.dumps))
                for _, responses, forgets in self.dumps:
                    self.models[n].take(responses, forgets)
                self.report(n)
        finally:
            shutil.rmtree(self.scratch.root)

    def new_path(self):
        return self.scratch.root / f"place{next(numbers)}"

    def log(self, n, session, outputs):
        for output in sorted(outputs - self.models[n].logs.setdefault(session, set())):
            line = reply(
                str(output), AFTER_ANY_FORGET, o=output, session=session, cwd=f"/w/{session}"
            )
            self.users[n].append(line, name=f"{session}.jsonl")
        self.models[n].logs[session] |= outputs

    @initialize(same_name=st.booleans())
    def begin(self, same_name):
        for n, user in enumerate(self.users):
            user.env["TOKENBOOK_MACHINE"] = "box" if same_name else f"machine{n}"
            self.work(n, 0)
            self.dump(n)

    @rule(n=MACHINES, session=st.integers(0, SESSIONS - 1))
    def work(self, n, session):
        output = 2 ** len(self.session_of)
        self.session_of[output] = f"m{n}s{session}"
        self.log(n, self.session_of[output], {output})

    @rule(n=MACHINES)
    def report(self, n):
        self.models[n].sync()
        shown, totals = self.models[n].shown(), self.users[n].totals()
        assert (totals["responses"], totals["output_tokens"]) == (len(shown), sum(shown))

    @rule(n=MACHINES, which=ANY)
    def clean_up(self, n, which):
        if logs := sorted(self.models[n].logs):
            del self.models[n].logs[session := logs[which % len(logs)]]
            self.users[n].path(f"{session}.jsonl").unlink()

    @rule(n=MACHINES)
    def touch(self, n):
        for session in self.models[n].logs:
            os.utime(self.users[n].path(f"{session}.jsonl"), (2**32, 2**32))

    @rule(n=MACHINES, other=MACHINES)
    def synchronise(self, n, other):
        for session, outputs in self.models[other].logs.items():
            self.log(n, session, outputs)

    @rule(n=MACHINES, leaves_link=st.booleans())
    def move(self, n, leaves_link):
        user, place = self.users[n], self.new_path()
        real = user.claude.resolve()
        real.rename(place)
        if leaves_link:
            real.symlink_to(place)
        else:
            user.claude, user.env["CLAUDE_CONFIG_DIR"] = place, str(place)

    @rule(n=MACHINES)
    def rename(self, n):
        self.users[n].env["TOKENBOOK_MACHINE"] = f"host{next(numbers)}"

    @rule(n=MACHINES, other=MACHINES)
    def borrow(self, n, other):
        """Reads a copy of another's folder, and forgets a session in it."""
        if n != other and (logs := sorted(self.models[other].logs)):
            copy = shutil.copytree(self.users[other].claude, self.new_path())
            self.users[n].run("forget", "--claude-dir", copy, "--session", logs[0], "-y", code=None)
            shutil.rmtree(copy)

    @rule(n=MACHINES)
    def dump(self, n):
        model, path = self.models[n], self.new_path()
        self.users[n].run("dump", "-o", path)
        model.sync()
        self.dumps.append((path, model.shown(), set(model.announced)))

    @rule(n=MACHINES, which=ANY)
    def merge(self, n, which):
        model, (path, responses, forgets) = self.models[n], self.dumps[which % len(self.dumps)]
        model.sync()
        before, said = model.shown(), self.users[n].json("merge", path)
        model.take(responses, forgets)
        assert said["new_responses"] == len(model.shown() - before)
        assert said["removed_responses"] >= len(before - model.shown())
        self.report(n)

    @rule(n=MACHINES, other=MACHINES)
    def send(self, n, other):
        self.dump(other)
        self.merge(n, -1)

    @rule(n=MACHINES, keeps_logs=st.booleans())
    def restore(self, n, keeps_logs):
        """The ledger is lost after a backup. The new one has the same name and paths."""
        self.dump(n)
        shutil.rmtree(self.users[n].data)
        while self.models[n].logs and not keeps_logs:
            self.clean_up(n, 0)
        logs, self.models[n] = self.models[n].logs, Model()
        self.models[n].logs = logs
        self.merge(n, -1)

    @rule(n=MACHINES, which=ANY, by_project=st.booleans())
    def forget(self, n, which, by_project):
        self.report(n)
        model = self.models[n]
        if shown := sorted(model.shown()):
            session = self.session_of[shown[which % len(shown)]]
            what = ("--project", f"/w/{session}") if by_project else ("--session", session)
            self.users[n].run("forget", *what, "--yes")
            gone = {output for output in shown if self.session_of[output] == session}
            model.forgotten |= gone
            model.announced |= gone & model.read
            self.report(n)


@posix_only
def test_a_response_counts_once_until_its_owner_forgets_it(world):
    examples = max(settings().max_examples // 6, 1)
    run_state_machine_as_test(
        lambda: Histories(world),
        settings=settings(max_examples=examples, stateful_step_count=STEPS),
    )
