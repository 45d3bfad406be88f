"""A marker in every name that a log can hold must reach no redacted file."""

import inspect
import json
import re
import shutil

import pyarrow.parquet
import pytest
from msgspec import Struct

from tests.support import agents, lines, status
from tests.support.lines import agent_reply, calling, reply, result
from tests.support.world import DATA, counts
from tokenbook.engine.redaction.book import _BARE_TEXTS, _Redacted
from tokenbook.engine.redaction.redactor import Redactor
from tokenbook.ledger.read.facts import SessionFacts
from tokenbook.ledger.read.view import View

ACCOUNT = "210987654321"
ARN = f"arn:aws:bedrock:us-east-1:{ACCOUNT}:inference-profile/us.anthropic.claude-sonnet-4-6"
MARKED = re.compile(rf"qzx[a-z]*|{ACCOUNT}", re.IGNORECASE)
IN_ROWS = """session project branch agenttype model path skill plugin server version speed geo key
    machine cxmodel cxproject cxsession gmmodel gmsession gmkey"""
IN_DUMPS = f"""{IN_ROWS} title tool custom file attachment effort miss cause compaction agentid
    counted ownmode past sampled stateproject statemodel told toldproject
    listedskill listedplugin listedagent listedserver deferred loaded memory calledskill"""
IN_EXPORTS = "session project branch title agenttype model path server tool custom file miss"
IN_REPORTS = f"{IN_EXPORTS.replace('branch', '')} cxmodel cxproject gmmodel stateproject"


def plant(world):
    user = world.other("qzxmachine")
    here = {"session": None, "cwd": "/qzxproject", "gitBranch": "qzxbranch"}
    labels = {
        "version": "qzxversion",
        "effort": "qzxeffort",
        "attributionSkill": "qzxskill",
        "attributionPlugin": "qzxplugin",
        "attributionMcpServer": "qzxserver",
        "attributionMcpTool": "qzxtool",
        "more": {"speed": "qzxspeed", "inference_geo": "qzxgeo"},
    }
    missed = {"id": "qzxkey", "diagnostics": {"cache_miss_reason": {"type": "qzxmiss"}}}
    link = {"prNumber": 7, "prRepository": "qzxowner/qzxrepo", "prUrl": "https://qzx.invalid/7"}
    side_call = {"type": "x", "source": "qzxkind"}
    counted = {"qzxcounted": {"costUSD": 1, "outputTokens": 9}, ARN: {"costUSD": 1}}
    skill = "qzxlistedplugin:qzxlistedskill"
    listings = [
        {"type": "skill_listing", "content": f"- {skill}: x", "names": [skill]},
        {"type": "agent_listing_delta", "addedTypes": ["qzxlistedagent"], "addedLines": ["x"]},
        {"type": "mcp_instructions_delta", "addedNames": ["qzxlistedserver"], "addedBlocks": ["x"]},
        {"type": "deferred_tools_delta", "addedNames": ["mcp__qzxdeferred__x"]},
        {"type": "instructions", "files": [{"path": "/qzxmemory", "content": "x"}]},
    ]
    user.write(
        *(lines.line("attachment", attachment=one, **here) for one in listings),
        lines.line("api-request-shape", shape={"tools": [{"name": "mcp__qzxloaded__x"}]}, **here),
        reply("a", 1, w=9000, model=ARN, message=calling("mcp__qzxserver__qzxtool"), **here),
        result("x", **here),
        reply("b", 2, r=9000, w=9000, message=calling("qzxcustom", path="/qzxfile"), **here),
        result("x", promptId="qzxprompt", **here),
        lines.line("attachment", attachment={"type": "qzxattachment"}, rendered=["x"], **here),
        reply("c", 3, w=30_000, message=missed, requestId="qzxrequest", **here, **labels),
        agent_reply("d", 4, "qzxagentid", o=5, attributionAgent="qzxagenttype", **here),
        reply("g", 5, message=calling("Skill", skill="qzxcalledskill"), **here),
        reply("e", 5, i=10, model="qzxmodel", **here | {"cwd": "/qzxproject/qzxbelow"}),
        reply("f", 6, i=10, model="/qzxpath/qzxweights.gguf", **here),
        lines.line("attachment", 7, attachment=side_call, **here),
        lines.boundary(8, "qzxcompaction", trigger="qzxcause") | {"sessionId": None},
        {"type": "custom-title", "customTitle": "qzxtitle"},
        {"type": "pr-link", "timestamp": lines.stamp(9), **link},
        {"type": "cost-state", "totalCostUSD": 2, "modelUsage": counted},
        b"not JSON\n",
        name="qzxsession.jsonl",
    )
    tree = {"cwd": "/qzxproject/.claude/worktrees/qzxtree", "session": "qzxfork"}
    user.write(reply("1", 20, o=70, **tree), name="qzxfork.jsonl")
    user.write_at_home(
        agents.ROLLOUT,
        agents.meta(id="qzxcxsession", cwd="/qzxcxproject", cli_version="qzx"),
        agents.turn(model="qzxcxmodel", effort="qzx"),
        agents.count((9, 0, 1)),
    )
    chat = agents.message("qzxgmkey", model="qzxgmmodel", output=1)
    user.write_at_home(agents.CHAT, agents.header("qzxgmsession", summary="qzx"), chat)
    told = status.payload(
        session_id="qzxsession",
        model={"id": "qzxtold"},
        workspace={"project_dir": "/qzxtoldproject"},
    )
    status.line(user, told)
    row = "1780000000,900,4,5,4,0,895,0.1,1,1,qzxsampled,qzxstatemodel,/qzxstateproject,200000,9\n"
    status.state_file(user, "qzxsampled").write_text(row)
    change = {"ts": lines.millis(0), "mode": "qzxmode", "prev": "qzxprevious"}
    past = {"ts": lines.millis(0), "session_id": "qzxpast", "output_tokens": 5}
    past |= {"output_tokens_by_mode": {"qzxpastmode": 5}, "mode_attribution": "log"}
    (user.claude / ".caveman-mode-log.jsonl").write_bytes(lines.encode([change]))
    (user.claude / ".caveman-history.jsonl").write_bytes(lines.encode([past]))
    user.run("mode", "qzxownmode")
    return user


