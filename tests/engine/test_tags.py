"""`tag`. Outputs are powers of two, so a sum names its parts."""

import pytest

from tests.support.lines import agent_reply, reply
from tests.support.repos import clone, link, redacted, work, write

OPUS = "claude-opus-4-6"


@pytest.fixture(autouse=True)
def history(world):
    shop = {"cwd": str(clone(world.home / "shop"))}
    world.write(
        reply("a", 1, o=1, **shop),
        reply("b", 2, o=2, model=OPUS, **shop),
        agent_reply("c", 2, o=4, **shop),
        reply("d", 3, o=8, **shop),
        reply("e", 86_400, o=16, **shop),
    )
    write(world, link("s1", 7), work("s2", 32, "/ci/build"))


@pytest.mark.parametrize(
    ("filters", "output"),
    [
        ("--session s1", 31),
        (f"--where model={OPUS}", 2),
        ("--where model=claude-sonnet-4-6 --until 2026-12-20 --project shop", 13),
        ("--where role=subagent", 4),
        ("--since 2026-12-21 --until 2026-12-21", 16),
    ],
)
@pytest.mark.parametrize("given", ["tag=JIRA-7", "person=Bob", "pr=beta/app#42", "repo=beta/app"])
def test_it_sets_exactly_what_was_named_and_can_be_undone(world, given, filters, output):
    key, value = given.split("=")
    before = world.by(key)
    world.run("tag", given, *filters.split())
    assert world.by(key)[value] == world.totals("--where", given)["output_tokens"] == output
    assert sum(world.by(key).values()) == 63
    world.run("tag", "--undo")
    assert world.by(key) == before
    assert "no tag to undo" in world.run("tag", "--undo", code=1).stderr


def test_a_sessions_tag_covers_its_later_work_and_the_latest_tag_stands(world):
    world.run("tag", "tag=A", "--session", "s2")
    world.run("tag", "tag=B", "--project", "shop")
    write(world, work("s2", 64, "/ci/build", at=9), work("s1", 128, world.home / "shop", at=90_000))
    world.run("tag", "tag=C", "--where", f"model={OPUS}")
    assert world.by("tag") == {"A": 96, "B": 29, "C": 2, None: 128}
    assert "4 responses" in world.run("tag", "--undo", "tag=B", "--session", "s1").stdout
    assert world.by("tag") == {"A": 96, "C": 2, None: 157}
    world.run("tag", "--undo")
    world.run("tag", "--undo")
    assert world.by("tag") == {"A": 96, "B": 31, None: 128}


def test_a_pull_request_gives_its_repo_and_a_repo_its_group_and_bill(world):
    world.write_config('[groups.beta]\nrepos = ["beta/*"]\nmarkup = "100%"')
    world.run("tag", "pr=beta/app#42", "--session", "s2")
    world.run("tag", "repo=beta/app", "--where", "role=subagent")
    assert world.by("repo") == {"beta/app": 36, "acme/shop": 27}
    billed = world.totals("--where", "group=beta")
    assert billed["billed"] == pytest.approx(2 * 36 * 15e-6)
    assert world.by("session", "--where", "pr=42") == {"s2": 32}


@pytest.mark.parametrize("options", [[], ["--team"]])
def test_tags_and_their_undoing_travel_in_any_order(world, options):
    lead = world.other("lead")
    world.run("tag", "tag=A", "person=Bob", "--where", "role=subagent")
    world.run("tag", "tag=B", "--session", "s2")
    lead.run("merge", early := world.dump(*options, name="early"))
    assert (lead.by("tag"), lead.by("person")["Bob"]) == ({"A": 4, "B": 32, None: 27}, 4)
    lead.run("tag", "--undo", code=1)
    world.run("tag", "--undo")
    lead.run("merge", world.dump(*options), early)
    assert lead.by("tag") == {"A": 4, None: 59}


def test_no_tag_leaves_with_other_work_or_in_a_redacted_file(world):
    world.run("tag", "tag=zebra", "pr=zebra/zebra#1", "person=zebra", "--where", "role=subagent")
    world.run("tag", "tag=shared", "--where", f"model={OPUS}")
    assert "zebra" not in world.dump("--redact").read_text() + str(redacted(world, "tag"))
    dump = world.dump("--team", "--where", "tag=shared", name="team")
    (lead := world.other("lead")).run("merge", dump)
    assert lead.by("tag") == {"shared": 2} and "zebra" not in dump.read_text()
    world.run("forget", "--project", "shop", "--yes")
    assert b"zebra" not in world.stored_bytes()


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("tag=A", 2, "Say which work"),
        ("--session s1", 2, "Say which tag"),
        ("model=x --session s1", 2, "The keys are"),
        ("pr=soon --session s1", 2, "owner/name#7"),
        ("tag=A tag=B --session s1", 2, "each key once"),
        ("tag=A --where branch=none", 1, "nothing has changed"),
    ],
)
def test_what_is_refused(world, words, code, cause):
    assert cause in world.run("tag", *words.split(), code=code).stderr
    assert world.by("tag") == {None: 63}
