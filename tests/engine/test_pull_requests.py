"""Which pull request a response belongs to. Outputs are powers of two, so a sum names its parts."""

import json

import pytest

from tests.support import status
from tests.support.lines import millis
from tests.support.repos import clone, link, redacted, work, write


@pytest.fixture
def shop(world):
    return clone(world.home / "shop", head="develop")


def test_a_branch_is_credited_before_and_after_the_link_in_any_session(world, shop):
    other = clone(world.home / "blog", "https://github.com/acme/blog")
    write(
        world,
        work("before", 1, shop, "fix", at=1),
        work("links", 2, shop, "main", at=9),
        work("links", 4, shop, "fix", at=10),
        link("links", 7, at=11),
        work("after", 8, shop, "fix", at=90_000),
        work("branch", 16, shop, "Fix"),
        work("repo", 32, other, "fix"),
    )
    assert world.by("pr") == {"acme/shop#7": 13, None: 50}
    assert world.by("repo") == {"acme/shop": 31, "acme/blog": 32}
    assert sorted(redacted(world, "pr").values()) == [13, 50]


@pytest.mark.parametrize("branch", ["main", "master", "develop", "HEAD", ""])
def test_a_default_branch_is_credited_only_within_the_linking_session(world, shop, branch):
    write(
        world,
        work("links", 1, shop, branch),
        link("links", 7),
        work("links", 2, shop, branch, at=3),
        work("other", 4, shop, branch),
    )
    assert world.by("pr") == {"acme/shop#7": 3, None: 4}
    lead = world.other("lead")
    lead.run("merge", world.dump("--redact"))
    assert lead.by("pr")[None] == 4
    assert len(lead.by("pr")) == 2


def test_of_several_on_one_branch_a_response_belongs_to_the_next_link(world, shop):
    write(
        world,
        work("early", 1, shop, "fix", at=1),
        work("first", 2, shop, "fix", at=10),
        link("first", 7, at=11),
        work("first", 4, shop, "fix", at=12),  # its session linked only #7
        work("around", 8, shop, "fix", at=11),
        work("around", 16, shop, "fix", at=11.001),
        work("second", 32, shop, "fix", at=5),
        link("second", 9, at=30),
        work("late", 64, shop, "fix", at=40),
    )
    assert world.by("pr") == {"acme/shop#7": 15, "acme/shop#9": 112}
    assert world.by("session", "--where", "pr=9") == {"around": 16, "second": 32, "late": 64}
    assert sorted(redacted(world, "pr").values()) == [15, 112]


def test_a_session_that_links_several_from_main_is_divided_at_each_link(world, shop):
    write(
        world,
        work("s", 1, shop),
        link("s", 7, at=2),
        work("s", 2, shop, at=3),
        link("s", 8, at=4),
        work("s", 4, shop, at=5),
        link("s", 7, at=6),  # the client repeats its links
    )
    assert world.by("pr") == {"acme/shop#7": 1, "acme/shop#8": 6}


def test_a_link_on_one_machine_credits_work_on_another(world, shop):
    desk = world.other("desk")
    write(desk, work("there", 1, clone(desk.home / "x", "ssh://git@github.com/ACME/Shop"), "fix"))
    write(world, work("here", 2, shop, "fix"), link("here", 7, "Acme/Shop"))
    world.run("merge", desk.dump())
    assert world.by("pr") == {"acme/shop#7": 3}


def test_in_a_team_s_dumps_each_person_s_links_credit_their_own_branches(world, shop):
    ann, bob = world.other("ann"), world.other("bob")
    hers, his = clone(ann.home / "a", head="develop"), clone(bob.home / "b")
    write(ann, work("a1", 1, hers, "fix"), link("a1", 7))
    write(ann, work("a2", 2, hers, "develop"), link("a2", 8))
    write(bob, work("b1", 4, his / "src", "fix"), link("b1", 7), work("b2", 8, his, "develop"))
    write(world, work("mine", 16, shop, "fix"))
    world.run("merge", ann.dump("--team"), bob.dump("--team"))
    assert world.by("pr") == {"acme/shop#7": 5, "acme/shop#8": 2, None: 24}
    assert world.by("repo") == {"acme/shop": 31}


def test_work_on_a_fork_belongs_to_the_pull_request_of_the_original(world):
    fork = clone(world.home / "shop", "git@github.com:me/shop.git")
    write(world, work("a", 1, fork, "fix"), link("a", 7), work("b", 2, fork, "fix"))
    assert (world.by("pr"), world.by("repo")) == ({"acme/shop#7": 3}, {"me/shop": 3})
    lead = world.other("lead")
    lead.run("merge", world.dump("--redact"))
    [name] = lead.by("pr")
    assert name.endswith("#7") and "shop" not in name


