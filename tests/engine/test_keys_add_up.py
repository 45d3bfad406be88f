"""Groups, people, repos and pull requests each add up to the total, over random histories.

Each response's values are worked out here from the history as it was made up, one by one.
"""

import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.repos import clone, link, work, write
from tests.support.world import World

MACHINES = {"desk": "ops", "laptop": "ops", "server": "server"}  # each with its person
# Folders, with the repo and the group that the settings below give them.
FOLDERS = {
    "clients/acme/shop": ("acme/shop", "acme"),
    "code/second-clone": ("acme/shop", "shops"),
    "code/blog": ("me/blog", None),
    "clients/acme/notes": (None, "acme"),
}
CONFIG = """
[groups.acme]
paths = ["**/clients/acme"]
[groups.shops]
repos = ["*/shop"]
[people]
ops = ["desk", "laptop"]
"""
DEFAULTS = ("main", "trunk")
STEP_SECONDS = 20_000  # so that a history spans days
USD_PER_OUTPUT_TOKEN = 15e-6


class Step(NamedTuple):
    """A response, and perhaps a link right after it."""

    machine: str
    folder: str
    nth_session: int
    branch: str
    links: bool

    @property
    def session(self):
        return f"{self.machine}-{Path(self.folder).name}-{self.nth_session}"

    @property
    def repo(self):
        return FOLDERS[self.folder][0]


STEPS = st.builds(
    Step,
    st.sampled_from(list(MACHINES)),
    st.sampled_from([*FOLDERS, "clients/acme/shop"]),
    st.integers(0, 1),
    st.sampled_from([*DEFAULTS, "fix", "fix", "Fix"]),
    st.booleans(),
)


def pull_request_of(n, steps):
    """A link that follows step `k` has the number `k + 1`."""
    step = steps[n]
    on_branch = [
        k
        for k, one in enumerate(steps)
        if one.links and one.repo and (one.repo, one.branch) == (step.repo, step.branch)
    ]
    own = [k for k in on_branch if steps[k].session == step.session]
    if not (candidates := own if own or step.branch in DEFAULTS else on_branch):
        return None
    return f"{step.repo}#{min((k for k in candidates if k >= n), default=candidates[-1]) + 1}"


def live_through(steps, root):
    """The first machine's user, who has merged the others' dumps, one of which holds another."""
    users = {name: World(root / name) for name in MACHINES}
    for n, step in enumerate(steps):
        user, at = users[step.machine], n * STEP_SECONDS
        cwd = user.home / step.folder
        if step.repo:
            clone(cwd, f"git@github.com:{step.repo}.git", head="trunk")
        write(user, work(step.session, 2**n, cwd, step.branch, at))
        if step.links and step.repo:
            write(user, link(step.session, n + 1, step.repo, at + 1))
    desk, laptop, server = users.values()
    laptop.run("merge", server.dump())
    desk.run("merge", laptop.dump(), server.root / "dump")
    desk.write_config(CONFIG)
    return desk


@settings(max_examples=settings().max_examples // 5)
@given(st.lists(STEPS, min_size=6, max_size=18))
def test_each_key_adds_up_to_the_total(steps):
    values = {
        "group": [FOLDERS[step.folder][1] for step in steps],
        "person": [MACHINES[step.machine] for step in steps],
        "repo": [step.repo for step in steps],
        "pr": [pull_request_of(n, steps) for n in range(len(steps))],
    }
    whole = 2 ** len(steps) - 1
    with tempfile.TemporaryDirectory() as scratch:
        user = live_through(steps, Path(scratch).resolve())
        for key, of_steps in values.items():
            expected = Counter()
            for n, value in enumerate(of_steps):
                expected[value] += 2**n
            report = user.json("usage", "--by", key)
            assert {row[key]: row["output_tokens"] for row in report["rows"]} == expected
            assert report["totals"]["output_tokens"] == whole
            cost = sum(row["cost_usd"] for row in report["rows"])
            assert cost == pytest.approx(whole * USD_PER_OUTPUT_TOKEN)
            last = of_steps[-1]
            assert user.totals("--where", f"{key}={last or ''}")["output_tokens"] == expected[last]
        crossed = Counter()
        for n, combination in enumerate(zip(*values.values(), strict=True)):
            crossed[combination] += 2**n
        for row in user.json("usage", "--by", f"day,{','.join(values)}")["rows"]:
            crossed[tuple(row[key] for key in values)] -= row["output_tokens"]
        assert not any(crossed.values())
