import tempfile

from tests.support.lines import reply


def test_it_touches_none_of_the_users_data(world, monkeypatch):
    world.write(reply(o=1, cwd="/work/private"))
    scratch = world.root / "tmp"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = sorted(world.root.rglob("*"))
    run = world.run("demo")
    assert "Usage by day" in run.stdout and "private" not in run.stdout
    assert "made up" in run.stderr
    assert sorted(world.root.rglob("*")) == before


def test_it_reads_no_memory_file_of_the_current_directory(world, monkeypatch):
    (project := world.root / "project").mkdir()
    (project / "CLAUDE.md").write_text("Be brief.")
    monkeypatch.chdir(project)
    assert [one["bytes"] for one in world.json("docs")["files"]] == [9]
    assert world.json("demo", "docs")["files"] == []


def test_it_runs_any_report(world):
    report = world.json("demo", "usage", "--by", "agent")
    assert {row["agent"] for row in report["rows"]} == {"main", "Explore", "general-purpose"}
    assert (report["problems"], report["totals"]["unpriced_responses"]) == ([], 0)


def test_it_refuses_the_users_own_setup(world):
    for words in ("install", "--force install", "uninstall", "doctor --fix", "trial run x", "hook"):
        assert "your own set-up" in world.run("demo", *words.split(), code=2).stderr
    assert not (world.claude.exists() or world.data.exists())


def test_it_shows_several_kinds_of_advice_with_limit_points(demo):
    found = demo.json("advise")
    codes = {one["code"] for one in found["advice"]}
    assert codes >= {"compact_at", "long_pauses", "unused_start_up", "subagent_model"}
    assert "main_model" in codes  # Sonnet costs half as much as Opus, which is most of the saving
    assert 0.05 < found["combined"]["cost_share"] < 0.6
    assert 2 < found["combined"]["weekly_limit_points"] < 30


def test_its_prompts_have_words_and_its_fork_goes_on_from_a_long_session(demo):
    rows = demo.json("prompts", "--text", "--since", "40d")["rows"]
    assert all(" " in row["text"] for row in rows)
    sessions = demo.json("sessions")["rows"]
    [fork] = [one for one in sessions if one["title"] == "Try the other approach"]
    assert fork["responses"] < 60 and fork["cache_read_tokens"] > 50_000 * fork["responses"]


def test_it_has_an_earlier_month_to_compare_with(demo):
    assert demo.json("usage", "--until", "31d")["totals"]["responses"] > 500


def test_it_has_repos_pull_requests_and_a_group_to_bill(demo):
    report = demo.json("usage", "--by", "repo,pr,group")
    groups = {row["repo"]: row["group"] for row in report["rows"]}
    assert groups == {"acme/shop": "acme", "acme/api": "acme", "example/docs-site": None}
    assert len({row["pr"] for row in report["rows"]}) > 5
    assert "billed" not in report["totals"]
    statement = demo.run("statement", "--where", "group=acme").stdout
    assert "acme/shop" in statement and "docs-site" not in statement
