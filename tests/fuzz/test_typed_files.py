"""Files that people type give a result or a clear error: no traceback, and no wrong number."""

import csv
import io
import json
import re
from contextlib import suppress
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenbook.core.errors import TokenbookError
from tokenbook.core.settings import KEYS, Settings
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.frontends.cli.run.trial import _text as trial_text
from tokenbook.pricing.load import load_prices
from tokenbook.setup import install
from tokenbook.setup.doctor import _hooks as check_hooks
from tokenbook.trial import client
from tokenbook.trial.comparison import compare
from tokenbook.trial.definition import load_trial
from tokenbook.trial.results import Result, read_results, write_results

NUMERALS = st.text("0123456789", min_size=1, max_size=4)
TYPED_NUMBERS = st.lists(NUMERALS | st.sampled_from([*",,.._ '", "000"]), max_size=5).map("".join)
JUNK = st.sampled_from([*"\0\r\n\"'#=,;.[]{}\\-$%", "\ufeff", "\u2028", "9" * 30, "e999", "nan"])


@st.composite
def damaged(draw, text):
    data = text.encode()
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(data)))
        put = draw(JUNK.map(str.encode) | st.binary(max_size=3))
        data = data[:at] + put + data[at + draw(st.integers(0, 4)) :]
    return data


def meanings(typed):
    """Every number that someone could mean by it."""
    found = set()
    for group in ",._ '":
        for mark in {".", ","} - {group}:
            g, m = re.escape(group), re.escape(mark)
            if re.fullmatch(rf"(\d*|[1-9]\d{{0,2}}({g}\d{{3}})+)({m}\d*)?", typed.strip()):
                with suppress(ValueError):
                    found.add(float(typed.replace(group, "").replace(mark, ".")))
    return found


@given(st.sampled_from(["budget_day", "zone_std_warn_buffer", "mi_curve_beta"]), TYPED_NUMBERS)
def test_a_setting_is_the_number_that_was_typed_or_a_mistake(key, typed):
    settings = Settings(f'{key}="{typed}"')
    assert bool(settings.mistakes) != (key in settings.given)
    assert settings.mistakes or settings[key] in meanings(typed)


@given(st.sampled_from(list(KEYS)), st.lists(JUNK | NUMERALS | st.text(max_size=3)).map("".join))
def test_a_bad_setting_costs_only_its_line(key, value):
    settings = Settings(f"{key}={value}\nbudget_month=7")
    assert settings["budget_month"] == 7 and (key in settings.given or settings.mistakes)
    assert all(line <= 1 + len(re.findall("\r|\n", value)) for line, _, _ in settings.mistakes)


TOML_VALUES = st.sampled_from(
    [
        *("0", "1", "-1", "2.5", "-0.0", "1e400", "1e-999999", "1e" + "9" * 25, "9" * 30, "nan"),
        *('""', '"x"', '"1"', '"sNaN"', '"a\\u0000"', '"~\\u0000/x"', '"."', '"\ufffd"', "true"),
        *(
            "[]",
            "{}",
            "[1]",
            '["a\\u0000"]',
            "[{}]",
            '{a = "."}',
            "{a = nan}",
            '{"a\\u0000" = "."}',
        ),
        *("2026-01-01", "9999-12-31", "0001-01-01", "2026-01-01T00:00:00Z", "07:00:00"),
        "{" + "a." * 1500 + "a = 1}",
    ]
)


@st.composite
def toml_like(draw, text):
    """With some values swapped for others, or with its bytes damaged."""
    if draw(st.booleans()):
        return draw(damaged(text))
    lines = text.splitlines()
    places = st.sampled_from([n for n, line in enumerate(lines) if " = " in line])
    for n in draw(st.lists(places, max_size=2)):
        lines[n] = f"{lines[n].partition(' = ')[0]} = {draw(TOML_VALUES)}"
    return "\n".join(lines).encode()


PRICES = """\
[models.m]
from = 2020-01-01
input = 1
output = 2.5
cache_write_5m = 1.25
cache_write_1h = 2
cache_read = 0.1
aliases = ["n"]
window = 1000
fast = { multiplier = 2 }
long_prompt.over = 10
long_prompt.input_multiplier = 2
long_prompt.output_multiplier = 2
[web_search]
per_thousand = 8
"""


@given(toml_like(PRICES))
def test_prices(world, data):
    world.write_prices(data)
    try:
        table = load_prices(str(world.data / "prices.toml"))
    except TokenbookError as error:
        assert "prices.toml" in str(error)
        return
    day = date(2026, 12, 20)
    for rate in (*(table.rates("m", day, 99, "fast") or ()), table.web_search(day).per_thousand):
        assert 0 <= rate < Decimal("Infinity") and not rate.is_signed()


TRIAL = """\
cap_usd = 5
repository = "."
repeats = 2
seed = 1
timeout_seconds = 9
claude = "claude"
permission_mode = "plan"
allowed_tools = ["Read"]
[[tasks]]
name = "a"
prompt = "go"
commit = "HEAD"
check = "true"
[[arms]]
name = "plain"
[[arms]]
name = "lean"
mode = "full"
model = "haiku"
append_system_prompt = "be brief"
plugin_dirs = ["."]
settings = { a = 1 }
overlay = { "b" = "." }
env = { A = "1" }
"""


