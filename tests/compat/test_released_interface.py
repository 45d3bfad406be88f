"""Our promise to programs: what was released keeps working. Anything may be added."""

import json
from pathlib import Path

import pytest

from tests.compat.interface import describe

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())
# Now null: it told the reader of a filtered document about other work, window by window.
WITHHELD = "$.why.limits.windows[].outside_filters"


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    return describe(tmp_path_factory.mktemp("interface").resolve() / "laptop")


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_flags_and_arguments(today, command):
    released, flags = RELEASED["flags"][command], today["flags"][command]
    assert not released.keys() - flags.keys()
    for name, flag in flags.items():
        old = released.get(name, flag | {"required": False})
        assert flag["takes_value"] == old["takes_value"], name
        assert flag["required"] <= old["required"], name
        assert flag["repeats"] >= old["repeats"], name
        if flag["choices"] is not None:
            assert old["choices"] and set(old["choices"]) <= set(flag["choices"]), name


@pytest.mark.parametrize("case", RELEASED["json"])
def test_json_keys_and_types(today, case):
    released, shape = RELEASED["json"][case], today["json"][case]
    released = {path: names for path, names in released.items() if not path.startswith(WITHHELD)}
    assert sorted(released.keys() - shape.keys()) == []
    for path, names in released.items():
        old, new = (set(types.split()) - {"null"} for types in (names, shape[path]))
        is_fraction = "number" in old or (old and path.endswith("_usd"))  # a sum of nothing is 0
        allowed = old | {"integer", "number"} if is_fraction else old
        assert not old or (new and new <= allowed), f"{path} was {names}, and is {shape[path]}"


@pytest.mark.parametrize("case", RELEASED["csv"])
def test_csv_columns_keep_their_places(today, case):
    released = RELEASED["csv"][case]
    assert today["csv"][case][: len(released)] == released


@pytest.mark.parametrize("case", RELEASED["env"])
def test_env_keys(today, case):
    assert not set(RELEASED["env"][case]) - set(today["env"][case])


def test_parquet_columns(today):
    pytest.importorskip("pyarrow")
    assert {name: today["parquet"].get(name) for name in RELEASED["parquet"]} == RELEASED["parquet"]


def test_settings(today):
    assert not set(RELEASED["settings"]) - set(today["settings"])


@pytest.mark.parametrize("program", ["exits", "context-stats"])
def test_exit_codes(today, program):
    assert {case: today[program][case] for case in RELEASED[program]} == RELEASED[program]


@pytest.mark.parametrize("name", RELEASED["api"])
def test_python_names_and_signatures(today, name):
    released, member = RELEASED["api"][name], today["api"][name]
    if isinstance(released, str):
        assert member == released
        return
    positional = [one["name"] for one in released if one["positional"]]
    assert [one["name"] for one in member if one["positional"]][: len(positional)] == positional
    assert {one["name"] for one in released} <= {one["name"] for one in member}
    required = {one["name"] for one in released if one["required"]}
    assert {one["name"] for one in member if one["required"]} <= required
