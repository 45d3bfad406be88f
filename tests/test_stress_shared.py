"""The server, and files that other programs write while we read them."""

import os
import random
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException
from threading import Event

import pytest

from tests.engine.test_config import dollars
from tests.sources import agent_samples
from tests.support import receiver, repos
from tests.support.events import body, event
from tests.support.lines import encode, reply
from tests.support.site import Site, eventually, serving
from tests.support.world import posix_only
from tests.test_stress import ROUNDS

pytestmark = [posix_only, pytest.mark.timeout(30 * ROUNDS)]

REPEAT = """
import sys
from tokenbook.frontends.cli.main import cli
while True:
    try:
        cli(sys.argv[1:])
    except SystemExit:
        pass
"""


@contextmanager
def repeating(world, *args):
    """A process runs the command again and again, and is killed wherever it then is."""
    (said := world.root / "said").touch()
    with said.open("ab") as file:
        process = world.start(*args, code=REPEAT, stdout=subprocess.DEVNULL, stderr=file)
    try:
        yield
        assert process.poll() is None, said.read_text()
    finally:
        process.kill()
        process.wait()


@contextmanager
def meanwhile(*jobs):
    """Each job is called again and again, in a thread of its own."""
    stop = Event()

    def repeat(job):
        while not stop.wait(0.002):
            job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        running = [pool.submit(repeat, job) for job in jobs]
        try:
            yield
        finally:
            stop.set()
            for one in running:
                one.result()


def stored(world):
    """The number of responses in the ledger, without a sync of our own."""
    address = f"{world.ledger.as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as db:
        return db.execute("SELECT count(*) FROM responses").fetchone()[0]
    return 0


