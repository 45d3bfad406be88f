import hashlib
import json
import shutil

import pytest

from tests.support.agents import CHAT, header, message
from tests.support.world import PUBLIC, counts, public_only

ONE = message(input=1000, cached=600, tool=50, output=10, thoughts=20)
TWO = message("m2", 5, input=2000, output=1)


def document(*messages):
    return json.dumps(header(messages=messages), indent=2).encode()


def test_cached_is_inside_input_and_thoughts_are_outside_output(world):
    world.write_at_home(CHAT, header(), ONE)
    assert counts(world.totals()) == (1, 450, 30, 0, 600)
    assert world.totals()["cost_usd"] == 0.001035  # 450 at $1.50, 30 at $9, 600 at $0.15


def test_a_message_counts_once_even_if_it_was_rewound(world):
    rewound = [{"$rewindTo": "m1"}, {"$set": {"messages": [ONE]}}]
    world.write_at_home(CHAT, header(), message(), ONE, ONE, TWO, *rewound)
    assert counts(world.totals()) == (2, 2450, 31, 0, 600)


def test_a_document_that_is_rewritten_and_then_becomes_lines(world):
    name = CHAT.removesuffix("l")
    world.write_at_home(name, document(ONE))
    assert world.by("session") == {"g1": 30}
    world.write_at_home(name, document(ONE, TWO)[:-40])
    assert len(world.json("sync")["problems"]) == 1
    world.write_at_home(name, b"\xef\xbb\xbf" + document(ONE, TWO).replace(b"\n", b"\r\n"))
    assert (world.by("session"), world.json("sync")["problems"]) == ({"g1": 31}, [])
    world.write_at_home(CHAT, header(), ONE, TWO)
    assert world.by("session") == {"g1": 31}


def test_a_bad_message_loses_no_other(world):
    bad = [message("x", input=-1), message("y", input=1, cached=2), 7]
    world.write_at_home(CHAT.removesuffix("l"), document(ONE, *bad, TWO))
    report = world.json("daily")
    assert (report["totals"]["output_tokens"], report["skipped_lines"]) == (31, 1)


def test_only_chats_are_read(world):
    world.write_at_home(".gemini/tmp/shop/logs.json", b"[]")
    world.write_at_home(".gemini/tmp/shop/checkpoint-a.json", document(ONE))
    assert world.json("sync")["files_read"] == 0


def test_the_project_is_known_from_its_marker(world):
    world.write_at_home(CHAT, header(), ONE)
    world.write_at_home(".gemini/tmp/shop/.project_root", b"/work/shop\n")
    world.write_at_home(".gemini/tmp/0af3/chats/old.jsonl", header("g2"), TWO)
    assert world.by("project") == {"/work/shop": 30, None: 1}


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
def test_a_hash_folder_is_found_in_the_list_of_projects(world, start):
    listed = b'{\r\n"projects": {\r\n"/work/blog": "blog", "/work/shop": "shop"}}'
    world.write_at_home(".gemini/projects.json", start + listed)
    folder = hashlib.sha256(b"/work/shop").hexdigest()
    world.write_at_home(f".gemini/tmp/{folder}/chats/a.jsonl", header(), ONE)
    world.write_at_home(".gemini/tmp/0af3/chats/old.jsonl", header("g2"), TWO)
    assert world.by("project") == {"/work/shop": 30, None: 1}


def test_a_prompt_is_a_message_that_the_user_sent(world):
    asked = {"id": "u1", "type": "user", "content": [{"text": "hi"}]}
    result = {"id": "u2", "type": "user", "content": [{"functionResponse": {"name": "ls"}}]}
    again = {"id": "u3", "type": "user", "content": "more"}
    world.write_at_home(CHAT, header(), asked, ONE, result, TWO, again, message("m9", input=5))
    world.run("sync")
    prompts = world.sql("SELECT prompt_id FROM responses ORDER BY line")
    assert prompts == [("u1",), ("u1",), ("u3",)]


def test_a_subagent_belongs_to_its_parent(world):
    world.write_at_home(CHAT, header(), ONE)
    world.write_at_home(".gemini/tmp/shop/chats/g1/a7.jsonl", header("a7", kind="subagent"), TWO)
    assert world.by("agent", "--session", "g1") == {"main": 30, "subagent": 1}


@public_only
def test_the_public_samples(world):
    files = shutil.copytree(PUBLIC / "gemini", world.home / ".gemini/tmp/p/chats").iterdir()
    lines = [json.loads(line) for path in files for line in path.read_text().splitlines()]
    recorded = {one["id"]: one["tokens"]["total"] for one in lines if one.get("tokens")}
    totals = world.totals()
    assert (totals["responses"], sum(counts(totals)[1:])) == (len(recorded), sum(recorded.values()))
    assert totals["cost_usd"] == 0.320766  # as ccusage has it
