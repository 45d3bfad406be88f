"""What each prompt cost, and its words. Sonnet 4.6 output costs $15 a million tokens."""

import csv
import io
import json
import os
import random
import re
from collections import Counter
from contextlib import suppress

import pytest

from tests.support import agents
from tests.support.lines import agent_reply, calling, encode, prompt, reply, result, stamp
from tests.support.world import DATA, PUBLIC, counts, posix_only

MARKER = "zq7marker"
DAY = 86_400


def rows(world, *args):
    return {row["prompt"]: row for row in world.json("prompts", *args)["rows"]}


def column(world, key, *args):
    return {name: row[key] for name, row in rows(world, *args).items()}


def words(world, *args):
    return column(world, "text", "--text", *args)


@pytest.fixture
def history(world):
    """The second prompt comes after the cache has expired."""
    world.write(
        prompt(f"Fix the\n  {MARKER} bug", 0, promptId="aa01"),
        reply("a", 1, w=100_000, o=1000, message=calling("Read", file_path="/work/shop/a.py")),
        result("x" * 40, at=2, promptId="aa01"),
        reply("b", 3, r=100_000, o=1000, message=calling("Agent", "t2")),
        result("done", "t2", 30, promptId="aa01"),
        reply("c", 31, r=100_000, o=1000),
        prompt("Thanks", 1000, promptId="aa02"),
        reply("d", 1001, w=100_000, o=2000),
    )
    world.write(
        prompt("Look", 4, promptId="aa01"),
        agent_reply("e", 5, o=10_000),
        name="s1/subagents/agent-a1.jsonl",
    )


def test_a_prompt_has_its_subagents_time_tools_and_rebuilds(world, history):
    first, second = world.json("prompts")["rows"]
    # $0.375 written, $0.06 read, $0.045 of output, and $0.15 for the subagent.
    assert (first["prompt"], first["responses"], first["cost_usd"]) == ("aa01", 4, 0.63)
    assert (first["subagents"], first["subagent_cost_usd"], first["seconds"]) == (1, 0.15, 30)
    assert (first["tools"], first["rebuilds"]) == ({"Read": 1, "Agent": 1}, 0)
    assert (first["session"], first["first_time"]) == ("s1", "2026-12-20T12:00:01+00:00")
    assert (second["cost_usd"], second["tool_calls"], second["rebuilds"]) == (0.405, 0, 1)
    assert second["rebuild_extra_usd"] == 0.345
    assert world.json("prompts").keys() == world.json("daily").keys()
    shown = " ".join(world.run("prompts").stdout.split())
    assert "12:00 aa01 ≥30s 4 2 0 $0.15" in shown


def test_sorting_and_filtering(world, history):
    assert list(rows(world, "--sort", "rebuilds")) == ["aa02", "aa01"]
    top = world.json("prompts", "--top", "1")
    assert ([row["prompt"] for row in top["rows"]], top["rows_left_out"]) == (["aa01"], 1)
    assert top["totals"]["cost_usd"] == 1.035
    assert column(world, "cost_usd", "--where", "role=subagent") == {"aa01": 0.15}
    assert world.by("role", "--where", "prompt=AA01") == {"main": 3000, "subagent": 10_000}
    assert "matches 2 prompts" in world.run("usage", "--where", "prompt=aa", code=1).stderr
    assert "no session's or prompt's id" in world.run("prompts", "zz", code=1).stderr
    assert list(rows(world, "--file", world.path())) == list(rows(world, "s1")) == ["aa01", "aa02"]


def test_a_prompts_id_opens_its_requests_and_tool_results(world, history):
    requests = world.json("prompts", "aa01")["requests"]
    assert [one["role"] for one in requests] == ["main", "main", "subagent", "main"]
    assert [one["cost_usd"] for one in requests] == pytest.approx([0.39, 0.045, 0.15, 0.045])
    read = {"tool": "Read", "path": "/work/shop/a.py", "bytes": 40, "images": 0}
    assert requests[0]["tool_results"] == [read]
    assert world.json("prompts", "aa02")["requests"][0]["rebuild"]["cause"] == "expired"
    assert re.search(r"12:00:01 +main +Read ", world.run("prompts", "aa01").stdout)


