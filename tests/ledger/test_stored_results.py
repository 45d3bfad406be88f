"""What is stored between questions never changes an answer."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.reports.test_audit import counter, told
from tests.support import events
from tests.support.lines import (
    MODEL,
    NOON,
    agent_reply,
    boundary,
    calling,
    line,
    millis,
    prompt,
    reply,
    result,
)
from tests.support.status import payload
from tokenbook.actions.parquet_rows import items
from tokenbook.analysis.conversation.steps import session_logs
from tokenbook.analysis.counter.gaps import counted_by_client, counted_sessions
from tokenbook.analysis.counter.runs import counter_runs
from tokenbook.core import pace, paths
from tokenbook.engine.book.periods import parse_zone, period_label
from tokenbook.engine.book.query import Query
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.engine.opening.opening import open_book
from tokenbook.engine.totals.grouping import grouped
from tokenbook.ledger.db import database
from tokenbook.ledger.read.results import ResultStore
from tokenbook.ledger.read.sums import Span
from tokenbook.ledger.read.view import View
from tokenbook.ledger.write import migration
from tokenbook.model.records import OldKey
from tokenbook.reports.answer import ask
from tokenbook.reports.registry import report_named
from tokenbook.statusline import readings
from tokenbook.statusline.payload import Payload

REPORTS = ("daily", "sessions", "cache", "context", "audit", "advise", "limits", "report")
TOOLS = ["Agent", "Read", "WebSearch"]
ZONES = ["UTC", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata"]
# The clocks of Lord Howe and Santiago change in these four days, Santiago's at midnight.
START, QUARTERS = (datetime(2026, 4, 3, tzinfo=UTC) - NOON) // timedelta(seconds=1), 4 * 96
NOW = millis(START + 900 * (QUARTERS - 96))  # so that some of the history lies in the future
PRICES = """
[models."{}"]
input = 1
output = {}
from = 2026-04-0{}
long_prompt = {{ over = {}, input_multiplier = 2, output_multiplier = 3 }}
"""


def some_time(pick):
    return START + 900 * pick.randrange(QUARTERS) - pick.randrange(2)


def add_lines(pick, user):
    """Names repeat, so that responses are corrected, and move to other days and sessions."""
    session, at = f"s{pick.randrange(4)}", some_time(pick)
    for _ in range(pick.randint(1, 5)):
        at += pick.choice([1, 900, 30_000])
        one = pick.choice([reply, reply, agent_reply])(
            str(pick.randrange(60)),
            None if pick.random() < 0.03 else at,
            i=pick.randrange(3000),
            o=pick.randrange(1, 900),
            model=pick.choice([MODEL, MODEL, "claude-opus-4-6", "strange"]),
            stop=pick.choice(["end_turn", None]),
            session=session,
        )
        user.append(one, name=f"{session}.jsonl")
    if pick.random() < 0.5:
        saved = counter(pick.uniform(0, 2), START + pick.choice([0, 90_000]), session)
        user.append(saved, name=f"{session}.jsonl")


def change(pick, world, other):
    match pick.randrange(12):
        case 0:
            numbers = pick.randint(1, 20), pick.randint(3, 6), pick.randrange(1, 3000)
            world.write_prices(PRICES.format(MODEL, *numbers))
        case 1 | 2:
            add_lines(pick, other)
            world.run("merge", other.dump())
        case 3:
            world.run("forget", "--session", f"s{pick.randrange(4)}", "--yes", code=None)
        case 4:
            with database.open_ledger(str(world.ledger)) as ledger, ledger.transaction():
                keys = ledger.db.execute("SELECT key FROM responses ORDER BY 1").fetchall()
                pairs = pick.sample(keys, min(len(keys), 1))
                migration.rekey(ledger.db, 1, [OldKey(key, f"{key}+") for (key,) in pairs])
        case 5:
            with closing(sqlite3.connect(world.ledger)) as db:  # a sync that never commits
                db.execute("REPLACE INTO responses SELECT * FROM responses")
        case 6 | 7:
            told(world, (some_time(pick), pick.uniform(0, 3)), session=f"s{pick.randrange(4)}")
        case _:
            add_lines(pick, world)


def check(book, period):
    expected = Counter()
    for item in items(book, None, None):
        if book.query.has_time(item.time):
            label = item.time and period_label(period, book.moment(item.time).date())
            expected[label, "responses"] += 1
            expected[label, "output_tokens"] += item.output_tokens
            expected[label, "priced_usd"] += item.cost_usd or 0
    found = {
        (row.key[0], name): float(getattr(row.measures, name))
        for row in grouped(book, [period]).rows
        for name in ("responses", "output_tokens", "priced_usd")
    }
    assert found == pytest.approx(dict(expected))

    by_session = Counter()
    for item in items(book, None, None):
        if book.query.has_time(item.time):
            label = item.time and period_label(period, book.moment(item.time).date())
            by_session[label, item.session] += item.output_tokens
    rows = grouped(book, [period, "session"]).rows
    assert {row.key: row.measures.output_tokens for row in rows} == by_session

    logs = session_logs(book.whole(), counted_sessions(book.whole()))
    runs = [run for log in logs for run in counter_runs(book, log) if book.query.has_time(run.time)]
    counted = counted_by_client(book)
    assert (counted.unitemised_usd or 0, counted.client_guess_usd or 0) == pytest.approx(
        (sum(run.gap or 0 for run in runs), sum(run.guessed_usd or 0 for run in runs)), abs=1e-7
    )


def rounds(quick, long):
    """A seed and a number of changes: one short round, and longer ones for `make test-long`."""
    more = [pytest.param(seed, long, marks=pytest.mark.long) for seed in (1, 2, 3)]
    return pytest.mark.parametrize(("seed", "changes"), [(0, quick), *more])


@rounds(20, 60)
def test_stored_sums_equal_pricing_every_response(world, monkeypatch, seed, changes):
    pick, other = random.Random(seed), world.other("other")
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    add_lines(pick, world)
    world.run("sync")
    zones, were_stored = pick.sample(ZONES, 2), False
    for _ in range(changes):
        change(pick, world, other)
        limits = sorted(1000 * (int(NOON.timestamp()) + some_time(pick)) for _ in range(2))
        spans = [None, None, Span(*limits), Span(limits[0]), Span(0, limits[1])]
        for span in pick.sample(spans, 2):
            query = Query(span=span, zone=parse_zone(pick.choice(zones)))
            with open_book(user_workspace(), query) as book:
                check(book, pick.choice(["day", "day", "week", "month"]))
        were_stored |= len(world.sql("SELECT DISTINCT session IS NULL FROM results")) == 2
    assert were_stored


def test_nothing_stored_outlives_a_forget(world):
    world.write(reply(o=9, session="secret"), counter(2, session="secret"), name="secret.jsonl")
    world.run("daily")
    assert world.sql("SELECT DISTINCT session FROM results WHERE session NOTNULL") == [("secret",)]
    world.run("forget", "--session", "secret", "--yes")
    for table in ("results", "changes"):
        assert world.sql(f"SELECT * FROM {table}") == []


def test_a_view_does_not_wait_for_a_writer(world, monkeypatch):
    other = world.other("other")
    world.write(reply("own", o=1), reply("both", 5, o=10, stop=None))
    other.write(reply("both", 5, o=20, gitBranch="far"), reply("far", 9, o=300))
    world.run("sync")
    world.run("merge", other.dump())
    for table in ("settled", "settled_roots"):
        world.sql(f"DELETE FROM {table}")
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    workspace = user_workspace()
    workspace = workspace.changed(syncing=type(workspace.syncing)(is_automatic=False))
    with closing(sqlite3.connect(world.ledger)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        for key in ("day", "session"):
            with open_book(workspace) as book:
                totals = grouped(book, [key]).totals
            assert (totals.responses, totals.output_tokens) == (3, 321)
    assert world.sql("SELECT * FROM settled") == []


@rounds(15, 50)
def test_a_growing_session_has_the_gaps_of_a_fresh_answer(world, monkeypatch, seed, changes):
    pick, at, cost, were_stored = random.Random(seed), START, 0, False
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    for n in range(changes):
        at += pick.choice([5, 900, 5000])
        cost = cost + pick.uniform(0, 0.2) if pick.random() < 0.9 else 0.01
        is_late = pick.random() < 0.15
        make = pick.choice([reply, agent_reply])
        world.append(make(str(pick.randint(0, n) if is_late else n), at, o=100 * n + 1))
        told(world, (at + 1 - 9000 * (pick.random() < 0.1), cost))
        if pick.random() < 0.1:
            world.append(counter(cost, START))
        with open_book(user_workspace()) as book:
            check(book, "day")
        were_stored |= bool(world.sql("SELECT * FROM results"))
    assert were_stored


def add_conversation(pick, user):
    """Turns with all that the reports follow. They may begin as a copy of another session's."""
    session, at = f"s{pick.randrange(5)}", some_time(pick)
    own = {"session": session, "cwd": pick.choice(["/work/shop", "/work/shop", "/work/blog"])}
    if others := sorted(user.path().parent.glob("s*.jsonl")) if pick.random() < 0.3 else []:
        for copy in map(json.loads, pick.choice(others).read_text().splitlines()[:20]):
            mark = {"requestSessionId": copy["sessionId"]} if pick.random() < 0.5 else {}
            user.append(mark | copy | {"sessionId": session}, name=f"{session}.jsonl")
    tools = [{"name": tool, "description": "x" * pick.randrange(2) * 99} for tool in TOOLS]
    shape = {"system": [{"text": "Be good."}], "tools": tools}
    lines = [line("api-request-shape", at, shapeHash=str(pick.random()), shape=shape, **own)]
    for _ in range(pick.randint(1, 4)):
        at += pick.choice([1, 900, 30_000])
        name, agent, tool = (
            str(pick.randrange(80)),
            f"agent-{pick.randrange(3)}",
            pick.choice(TOOLS),
        )
        counts = {kind: pick.randrange(1, 9000) for kind in "iorw"}
        lines += [
            reply(name, at, message=calling(tool, name, file_path="/a"), **counts, **own),
            result("x" * 50, name, at, toolUseResult={"agentId": agent}, **own),
            pick.choice(
                [
                    boundary(at + 1, f"c{name}") | {"sessionId": session},
                    agent_reply(f"{name}a", at, agent, w=900, **own),
                    counter(pick.uniform(0, 2), START + pick.choice([0, 90_000]), session),
                    prompt("go on", at, **own),
                ]
            ),
        ]
    user.append(*lines, name=f"{session}.jsonl")


