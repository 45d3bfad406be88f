"""`dump` and `merge`."""

import hashlib
import json
import re
import shutil
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import fields

from tests.ledger.test_properties import fresh, transcripts
from tests.support import agents, lines
from tests.support.lines import reply
from tests.support.sampled import write_samples
from tests.support.status import line, payload
from tests.support.world import DATA, counts, posix_only
from tokenbook.ledger.read import overlap
from tokenbook.model import records


@pytest.fixture
def desk(world):
    desk = world.other("desk")
    desk.write(reply("own", o=1), reply("both", 5, o=10, stop=None))
    return desk


@pytest.fixture
def laptop(world):
    laptop = world.other("laptop")
    laptop.write(reply("own"), reply("both", 5, o=20))
    laptop.write(reply("far", 9, o=300, session="s2"), name="s2.jsonl")
    return laptop


def test_a_response_seen_on_two_machines_counts_once(desk, laptop):
    merged = desk.json("merge", laptop.dump())
    assert merged == {
        "machines": ["laptop"],
        "new_responses": 1,
        "responses": 3,
        "removed_responses": 0,
        "removed_local_responses": 0,
        "removed_from_sessions": [],
        "kept_forgotten_responses": 0,
    }
    laptop.run("merge", desk.dump())
    for either in (desk, laptop):
        assert either.by("machine") == {"desk": 21, "laptop": 300}
        assert either.totals()["unfinished_responses"] == 0
    assert desk.json("session", "s2")["totals"]["output_tokens"] == 300
    assert desk.totals("--claude-dir", desk.claude)["output_tokens"] == 11


def test_a_copy_is_credited_to_the_machine_that_made_the_request(world, desk, laptop):
    desk.write(reply("far", 9, o=300, session="fork", forkedFrom={"sessionId": "s2"}))
    desk.run("merge", laptop.dump())
    assert desk.by("machine") == {"laptop": 320}


@pytest.mark.parametrize("unchecked", [0, 2000])
def test_what_arrives_after_a_merge_is_settled_too(desk, laptop, monkeypatch, unchecked):
    monkeypatch.setattr(overlap, "_MAX_UNCHECKED", unchecked)
    desk.run("merge", laptop.dump())
    for added, output in [(("far", 9), 300), (("new", 9), 4), (("far", 9), 500), (("far", 9), 600)]:
        desk.append(reply(*added, o=output, session="s2"), name="s2.jsonl")
        desk.run("daily")
    assert counts(desk.totals())[:3] == (4, 0, 625)
    assert desk.json("blocks")["blocks"][0]["responses"] == 4


def test_machines_of_one_name_are_told_apart(world, desk, laptop):
    desk.append(reply("only here", o=4000))
    desk.run("merge", laptop.dump("--machine", "desk"))
    names = sorted(desk.by("machine"))
    assert [name[:5] for name in names] == ["desk#"] * 2
    assert desk.totals()["output_tokens"] == 4321