def test_a_server_that_is_killed_keeps_every_event_that_it_took(world):
    """Each step has a reply, which is in a transcript and an event, and a title, which is not."""
    receiver.choose_port(world)
    chance, steps, untaken, seen = random.Random(0), [], [], [0]

    def converse():
        if not untaken:
            n = len(steps)
            steps.append(n)
            line, cut = encode([reply(f"r{n}", n, o=1000)]), chance.randrange(200)
            world.append(line[:cut])
            title = event(f"t{n}", n, o=1, source="generate_session_title")
            untaken.append((body(event(f"r{n}", n, o=1000), title), line[cut:]))
        sent, rest = untaken[0]
        with suppress(OSError, HTTPException):
            status = receiver.post(world, sent).status
            assert status in (200, 503)
            if status == 200:  # Claude Code never sends these again
                world.append(rest)
                untaken.clear()

    def ask():
        with suppress(OSError, HTTPException):
            assert site.get("/explore?by=purpose").status == 200
            seen.append(site.get("/api/daily").json()["totals"]["output_tokens"])

    for _ in range(ROUNDS // 2):
        site = Site(world.start(*receiver.SERVE))
        goal = len(steps) + chance.randint(5, 15), len(seen) + 2
        with meanwhile(converse, ask):
            try:
                eventually(lambda goal=goal: len(steps) >= goal[0] and len(seen) >= goal[1], 60)
            finally:
                site.process.kill()
        assert b"Traceback" not in site.process.communicate()[1]

    site = Site(world.start(*receiver.SERVE))
    try:
        while untaken:
            converse()
    finally:
        site.stop()
    assert world.by("purpose") == {"reply": 1000 * len(steps), "title": len(steps)}
    assert seen == sorted(seen) and seen[-1] <= 1001 * len(steps)
    assert world.sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_database_that_is_being_written_is_never_blocked_or_changed(world, journal):
    """The owner waits for no lock, so ours would fail it. What it rolls back must not count."""
    agent_samples.install(world, "copilot")
    name, table = agent_samples.DATABASES["copilot"]
    before, chance, added = agent_samples.expected("copilot"), random.Random(0), []
    with agent_samples.owner(world, "copilot") as db:
        db.executescript(f"PRAGMA journal_mode = {journal}; PRAGMA cache_size = 1")
        rows = db.execute(f"SELECT * FROM {table}")
        columns, last = [one[0] for one in rows.description], rows.fetchall()[-1]
        schema = db.execute("SELECT * FROM sqlite_master").fetchall()

        def write(is_kept):
            db.execute("BEGIN IMMEDIATE")
            for _ in range(1 if is_kept else 100):  # so many that they spill into the file
                output = len(added) + 1 if is_kept else 10**6
                row = dict(zip(columns, last, strict=True)) | {"id": None, "output_tokens": output}
                agent_samples.insert(db, table, list(row.values()))
            db.execute("COMMIT" if is_kept else "ROLLBACK")
            added.extend([output] * is_kept)

        def write_for_a_while():
            for _ in range(20):
                write(is_kept=chance.random() < 0.8)
                time.sleep(chance.random() / 50)

        for _ in range(ROUNDS // 3):
            with repeating(world, "sync"):
                for _ in range(3):
                    write_for_a_while()
                    eventually(lambda: stored(world) >= before[0] + len(added), 60)
                write_for_a_while()  # so that the kill finds it at work
        assert db.execute("SELECT * FROM sqlite_master").fetchall() == schema
    with closing(sqlite3.connect(world.home / name)) as db:
        assert db.execute("PRAGMA journal_mode").fetchall() == [(journal,)]
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    responses, _, output, *_ = agent_samples.counted(world)
    assert (responses, output) == (before[0] + len(added), before[2] + sum(added))


def test_a_folder_is_merged_while_its_files_are_being_written(world):
    """Dumps are copied in place and in pieces, as by a simple sync tool. Events are appended."""
    (shared := world.root / "shared").mkdir()
    team = [world.other(name) for name in ("ann", "bob")]
    chance, steps = random.Random(0), 0

    def copy(data, name, mode):
        with (shared / name).open(mode, buffering=0) as file:
            for start in range(0, len(data), size := chance.randint(50, 400)):
                file.write(data[start : start + size])
                time.sleep(0.003)

    for _ in range(ROUNDS // 3):
        with repeating(world, "merge", shared), repeating(world, "merge", shared):
            for is_awaited in (True, False, False, False):
                steps += 1
                for output, user in enumerate(team, 1):
                    name = user.root.name
                    user.append(reply(f"{name}{steps}", steps, o=output, session=name))
                    copy(user.dump("--team").read_bytes(), f"{name}.jsonl", "wb")
                sent = event(f"cy{steps}", steps, o=3, session="cy", **{"user.email": "cy@x.org"})
                copy(body(sent), "events.jsonl", "ab")
                if is_awaited:
                    eventually(lambda goal=3 * steps: stored(world) == goal, 60)

    world.run("merge", shared)
    assert world.by("person") == {"ann": steps, "bob": 2 * steps, "cy@x.org": 3 * steps}
    assert world.sql("PRAGMA integrity_check") == [("ok",)]


def replacing(path, texts):
    """A job that saves the next text as editors and git do: under another name, then renamed."""

    def replace():
        texts.append(texts.pop(0))
        path.with_suffix(".lock").write_text(texts[0])
        os.replace(path.with_suffix(".lock"), path)

    replace()
    return replace


def test_each_statement_follows_one_config_while_the_file_is_replaced(world):
    world.write(dollars(100, cwd="/acme"))
    config = (
        'currency = "{0}"\n[rates]\n{0} = {1}\n[groups.acme]\npaths = ["/acme"]\nmarkup = "{2}"'
    )
    texts = [config.format("EUR", 0.5, "20%"), config.format("GBP", 0.25, "100%"), "currency ="]
    world.data.mkdir()
    seen = []

    def ask():
        answer = site.get("/api/statement?where=group=acme")
        if answer.status == 200:
            found = answer.json()
            seen.append((found["currency"], *found["rates"].values(), found["totals"]["billed"]))
        else:
            seen.append((answer.status, "config.toml" in answer.text))

    with serving(world) as site:
        assert site.get("/api/daily").status == 200
        with meanwhile(replacing(world.data / "config.toml", texts), ask, ask):
            eventually(lambda: len(seen) > 15 * ROUNDS and len(set(seen)) >= 3, 60)
    assert set(seen) == {("EUR", 0.5, 60), ("GBP", 0.25, 50), (400, True)}


def test_a_session_keeps_one_repository_while_git_replaces_its_settings(world):
    shop = repos.clone(world.home / "shop")
    texts = [f'[remote "origin"]\nurl = git@host.example:acme/{name}' for name in ("a", "b")]
    first = {}
    with meanwhile(replacing(shop / ".git" / "config", texts)):
        for step in range(1, 4 * ROUNDS + 1):
            (folder := shop / f"folder{step}").mkdir()
            repos.write(world, repos.work(f"s{step}", step, folder))
            rows = world.json("usage", "--by", "session,repo")["rows"]
            found = {row["session"]: row["repo"] for row in rows}
            assert len(rows) == step and found.items() >= first.items()
            first = found
    assert set(first.values()) <= {"acme/a", "acme/b"}
