"""However a history reaches the ledger, the ledger ends up the same."""

import shutil
import sqlite3
from functools import partial
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import lines
from tests.support.world import DATA, counts
from tokenbook.ledger.db.database import Root, open_ledger
from tokenbook.ledger.sync.sync import sync

_numbers = count()
small = st.integers(0, 3)


class NeverFlushing(sqlite3.Connection):
    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        super().execute("PRAGMA synchronous = OFF")

    def execute(self, statement, *values):
        is_flushing = statement.startswith("PRAGMA synchronous")
        return super().execute("" if is_flushing else statement, *values)


@pytest.fixture(autouse=True)
def quick_syncs(world, monkeypatch):
    """These tests sync a thousand times, and no property depends on waiting for the disk."""
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=NeverFlushing))


@st.composite
def replies(draw, relays):
    fields = {
        "at": draw(st.sampled_from([0, 1, 2, 90_000, None])),
        "i": draw(st.integers(0, 1)),
        "o": draw(small),
        "r": draw(st.sampled_from([0, 0, 0, 2])),
        "stop": draw(st.sampled_from([None, "end_turn"])),
        "session": draw(st.sampled_from(["s1", "s1", "s2"])),
    }
    oddities = [
        {"cwd": "/other"},
        {"requestId": "req_replay"},
        {"attributionSkill": "review"},
        {"requestSessionId": "s0"},
        {"forkedFrom": {"sessionId": "s9"}},
        {"isSidechain": True, "agentId": "a1"},
        {"model": "claude-opus-5-6"},
        {"more": {"speed": "fast"}},
        {"message": lines.calling("Read", file_path="/a")},
    ]
    if relays:
        oddities += [
            {"requestId": None, "message": {"id": "relay"}},
            {"requestId": None, "message": {"id": "gen-1796123456-aBcDeFgH"}},
            {"more": {"iterations": [lines.usage(o=draw(small), type="compaction")]}},
            {"isSidechain": True, "parentUuid": "u-a"},
        ]
    for oddity in draw(st.lists(st.sampled_from(oddities), max_size=2)):
        fields |= oddity
    return lines.reply(draw(st.sampled_from("aabc")), **fields)


def transcripts(relays):
    others = [
        lines.prompt("é", uuid="typed"),
        lines.prompt(promptId="p1"),
        lines.result("xyz"),
        lines.boundary(1, postTokens=5),
        {"type": "ai-title", "aiTitle": "T"},
        {"type": "cost-state", "totalCostUSD": 1},
        b"not json\n",
    ]
    kinds = [replies(relays)] * 3 + [replies(relays).map(lines.relayed), st.sampled_from(others)]
    return st.lists(st.one_of(kinds), max_size=10)


def fresh(world):
    """A new user. The empty ledger is a copy, since migrating each one would take too long."""
    if not (world.root / "empty.sqlite").exists():
        with open_ledger(str(world.root / "empty.sqlite")):
            pass
    user = world.other(f"user{next(_numbers)}")
    user.data.mkdir()
    shutil.copy(world.root / "empty.sqlite", user.ledger)
    return user


def read(user):
    """A sync without the command, which also prices the status line's summary."""
    with open_ledger(str(user.ledger)) as ledger:
        sync(ledger, [Root("claude", str(user.claude))])


def synced_at_once(world, files):
    user = fresh(world)
    for name, content in files.items():
        user.write(content, name=name)
    read(user)
    return user


@given(transcripts(relays=True), st.data())
def test_splitting_a_file_at_any_bytes(world, transcript, data):
    content = lines.encode(transcript)
    line_ends = [n + 1 for n, byte in enumerate(content) if byte == ord("\n")]
    anywhere = st.lists(st.integers(0, len(content)), max_size=4)
    cuts = sorted(data.draw(anywhere | st.just(line_ends)))
    user = fresh(world)
    for start, end in zip([0, *cuts], [*cuts, len(content)], strict=True):
        user.append(content[start:end])
        read(user)
    assert user.contents() == synced_at_once(world, {"s1.jsonl": content}).contents()


def test_splitting_a_short_file_at_every_byte(world):
    content = b"\xef\xbb\xbf" + lines.encode(
        [{"type": "user", "message": {"content": "é}"}}, lines.reply(o=12)]
    ).replace(b"\n", b"\r\n")
    world.run("sync")
    with open_ledger(str(world.ledger)) as ledger:
        for byte in content:
            world.append(bytes([byte]))
            sync(ledger, [Root("claude", str(world.claude))])
            assert ledger.db.execute("SELECT * FROM problems").fetchall() == []
    assert world.contents() == synced_at_once(world, {"s1.jsonl": content}).contents()
    assert world.totals()["output_tokens"] == 12


@given(st.lists(transcripts(relays=True), min_size=2, max_size=3), st.data())
def test_any_order_of_files_and_syncing_twice(world, many, data):
    files = {f"f{n}.jsonl": lines.encode(transcript) for n, transcript in enumerate(many)}
    user = fresh(world)
    for name in data.draw(st.permutations(list(files))):
        user.write(files[name], name=name)
        read(user)
    read(user)
    assert user.contents() == synced_at_once(world, files).contents()


@given(st.lists(transcripts(relays=False), min_size=1, max_size=3), st.data())
def test_totals_follow_the_rule_however_much_history_is_copied(world, many, data):
    largest = {}
    for one in (one for transcript in many for one in transcript if isinstance(one, dict)):
        message = one.get("data", {}).get("message", one).get("message", {})
        if "usage" in message:
            total = sum(n for key, n in message["usage"].items() if key.endswith("_tokens"))
            copy = (bool(message["stop_reason"] and total), total)
            largest[message["id"]] = max(largest.get(message["id"], copy), copy)
    files = {f"f{n}.jsonl": lines.encode(transcript) for n, transcript in enumerate(many)}
    user = synced_at_once(world, files)
    before = user.totals()
    tokens = sum(total for _, total in largest.values())
    assert (before["responses"], sum(counts(before)[1:])) == (len(largest), tokens)

    original = data.draw(st.sampled_from(many))
    copy = lines.encode(original[: data.draw(st.integers(0, len(original)))])
    user.write(copy.replace(b'"sessionId":"s1"', b'"sessionId":"copy"'), name="copy.jsonl")
    assert user.totals() == before


@given(st.data())
def test_a_real_history_arriving_in_pieces_in_any_order(world, data):
    sample = DATA / "client" / data.draw(st.sampled_from(["print_resume", "subagent_edges"]))
    whole, user = fresh(world), fresh(world)
    shutil.copytree(sample, whole.claude)
    shutil.copytree(sample, user.claude, ignore=shutil.ignore_patterns("*.jsonl*"))
    paths = sorted(path.relative_to(sample) for path in sample.rglob("*.jsonl*"))
    for path in data.draw(st.permutations(paths)):
        content = (sample / path).read_bytes()
        cut = data.draw(st.integers(0, len(content)))
        for piece in (content[:cut], content[cut:]):
            with (user.claude / path).open("ab") as file:
                file.write(piece)
            read(user)
    read(whole)
    assert user.contents() == whole.contents()