def test_a_link_to_another_repository_credits_nothing_here(world, shop):
    write(world, work("a", 1, shop, "fix"), link("a", 7, "acme/blog"))
    assert (world.by("pr"), world.by("repo")) == ({None: 1}, {"acme/shop": 1})


def test_a_link_may_have_only_its_address(world):
    address = "https://gitlab.com/acme/web/shop/-/merge_requests/7"
    write(world, work("a", 1), link("a", 7, prRepository=None, prNumber=None, prUrl=address))
    assert world.by("pr") == {"acme/web/shop#7": 1}


@pytest.fixture
def three(world):
    for output, repo, number in ((1, "acme/shop", 7), (2, "acme/shop", 8), (4, "acme/blog", 8)):
        name = f"s{output}"
        write(world, work(name, output, f"/{repo}", name), link(name, number, repo))
    write(world, work("none", 8))
    return world


@pytest.mark.parametrize(
    ("typed", "output"),
    [
        ("acme/shop#8", 2),
        ("Acme/Shop#08", 2),
        ("blog#8", 4),
        ("acme/blog!8", 4),
        ("#7", 1),
        ("7", 1),
        ("https://github.com/acme/shop/pull/8/files?w=1#diff", 2),
        ("(none)", 8),
        ("acme/shop#99", 0),
    ],
)
def test_a_filter_takes_the_usual_spellings(three, typed, output):
    assert three.totals("--where", f"pr={typed}")["output_tokens"] == output
    assert sum(redacted(three, "day", f"pr={typed}").values()) == output


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("8", "acme/blog#8, acme/shop#8"),
        ("99", "No work is known"),
        ("acme/shop", "owner/name#7"),
        ("9" * 5000, "owner/name#7"),
        ("https://me:s3cret@github.com/acme#7", "owner/name#7"),
    ],
    ids=["several", "unknown", "no number", "long", "password"],
)
def test_a_filter_that_names_no_one_pull_request_is_refused(three, typed, message):
    said = three.run("daily", "--where", f"pr={typed}", code=2, COLUMNS="300").output
    assert message in said and "s3cret" not in said


def told(cwd, **pr):
    workspace = {"current_dir": str(cwd), "project_dir": str(cwd)}
    workspace["repo"] = {"host": "github.com", "owner": "Acme", "name": "shop"}
    return status.payload(workspace=workspace, pr=pr)


def date_the_reading(world, at):
    """The status line uses the real clock, and the transcripts do not."""
    [spool] = world.data.glob("live/*/readings.jsonl")
    spool.write_text(json.dumps(json.loads(spool.read_text()) | {"time": millis(at)}) + "\n")


def test_the_status_line_links_the_branch_that_is_checked_out(world, shop):
    (shop / ".git" / "HEAD").write_text("ref: refs/heads/fix\n")
    write(world, work("s1", 1, shop, "old"), work("other", 2, shop, "fix"))
    status.line(world, told(shop, number=7, url="https://github.com/acme/shop/pull/7"))
    date_the_reading(world, 10)
    assert world.by("pr") == {"acme/shop#7": 2, None: 1}


def test_without_git_s_files_it_links_the_branch_of_the_response_before(world):
    write(
        world,
        work("s1", 1, branch="old", at=1),
        work("s1", 2, branch="fix", at=2),
        work("s1", 4, branch="next", at=11),
    )
    status.line(world, told("/work/shop", number=7))
    date_the_reading(world, 10)
    assert world.by("pr") == {"acme/shop#7": 2, None: 5}


@pytest.mark.parametrize("pr", [{"number": -1}, {"number": "7"}, {"number": 1e30}, {"url": 7}])
def test_a_garbled_link_in_the_status_line_is_none(world, pr):
    write(world, work("s1", 1))
    status.line(world, told("/work/shop", **pr))
    assert (world.by("pr"), world.by("repo")) == ({None: 1}, {"acme/shop": 1})


def test_a_branch_name_that_is_used_again_leaves_the_first_pull_request_as_it_was(world, shop):
    day = 86_400
    write(world, work("a", 1, shop, "fix"), link("a", 7), work("review", 2, shop, "fix", at=day))
    assert world.by("pr") == {"acme/shop#7": 3}
    write(world, work("again", 4, shop, "fix", at=49 * day))
    assert world.by("pr") == {"acme/shop#7": 3, None: 4}
    write(world, work("b", 8, shop, "fix", at=50 * day), link("b", 9, at=50 * day + 1))
    assert world.by("pr") == {"acme/shop#7": 3, "acme/shop#9": 12}
    assert world.by("pr", "--session", "review") == {"acme/shop#7": 2}
    assert sorted(redacted(world, "pr").values()) == [3, 12]
