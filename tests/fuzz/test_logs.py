"""Damaged logs and dumps, through sync and the reports."""

import json
import re
from itertools import count

from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.ledger.test_machines import resealed
from tests.sources import agent_samples
from tests.support import agents, lines
from tests.support.world import DATA

_numbers = count()
STEP = lines.usage(1, 2, type="advisor_message", model="claude-opus-5-6")
COSTS = {"m": {"costUSD": 1, "outputTokens": 4}}
LOGS = {
    "claude/projects/p/s1.jsonl": [
        lines.prompt(uuid="u0"),
        lines.reply(i=1, o=2, w=3, r=4, message=lines.calling("Task", subagent_type="x")),
        lines.relayed(lines.reply("b", o=1), parentToolUseID="t1"),
        lines.result([{"type": "text", "text": "x"}], toolUseResult={"agentId": "a1"}),
        lines.line("attachment", attachment={"came": {"requestId": "r", "usage": STEP}}),
        lines.boundary(2, postTokens=5, trigger="auto"),
        lines.reply("c", 3, w=9, more={"iterations": [STEP]}, forkedFrom={"sessionId": "s0"}),
        {"type": "cost-state", "totalCostUSD": 1, "startTime": 5, "modelUsage": COSTS},
        {"type": "summary", "summary": "T", "leafUuid": "u0"},
    ],
    f"home/{agents.ROLLOUT}": [
        agents.meta(forked_from_id="p"),
        agents.turn(),
        agents.count((10, 4, 1)),
        agents.count((30, 9, 3), (20, 5, 2)),
    ],
    f"home/{agents.CHAT}": [
        agents.header(),
        agents.message(input=9, cached=3, output=1),
        {"$set": {"messages": [agents.message("m2", input=4)]}},
    ],
}


def sample_logs():
    """The longest log of each agent that has samples, without the lines that hold no counts."""
    for agent in agent_samples.AGENTS:
        home = DATA / "agents" / agent
        if found := [*home.rglob("*.jsonl"), *home.rglob("*.messages.json")]:
            path = max(found, key=lambda path: path.stat().st_size)
            texts = path.read_text().splitlines() if agent != "cline" else [path.read_text()]
            kept = [text for text in texts[1:] if re.search("usage|token_count|llm.req", text)]
            yield f"home/{path.relative_to(home)}", list(map(json.loads, [texts[0], *kept[-4:]]))


LOGS |= dict(sample_logs())
TIMES = ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2026-12-20 12:00:00"]
ODD = st.sampled_from(
    [
        *(None, True, [], {}, [[]], [None], {"": {}}, "", "\0", "\ud800", "7", "x" * 5000, *TIMES),
        *(0, -1, 1.5, 10**8, 2**42, 2**62, 2**63, 10**30, 1e308, float("inf"), float("nan")),
    ]
)
ODD_COLUMNS = st.sampled_from([None, "", "x", b"\xff", -1, 1.5, 2**62, float("inf"), *TIMES])


def places(value):
    """Each list or object within `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@st.composite
def mutated(draw, records):
    records = json.loads(json.dumps(records))
    for parent, key in draw(st.lists(st.sampled_from(list(places(records))), max_size=3)):
        parent[key] = draw(ODD)
    return "".join(json.dumps(one, separators=(",", ":")) + "\n" for one in records).encode()


@st.composite
def damaged_log(draw):
    name = draw(st.sampled_from(list(LOGS)))
    data = draw(mutated(LOGS[name]))
    at = draw(st.integers(0, len(data)))
    return name, data[:at] + draw(st.binary(max_size=2)) + data[at + draw(st.integers(0, 1)) :]


def check_reports(user):
    for command in ("sessions", "report", "modes --all", "blocks"):
        user.run(*command.split())
    for row in user.json("sessions")["rows"]:
        user.run("export", "--session", row["session"] or "s1")


@settings(max_examples=settings().max_examples // 2)
@given(damaged_log())
@example((f"home/{agents.ROLLOUT}", b'{"payload":{"type":"token_count","info":7}}\n'))
@example((f"home/{agents.CHAT}", lines.encode([{"sessionId": "g1", "startTime": TIMES[0]}])))
def test_a_damaged_log_loses_no_other_and_survives_a_backup(world, log):
    user = world.other(f"user{next(_numbers)}")
    (user.root / log[0]).parent.mkdir(parents=True, exist_ok=True)
    (user.root / log[0]).write_bytes(log[1])
    check_nothing_else_is_lost(user)


@settings(max_examples=settings().max_examples // 3)
@given(st.sampled_from(list(agent_samples.DATABASES)), st.data())
def test_a_damaged_row_loses_no_other_log(world, agent, data):
    user = world.other(f"user{next(_numbers)}")
    agent_samples.install(user, agent)
    table = agent_samples.DATABASES[agent][1]
    with agent_samples.owner(user, agent) as db:
        rows = db.execute(f"SELECT rowid, * FROM {table}")
        columns = [column[0] for column in rows.description][1:]
        for rowid, *values in rows.fetchall():
            column, value = data.draw(st.sampled_from(list(zip(columns, values, strict=True))))
            is_json = str(value).startswith("{")
            odd = data.draw(mutated([json.loads(value)]) if is_json else ODD_COLUMNS)
            if column != "id":
                db.execute(
                    f"UPDATE OR IGNORE {table} SET {column} = ? WHERE rowid = ?", (odd, rowid)
                )
    check_nothing_else_is_lost(user)


def check_nothing_else_is_lost(user):
    user.write(lines.reply("whole", o=1234, session="whole"), name="whole.jsonl")
    assert user.by("session")["whole"] == 1234
    check_reports(user)
    restored = user.other("restored")
    restored.run("merge", user.dump())
    assert restored.totals() == user.totals()


HEAD, *BODY, END = (DATA / "dump-1.jsonl").read_bytes().splitlines(keepends=True)


@settings(max_examples=settings().max_examples // 2)
@given(mutated([json.loads(line) for line in BODY]))
def test_an_edited_dump_is_refused_or_can_be_reported_on(world, body):
    user = world.other(f"user{next(_numbers)}")
    (user.root / "dump").write_bytes(resealed(HEAD + body + END))
    if user.run("merge", user.root / "dump", code=None).exit_code:
        assert not user.ledger.exists()
    else:
        check_reports(user)
