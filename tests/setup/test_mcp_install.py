"""`install --mcp` changes only our entry and rules, and `uninstall` restores every byte."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenbook.core.errors import TokenbookError
from tokenbook.engine.book.workspace import user_workspace
from tokenbook.setup import mcp_server
from tokenbook.setup.client_settings import ClientSettings
from tokenbook.setup.install import plan_install

OTHER = {"command": "theirs", "args": ["mcp"]}
CLIENT_FILES = [
    None,
    "",
    "{}",
    '{\n  "numStartups": 3,\n  "lastCost": 1e-7\n}',
    '\ufeff{\r\n\t"name": "é \\u00e9",\r\n\t"mcpServers": {},\r\n\t"z": 1\r\n}\r\n',
    json.dumps({"projects": {"/p": {"mcpServers": {"tokenbook": OTHER}}}}),
    json.dumps({"mcpServers": {"other": OTHER}}, indent=2),
]
SETTINGS = [
    None,
    '{"permissions": {}}',
    '{"permissions": {"allow": []}}',
    '{"permissions": {"allow": ["mcp__tokenbook__usage", "Bash"], "deny": ["Read"]}}',
]


@pytest.fixture
def client(world):
    world.claude.mkdir()
    return world.claude / ".claude.json"


def read(path):
    return json.loads(path.read_bytes())


def snapshot(world):
    found = [*world.claude.rglob("*"), *world.home.rglob("*")]
    return {path: path.read_bytes() for path in found if path.is_file()}


def findings():
    return [finding[0] for finding in mcp_server.health(user_workspace())]


@pytest.mark.parametrize(("text", "settings"), list(zip(CLIENT_FILES, SETTINGS * 2, strict=False)))
def test_it_is_repeatable_and_uninstall_restores_every_byte(world, client, text, settings):
    for path, content in ((client, text), (world.claude / "settings.json", settings)):
        if content is not None:
            path.write_bytes(content.encode())
    before = snapshot(world)
    assert "add the MCP server" in world.run("install", "--mcp", "--dry-run").stdout
    assert snapshot(world) == before

    assert "tokens to every request" in world.run("install", "--mcp").stdout
    document = read(client)
    assert document["mcpServers"].pop("tokenbook")["args"][-1] == "mcp"
    assert document == {"mcpServers": {}} | json.loads((text or "{}").encode())
    allowed = read(world.claude / "settings.json")["permissions"]["allow"]
    assert [allowed.count(rule) for rule in mcp_server.RULES] == [1] * 6
    assert findings() == ["ok"]

    installed = snapshot(world)
    for args in (["--mcp"], []):
        assert "nothing to change" in world.run("install", *args).stdout
    world.run("uninstall", "--dry-run")
    assert snapshot(world) == installed
    world.run("uninstall")
    assert snapshot(world) == before and findings() == []


def test_a_plain_install_adds_no_server_and_mcp_can_follow(world, client):
    world.run("install")
    assert not client.exists() and "permissions" not in read(world.claude / "settings.json")
    world.run("install", "--mcp")
    world.run("uninstall")
    assert snapshot(world) == {}


def test_without_the_variable_the_file_is_in_the_home(world):
    world.run("install", "--mcp", CLAUDE_CONFIG_DIR=None)
    assert "tokenbook" in read(world.home / ".claude.json")["mcpServers"]
    assert not (world.home / ".claude" / ".claude.json").exists()


def test_what_the_client_writes_meanwhile_is_kept(world, client):
    client.write_text('{"a": 1}')
    plan = plan_install(user_workspace(), False, serves_mcp=True)
    client.write_text('{"a": 2}')
    plan.apply()
    document = read(client)
    document["mcpServers"]["later"] = OTHER
    client.write_text(json.dumps(document | {"b": 3}, indent=2))
    world.run("uninstall")
    assert read(client) == {"a": 2, "mcpServers": {"later": OTHER}, "b": 3}


def test_it_respects_the_clients_lock_unless_a_crash_left_it(world, client, monkeypatch):
    monkeypatch.setattr(mcp_server, "_LOCK_WAIT_SECONDS", 0.1)
    (lock := world.claude / ".claude.json.lock").mkdir()
    assert "again in a moment" in world.run("install", "--mcp", code=1).stderr
    assert snapshot(world) == {}
    os.utime(lock, (1, 1))
    world.run("install", "--mcp")
    assert "tokenbook" in read(client)["mcpServers"]


def test_another_server_of_our_name_is_kept(world, client):
    client.write_text(json.dumps({"mcpServers": {"tokenbook": OTHER}}))
    (world.claude / "settings.json").write_text(SETTINGS[-1])
    before = snapshot(world)
    assert "another MCP server" in world.run("install", "--mcp", "--force", code=1).stderr
    assert snapshot(world) == before
    world.run("install")
    world.run("uninstall")
    assert snapshot(world) == before


@pytest.mark.parametrize("text", ['{"a": ', "[]", '{"mcpServers": []}', '{"a": 1, "a": 2}'])
def test_a_damaged_file_stops_only_the_server(world, client, text):
    client.write_text(text)
    assert ".claude.json" in world.run("install", "--mcp", code=1).stderr
    world.run("install")
    world.run("uninstall")
    assert snapshot(world) == {client: text.encode()}


def test_rules_go_even_if_the_user_removed_the_server_between_installs(world, client):
    for _ in range(2):
        world.run("install", "--mcp")
        client.unlink()
    world.run("uninstall")
    assert snapshot(world) == {}


def test_a_command_that_is_gone_is_found_and_renewed(world, client):
    gone = {"command": "/gone/bin/tokenbook", "args": ["mcp"], "env": {"TZ": "UTC"}}
    client.write_text(json.dumps({"mcpServers": {"tokenbook": gone}}))
    assert findings() == ["failed"]
    world.run("install", "--mcp")
    assert findings() == ["ok"] and read(client)["mcpServers"]["tokenbook"]["env"] == {"TZ": "UTC"}
    (world.claude / "settings.json").write_text("{}")
    assert findings() == ["ok", "warning"]


def test_the_server_gets_the_variables_of_our_hooks(world, client):
    hook = {"type": "command", "command": "TOKENBOOK_HOME='/my data' tokenbook hook"}
    (world.claude / "settings.json").write_text(
        json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})
    )
    world.run("install", "--mcp")
    assert read(client)["mcpServers"]["tokenbook"]["env"] == {"TOKENBOOK_HOME": "/my data"}


def test_odd_permissions_are_refused():
    with pytest.raises(TokenbookError, match="permissions"):
        mcp_server.with_rules({"permissions": {"allow": "Bash"}})


NAMES = st.text('a{}",:\\ é', max_size=3)
VALUES = st.recursive(
    st.none() | st.integers() | NAMES, lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner)
)


TABLES = st.dictionaries(NAMES, VALUES, max_size=4)


@given(TABLES, TABLES, st.sampled_from([None, 2, "\t"]))
def test_an_edit_gives_the_wanted_value_and_leaves_the_rest_as_it_is(world, before, after, indent):
    text = json.dumps({"first": before, "in": before}, indent=indent)
    (world.home / "file.json").write_text(text)
    wanted = {"first": before, "in": after}
    edited = ClientSettings(str(world.home / "file.json")).encoded(wanted).decode()
    assert json.loads(edited) == wanted and edited.startswith(text[: text.rindex('"in"')])