def test_an_interrupted_tool_belongs_to_the_prompt_that_called_it(world):
    world.write(
        prompt(promptId="p1"),
        reply("a", 1, i=5, message=calling("Bash")),
        result("stopped", at=2, promptId="p1"),
        prompt("no", 3, promptId="p2"),
        reply("b", 4, i=5),
    )
    assert column(world, "tool_calls") == {"p1": 1, "p2": 0}


@pytest.mark.parametrize(
    ("agent", "start", "logged", "expected"),
    [
        ("a1", 15, None, "first"),
        ("a1", 30, None, "first"),  # in the background, after the prompt's last response
        ("a1", 5, None, None),  # a warm-up
        ("a1", 900, None, None),
        ("a1", 15, "own", "first"),
        ("a1", 30, "own", "own"),  # a command that runs in a subagent
        ("acompact-1", 15, None, "first"),
        ("acompact-1", 30, None, None),  # the user asked for it
    ],
)
def test_a_thread_that_names_no_prompt_of_its_session(world, agent, start, logged, expected):
    world.write(
        prompt(uuid="first"),
        *(reply(name, at, i=1) for name, at in (("a", 10), ("b", 20))),
        prompt(at=1000, uuid="second"),
        reply("c", 1001, i=1),
    )
    side = [agent_reply("x", start, agent, o=7), agent_reply("y", DAY, agent, o=7)]
    world.write(prompt(promptId=logged), *side, name=f"agent-{agent}.jsonl")
    for args in ((), ("--since", "2026-12-21")):  # no filter changes whose it is
        assert world.by("prompt", *args)[expected] == (7 if args else 14)


def check_adds_up(world, *args):
    report, usage = (world.json(*one, *args) for one in (["prompts"], ["usage", "--by", "prompt"]))
    whole = world.totals(*args)
    assert report["totals"] == usage["totals"] == whole
    assert tuple(map(sum, zip(*map(counts, report["rows"]), strict=True))) == counts(whole)
    assert sum(row["cost_usd"] or 0 for row in report["rows"]) == pytest.approx(whole["cost_usd"])
    by_key = {row["prompt"]: row for row in usage["rows"]}
    assert len(by_key) == len(report["rows"])
    assert all(by_key[row["prompt"]].items() <= row.items() for row in report["rows"])
    return report["rows"]


@pytest.mark.parametrize("seed", range(8))
def test_random_histories_add_up(world, seed):
    chance, expected = random.Random(seed), Counter()
    for session in ("s1", "s2"):
        main, current, at = [], None, 0
        for n in range(30):
            name, at, output = f"{session}x{n:02}", at + 10, chance.randrange(1, 1000)
            if chance.random() < 0.3:
                current = name
                main.append(prompt(at=at, session=session, uuid=name))
            main.append(reply(name, at + 1, o=output, i=9, session=session))
            expected[current] += output
            if chance.random() < 0.3:
                side = agent_reply(f"{name}s", at + 2, name, o=5000, session=session)
                world.write(side, name=f"agent-{name}.jsonl")
                expected[current] += 5000
        world.write(*main, reply(session, None, i=1, session=session), name=f"{session}.jsonl")
    found = check_adds_up(world)
    assert {row["prompt"]: row["output_tokens"] for row in found} == expected
    for name in chance.sample(sorted(filter(None, expected)), 3):
        assert world.totals("--where", f"prompt={name}")["output_tokens"] == expected[name]
        requests = world.json("prompts", name)["requests"]
        assert sum(one["output_tokens"] for one in requests) == expected[name]
    assert world.totals("--where", "prompt=")["output_tokens"] == expected[None]


@pytest.mark.parametrize(
    "sample",
    [*sorted((DATA / "client").iterdir()), *sorted(p.parent for p in PUBLIC.glob("*/projects"))],
    ids=lambda path: path.name,
)
def test_every_sample_adds_up(world, sample):
    found = check_adds_up(world, "--claude-dir", sample, "--since", "2020-01-01")
    rebuilds = world.json("cache", "--claude-dir", sample)["totals"]["rebuilds"]
    assert sum(row["rebuilds"] for row in found) == rebuilds