@given(toml_like(TRIAL))
def test_a_trial_that_loads_can_be_started(world, data):
    (world.home / "t.toml").write_bytes(data)
    try:
        trial = load_trial("t.toml")
    except TokenbookError as error:
        assert str(error).startswith("t.toml: ")
        return
    for slot in trial.schedule():
        words = [*client.command(trial, slot, "s", 1), slot.task.check, slot.task.commit]
        words += [trial.claude, *slot.arm.overlay]
        assert not any(bad in word for word in words for bad in ("\0", "\ufffd", ": NaN"))


RESULTS = "task,arm,repeat,output_tokens,cost_usd,passed,status,lower_bounds,error\n" + "".join(
    f"{task},{arm},1,{size}00,{size}.5,true,ok,,\n"
    for task in "abc"
    for arm, size in (("base", 4), ("lean", 2))
)


@given(st.sampled_from(",;\t|").flatmap(lambda mark: damaged(RESULTS.replace(",", mark))))
def test_damaged_results_lose_no_run_in_silence(world, data):
    (world.home / "r.csv").write_bytes(data)
    try:
        results = read_results("r.csv")
        report = compare(results, None)
    except TokenbookError:
        return
    assert json.loads(trial_text(report, "json"), parse_constant=pytest.fail)["comparisons"]
    assert "95% interval" in trial_text(report, "table")
    if data.count(b'"') < 2 and b"#" not in data:
        assert len(results) >= len(re.findall(rb"\n[abc][,;\t|]", data))


@given(st.sampled_from(",;\t|"), st.sampled_from(["output_tokens", "cost_usd"]), TYPED_NUMBERS)
def test_a_cell_is_the_number_that_was_typed_or_an_error(world, delimiter, column, typed):
    row = {"task": "a", "arm": "b", "repeat": 1, "output_tokens": 1, "cost_usd": 1, "passed": 1}
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([row, (row | {column: typed}).values()])
    (world.home / "r.csv").write_bytes(text.getvalue().encode())
    try:
        [result] = read_results("r.csv")
    except TokenbookError as error:
        assert f"line 2: {column}" in str(error)
    else:
        number = getattr(result, column)
        assert number in meanings(typed.strip().removeprefix("'")) or (
            number is None and not any(map(str.isdigit, typed))
        )


@given(st.lists(st.none() | st.integers(0, 10**12), min_size=3, max_size=3))
def test_we_read_back_the_results_that_we_write(world, numbers):
    cost, seconds = (None if n is None else n / 1000 for n in numbers[1:])
    one = Result(task="a", arm="b", repeat="1", turns=numbers[0], cost_usd=cost, seconds=seconds)
    write_results("r.csv", [one])
    assert read_results("r.csv") == [one]


COMMANDS = st.sampled_from(["", " ", "x", "~\0", "' tokenbook hook", "\ud800", "a\0 b"])
KEY_NAMES = st.sampled_from(["hooks", "Stop", "command", "type", "statusLine", "enabledPlugins"])
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | COMMANDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEY_NAMES, inner, max_size=3),
    max_leaves=5,
)
ENTRIES = st.fixed_dictionaries({"command": COMMANDS}) | JSON_VALUES
GROUPS = st.lists(st.fixed_dictionaries({"hooks": st.lists(ENTRIES, max_size=2)}), max_size=2)
CLIENT_SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "statusLine": ENTRIES,
        "hooks": st.fixed_dictionaries({"Stop": GROUPS | JSON_VALUES}) | JSON_VALUES,
        "other": JSON_VALUES,
    },
).map(json.dumps)


def said(document):
    """Without what says nothing to the client, and without hooks that run tokenbook."""
    if isinstance(document, list):
        return [kept for one in document if (kept := said(one))]
    if isinstance(document, dict):
        return {key: kept for key, one in document.items() if (kept := said(one))}
    return "" if str(document).endswith(" tokenbook hook") else document


@given(CLIENT_SETTINGS.map(str.encode) | CLIENT_SETTINGS.flatmap(damaged), st.booleans())
def test_install_and_uninstall_keep_the_clients_settings(world, data, status_line):
    workspace, path = user_workspace(), world.claude / "settings.json"
    world.claude.mkdir(exist_ok=True)
    path.write_bytes(data)
    try:
        assert list(check_hooks(workspace))
        install.plan_install(workspace, True, status_line).apply()
    except TokenbookError:
        assert path.read_bytes() == data
        return
    before = json.loads(data.decode("utf-8-sig").strip() or "{}")
    installed = json.loads(path.read_bytes(), parse_constant=pytest.fail)
    assert installed.get("other") == before.get("other") and installed["hooks"]["SessionEnd"]
    install.plan_uninstall(workspace).apply()
    assert said(json.loads(path.read_text("utf-8-sig").strip() or "{}")) == said(before)
    for backup in world.data.glob("backups/*"):
        backup.unlink()
