import json
import os
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.lines import boundary, calling, encode, prompt, relayed, reply, result
from tests.support.world import counts, posix_only
from tokenbook.sources import reader
from tokenbook.sources.drivers import lines as line_driver
from tokenbook.sources.registry import CLAUDE, SOURCES
from tokenbook.sources.source import LINES as LINES_DRIVER

LINES = [reply("a", i=1, o=10), prompt("hello"), reply("b", i=2, o=20)]
CLEAN = encode(LINES)

HARMLESS = {
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "cr": CLEAN.replace(b"\n", b"\r"),
    "spaces": "".join(json.dumps(one) + "\n" for one in LINES).encode(),
    "sorted keys": "".join(json.dumps(one, sort_keys=True) + "\n" for one in LINES).encode(),
    "blank lines": b"\n \n" + CLEAN.replace(b"\n", b"\n\n"),
    "no last line break": CLEAN.rstrip(),
    "records on one line": CLEAN.replace(b"\n", b"", 2),
    "invalid byte in a text": CLEAN.replace(b"hello", b"hel\xfflo"),
    "invalid byte in a name": CLEAN.replace(b"/work/shop", b"/work/\xe9"),
    "half a surrogate pair": CLEAN.replace(b"hello", b"hello\\ud83d").replace(b"main", b"\\udc00"),
    "raw tab in a text": CLEAN.replace(b"hello", b"hel\tlo"),
    "nuls from a crash": CLEAN.replace(b"\n", b"\n\0\0\0", 1),
    "labels of another type": CLEAN.replace(b'"main"', b"[5]").replace(b'"2.1.358"', b"{}"),
    "counts as floats": CLEAN.replace(b":10,", b":10.0,"),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_loses_no_response_and_is_no_problem(world, name):
    world.write(HARMLESS[name])
    run = world.run("daily", "--json")
    report = json.loads(run.stdout)
    assert (counts(report["totals"]), report["problems"], run.stderr) == ((2, 3, 30, 0, 0), [], "")


UNREADABLE = {
    "text": b"not json\n",
    "cut": b'{"type":"assistant","message":{"id":\n',
    "null": b"null\n",
    "list": b"[1]\n",
    "deep": b'{"a":' + b"[" * 200_000 + b"\n",
    "negative": reply("x", o=-1),
    "absurd": reply("x", r=10**12),
    "beyond 64 bits": reply("x", i=10**30),
    "fraction": reply("x", o=1.5),
    "word": reply("x", o="many"),
    "true": reply("x", o=True),
    "nan": reply("x", o=float("nan")),
    "infinite": encode([reply("x", o=777)]).replace(b"777", b"1e999"),
    "usage as text": reply("x", message={"usage": "lots"}),
    "message as text": {"type": "assistant", "message": "hi"},
    "negative searches": reply("x", more={"server_tool_use": {"web_search_requests": -2}}),
    "negative iteration": reply("x", more={"iterations": [{"input_tokens": -2}]}),
    "negative in progress": relayed(reply("x", o=-1)),
    "counter": {"type": "cost-state", "totalCostUSD": -3},
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_is_skipped_counted_and_located_on_every_report(world, name):
    path = world.write(LINES[0], UNREADABLE[name], LINES[2])
    for _ in range(2):
        run = world.run("daily", "--json")
        report = json.loads(run.stdout)
        assert counts(report["totals"]) == (2, 3, 30, 0, 0)
        assert [(one["file"], one["line"]) for one in report["problems"]] == [(str(path), 2)]
        [warning] = run.stderr.splitlines()
        assert f"skipped 1 unreadable line: {path}:2" in warning


def test_a_record_glued_to_a_crashed_writers_fragment_is_saved(world):
    world.write(b'{"type":"user","message":{"content":"cut sho', LINES[0])
    report = world.json("daily")
    assert (report["totals"]["output_tokens"], len(report["problems"])) == (10, 1)


def test_a_half_written_line_waits_for_the_next_sync(world):
    tail = encode([reply("b", o=20, cwd="/é")])
    cut = tail.index("é".encode()) + 1
    world.write(LINES[0], tail[:cut])
    report = world.json("daily")
    assert (report["totals"]["output_tokens"], report["problems"]) == (10, [])
    world.append(tail[cut:], b"bad\n")
    report = world.json("daily")
    assert (report["totals"]["output_tokens"], report["problems"][0]["line"]) == (30, 3)


def test_a_mended_file_has_no_problems(world):
    world.write(b"bad\n", *LINES)
    assert world.json("daily")["skipped_lines"] == 1
    world.write(*LINES)
    assert world.json("daily")["problems"] == []


def test_a_flood_of_bad_lines_is_counted_whole_but_located_in_part(world):
    world.write(b"bad\n" * 1500, LINES[0])
    report = world.json("daily")
    assert (report["skipped_lines"], len(report["problems"])) == (1500, 1000)
    assert report["totals"]["responses"] == 1


def test_a_50_mb_line_is_read(world):
    text = [{"type": "text", "text": "x" * 50_000_000}]
    world.write(reply("big", o=5, message={"content": text}), *LINES)
    assert world.totals()["output_tokens"] == 35


def test_a_line_over_256_mb_is_skipped_without_being_held(world):
    with world.write(LINES[0]).open("r+b") as file:
        file.truncate(257 * 2**20)
    tracemalloc.start()
    try:
        [problem] = world.json("daily")["problems"]
        assert tracemalloc.get_traced_memory()[1] < 30 * 2**20
    finally:
        tracemalloc.stop()
    assert (problem["line"], problem["reason"]) == (2, "longer than 256 MB")
    world.append(b"the rest of that line\n", LINES[2], b"bad\n")
    report = world.json("daily")
    assert report["totals"]["output_tokens"] == 30
    assert [one["line"] for one in report["problems"]] == [2, 4]


BLOCKS = b'{"type":"user","message":{"content":[%s{}]},"messages":[{}]}'
CROWDED = {
    "clean": (b"", b"\n"),
    "after a byte order mark": (b"\xef\xbb\xbf", b"\n"),
    "after a record that was cut in a text": (b'{"text":"cut', b"\n"),
    "with no line break yet": (b"", b""),
}


READ_BY_LINE = [one for one in SOURCES.values() if one.format_of("a.jsonl").driver == LINES_DRIVER]


@pytest.mark.parametrize("source", READ_BY_LINE, ids=lambda source: source.name)
@pytest.mark.parametrize("form", CROWDED)
def test_a_line_of_ten_million_blocks_is_skipped_without_being_built(world, source, form):
    before, after = CROWDED[form]
    path = world.write(before + BLOCKS % (b"{}," * 10**7) + after)
    tracemalloc.start()
    try:
        read = reader.read_slice(source, str(path), reader.Cursor(), 10**9)
        assert tracemalloc.get_traced_memory()[1] < 200 * 2**20
    finally:
        tracemalloc.stop()
    assert [problem.line for problem in read.problems] == [1]


@pytest.mark.parametrize("before", [b"", b"\xef\xbb\xbf"], ids=["clean", "slow path"])
def test_a_long_text_is_read_whatever_it_holds(world, before):
    text = '{},"[\\",{},{},' * 2_000_000
    world.write(before, reply(o=7, message=calling("Write", content=text)))
    report = world.json("daily")
    assert (report["totals"]["output_tokens"], report["problems"]) == (7, [])


def test_an_unreadable_file_is_reported_and_tried_again(world, monkeypatch):
    world.write(LINES[0])
    locked = world.write(LINES[2], name="locked.jsonl")

    def refusing(path, *args):
        if path == str(locked):
            raise PermissionError(13, "Permission denied")
        return open(path, *args)

    with monkeypatch.context() as patch:
        patch.setattr(line_driver, "open", refusing, raising=False)
        report = world.json("daily")
    assert report["problems"] == [
        {"file": str(locked), "line": None, "reason": "Permission denied"}
    ]
    assert (report["totals"]["responses"], world.totals()["responses"]) == (1, 2)


@posix_only
def test_pipes_link_loops_and_folders_named_like_transcripts(world):
    folder = world.write(*LINES).parent
    os.mkfifo(folder / "pipe.jsonl")
    (folder / "folder.jsonl").mkdir()
    (folder / "loop").symlink_to(folder)
    (folder / "dangling.jsonl").symlink_to("nowhere")
    elsewhere = world.other("elsewhere").write(reply("c", o=100)).parent
    (folder / "linked").symlink_to(elsewhere)
    assert world.totals()["output_tokens"] == 130


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf8(world):
    world.write(reply(o=1, sessionId=None), b"bad\n", name=os.fsdecode(b"caf\xe9.jsonl"))
    assert world.by("session") == {"caf?": 1}


SHAPES = [
    reply(
        o=1,
        more={"iterations": [{"type": "compaction"}]},
        message=calling("Task", subagent_type="x"),
    ),
    result([{"type": "text", "text": "x"}], toolUseResult={"agentId": "a"}),
    relayed(reply()),
    boundary(1, preTokens=1),
    {"type": "cost-state", "totalCostUSD": 1, "modelUsage": {"m": {"costUSD": 1}}},
    {"type": "attachment", "attachment": {"came": {"usage": {"input_tokens": 1}}, "sent": {}}},
    {"type": "summary", "summary": "x", "leafUuid": "u-a"},
]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


@given(st.data())
def test_any_value_in_any_field_spares_the_other_lines(world, data):
    shapes = json.loads(json.dumps(SHAPES))
    for container, key in data.draw(st.lists(st.sampled_from(list(places(shapes))), max_size=8)):
        container[key] = data.draw(JSON)
    path = world.write(*shapes, reply("last", o=42))
    read = reader.read_slice(CLAUDE, str(path), reader.Cursor(), 10**6)
    usages = [usage for group in read.findings.responses for usage in group.usages]
    assert [usage.output for usage in usages if usage.key == "msg_last"] == [42]