def test_history_from_before_prompts_were_stored(world, history):
    world.run("sync")
    for path in world.claude.rglob("*.jsonl"):
        path.unlink()
    world.sql("UPDATE responses SET prompt_id = ''")
    assert column(world, "cost_usd", "--text") == {None: 1.035}
    assert "prompt is not known" in world.run("prompts").stdout


def test_the_default_is_the_last_week_of_work_and_a_table_of_fifty(world):
    times = [-30 * DAY, -6 * DAY, *range(60)]
    pairs = [(prompt(at=at, uuid=f"p{at}"), reply(f"r{at}", at, o=1)) for at in times]
    world.write(*(line for pair in pairs for line in pair))
    assert (len(rows(world)), len(rows(world, "--since", "2020-01"))) == (61, 62)
    text = world.run("prompts").stdout
    assert "last 7 days" in text and "11 more rows" in text and " p59 " in text
    assert "more rows" not in world.run("prompts", "s1").stdout


COMMAND = "<command-message>go</command-message>\n<command-name>/go</command-name>"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"{COMMAND}\n<command-args>a <b></command-args>", "/go a <b>"),
        (COMMAND, "/go"),
        ("<bash-input>ls</bash-input>", "!ls"),
        ([{"type": "text", "text": t} for t in ("<ide_opened_file>x", "Why?")], "Why?"),
        ([{"type": "image"}], "[Image]"),
        ("é " * 5000, "é " * 99 + "é…"),
    ],
    ids=range(6),
)
def test_words_are_as_the_user_typed_them(world, content, expected):
    expansion = prompt("The skill's text", isMeta=True, promptId="p1")
    later = prompt("typed meanwhile", 2, promptId="p1")
    world.write(prompt(content, promptId="p1"), expansion, reply(o=1), later, reply("b", 3, o=1))
    assert words(world) == {"p1": expected}


def test_a_forks_prompt_does_not_get_the_words_that_it_copied(world):
    fork = {"promptId": "zz", "session": "fork"}
    world.write(
        prompt("parent's", uuid="typed", **fork),
        reply(o=1, requestSessionId="s1", session="fork"),
        prompt("fork's", 5, **fork),
        reply("b", 6, o=1, session="fork"),
        name="fork.jsonl",
    )
    assert words(world) == {"typed": "parent's", "zz": "fork's"}


def test_a_task_notification_is_called_one(world):
    notice = prompt(MARKER, promptId="p1", origin={"kind": "task-notification"})
    world.write(notice, reply(o=1))
    assert column(world, "is_task_notification", "--text") == {"p1": True}
    text = world.run("prompts", "--text").stdout
    assert "a background task reported back" in text and MARKER not in text


def test_codex_and_gemini(world):
    def event(at, **payload):
        return {"timestamp": stamp(at), "type": "event_msg", "payload": payload}

    item = {"type": "UserMessage", "content": [{"text": "two"}]}
    world.write_at_home(
        agents.ROLLOUT,
        *(agents.meta(), agents.turn(1, turn_id="0"), agents.said("AGENTS.md", role="user")),
        *(event(1, type="user_message", message="one"), agents.count((10, 0, 1))),
        *(agents.turn(3), event(3, type="item_completed", item=item)),
        agents.count((30, 0, 2), (20, 0, 1), 4),
    )
    typed = {"id": "g", "type": "user", "timestamp": stamp(0), "content": [{"text": "three"}]}
    chat = [typed, agents.message(input=9)]
    world.write_at_home(agents.CHAT, agents.header(), *chat)
    old = [typed | {"id": "h", "content": "four"}, agents.message("m2", input=9)]
    world.write_at_home(".gemini/tmp/shop/chats/old.json", agents.header("g2", messages=old))
    numbered = f"0/{agents.uuid7(0)}"
    assert words(world) == {numbered: "one", agents.uuid7(3): "two", "g": "three", "h": "four"}
    assert column(world, "tool_calls", numbered[:4]) == {numbered: 0}  # Codex logs its tools
    assert column(world, "tool_calls", "g1") == {"g": None}


@pytest.mark.parametrize("content", [None, b"", b'\xff"user"{\n', encode([prompt(uuid="other")])])
def test_a_transcript_that_is_gone_or_changed_costs_only_the_words(world, history, content):
    before = rows(world)
    world.path().unlink()
    if content is not None:
        world.path().write_bytes(content)
    assert rows(world) == before
    assert words(world) == {"aa01": None, "aa02": None}


