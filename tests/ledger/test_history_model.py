"""Three machines do anything that users do, and must agree with a model made of sets.

A response's output is a power of two, so a total says exactly which responses count, and that none
counts twice. Nothing unnamed is removed, and nothing unselected is exported.
For a longer run: EXAMPLES=900 pytest --timeout 0
"""

import itertools
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    rule,
    run_state_machine_as_test,
)

from tests.ledger.test_nothing_lost import outputs_in
from tests.support.events import body, event
from tests.support.lines import reply
from tests.support.world import World, posix_only

MAX_COUNT = 10**8
STEPS = 25
MACHINES, ANY = st.integers(0, 2), st.integers(0, 100)
SESSIONS = 2  # that each machine adds to
numbers = itertools.count()
FOLDERS = st.sampled_from(["", "/a", "/a/deep", "/ab"])  # below a machine's own


def time_of(output, seconds=0):
    """Each has a minute of its own, after any forget."""
    return f"2099-01-01T{output.bit_length() // 60:02}:{output.bit_length() % 60:02}:{seconds:02}Z"


class Container(World):
    """Its ledger has the same path as every other's, whenever it runs."""

    def run(self, *args, **options):
        place = self.root.parent / "data"
        if self.data.exists():
            self.data.rename(place)
        try:
            return super().run(*args, **options, TOKENBOOK_HOME=str(place))
        finally:
            place.rename(self.data)


class Dump(NamedTuple):
    path: Path
    writer: int
    logged: set
    told: set
    own: set
    forgets: set


class Model:
    """What one machine should know, as sets of outputs."""

    def __init__(self):
        self.logs = {}  # by session, the responses on disk
        self.read = set()  # from its own directory
        self.restored = set()  # from its own backup
        self.merged = set()
        self.told = set()  # by events
        self.forgotten = set()
        self.announced = set()  # the forgets that its dumps carry

    def sync(self):
        self.read |= set().union(*self.logs.values()) - self.forgotten

    def take(self, dump, n):
        self.merged |= dump.logged
        self.told |= dump.told
        self.restored |= dump.own if dump.writer == n else set()
        self.forgotten |= dump.forgets
        self.announced |= dump.forgets

    def shown(self):
        return (self.read | self.merged | self.told) - self.forgotten

    def own(self):
        return (self.read | self.restored) - self.forgotten


