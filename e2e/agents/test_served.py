"""The ledger holds what the mock served to each real agent, in the session that asked for it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from e2e.agents.programs import Codex, OpenCode, Pi, figures
from e2e.client import wait_for


def responses(agent, session):
    return sum(row["responses"] for key, row in agent.expected().items() if key[0] == session)


@pytest.mark.parametrize("program", [Codex, OpenCode, Pi])
def test_a_run_a_resume_and_a_fork_equal_what_was_served(set_up, program):
    agent = set_up(program)

    first = agent.ask("List the files [[tool]]")
    assert agent.counted() == agent.expected()

    assert agent.ask(*agent.resume(first), "Once more [[tool]]") == first
    assert agent.counted() == agent.expected()

    fork = agent.ask(*agent.fork(first), "Try another way")
    assert "List the files" in str(agent.api.served[-1].messages), "the fork has no history"
    assert agent.counted() == agent.expected()
    assert (responses(agent, first), responses(agent, fork)) == (4, 1)

    # A new ledger meets the original and its copy at once.
    agent.env["TOKENBOOK_HOME"] += "-new"
    assert agent.counted() == agent.expected()


def test_an_opencode_subagent_joins_its_parent_and_a_fork_does_not_repeat_it(set_up):
    agent = set_up(OpenCode)

    first = agent.ask("Hand this over [[agent]]")
    fork = agent.ask(*agent.fork(first), "Try another way")

    assert agent.counted() == agent.expected()
    assert (responses(agent, first), responses(agent, fork)) == (3, 1)
    (delegated,) = (one for one in agent.api.served if "SUBTASK" in one.prompt)
    by_role = {row["role"]: figures(row) for row in agent.report("usage", "--by", "role")["rows"]}
    assert by_role["subagent"] == {"responses": 1, **delegated.tokens}


def test_opencode_keeps_working_while_it_is_synced(set_up):
    agent = set_up(OpenCode)
    api = agent.api

    with ThreadPoolExecutor() as pool:
        running = pool.submit(agent.ask, "List the files [[tool]] [[hold]]")
        try:
            wait_for(lambda: api.held or running.done(), lambda: "the second response", 100)
            assert not running.done(), running.result()
            # OpenCode has its database open, and a row of zeros for the response that is held.
            (finished,) = (one for one in api.served if agent.is_logged(one) and one != api.held)
            assert list(agent.counted().values()) == [{"responses": 1, **finished.tokens}]
        finally:
            api.release.set()
        while not running.done():
            agent.report("sync")

    assert agent.counted() == agent.expected()
    assert responses(agent, running.result()) == 2
