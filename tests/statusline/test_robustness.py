import json
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.status import PROGRAM, configure, line, payload, rows, run, state_file
from tests.support.world import posix_only
from tokenbook.core import quickjson

FIRST = "shop | Opus 4.6 | context 26% used (52k of 200k)"
WHOLE = f"{FIRST}\nsession $0.42"


@pytest.mark.parametrize(
    "program",
    [
        PROGRAM,
        [sys.executable, "-m", "claude_statusline"],
        [sys.executable, "-m", "tokenbook", "statusline"],
    ],
    ids=["script", "module", "command"],
)
def test_every_way_to_start_it(world, program):
    assert line(world, b"\xef\xbb\xbf" + json.dumps(payload()).encode(), program=program) == WHOLE


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"nonsense",
        b"[]",
        b"null",
        b'{"a":',
        b'{"a":"\\x"}',
        b"[" * 99_999,
        b"{} {}",
        b" " * 2**21 + b"{}",
    ],
    ids=lambda data: repr(data[:9]),
)
def test_input_that_is_no_object_gives_the_fallback(world, data):
    shown, warning = run(world, data)
    assert shown == "[Claude] ~" and warning.startswith("[statusline] warning:")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"cost": {"total_cost_usd": "0.42"}}, FIRST),
        ({"cost": {"total_cost_usd": float("nan")}}, FIRST),
        ({"cost": {"total_cost_usd": -0.0}}, WHOLE.replace("0.42", "0.00")),
        ({"prompt_cache": {"warm": True, "expires_at": 1.8e12}}, WHOLE + " | cache active"),
        ({"model": "opus"}, WHOLE.replace("Opus 4.6", "opus")),
        ({"context_window": None, "model": None}, "shop | Claude\nsession $0.42"),
        ({"workspace": 3, "cwd": "C:\\work\\shop\\"}, WHOLE),
        ({"workspace": {"current_dir": "/a\0b/shop"}}, WHOLE),
        ({"rate_limits": [1], "prompt_cache": "warm", "pr": {"number": True}, "effort": 1}, WHOLE),
    ],
)
def test_a_bad_field_costs_only_its_segment(world, change, expected):
    assert line(world, payload() | change) == expected


@pytest.mark.parametrize(
    ("count", "expected"), [(None, WHOLE), (-1, "shop | Opus 4.6\nsession $0.42")]
)
def test_a_null_count_is_zero_and_a_garbled_one_unknown(world, count, expected):
    given = payload()
    given["context_window"]["current_usage"]["cache_creation_input_tokens"] = count
    assert line(world, given) == expected


@pytest.mark.parametrize(
    "session", ["../x", "a/b", "a\\b", "a\0", "a\nb", "a,b", "a\x9b", "x" * 300, 7]
)
def test_an_unsafe_id_is_never_a_file_name(world, session):
    shown, warning = run(world, payload(session_id=session))
    assert shown == WHOLE and "session id" in warning
    assert [path for path in world.root.rglob("*") if path.is_file()] == []


def test_control_characters_never_reach_the_terminal_or_split_a_row(world):
    name = "a,\x1b[31m\x07\n\x9b\u202e\ud83db"
    given = payload(workspace={"current_dir": f"/{name}"}, model={"id": name, "display_name": name})
    shown, warnings = run(world, given)
    first, _ = shown.split("\n")
    assert not re.search("[\x00-\x1f\x7f-\x9f\u202e]", first) and warnings == ""
    [row] = rows(world)
    assert (len(row), row[11]) == (15, "a__[31m_____b")


def test_a_directory_with_no_visible_name_leaves_no_blank_line(world):
    configure(world, "segments=directory")
    assert line(world, {"cwd": "/\u200b"}) == "~"


def test_files_in_the_place_of_our_folders(world):
    world.claude.mkdir()
    for path in (world.data, world.claude / "statusline"):
        path.write_text("in the way")
    shown, warnings = run(world, payload())
    assert shown == WHOLE and len(warnings.splitlines()) == 2


@posix_only
def test_a_full_disk_leaves_no_half_row(world):
    import resource

    line(world, payload(10_000))
    before = state_file(world).read_bytes()

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20,) * 2)

    assert line(world, payload(), preexec_fn=fill) == WHOLE
    assert state_file(world).read_bytes() == before


def test_the_hot_path_imports_only_these_modules(world):
    code = (
        "import os, sys; before = set(sys.modules)\n"
        "os._exit = lambda _: print(*set(sys.modules) - before, file=sys.stderr)\n"
        "from tokenbook.statusline.main import main; main()"
    )
    everything = "directory git pr context mi tps delta cost model account session"
    configure(world, f"segments={everything} zone last_prompt cache limits today caveman warning")
    _, listed = run(
        world, payload(workspace={"current_dir": "/日本"}), program=[sys.executable, "-c", code]
    )
    core = "budgets caveman files numbers pace paths quickjson settings text zones"
    own = "background git layout main moment outlook payload readings registry segments state tally"
    assert set(listed.split()) <= {
        *("_json", "fcntl", "msvcrt", "unicodedata"),
        *("tokenbook", "tokenbook.core", "tokenbook.statusline"),
        *(f"tokenbook.core.{name}" for name in core.split()),
        *(f"tokenbook.statusline.{name}" for name in own.split()),
    }
    assert "tokenbook.statusline.layout" in listed


SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)


@given(VALUES, st.booleans(), st.sampled_from([None, 1]), st.integers(0, 40))
def test_our_json_reader_agrees_with_the_standard_one(value, ascii_only, indent, cut):
    text = " " + json.dumps(value, ensure_ascii=ascii_only, indent=indent) + "\r\n"
    for candidate in (text, text[:cut]):
        try:
            expected = json.loads(candidate)
        except ValueError:
            with pytest.raises(ValueError):
                quickjson.loads(candidate.encode())
        else:
            assert quickjson.loads(candidate.encode()) == expected


@given(st.dictionaries(st.text(), SCALARS))
def test_the_standard_reader_reads_what_we_write(flat):
    assert json.loads(quickjson.dumps(flat)) == flat
