"""What comes from other programs, and what goes to other people: databases, events and dumps."""

import json
import os
import re
import shutil
import signal
import subprocess

import pyarrow.parquet
import pytest

from tests.sources import agent_samples
from tests.support import lines, receiver, repos
from tests.support.events import body, event
from tests.support.site import Site
from tests.test_privacy import MARKER, environment

needs_strace = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")

SECRET_FILES = (
    *(".local/share/opencode/auth.json", ".copilot/config.json", ".pi/agent/auth.json"),
    *(".openclaw/agents/main/agent/auth-profiles.json", ".qwen/oauth_creds.json"),
    *(".codex/auth.json", ".gemini/oauth_creds.json", ".cline/data/secrets.json"),
    *(".kimi-code/credentials/kimi-code.json", "../claude/.credentials.json"),
)
CHANGES = "creat,mkdir,mkdirat,rename,renameat,renameat2,unlink,unlinkat,chmod,fchmodat,truncate"
WORDS = re.compile(r'("(?:text|content|output|input|command|error|message)": ?")')


def under_strace(world, calls, *args):
    """The process, and the file that its trace goes to."""
    log = world.root / "trace"
    known = ",".join(f"?{call}" for call in calls.split(","))  # not every processor has each
    strace = [shutil.which("strace"), "-f", "--seccomp-bpf", "-e", f"trace={known}", "-o", log]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    options = {"env": environment(world), "cwd": world.home, "umask": 0}
    return subprocess.Popen([*strace, "tokenbook", *args], **streams, **options), log


def plant_databases(world):
    """A marker begins every text that the agent was given or wrote."""
    edits = {
        "opencode": ("part.data", "message.data", "event.data"),
        "copilot": ("turns.user_message", "turns.assistant_response", "sessions.summary"),
        "openclaw": ("transcript_events.event_json",),
    }

    def marked(text):
        return WORDS.sub(rf"\1{MARKER} ", text) if str(text).startswith("{") else MARKER

    for agent, columns in edits.items():
        agent_samples.install(world, agent)
        with agent_samples.owner(world, agent) as db:
            db.create_function("marked", 1, marked)
            for table, column in (name.split(".") for name in columns):
                db.execute(f"UPDATE {table} SET {column} = marked({column}) WHERE {column} NOTNULL")
    return sum(agent_samples.expected(agent)[2] for agent in edits)


@needs_strace
def test_agents_folders_are_only_read_and_their_secrets_are_never_opened(world):
    output = plant_databases(world)
    for agent in set(agent_samples.AGENTS) - set(agent_samples.DATABASES):
        agent_samples.install(world, agent)
        output += agent_samples.expected(agent)[2]
    world.write(lines.reply(o=1))
    for name in SECRET_FILES:
        world.write_at_home(name, {"key": MARKER})

    process, log = under_strace(world, f"socket,open,openat,{CHANGES}", "prompts", "--text", "-j")
    shown, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    calls = log.read_text().splitlines()
    theirs = [call for call in calls if f"{world.home}/" in call or f"{world.claude}/" in call]
    for name, _ in agent_samples.DATABASES.values():
        assert any(name in call for call in theirs), name
    assert [call for call in theirs if "O_RDONLY" not in call] == []
    assert [name for name in SECRET_FILES if name.lstrip("./") in "".join(theirs)] == []
    assert [call for call in calls if re.search(r"socket\((?!AF_UNIX)", call)] == []

    assert MARKER.encode() in shown  # so there was text to keep
    assert world.totals()["output_tokens"] == output + 1
    assert MARKER.encode() not in world.stored_bytes() + world.dump().read_bytes() + errors


@needs_strace
def test_the_receiver_keeps_no_text_or_address_and_connects_to_nothing(world):
    receiver.choose_port(world)
    names = "prompt response tool_parameters error user.email user.account_uuid organization.id"
    told = dict.fromkeys(names.split(), f"{MARKER}@example.com")
    taken = body(
        event("a", o=5, **told),
        event("b", o=70, source=MARKER, **told),
        event("c", o=MARKER),
        event("d", at=MARKER),
        *(event(**told, **{"event.name": name}) for name in ("user_prompt", "tool_result")),
    )
    process, log = under_strace(world, "socket,bind,connect", *receiver.SERVE)
    try:
        site = Site(process)
        answers = [receiver.post(world, sent) for sent in (taken, taken[:-9], MARKER.encode())]
        answers += [site.get(path) for path in ("/api/usage?by=person,purpose", "/session?id=s1")]
        while_running = world.stored_bytes()
    finally:
        os.killpg(process.pid, signal.SIGINT)
        said = b"".join(process.communicate(timeout=30))

    assert [answer.status for answer in answers] == [200, 400, 400, 200, 200]
    assert answers[3].json()["totals"]["output_tokens"] == 75
    kept = while_running + world.stored_bytes()
    given = said + "".join(answer.text for answer in answers).encode()
    assert MARKER.encode() not in kept + given
    assert site.token.encode() not in kept
    assert receiver.token(world).encode() not in given + world.dump().read_bytes()
    assert [path for path in world.data.rglob("*") if path.stat().st_mode & 0o077] == []

    trace = log.read_text()
    assert re.findall(r'bind\(.*AF_INET.*?"(.*?)"', trace) == ["127.0.0.1"] * 2
    assert len(re.findall(r"socket\((?!AF_UNIX)", trace)) == 2
    assert re.findall(r"connect\(.*AF_INET.*", trace) == []


TERMS = f"""currency = "CHF"
discount = "13.579%"
[rates]
CHF = 0.864213
[groups.{MARKER}-client]
paths = ["/"]
markup = "24.681%"
[people]
Ann = ["user"]
{MARKER}-colleague = ["{MARKER}@example.com"]
[plan]
usd_per_month = 97531
[[budgets]]
usd_per_week = 86420
"""


def test_a_team_gets_no_text_path_password_colleague_or_terms_of_business(world):
    user, lead = world.other("user"), world.other("lead")
    output = plant_databases(user)
    address = f"https://{MARKER}:{MARKER}@{MARKER}.example/acme/shop.git"
    shop = repos.clone(user.home / MARKER, address, head=MARKER)
    link = repos.link("s1", 7, prUrl=f"https://{MARKER}.example/acme/shop/pull/7")
    repos.write(user, repos.work("s1", 3, shop, f"fix-{MARKER}"), link)
    (user.root / "events").write_bytes(
        body(event("c", o=9000, session="c", **{"user.email": f"{MARKER}@example.com"}))
    )
    user.run("merge", user.root / "events")
    user.write_config(TERMS)
    assert user.by("person") == {"Ann": output + 3, f"{MARKER}-colleague": 9000}

    (shared := world.root / "shared").mkdir()
    user.run("dump", "--team", "-o", shared)
    (dump,) = shared.iterdir()
    table = pyarrow.parquet.read_table(user.dump("--team", name="team.parquet"))
    lead.run("merge", shared)
    assert lead.by("person") == {"Ann": output + 3} and lead.by("pr")["acme/shop#7"] == 3
    assert sum(table["output_tokens"].to_pylist()) == output + 3

    private = rf"{MARKER}|/home/dev|{re.escape(str(world.root))}|\bCHF\b"
    terms = r"\b(13\.579|0\.13579|0\.864213|24\.681|0\.24681|97531|86420)\b"
    rows = json.dumps(table.to_pylist(), default=str) + str(table.schema.metadata)
    for text in (dump.name, dump.read_text(), rows):
        assert re.findall(f"{private}|{terms}", text) == []