def add_readings(pick, user):
    """With limits and changed lines. A session may go on after `NOW`."""
    session, at = f"s{pick.randrange(5)}", some_time(pick)
    for step in range(1, pick.randint(2, 5)):
        at += pick.choice([60, 9000, 90_000])
        limits = {
            name: {"used_percentage": 9 * step, "resets_at": (millis(at) // 1000 // n + 1) * n}
            for name, n in pace.LIMIT_SECONDS.items()
        }
        given = payload(9000 + step, rate_limits=limits, session_id=session)
        given["cost"] |= {"total_lines_added": pick.randrange(99), "total_lines_removed": step}
        readings.record(paths.live_dir(str(user.claude)), Payload(given), millis(at) / 1000)


def answers(asked):
    workspace = user_workspace().changed(clock=lambda: NOW)
    return [ask(workspace, report_named(name), given).data() for name, given in asked]


@rounds(10, 40)
def test_stored_and_fresh_answers_are_equal_after_any_change(world, monkeypatch, seed, changes):
    pick, other, stored_names = random.Random(seed), world.other("other"), set()
    add_conversation(pick, world)
    for _ in range(changes):
        add_readings(pick, pick.choice([world, world, other]))
        match pick.randrange(8):
            case 0:
                add_conversation(pick, other)
                world.run("merge", other.dump())
            case 1:
                world.write_config(f'discount = "{pick.randint(1, 30)}%"')
            case 2:
                source, session = pick.choice(["sdk", "web_search_tool"]), f"s{pick.randrange(5)}"
                name, at = str(pick.randrange(80)), some_time(pick)
                events.merge(world, events.event(name, at, o=5, session=session, source=source))
            case 3 | 4:
                change(pick, world, other)
            case _:
                add_conversation(pick, world)
        scope = pick.choice([{}, {}, {"since": "2026-04-05"}, {"where": ["branch=main"]}])
        asked = [(name, scope) for name in REPORTS]
        found = answers(asked)
        stored_names |= {name.split()[0] for (name,) in world.sql("SELECT name FROM result_sets")}
        with monkeypatch.context() as fresh:
            fresh.setattr(ResultStore, "is_watched", False)
            fresh.setattr(ResultStore, "save", lambda _: None)
            assert found == answers(asked)
    assert stored_names >= {"days", "gaps", "missing", "cache", "context", "audit", "starts"}
    assert stored_names >= {"counted", "lines", "five_hour", "seven_day", "advise"}


def test_only_the_session_that_changed_is_read_again(world, monkeypatch):
    for session in ("s1", "s2", "s3"):
        world.write(reply(session, w=9000, session=session), name=f"{session}.jsonl")
    read = []
    requests = View.requests
    monkeypatch.setattr(
        View, "requests", lambda view, threads: read.append(threads) or requests(view, threads)
    )
    for command in ("context", "cache", "audit"):
        world.run(command)
    assert len(read) == 3 * 3
    world.append(reply("more", 2, r=9000, session="s2"), name="s2.jsonl")
    for command in ("context", "cache", "audit"):
        world.run(command)
    assert len(read) == 3 * 3 + 3