@pytest.fixture
def full(world):
    """A history with rows in every table."""
    user = world.other("full")
    shutil.copytree(DATA / "client" / "interactive_branching", user.claude)
    agents.write_both(user)
    write_samples(user)
    line(user, payload())
    user.run("mode", "lean-docs")
    row = {"ts": 5, "session_id": "gone", "output_tokens": 9, "cache_read_input_tokens": 1}
    (user.claude / ".caveman-history.jsonl").write_text(json.dumps(row) + "\n")
    for name in ("print_resume", "relocation"):
        shutil.copytree(DATA / "client" / name, user.claude, dirs_exist_ok=True)
    shutil.copytree(DATA / "listings", user.claude, dirs_exist_ok=True)
    for session in ("s1", "s2"):
        user.write(reply(o=1, session=session), name=f"{session}.jsonl")
    user.run("forget", "--session", "236ac3a1", "--yes")
    [(root, session)] = user.sql("SELECT root, session FROM forks LIMIT 1")
    pull_request = (root, session, "acme/shop", 7, 5, "/work/fix", "fix")
    user.sql("INSERT INTO pull_requests VALUES (?, ?, ?, ?, ?, ?, ?)", *pull_request)
    user.sql("INSERT INTO worktrees VALUES (?, ?, '/work/fix', '/work/shop')", root, session)
    user.sql("INSERT INTO checkouts VALUES (?, ?, '/work/fix', 1, 'acme/shop')", root, session)
    user.sql("INSERT INTO default_branches VALUES (?, ?, 'acme/shop', 'trunk')", root, session)
    user.sql("INSERT INTO limit_uses VALUES (?, ?, 5, 300, 12.5, 9, 'ab12')", root, session)
    user.sql("INSERT INTO limit_hits VALUES (?, ?, 5, 'five_hour', 9)", root, session)
    user.sql("INSERT INTO edits VALUES (?, ?, 'codex/1', 5, 3, 1)", root, session)
    user.sql("INSERT INTO charges VALUES (?, ?, 'req_x', 5, NULL)", root, session)
    user.sql("INSERT INTO omissions VALUES (?, ?, 'a', 5, 'subagent', '', 'a', '')", root, session)
    user.sql(
        "INSERT INTO prefix_changes VALUES (?, ?, '', 5, 'tool', 'Bash', 'added')", root, session
    )
    user.sql("INSERT INTO undone_forgets VALUES (5, 1)")
    commit = (root, session, 5, "1a2b3c4", "/work/fix")
    user.sql("INSERT INTO commits VALUES (?, ?, ?, ?, ?, 'fix', 0, '')", *commit)
    user.sql(
        "INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, 6, '', 'merged', 'acme/shop', 7)", *commit
    )
    user.run("tag", "tag=JIRA-7", "--session", "s1")
    user.sql("INSERT INTO old_keys VALUES ('before', 'after')")
    user.sql("UPDATE responses SET request_id = 'req_' || line, prompt_id = 'prompt_' || line")
    return user


def reports(user):
    asked = (["sessions"], ["audit"], ["cache"], ["context"], ["modes", "--all"])
    return [user.json(*args) for args in (*asked, ["usage", "--by", "day,source,agent,mode"])]


@pytest.mark.parametrize("has_transcripts", [False, True])
def test_a_backup_restores_everything(full, has_transcripts):
    before, backup = reports(full), full.dump()
    tables = {key for one in backup.read_text().splitlines()[1:-1] for key in json.loads(one)}
    stored = {name for (name,) in full.sql("SELECT name FROM sqlite_master WHERE type = 'table'")}
    rebuilt = {"roots", "files", "problems", "settled", "settled_roots", "worktree_checks"}
    rebuilt |= {"results", "result_sets", "changes"}
    rebuilt |= {"identity", "heirs"}  # they are in each directory's line
    rebuilt |= {"forgets"}  # only the ledger that made a forget finds it by name
    rebuilt |= {"paired", "merged_files", "clone_checks"}
    stored = {"readings" if name.startswith("reading_") else name for name in stored}
    stored = {"listings" if name.startswith("listing_") else name for name in stored}
    assert tables - {"directory"} == stored - rebuilt - {"tariffs", "labels", "threads"}

    for folder in [full.data] if has_transcripts else [full.data, full.claude, full.home]:
        shutil.rmtree(folder)
    full.run("merge", backup, *([] if has_transcripts else ["--mine"]))
    assert reports(full) == before
    assert full.totals("--claude-dir", full.claude) == full.totals("--source", "claude")
    # The new ledger has an identity of its own, so its dump has its own directories too.
    again = full.dump(name="again").read_text().splitlines()
    rows = {one for one in backup.read_text().splitlines()[:-1] if '{"directory"' not in one}
    assert rows <= set(again)


def test_merging_ones_own_dump_changes_nothing(full):
    backup = full.dump()
    assert full.json("merge", backup)["new_responses"] == 0
    assert full.dump(name="again").read_bytes() == backup.read_bytes()


def test_the_rows_of_released_dumps_keep_their_places():
    released = json.loads((DATA / "f8fe183/dump-fields.json").read_text())
    for name, listed in released.items():
        old, now = listed.split(), fields(getattr(records, name))
        assert [field.name for field in now[: len(old)]] == old
        assert not any(field.required for field in now[len(old) :]), name


def test_a_backup_counts_wherever_it_is_restored(world, full):
    world.run("merge", full.dump())
    assert reports(world)[:4] == reports(full)[:4]


def test_a_dump_of_the_first_format_opens(world):
    """It holds the client sample `print_resume`, and `agents.write_both`."""
    world.run("merge", DATA / "dump-1.jsonl")
    expected = json.loads((DATA / "client/print_resume/expected.json").read_text())
    assert counts(world.totals("--source", "claude")) == counts(expected)
    assert world.json("audit")["totals"]["total_usd"] == 0.158554
    assert world.by("source").items() >= {("codex", 100), ("gemini", 30)}


