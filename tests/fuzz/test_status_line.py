"""Whatever the status line and the hooks read, they do not fail, and show no wrong figure."""

import json
import re
import shutil

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.fuzz.test_typed_files import damaged
from tests.support.status import payload, state_file
from tests.support.world import DATA
from tokenbook.core import paths, quickjson
from tokenbook.core.settings import Settings
from tokenbook.core.text import display_width
from tokenbook.frontends.hooks.event import Event
from tokenbook.sources.caveman import HISTORY, MODE_LOG
from tokenbook.sources.status_line import STATE_FILES, parse_readings
from tokenbook.statusline import git, layout, readings
from tokenbook.statusline.moment import Moment
from tokenbook.statusline.payload import Payload
from tokenbook.statusline.registry import SEGMENTS

NOW = 1_797_768_000
EVERYTHING = Settings(f"segments={' '.join(SEGMENTS)}\nbudget_day=1\nbudget_session=1")
ODD = st.sampled_from(
    [
        *(None, True, [], {}, [[]], "", ".", "1", "\0", "\ud800", "a,\nb", "日" * 300, "\u200b"),
        *(0, -0.0, -1, 0.5, 1, 1e-320, 99.5, NOW * 1000, 1e13 - 1, 2**63, 10**400),
        *(float("nan"), float("inf")),
    ]
)


def sample(name):
    return json.loads((DATA / "payloads" / name).read_bytes())


def places(document, above=()):
    for key, value in document.items():
        yield (*above, key)
        if isinstance(value, dict):
            yield from places(value, (*above, key))


def changed(document, place, value):
    key, *below = place
    if not isinstance(document, dict):
        return document
    return document | {key: changed(document.get(key), below, value) if below else value}


@st.composite
def altered(draw, document):
    for place in draw(st.lists(st.sampled_from(list(places(document))), max_size=4)):
        document = changed(document, place, draw(ODD))
    return document


def lines_like(document):
    whole = altered(document).map(lambda one: json.dumps(one).encode())
    return whole | damaged(json.dumps(document)) | st.just(b'{"x":' + b"[" * 9999)


def shown(world, document, width=500, record=True):
    now = Moment(Payload(document), str(world.claude), EVERYTHING, NOW)
    if record:
        now.record()
        now.is_live = False  # so that no git is started
    line = layout.render(now, width, False)
    assert [warning for warning in now.warnings if "session id" not in warning] == []
    return line


SUBSCRIBER = sample("statusline/subscriber_worktree_over_200k.json")


@given(st.lists(altered(SUBSCRIBER), min_size=1, max_size=3), st.integers(1, 300))
def test_payloads(world, documents, width):
    for folder in (world.claude, world.data):
        shutil.rmtree(folder, ignore_errors=True)
    for document in documents:
        lines = shown(world, document, width).split("\n")
        assert all(0 < display_width(line) <= width for line in lines)
        assert not re.search(r"\$-|-0%|\bnan\b|\binf\b", " ".join(lines))
    for path in STATE_FILES.find(str(world.claude)):
        with open(path, "rb") as file:
            assert STATE_FILES.parse(path, file.read())[1] == []
    for path in readings.take(paths.live_dir(str(world.claude)), NOW):
        with open(path, "rb") as file:
            data = file.read()
        assert len(parse_readings(data)) == data.count(b"\n")


ROWS = "".join(
    f"{NOW - 9 + n},9,9,5,700,0,{n}0000,0.{n},1,2,s1,m,/p,200000,{n}000\n" for n in (1, 2, 3)
)


@given(damaged(ROWS))
def test_a_damaged_state_file_keeps_its_rows_and_takes_the_next(world, data):
    state_file(world).write_bytes(data)
    before = STATE_FILES.parse("statusline.s1.state", data)[0]
    assert "context 39% used (78k of 200k)" in shown(world, payload(77_777, api=9000))
    *kept, new = STATE_FILES.parse("statusline.s1.state", state_file(world).read_bytes())[0]
    assert (kept, new.context, new.output, new.api_ms) == (before, 77_777, 700, 9000)


READING = {"session": "s1", "time": NOW * 1000, "model": "m", "cwd": "/p", "cache_ttl": "5m"}
READING |= dict.fromkeys(("window", "context", "output", "cost_usd", "five_hour_percent"), 9)


@given(lines_like(READING))
@example(b'{"x":' + b"[" * 9999)
@example(json.dumps(READING | {"window": 2**63}).encode())
def test_a_reading_fits_the_ledger_and_costs_no_other(line):
    *odd, last = parse_readings(line + b"\n" + json.dumps(READING).encode())
    assert (last.session, last.cost_usd) == ("s1", 9)
    for one in odd:
        numbers = (one.time, one.window, one.context, one.output, one.cost_usd)
        assert all(number is None or 0 <= number < 2**63 for number in numbers)