def written(user, name, *args):
    path = user.root / name
    user.run(*args, "-o", path)
    if path.suffix == ".parquet":
        return str(pyarrow.parquet.read_table(path).to_pylist())
    # The chart library is megabytes of short names, which may hold any three letters.
    return re.sub(r"<script>.{1000000,}?</script>", "", path.read_text(), count=1, flags=re.DOTALL)


@pytest.mark.parametrize(
    ("args", "name", "names"),
    [
        ("dump", "out", IN_DUMPS),
        ("dump", "out.parquet", IN_ROWS),
        *(
            (args, name, names)
            for name in ("out.md", "out.html")
            for args, names in (
                ("report", IN_REPORTS.replace("session", "")),
                ("report --project qzxproject", "project"),
                ("report --session qzxsession", "session"),
                ("export qzxsession", IN_EXPORTS),
                ("export qzxsampled", "sampled stateproject"),
                ("export qzxcxsession", "cxsession cxproject cxmodel"),
            )
        ),
    ],
)
def test_no_marker_is_left(world, args, name, names):
    user = plant(world)
    found = set(MARKED.findall(written(user, name, *args.split())))
    assert {f"qzx{one}" for one in names.split()} - found == set()
    assert MARKED.findall(written(user, name, *args.split(), "--redact")) == []


@pytest.mark.parametrize("args", ["report", "report --project qzxproject", "export qzxsession"])
def test_redacting_changes_no_amount(world, args):
    user = plant(world)
    rates = ("output", "cache_read", "cache_write_5m", "cache_write_1h")
    user.write_prices(
        '[models."qzxmodel"]\ninput = 70000\n' + "".join(f"{one} = 1\n" for one in rates)
    )
    plain, hidden = (user.run(*args.split(), *more).stdout for more in ([], ["--redact"]))
    assert "$0.70" in plain
    assert sorted(re.findall(r"\$[\d.]+", hidden)) == sorted(re.findall(r"\$[\d.]+", plain))


@pytest.mark.parametrize(
    ("place", "cost"),
    [("/w/app", 15), ("/w/app/.worktrees/fix", 14), ("/w/app/.worktrees/fix/api", 8)],
)
def test_a_redacted_report_selects_and_groups_worktrees_as_a_plain_one_does(world, place, cost):
    tree = "/w/app/.worktrees/fix"
    visits = [("s1", "/w/app"), ("s1", tree), ("s2", tree), ("s3", f"{tree}/api"), ("s4", "/w/b")]
    world.write(  # $3, $6, $12, $24 and $48
        *(
            reply(str(n), n, i=1_000_000 * 2**n, session=session, cwd=cwd)
            for n, (session, cwd) in enumerate(visits)
        )
    )
    text = world.run("report", "--project", place, "--redact").stdout
    assert f"cost ${3 * cost}.00" in text
    assert len(set(re.findall("project-[0-9a-f]{10}", text))) == (1 if place == "/w/app" else 2)
    (other := world.other("other")).run("merge", world.dump("--redact"))
    assert sorted(other.by("project", measure="cost_usd").values()) == [45, 48]


def test_every_file_has_the_stand_ins_of_the_first_release(world):
    user = plant(world)
    user.data.joinpath("redaction.key").write_bytes(b"k" * 32)
    for args, name in (
        ("dump", "a"),
        ("dump", "a.parquet"),
        ("report", "a"),
        ("export qzxsession", "a"),
    ):
        text = written(user, name, *args.split(), "--redact")
        assert (
            "project-e7d1f157ae" in text
            and "agent-cb0bdc4834" in text
            and "model-b050d2cc53" in text
        )
        assert "us.anthropic.claude-sonnet-4-6" in text


