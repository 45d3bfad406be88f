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


def test_it_runs_any_report(world):
    report = world.json("demo", "usage", "--by", "agent")
    assert {row["agent"] for row in report["rows"]} == {"main", "Explore", "general-purpose"}
    assert (report["problems"], report["totals"]["unpriced_responses"]) == ([], 0)


def test_it_refuses_the_users_own_setup(world):
    for words in ("install", "--force install", "uninstall", "doctor --fix", "trial run x", "hook"):
        assert "your own set-up" in world.run("demo", *words.split(), code=2).stderr
    assert not (world.claude.exists() or world.data.exists())
