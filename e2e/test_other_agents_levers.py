"""Each setting that we advise for Codex and OpenCode changes what the real program sends."""

import json
from contextlib import closing

import pytest

from e2e.agents import mock_api
from e2e.agents.programs import Codex, OpenCode
from e2e.client import SCRIPTS
from tokenbook.agent_settings.document import Document
from tokenbook.agent_settings.levers import Model
from tokenbook.sources.registry import SOURCES

GPT, SOL = Model("gpt-5.5", "gpt-5.5", "openai"), "gpt-6.2-sol"
SONNET = Model("claude-sonnet-4-5", "claude-sonnet-4-5", "anthropic")
FILES = {Codex: ".codex/config.toml", OpenCode: ".config/opencode/opencode.json"}
LONG = "seq -f %029g 1000"  # 30,000 characters
both = pytest.mark.parametrize("program", [Codex, OpenCode])


@pytest.fixture
def set_up(client, monkeypatch):
    long = {"bash": {"command": LONG}, "exec_command": {"cmd": LONG}}
    monkeypatch.setitem(mock_api.CALLS, "[[long]]", long)

    def started(program, model=GPT):
        agent = program(client.root, api)
        agent.levers, agent.file = SOURCES[agent.source].levers(), agent.home / FILES[program]
        pull(agent, agent.levers.main_model(model.name, model))
        return agent

    with closing(mock_api.MockApi()) as api:
        yield started


def pull(agent, entries):
    assert entries
    document = Document(agent.file.read_text(), agent.levers.language)
    for entry in entries:
        document.set(entry.keys, entry.value)
    agent.file.write_text(document.text)


def requests(agent, prompt):
    before = len(agent.api.served)
    agent.ask(prompt)
    return [one for one in agent.api.served[before:] if agent.is_logged(one)]


@both
def test_effort_and_the_limit_on_results(set_up, program):
    def seen(agent):
        last = requests(agent, "[[long]]")[-1]
        return last.request["reasoning"]["effort"], len(last.messages[-1]["output"])

    agent = set_up(program)
    effort, size = seen(agent)
    [limit] = agent.levers.result_limits(8000)
    pull(agent, (*agent.levers.effort("low", GPT), *limit.entries))
    assert (effort, size >= 30_000) == ("medium", True)
    effort, size = seen(agent)
    assert effort == "low" and 7000 < size < 8000 * 1.3


@pytest.mark.parametrize(("program", "model"), [(Codex, GPT), (OpenCode, GPT), (OpenCode, SONNET)])
def test_it_compacts_at_the_chosen_size(set_up, monkeypatch, program, model):
    def compacts(context):
        tokens = {"input_tokens": context, "output_tokens": 1, "writes": 0, "reads": 0}
        first = len(agent.api.served)

        def served(one):
            is_first = one.call and one.number <= first + 2  # a title may come before it
            return tokens if is_first else tokens | {"input_tokens": 1000}

        monkeypatch.setattr(mock_api.Served, "tokens", property(served))
        return len(requests(agent, "[[tool]]")) > 2

    agent = set_up(program, model)
    pull(agent, agent.levers.compact_at(100_000, [model]))
    assert (compacts(98_000), compacts(101_000)) == (False, True)


def subagents_models(agent, prompt):
    [move] = agent.levers.subagent_moves(agent.levers.version_of(SOL), ["general"], [], GPT)
    pull(agent, move.entries)
    return {("SUBTASK" in one.prompt, one.request["model"]) for one in requests(agent, prompt)}


def test_the_model_of_opencodes_subagents(set_up):
    agent = set_up(OpenCode)
    assert subagents_models(agent, "[[agent]]") == {(False, GPT.name), (True, "gpt-6.1-sol")}


def test_the_model_of_codexs_subagents(set_up):
    def events(served, _):
        """Its tools for subagents are in a namespace. The shell's wait gives the subagent time."""
        script = [("spawn_agent", {"message": "SUBTASK"}), ("exec_command", {"cmd": "sleep 3"})]
        step = sum(map(mock_api.is_result, served.messages))
        call = script[step] if "SUBTASK" not in served.prompt and step < 2 else None
        found = mock_api.openai_events(served, call)
        if call == script[0]:
            found[1]["item"]["namespace"] = "multi_agent_v1"
        return found

    agent = set_up(Codex)
    agent.api.apis["/v1/responses"] = events
    assert subagents_models(agent, "go") == {(False, GPT.name), (True, SOL)}


def test_codex_leaves_the_priority_tier(set_up):
    agent = set_up(Codex)
    agent.file.write_text(f'service_tier = "fast"\n{agent.file.read_text()}')
    assert requests(agent, "hello")[0].request["service_tier"] == "priority"
    agent.run(SCRIPTS / "tokenbook", "apply", "fast_mode", "--yes")
    assert "service_tier" not in requests(agent, "hello")[0].request
    assert agent.report("advise")["applied"][0]["took_effect"]


@both
def test_the_main_model_from_advice_to_undo(set_up, program):
    agent = set_up(program)
    assert requests(agent, "hello")[0].request["model"] == GPT.name
    original = agent.file.read_bytes()  # OpenCode has added a line of its own
    agent.run(SCRIPTS / "tokenbook", "apply", "main_model", "--yes")
    assert requests(agent, "hello")[0].request["model"] == agent.levers.version_of(SOL)
    found = agent.report("advise")
    [outcome] = found["applied"]
    assert (outcome["code"], outcome["source"]) == ("main_model", agent.source)
    assert outcome["took_effect"] and outcome["replay"]["saving_usd"] > 0
    assert "main_model" not in json.dumps(found["advice"])
    agent.run(SCRIPTS / "tokenbook", "apply", "--undo", "main_model")
    assert agent.file.read_bytes() == original