def test_words_stay_text(world):
    world.write(prompt("=1|<script>\x1b[2J\u202e*x*", uuid="p1"), reply(o=1))

    def shown(form):
        return world.run("prompts", "--text", "--format", form, color=True).stdout

    assert "=1|<script>?[2J?*x*" in shown("table")
    assert r"=1\|&lt;script&gt;?\[2J?\*x\*" in shown("markdown")
    assert "=1|&lt;script&gt;" in shown("html") and "=1|<script>" not in shown("html")
    assert next(csv.DictReader(io.StringIO(shown("csv"))))["text"].startswith("'=1|")


@pytest.mark.parametrize("command", ["prompts", "prompts aa01", "export"])
def test_words_reach_pipes_and_files_only_with_text(world, history, command):
    for form in ("table", "json", "markdown", "html", *["csv"] * (command != "export")):
        args = [*command.split(), "--format", form]
        assert MARKER not in world.run(*args).output
        assert MARKER in world.run(*args, "--text").stdout
    assert MARKER not in world.run(*command.split(), "--text", "--redact").output
    kept = [path for path in world.root.rglob("*") if path.is_file() and path != world.path()]
    assert world.ledger in kept
    assert not [path for path in kept if MARKER.encode() in path.read_bytes()]


def on_a_terminal(world, *args):
    import pty

    ours, theirs = pty.openpty()
    with world.start(*args, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # Linux's way to say that the other end has closed
            while chunk := os.read(ours, 2**16):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


@posix_only
def test_a_terminal_shows_the_words_but_its_data_and_files_do_not(world, history):
    assert f"Fix the {MARKER} bug" in on_a_terminal(world, "prompts")
    for args in ("prompts --json", "prompts --format csv", "prompts --redact", "export --json"):
        assert MARKER not in on_a_terminal(world, *args.split())
    for command in ("prompts", "export"):
        on_a_terminal(world, command, "-o", world.root / "out.md")
        written = (world.root / "out.md").read_text(encoding="utf-8")
        assert "aa01" in written and MARKER not in written
    assert MARKER.encode() not in world.stored_bytes()


def test_the_slash_command_shows_the_words_of_its_own_session(world, history):
    world.write(
        prompt("elsewhere", session="s2", uuid="b"), reply("z", session="s2"), name="s2.jsonl"
    )
    event = {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s1",
        "transcript_path": str(world.path()),
        "prompt": "/tokenbook prompts",
    }
    out, _ = world.start("hook", stdin=-1).communicate(json.dumps(event).encode(), timeout=60)
    answer = json.loads(out)
    assert answer["decision"] == "block"  # so it is not sent to the model
    assert MARKER in answer["reason"] and "elsewhere" not in answer["reason"]


def test_the_export_lists_the_prompts(world, history):
    assert world.json("export")["prompts"] == world.json("prompts", "s1")["rows"]
    assert "| aa02 |" in world.run("export").stdout.partition("## Prompts")[2]


def test_a_task_notification_continues_the_prompt_that_launched_the_task(world):
    notice = "<task-notification>\n<tool-use-id>t1</tool-use-id>"
    world.write(
        prompt(promptId="p1"),
        reply("a", 1, o=1, message=calling("Agent")),
        result("launched", promptId="p1"),
        prompt(promptId="p2"),
        reply("b", 2, o=10),
        prompt(notice, promptId="n1"),
        reply("c", 3, o=100, message=calling("Read", "t2")),
        result("x", "t2", promptId="n1"),
        reply("d", 4, o=1000),
    )
    assert world.by("prompt") == {"p1": 1101, "p2": 10}


@pytest.mark.parametrize("ids", [{}, {"promptId": "p1"}])
def test_a_notification_after_a_command_that_gets_no_reply_is_not_called_that_command(world, ids):
    world.write(
        prompt("<command-name>/clear</command-name>", 0, uuid="p1", **ids),
        prompt("<task-notification>", 5, uuid="n1"),
        reply(at=6, o=1),
    )
    assert column(world, "is_task_notification", "--text") == {"p1": True}
