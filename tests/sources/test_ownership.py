from itertools import permutations

import pytest

from tests.support.lines import agent_reply, calling, prompt, relayed, reply, result


def owners_in_every_order(world, files, key="session"):
    """The grouping, which must be the same in whatever order the files turn up."""
    found = []
    for number, order in enumerate(permutations(files)):
        user = world.other(str(number))
        for name in order:
            user.write(*files[name], name=name)
            user.run("sync")
        found.append(user.by(key))
    assert all(one == found[0] for one in found)
    return found[0]


@pytest.mark.parametrize(
    "mark", [{"requestSessionId": "z-old"}, {"forkedFrom": {"sessionId": "z-old"}}], ids=str
)
def test_a_marked_copy_belongs_to_the_session_it_names_even_without_its_file(world, mark):
    world.write(
        prompt(session="fork"), reply(o=1, session="fork", **mark), reply("b", o=2, session="fork")
    )
    assert world.by("session") == {"z-old": 1, "fork": 2}


def test_an_unmarked_copy_belongs_to_the_file_that_preceded_it(world):
    files = {
        "z.jsonl": [prompt(at=0, session="z"), reply(at=5, o=1, session="z")],
        "a.jsonl": [prompt(at=60, session="a"), reply(at=5, o=9, session="a")],
    }
    assert owners_in_every_order(world, files) == {"z": 9}


def test_among_files_that_preceded_it_the_earliest_wins(world):
    files = {
        "z.jsonl": [prompt(at=0, session="z"), reply(at=5, o=1, session="z")],
        "a.jsonl": [prompt(at=3, session="a"), reply(at=5, o=1, session="a")],
    }
    assert owners_in_every_order(world, files) == {"z": 1}


def test_a_fork_of_a_fork_does_not_take_the_response_from_its_maker(world):
    files = {
        "z.jsonl": [reply(o=1, session="z")],
        "b.jsonl": [reply(o=1, session="b", forkedFrom={"sessionId": "z"})],
        "c.jsonl": [reply(o=1, session="c", forkedFrom={"sessionId": "b"})],
    }
    assert owners_in_every_order(world, files) == {"z": 1}


def test_the_original_names_the_project_and_a_zeroed_copy_takes_nothing(world):
    files = {
        "s1.jsonl": [reply(o=7, cwd="/z/original")],
        "s2.jsonl": [reply(o=0, cwd="/a/fork", session="s2", requestSessionId="s1")],
    }
    assert owners_in_every_order(world, files, "project") == {"/z/original": 7}


def test_a_fork_subagents_copy_of_its_launch_stays_on_the_main_thread(world):
    files = {
        "s1.jsonl": [prompt(at=0), reply("launch", at=5, o=1)],
        "s1/subagents/agent-a1.jsonl": [
            agent_reply("launch", at=6, o=1),
            agent_reply("own", at=7, o=2, attributionAgent="fork"),
        ],
    }
    assert owners_in_every_order(world, files, "agent") == {"main": 1, "fork": 2}


def test_an_agent_file_without_a_parent_is_no_session_of_its_own(world):
    world.write(agent_reply(o=1), name="agent-a1.jsonl")
    world.write(reply("b", o=2, sessionId=None), name="s9/subagents/agent-a2.jsonl")
    assert world.by("session") == {"s1": 1, "s9": 2}
    assert world.by("agent") == {"subagent": 3}


def test_a_subagents_type_comes_from_wherever_its_client_put_it(world):
    def launch(name, kind):
        return reply(name, message=calling("Task", name, subagent_type=kind))

    world.write(agent_reply("m", agent="meta", o=1), name="s1/subagents/agent-meta.jsonl")
    world.write({"agentType": "FromMeta"}, name="s1/subagents/agent-meta.meta.json")
    world.write(agent_reply("r", agent="res", o=2), name="agent-res.jsonl")
    world.write(
        launch("t1", "FromResult"),
        result("ok", "t1", toolUseResult={"agentId": "res"}),
        launch("t2", "FromProgress"),
        relayed(reply("p", o=4), "prog", parentToolUseID="t2"),
        result("ok", "t2", toolUseResult="Error"),
        launch("t3", "Inline"),
        prompt(isSidechain=True, uuid="root", parentUuid=None),
        reply("i", o=8, isSidechain=True, parentUuid="root"),
    )
    assert world.by("agent") == {
        "main": 0,
        "FromMeta": 1,
        "FromResult": 2,
        "FromProgress": 4,
        "Inline": 8,
    }


def test_projects_come_from_cwd_and_keep_their_subdirectories(world):
    world.write(
        reply("a", o=1, cwd="/w/my-app"),
        reply("b", o=2, cwd="/w/my-app/src"),
        reply("c", o=4, cwd="/w/my-app2"),
    )
    world.write(reply("d", o=8, cwd="/w/my/app", session="s2"), name="s2.jsonl")
    world.write(reply("e", o=16, cwd="/w/my-app/src", session="s3"), name="s3.jsonl")
    assert world.by("project") == {
        "/w/my-app": 3,
        "/w/my-app2": 4,
        "/w/my/app": 8,
        "/w/my-app/src": 16,
    }


def test_attribution_groups_and_leaves_the_rest_in_one_null_group(world):
    world.write(
        reply("a", o=1, attributionSkill="review", attributionPlugin="team"),
        reply("b", o=2, attributionSkill="deploy", attributionPlugin="team"),
        reply("c", o=1),
        reply("c", o=4, attributionMcpServer="github", attributionMcpTool="get_issue"),
        reply("d", o=8, attributionMcpServer="github", attributionMcpTool="search"),
        reply("e", o=16),
    )
    assert world.by("skill") == {"review": 1, "deploy": 2, None: 28}
    assert world.by("plugin") == {"team": 3, None: 28}
    assert world.by("mcp") == {"github": 12, None: 19}


def test_a_windows_project_is_one_whatever_the_case_of_its_drive(world):
    world.write(
        reply("a", o=1, cwd=r"c:\work\Shop"),
        reply("b", o=2, cwd=r"C:\work\shop\src"),
        reply("c", o=4, cwd=r"C:\work\Shop", session="s2"),
    )
    assert world.by("project") == {r"C:\work\Shop": 7}
    for typed in ("work/shop", "c:/WORK/shop"):
        assert world.totals("--project", typed)["output_tokens"] == 7