@settings(max_examples=max(settings().max_examples // 5, 1))
@given(st.lists(transcripts(relays=True), min_size=3, max_size=3), st.data())
def test_any_order_and_any_repeats_equal_reading_all_the_transcripts(world, many, data):
    one, two, whole = fresh(world), fresh(world), fresh(world)
    dumps = []
    for number, (user, transcript) in enumerate(zip([one, one, two], many, strict=True)):
        for reader in (user, whole):
            reader.write(*transcript, name=f"f{number}.jsonl")
        dumps.append(user.dump(name=f"dump{number}"))
    at_once, one_by_one = fresh(world), fresh(world)
    at_once.run("merge", *dumps)
    for dump in data.draw(st.permutations(dumps + dumps[:2])):
        one_by_one.run("merge", dump)
    assert sorted(map(repr, one_by_one.contents())) == sorted(map(repr, at_once.contents()))
    keys = ("usage", "--by", "day,session,model,agent,skill")
    assert at_once.json(*keys)["rows"] == whole.json(*keys)["rows"]
    assert at_once.by("machine") == one_by_one.by("machine")


def test_an_older_dump_never_undoes_a_newer_one(world, laptop):
    write_samples(laptop)
    older = laptop.dump(name="older")
    laptop.append({"type": "ai-title", "aiTitle": "New"}, reply("both", 5, o=25))
    laptop.run("forget", "--session", "s2", "--yes")
    newer = laptop.dump(name="newer")
    found = []
    for name, order in (("a", [older, newer]), ("b", [newer, older])):
        user = world.other(name)
        for dump in order:
            user.run("merge", dump)
        assert user.by("session") == {"s1": 25}
        found.append(user.dump("--source", "claude").read_text().splitlines()[2:-1])
    assert [one for one in found[0] if "/a/" not in one] == [
        one for one in found[1] if "/b/" not in one
    ]


def test_forgetting_another_machines_session_lasts_and_stays_here(desk, laptop):
    desk.run("merge", laptop.dump())
    desk.run("forget", "--session", "s2", "--yes")
    desk.run("merge", laptop.dump())
    assert desk.by("session") == {"s1": 21}
    desk.run("session", "s2", code=1)
    laptop.run("merge", desk.dump())
    assert laptop.by("session") == {"s1": 21, "s2": 300}


def test_forgetting_a_machine_undoes_its_merge(desk, laptop):
    desk.run("merge", laptop.dump())
    assert "laptop#" in desk.run("forget", "--machine", "lap", "--yes", code=1).stderr
    desk.run("forget", "--machine", "laptop", "--yes")
    assert desk.by("machine") == {"desk": 11}
    assert b"laptop" not in desk.stored_bytes()


def test_a_mode_for_every_session_stays_on_its_machine(desk, laptop):
    change = {"ts": lines.millis(0), "mode": "full"}
    (desk.claude / ".caveman-mode-log.jsonl").write_text(json.dumps(change) + "\n")
    desk.run("merge", laptop.dump())
    assert desk.by("mode") == {"full": 21, "unknown": 300}


def test_a_colleagues_folder_is_left_out_and_named(world, desk, laptop):
    desk.run("daily", "--claude-dir", laptop.claude)
    assert str(laptop.claude) in desk.run("dump", "-o", desk.root / "dump").stderr
    world.run("merge", desk.root / "dump")
    assert world.totals()["output_tokens"] == 11


def resealed(data):
    """An edited dump, with a checksum that fits."""
    head, *body, _ = data.splitlines(keepends=True)
    seal = hashlib.sha256(b"".join(body)).hexdigest()
    return b"".join([head, *body, b'{"sha256":"%s"}\n' % seal.encode()])


DAMAGE = {
    "empty": (lambda data: b"", "not a tokenbook dump"),
    "other": (lambda data: lines.encode([reply()]), "not a tokenbook dump"),
    "utf-16": (lambda data: data.decode().encode("utf-16"), "UTF-8"),
    "newer": (lambda data: data.replace(b'"version":3', b'"version":4'), "Upgrade"),
    "cut in a line": (lambda data: data[: len(data) // 2], "damaged at line"),
    "cut at a line": (lambda data: data[: data.rindex(b'{"sha')], "cut short"),
    "one digit": (lambda data: data.replace(b",300,", b",301,"), "checksum"),
    "joined": (lambda data: data + data, "comes after its end"),
    "negative": (lambda data: resealed(data.replace(b",300,", b",-300,")), "`output` is out of"),
    "negative context": (
        lambda data: resealed(re.sub(rb',0(,"\w*","",0[^]]*\]\])', rb",-1\1", data)),
        "`context`",
    ),
    "enormous": (lambda data: resealed(data.replace(b",300,", b",%d," % 10**12)), "impossible"),
    "huge": (lambda data: resealed(data.replace(b",300,", b",%d," % 2**63)), "out of range"),
    "new source": (lambda data: resealed(data.replace(b':"claude"', b':"new"')), "Upgrade"),
    "new table": (lambda data: resealed(data.replace(b'"sessions"', b'"x"')), "unknown field"),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_bad_dump_is_refused_with_the_good_one_beside_it(desk, laptop, kind):
    (damage, cause), good, bad = DAMAGE[kind], laptop.dump(), laptop.root / "bad"
    bad.write_bytes(damage(good.read_bytes()))
    desk.run("sync")
    before = desk.stored_bytes()
    message = desk.run("merge", good, bad, code=1).stderr
    assert cause in message and str(bad) in message
    assert desk.stored_bytes() == before


def test_a_dump_that_changes_while_it_is_merged_changes_nothing(desk, laptop, monkeypatch):
    cut = laptop.dump()
    cut.write_bytes(cut.read_bytes()[:-20])
    monkeypatch.setattr("tokenbook.actions.merge._check", lambda path: None)
    desk.run("merge", cut, code=1)
    assert desk.by("machine") == {"desk": 11}


def test_a_dump_that_a_copy_gave_a_bom_and_crlf(desk, laptop):
    dump = laptop.dump()
    dump.write_bytes(b"\xef\xbb\xbf" + dump.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert desk.json("merge", dump)["new_responses"] == 1


@pytest.mark.parametrize("name", ["dump", "dump.parquet"])
def test_redaction_leaves_no_name(world, name):
    user = world.other("secret-machine")
    arn = "arn:aws:bedrock:us-east-1:secret:inference-profile/us.anthropic.claude-sonnet-4-6"
    named = {f"attribution{kind}": "secret" for kind in ("Skill", "Plugin", "McpServer", "McpTool")}
    here = {"cwd": "/secret", "gitBranch": "secret"}
    user.write(
        reply("a", o=1, model=arn, message=lines.calling("mcp__secret", path="/secret"), **here),
        lines.result("x", **here),
        reply("b", 2, o=2, cwd="/secret/below", gitBranch="secret", **named),
        lines.agent_reply(o=4, attributionAgent="secret", **here),
        {"type": "custom-title", "customTitle": "secret"},
        {"type": "cost-state", "totalCostUSD": 1, "modelUsage": {arn: {"costUSD": 1}}},
    )
    line(user, payload(model={"id": arn}, workspace={"project_dir": "/secret"}))
    user.run("mode", "secret")

    def text(path):
        if path.suffix != ".parquet":
            return path.read_text()
        import pyarrow.parquet

        return str(pyarrow.parquet.read_table(path).drop_columns("written_at").to_pylist())

    assert "secret" in text(user.dump(name=name))
    redacted = text(user.dump("--redact", name=name))
    assert "secret" not in redacted
    assert text(user.dump("--redact", name=name)) == redacted
    if name == "dump":
        world.run("merge", user.root / name)
        assert world.totals() == user.totals()
        assert Counter(world.by("project").values()) == {7: 1}


def test_two_peoples_stand_ins_differ(world, desk, laptop):
    desk.append(reply("only here", o=4000))
    world.run("merge", desk.dump("--redact"), laptop.dump("--redact"))
    assert len(world.by("machine")) == 2
    assert world.by("session") == {"s1": 4021, "s2": 300}


@posix_only
def test_output_goes_to_stdout_or_through_a_link_but_never_over_the_ledger(desk):
    link = desk.root / "link"
    link.symlink_to(desk.dump())
    desk.run("dump", "-o", link)
    assert link.is_symlink() and desk.run("dump", "-o", "-").stdout == link.read_text()
    assert "overwrite the ledger" in desk.run("dump", "-o", desk.ledger, code=1).stderr