def test_redacted_dumps_under_different_keys_count_once_and_group_alike(world):
    user = plant(world)
    first = user.dump("--redact", name="first")
    user.data.joinpath("redaction.key").unlink()
    second = user.dump("--redact", name="second")
    world.run("merge", first)
    assert sorted(world.by("project").values()) == sorted(user.by("project").values())
    world.run("merge", second)
    assert world.totals() == user.totals()


@pytest.mark.parametrize("order", [1, -1])
def test_a_hidden_key_is_reunited_with_the_real_one(world, order):
    user = plant(world)
    for dump in [user.dump(name="plain"), user.dump("--redact", name="hidden")][::order]:
        world.run("merge", dump)
    assert counts(world.totals()) == counts(user.totals())


def test_the_ids_and_models_that_real_agents_write_stay(world):
    for sample in (DATA / "client").iterdir():
        if sample.is_dir():
            named = shutil.ignore_patterns("model-calls*")  # its session is called after the file
            shutil.copytree(sample, world.claude, ignore=named, dirs_exist_ok=True)
    agents.write_both(world)
    columns = ["response_id", "session", "model", "speed", "geo", "client_version", "cost_usd"]
    plain, hidden = (
        pyarrow.parquet.read_table(world.dump(*more, name="a.parquet"), columns=columns).to_pylist()
        for more in ([], ["--redact"])
    )
    assert len(plain) > 20 and hidden == plain
    assert re.findall(".{80}-hidden.{40}", world.dump("--redact").read_text()) == []


def test_a_redacted_dump_does_not_rename_its_machines_plain_history(world):
    (user := world.other("desk")).write(reply(o=1))
    world.run("merge", user.dump())
    world.run("merge", user.dump("--redact"))
    entries = map(json.loads, world.dump().read_text().splitlines())
    names = {entry["directory"]["machine"][:4] for entry in entries if "directory" in entry}
    assert {"desk", "mach"} <= names


def test_two_accounts_counts_of_one_model_are_added(world):
    counted = {ARN: {"outputTokens": 2}, ARN.replace(ACCOUNT, "1"): {"outputTokens": 3}}
    world.write(reply(o=1), {"type": "cost-state", "totalCostUSD": 2, "modelUsage": counted})
    entries = map(json.loads, world.dump("--redact").read_text().splitlines())
    [[counter]] = [entry["counters"] for entry in entries if "counters" in entry]
    assert json.loads(counter[-1]) == {"us.anthropic.claude-sonnet-4-6": {"outputTokens": 5}}


def test_a_new_field_is_hidden_and_a_new_bare_text_fails():
    class Later(Struct):
        nickname: str

    class Source:
        def nicknames(self):
            return ["qzx"]

    redactor = Redactor(b"k" * 32, [])
    assert re.fullmatch("nickname-[0-9a-f]{10}", redactor.hide(Later("qzx")).nickname)
    with pytest.raises(TypeError, match="no rule"):
        _Redacted(Source(), redactor).nicknames()


def test_each_method_of_a_view_that_gives_bare_text_has_a_rule():
    bare = {
        name
        for owner in (View, SessionFacts)
        for name, method in inspect.getmembers(owner, inspect.isfunction)
        if name[0] != "_" and re.search(r"\bstr\b", str(method.__annotations__["return"]))
    }
    assert bare == set(_BARE_TEXTS)


@pytest.mark.parametrize(
    "condition", ["branch=jira-12", "branch=jIRA-12", "skill=review", "model=ACME-1", "agent=MAIN"]
)
def test_a_filter_in_other_letter_case_selects_the_same_when_redacted(world, condition):
    chosen = {"attributionSkill": "Review", "model": "acme-1", "i": 1_000_000}
    rates = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")
    world.write_prices("[models.acme-1]\n" + "".join(f"{one} = 7\n" for one in rates))
    world.write(
        reply("a", 1, gitBranch="JIRA-12", **chosen),
        reply("b", 2, gitBranch="Jira-12", **chosen),
        agent_reply("c", 3, i=1_000_000),
    )
    for more in ([], ["--redact"]):
        text = world.run("report", "--where", condition, *more).stdout
        assert "**Cost at list price:** $14.00" in text
    assert not re.search("jira|acme", text, re.IGNORECASE)


@pytest.mark.parametrize(
    ("model", "cost"), [("claude-sonnet-4-6", 3), ("anthropic/claude-sonnet-4-6", 6), (ARN, 13.2)]
)
def test_a_filter_on_one_spelling_of_a_model_selects_the_same_when_redacted(world, model, cost):
    world.write(
        reply("a", 1, i=1_000_000),
        reply("b", 2, i=2_000_000, model="anthropic/claude-sonnet-4-6"),
        reply("c", 3, i=4_000_000, model=ARN),  # regional, so a tenth more
    )
    for more in ([], ["--redact"]):
        text = world.run("report", "--where", f"model={model}", *more).stdout
        assert f"**Cost at list price:** ${cost:.2f}" in text
    assert ACCOUNT not in text