class Histories(RuleBasedStateMachine):
    def __init__(self, world):
        super().__init__()
        self.scratch = world.other(f"case{next(numbers)}")
        self.models = [Model() for _ in range(3)]
        self.session_of, self.folder_of, self.dumps = {}, {}, []
        self.backups = [set(), set(), set()]

    def teardown(self):
        """Whatever happened, each then forgets something, and gets every dump, old and new."""
        try:
            for n in range(3):
                self.forget(n, len(self.dumps) + n, folder=None)
                self.dump(n)
            for n, user in enumerate(self.users):
                user.run("merge", *(dump.path for dump in self.dumps))
                for dump in self.dumps:
                    self.models[n].take(dump, n)
                self.report(n)
        finally:
            shutil.rmtree(self.scratch.root)

    def new_path(self):
        return self.scratch.root / f"place{next(numbers)}"

    def log(self, n, session, outputs):
        for output in sorted(outputs - self.models[n].logs.setdefault(session, set())):
            place = {"session": session, "cwd": self.folder_of[output]}
            line = reply(str(output), time_of(output), o=output, **place)
            self.users[n].append(line, name=f"{session}.jsonl")
        self.models[n].logs[session] |= outputs

    @initialize(alike=st.sampled_from(["in nothing", "in name", "in name and path"]))
    def begin(self, alike):
        self.is_one_image = alike == "in name and path"
        kind = Container if self.is_one_image else World
        self.users = [kind(self.scratch.root / f"machine{n}") for n in range(3)]
        for n, user in enumerate(self.users):
            user.env["TOKENBOOK_MACHINE"] = f"machine{n}" if alike == "in nothing" else "box"
            self.work(n, 0, "")
            self.work(n, 0, "/a")
            self.dump(n)

    @rule(n=MACHINES, session=st.integers(0, SESSIONS - 1), folder=FOLDERS)
    def work(self, n, session, folder):
        if (output := 2 ** len(self.session_of)) < MAX_COUNT:
            self.session_of[output], self.folder_of[output] = f"m{n}s{session}", f"/w/m{n}{folder}"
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
        """On one image, a ledger whose last work is in this one's logs counts as its backup."""
        for session, outputs in () if self.is_one_image else self.models[other].logs.items():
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
        logged, told = (one - model.forgotten for one in (model.read | model.merged, model.told))
        self.dumps.append(Dump(path, n, logged, told, model.own(), set(model.announced)))

    @rule(n=MACHINES)
    def back_up(self, n):
        """Always to the same file."""
        model = self.models[n]
        model.sync()
        self.backups[n] = (self.backups[n] - model.forgotten) | model.shown()
        assert outputs_in(self.users[n].dump(name="backup")) == self.backups[n]

    @rule(n=MACHINES, folder=st.none() | FOLDERS)
    def share(self, n, folder):
        model, path = self.models[n], self.new_path()
        model.sync()
        where = () if folder is None else ("--where", f"project=/w/m{n}{folder}")
        chosen = model.own() if folder is None else self.below(model.own(), f"/w/m{n}{folder}")
        self.users[n].run("dump", "--team", *where, "-o", path, code=0 if chosen else None)
        assert (outputs_in(path) if path.exists() else set()) == chosen

    def below(self, outputs, top):
        return {one for one in outputs if f"{self.folder_of[one]}/".startswith(f"{top}/")}

    @rule(n=MACHINES, which=ANY)
    def merge(self, n, which, options=()):
        model, dump = self.models[n], self.dumps[which % len(self.dumps)]
        model.sync()
        before, said = model.shown(), self.users[n].json("merge", dump.path, *options)
        model.take(dump, n)
        assert said["new_responses"] == len(model.shown() - before)
        assert said["removed_responses"] >= len(before - model.shown())
        self.report(n)

    @rule(n=MACHINES, other=MACHINES)
    def send(self, n, other):
        self.dump(other)
        self.merge(n, -1)

    @rule(n=MACHINES, other=MACHINES)
    def collect(self, n, other):
        """A collector has the events of all that another's ledger has read, forgotten or not."""
        told = {one for one in self.models[other].read if self.session_of[one][1] == str(other)}
        path = self.new_path()
        events = (event(str(o), time_of(o, 5), o=o, session=self.session_of[o]) for o in told)
        path.write_bytes(body(*events))
        self.users[n].run("merge", path)
        self.models[n].told |= told
        self.report(n)

    @rule(n=MACHINES, keeps_logs=st.booleans(), is_late=st.booleans())
    def restore(self, n, keeps_logs, is_late):
        """The ledger is lost after a backup. If the restore is late, the backup has run again."""
        self.dump(n)
        shutil.rmtree(self.users[n].data)
        while self.models[n].logs and not keeps_logs:
            self.clean_up(n, 0)
        logs, self.models[n] = self.models[n].logs, Model()
        self.models[n].logs = logs
        if is_late:
            again = shutil.copy(self.dumps[-1].path, self.new_path())
            self.users[n].run("dump", "-o", again)
            assert outputs_in(again) >= outputs_in(self.dumps[-1].path)
        self.merge(n, -1, ["--mine"])
        self.users[n].dump("--replace", name="backup")
        self.backups[n] = self.models[n].shown()

    @rule(n=MACHINES, which=ANY, folder=st.none() | FOLDERS)
    def forget(self, n, which, folder):
        self.report(n)
        model = self.models[n]
        if not (shown := sorted(model.shown())):
            return
        session = self.session_of[shown[which % len(shown)]]
        top = f"/w/{session[:2]}{folder}"
        if folder is None or model.shown() - model.read - model.merged:  # events name no folder
            what, gone = ("--session", session), {o for o in shown if self.session_of[o] == session}
        else:
            what, gone = ("--project", top), self.below(shown, top)
        self.users[n].run("forget", *what, "--yes", code=0 if gone else None)
        model.announced |= gone & model.own()
        model.forgotten |= gone
        self.report(n)


@posix_only
def test_a_response_counts_once_until_its_owner_forgets_it(world):
    """A failure is not shrunk, which would take minutes."""
    examples = max(settings().max_examples // 10, 1)
    run_state_machine_as_test(
        lambda: Histories(world),
        settings=settings(
            max_examples=examples, stateful_step_count=STEPS, phases=[Phase.generate]
        ),
    )