SUMMARY = {
    "day": {"start": NOW - 1, "end": NOW + 1, "cost_usd": 3.5, "is_lower_bound": False},
    "rates": {"claude-opus-4-6": {"long_prompt_over": 10**6, "base": {"5m": 6.25}}},
}


@given(lines_like(SUMMARY))
def test_a_damaged_summary_costs_only_its_own_figures(world, data):
    live = world.root / paths.live_dir(str(world.claude))
    live.mkdir(parents=True, exist_ok=True)
    (live / "summary.json").write_bytes(data)
    cache = {"warm": False, "ttl": "5m", "recache_tokens_if_cold": 1000}
    line = shown(world, payload(prompt_cache=cache), record=False)
    assert "$0.42" in line and "cache expired" in line and not re.search(r"\$(-|nan|inf)", line)


@given(
    damaged("ref: refs/heads/main\n") | damaged("ab12" * 10),
    damaged("gitdir: ../store\n"),
    damaged("3 main") | st.just(b"9" * 5000),
)
@example(head=b"damaged", link=b"gitdir: ../store", count=b"9" * 5000)
def test_git_files(world, head, link, count):
    top, cache = world.home / "tree", world.data / "git"
    for folder in (top, cache, world.home / "store"):
        folder.mkdir(parents=True, exist_ok=True)
    (top / ".git").write_bytes(link)
    (world.home / "store" / "HEAD").write_bytes(head)
    (cache / paths.name_for(str(top))).write_bytes(count)
    branch, changes = git.status(str(top), False) or ("", None)
    assert not branch or b"ref:" in head or re.fullmatch("[0-9a-f]{7}", branch)
    assert changes is None or count.lstrip(b"0").startswith(b"%d" % changes if changes else b"")


@given(damaged('{"a": [1.5e3, -0, "\\u00e9\\n", true, null], "b": {}}'))
def test_our_json_reader_agrees_with_the_standard_one_on_damage(data):
    try:
        expected = json.loads(data.decode("utf-8-sig", "replace"))
    except ValueError:
        with pytest.raises(ValueError):
            quickjson.loads(data)
    else:
        assert repr(quickjson.loads(data)) == repr(expected)


PROMPT_WORDS = st.sampled_from(["/", " ", "\n", "tokenbook", "daily", "<command-name>", "\ud800"])


@given(altered(sample("hooks/UserPromptSubmit.json")), st.lists(PROMPT_WORDS).map("".join))
@example({"hook_event_name": "UserPromptSubmit"}, "//tokenbook")
@example({"hook_event_name": "UserPromptSubmit"}, "/ tokenbook daily")
def test_a_hook_takes_only_our_commands(document, prompt):
    event = Event(document | {"prompt": prompt})
    if event.command:
        assert prompt.split()[0] == "/tokenbook" or prompt.strip().startswith("<command-")
    elif document["hook_event_name"] == "UserPromptSubmit":
        assert prompt.split()[:1] != ["/tokenbook"]


CHANGE = {"ts": NOW * 1000, "mode": "full", "prev": None, "session_id": "s1"}
REPORT = {"ts": NOW * 1000, "session_id": "s1", "output_tokens": 9, "turns": 2}
REPORT |= {"mode_attribution": "log", "output_tokens_by_mode": {"full": 9}}


@pytest.mark.parametrize(("kind", "row"), [(MODE_LOG, CHANGE), (HISTORY, REPORT)])
@given(data=st.data())
def test_each_of_cavemans_lines_is_a_record_or_a_problem(kind, row, data):
    line = data.draw(lines_like(row))
    records, problems = kind.parse("", line + b"\n" + json.dumps(row).encode() + b"\n")
    written = [one for one in line.decode("utf-8-sig", "replace").split("\n") if one.strip()]
    assert len(records) + len(problems) == len(written) + 1
    assert records[-1].time == NOW * 1000 and all(one.time > 0 for one in records)


@given(st.dictionaries(st.sampled_from(["none", "off", "full", "Full"]), st.integers(0, 99)))
@example({"none": 1, "off": 2})
def test_cavemans_output_by_mode_adds_up(by_mode):
    line = json.dumps(REPORT | {"output_tokens_by_mode": by_mode}).encode()
    [report], _ = HISTORY.parse("", line)
    assert sum(json.loads(report.by_mode).values()) == sum(by_mode.values())


def test_a_time_that_rounds_to_nothing_is_a_problem():
    records, [problem] = MODE_LOG.parse("", json.dumps(CHANGE | {"ts": 0.5}).encode())
    assert (records, problem.line) == ([], 1)


def test_a_garbled_output_count_is_unknown_in_the_reading(world):
    shown(world, payload(output="700"))
    [path] = readings.take(paths.live_dir(str(world.claude)), NOW)
    [reading] = parse_readings((world.root / path).read_bytes())
    assert (reading.context, reading.output) == (52_000, None)
