"""No command loses the only copy, mixes two people up, or brings back what was forgotten."""

import gzip
import json
import os
import shutil

import pytest

from tests.support import events
from tests.support.events import body, event
from tests.support.lines import reply
from tests.support.world import AFTER_ANY_FORGET, DATA, World
from tokenbook.ledger.db.database import open_ledger
from tokenbook.ledger.exchange.telemetry import receive
from tokenbook.sources.claude.telemetry import events_in

SECRET = {"cwd": "/work/secret"}
OLD = "2020-01-01T00:00:00Z"
SEARCH, TITLE = "web_search_tool", "generate_session_title"
ANN = {"user.email": "ann@x.io"}


def output(user, *args):
    return user.totals(*args)["output_tokens"]


def outputs_in(path):
    """Of the responses in a dump, read without tokenbook."""
    if path.suffix == ".parquet":
        table = pytest.importorskip("pyarrow.parquet").read_table(path)
        return set(table["output_tokens"].to_pylist())
    lines = map(json.loads, path.read_text().splitlines())
    return {one[5] for line in lines for _, group in line.get("responses", ()) for one in group}


def of_prompt(name):
    return {"prompt.id": name}


@pytest.fixture
def shared(world):
    (world.root / "shared").mkdir()
    return world.root / "shared"


@pytest.fixture
def desk(world):
    desk = world.other("desk")
    desk.write(reply("old", OLD, o=1, session="s1"))
    desk.write(reply("new", AFTER_ANY_FORGET, o=20, session="s2", **SECRET), name="s2.jsonl")
    return desk


class TestAReplacedDump:
    @pytest.mark.parametrize("name", ["b.jsonl", "b.parquet"])
    @pytest.mark.parametrize("style", [(), ("--team",), ("--redact",)])
    def test_outlasts_the_loss_of_the_ledger(self, desk, name, style):
        desk.dump(*style, name=name)
        shutil.rmtree(desk.data)
        desk.path().unlink()
        desk.append(reply("later", o=300, session="s2"), name="s2.jsonl")
        for _ in range(2):
            done = desk.run("dump", *style, "-o", desk.root / name)
            assert "Wrote 3 responses" in done.stdout and "held 1 response" in done.stderr
            assert outputs_in(desk.root / name) == {1, 20, 300}

    def test_keeps_its_titles_and_forgets_for_the_restore(self, desk):
        desk.append({"type": "ai-title", "aiTitle": "Old work", "sessionId": "s1"})
        desk.run("forget", "--session", "s2", "-y")
        desk.dump()
        shutil.rmtree(desk.data)
        desk.path().unlink()
        desk.run("merge", "--mine", desk.dump())
        assert desk.by("machine") == {"desk": 1}
        assert desk.json("sessions")["rows"][0]["title"] == "Old work"

    @pytest.mark.parametrize("name", ["b.jsonl", "b.parquet"])
    def test_drops_what_was_forgotten(self, desk, name):
        desk.dump(name=name)
        desk.run("forget", "--project", "/work/secret", "-y")
        assert outputs_in(backup := desk.dump(name=name)) == {1}
        assert b"secret" not in backup.read_bytes()

    @pytest.mark.parametrize("dumps_between", [0, 1])
    def test_outlasts_the_undoing_of_its_own_restore(self, desk, dumps_between):
        backup = desk.dump()
        shutil.rmtree(desk.data)
        shutil.rmtree(desk.claude)
        desk.run("merge", "--mine", backup)
        for _ in range(dumps_between):
            desk.dump()
        desk.run("forget", "--machine", "desk", "-y")
        assert outputs_in(desk.dump()) == outputs_in(desk.dump()) == {1, 20}
        desk.run("forget", "--undo")
        desk.run("merge", "--mine", backup)
        assert desk.by("machine") == {"desk": 21}

    def test_drops_a_forgotten_machine(self, world, desk):
        world.run("merge", desk.dump())
        world.dump()
        world.run("forget", "--machine", "desk", "-y")
        assert "desk" not in world.dump().read_text().replace(str(world.root), "")

    @pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
    def test_keeps_older_months_under_since(self, desk, name):
        desk.dump("--team", name=name)
        desk.write(reply("unshared", OLD, o=300, session="s3"), name="s3.jsonl")
        done = desk.run("dump", "--team", "--since", "30d", "-o", desk.root / name)
        assert (outputs_in(desk.root / name), done.stderr) == ({1, 20}, "")

    def test_loses_what_a_new_filter_leaves_out_while_the_ledger_has_it(self, desk):
        narrow = ("dump", "--team", "--where", "project=/work/shop", "-o", desk.root / "dump")
        desk.dump("--team")
        assert "1 response outside your filters" in desk.run(*narrow).stderr
        assert outputs_in(desk.root / "dump") == {1}
        desk.dump("--team")
        shutil.rmtree(desk.data)
        desk.path("s2.jsonl").unlink()
        assert "left as it is" in desk.run(*narrow, code=1).stderr
        assert outputs_in(desk.root / "dump") == {1, 20}

    @pytest.mark.parametrize("options", [("--source", "codex"), ("--team",)])
    def test_is_not_narrowed_unless_the_user_says_so(self, world, desk, options):
        world.run("merge", desk.dump())
        before = (backup := world.dump()).read_bytes()
        assert "--replace" in world.run("dump", *options, "-o", backup, code=1).stderr
        assert backup.read_bytes() == before
        assert outputs_in(world.dump(*options, "--replace")) == set()

    @pytest.mark.parametrize("change", [(b'"version":3', b'"version":99'), (b",20,", b",21,")])
    def test_stays_if_it_cannot_be_read(self, desk, change):
        (backup := desk.dump()).write_bytes(damaged := backup.read_bytes().replace(*change))
        assert "--replace" in desk.run("dump", "-o", backup, code=1).stderr
        assert backup.read_bytes() == damaged

    @pytest.mark.parametrize("name", ["b.jsonl", "b.parquet"])
    def test_does_not_keep_an_event_beside_its_transcript(self, world, name):
        events.merge(world, event("a", o=5))
        world.dump(name=name)
        world.write(reply("a", o=5))
        done = world.run("dump", "-o", world.root / name)
        assert "Wrote 1 response" in done.stdout and done.stderr == ""

    def test_may_be_parquet_of_the_first_release(self, world):
        old = shutil.copy(DATA / "ef47db8/usage.parquet", world.root / "b.parquet")
        before = outputs_in(old)
        assert outputs_in(world.dump(name="b.parquet")) == before


class TestOneImage:
    """One folder plays several containers, so that their names and paths are the same."""

    @pytest.fixture(params=["no ledger", "a ledger and a transcript"])
    def start(self, world, request):
        box, image = World(world.root / "box"), world.root / "image"
        if request.param != "no ledger":
            box.write(reply("smoke test", OLD, session="s0"), name="s0.jsonl")
            box.run("sync")
        shutil.copytree(box.root, image)

        def start(number):
            shutil.rmtree(box.root)
            shutil.copytree(image, box.root)
            box.write(reply(f"{number}", number, o=number, session=f"s{number}"))
            return box

        return start

    @pytest.mark.parametrize("style", [("--team",), ()])
    def test_colleagues_stay_apart(self, shared, start, style):
        for number, name in ((1, "Ann"), (20, "Bob")):
            start(number).run("dump", *style, "--person", name, "-o", shared / f"{name}.jsonl")
        (cy := start(300)).run("merge", shared)
        assert cy.by("person").items() >= {("Ann", 1), ("Bob", 20)}
        assert sorted(cy.by("machine").values()) == [1, 20, 300]
        assert output(cy, "--claude-dir", cy.claude) == 300
        assert outputs_in(cy.dump("--team", "--person", "Cy")) - {0} == {300}
        cy.write_config('[people]\nCy = ["box"]')
        assert cy.by("person") == {"Ann": 1, "Bob": 20, "Cy": 300}

    def test_they_are_two_people_without_names_too(self, world, shared, start):
        for number in (1, 20):
            start(number).run("dump", "--team", "-o", shared)
        world.run("merge", shared)
        people = world.by("person")
        assert sorted(people.values()) == [1, 20]
        world.run("forget", "--machine", max(people, key=people.get), "-y")
        assert output(world) == 1


class TestARestore:
    @pytest.fixture
    def backup(self, desk):
        backup = desk.dump()
        shutil.rmtree(desk.data)
        return backup

    def test_is_recognised_by_its_last_work_in_the_logs(self, desk, backup):
        desk.path().unlink()
        assert "--mine" not in desk.run("merge", backup).stdout
        assert desk.by("machine") == {"desk": 21}

    def test_is_otherwise_ones_own_only_on_ones_word(self, world, desk, backup):
        shutil.rmtree(desk.claude)
        assert "--mine" in desk.run("merge", backup).stdout
        assert outputs_in(desk.dump("--team", name="team")) == set()
        desk.run("merge", "--mine", backup)
        desk.write(reply("later", o=300, session="s3"))
        world.run("merge", desk.dump("--team", name="team"))
        assert world.by("person") == desk.by("person") == {"desk": 321}

    def test_is_undone_without_the_events_that_came_since(self, desk):
        backup = desk.dump()
        shutil.rmtree(desk.claude)
        desk.run("forget", "--claude-dir", desk.claude, "-y")
        desk.run("merge", backup)
        sent = body(*(event(f"e{n}", o=100, session="s9") for n in range(3)))
        with open_ledger(str(desk.ledger), machine="desk") as ledger:
            receive(ledger, events_in(sent, print), 5)
        assert "Forgot 2 responses" in desk.run("forget", "--machine", "desk", "-y").stdout
        refusal = desk.run("forget", "--machine", "desk", "-y", code=1).stderr
        assert output(desk) == 300
        said = desk.run("forget", "--machine", refusal.split()[-1], "-y").stdout
        assert "cannot be read again" in said and output(desk) == 0

    @pytest.mark.parametrize("name", ["desk", "laptop"])
    @pytest.mark.parametrize("has_logs_first", [True, False])
    def test_from_a_folder_keeps_its_forgets(self, world, desk, shared, name, has_logs_first):
        desk.run("dump", "-o", shared / "1.jsonl")
        desk.run("forget", "--project", "/work/secret", "-y")
        desk.write(reply("last", "2100-01-01T00:00:00Z", o=300, session="s3"), name="s3.jsonl")
        desk.run("dump", "-o", shared / "2.jsonl")
        logs = desk.claude.rename(world.root / "logs")
        shutil.rmtree(desk.data)
        new = world.other(name)
        if has_logs_first:
            shutil.copytree(logs, new.claude)
        new.run("merge", shared)
        shutil.copytree(logs, new.claude, dirs_exist_ok=True)
        assert output(new) == 301


@pytest.fixture
def mover(world):
    """One session works in two projects. Each prompt makes a search that only telemetry knows."""
    mover = world.other("mover")
    for number, cwd in enumerate(["/work/shop", "/work/secret", "/work/shop"]):
        at, ids = 10 * number, {"promptId": f"p{number}", "cwd": cwd}
        mover.append(
            {**reply(at=at, **ids), "type": "user", "message": {"role": "user", "content": "hi"}},
            reply(f"{number}", at + 1, o=10**number, **ids),
        )
    return mover


def told(has_ids=True):
    """The events of `mover`."""
    for number in range(3):
        more = of_prompt(f"p{number}") | ANN
        yield event(f"{number}" if has_ids else "", 10 * number + 2, o=10**number, **more)
        yield event(f"f{number}", 10 * number + 3, o=2 * 10**number, source=SEARCH, **more)


class TestEvents:
    @pytest.mark.parametrize("are_first", [True, False])
    def test_are_billed_where_their_prompt_ran(self, world, mover, are_first):
        late = event("late", 25, o=4000, source=SEARCH, **of_prompt("p1"))
        unprompted = event("bare", 15, o=50_000, source=TITLE)
        steps = [
            lambda: events.merge(world, *told(), late, unprompted),
            lambda: world.run("merge", mover.dump()),
        ]
        for step in steps if are_first else steps[::-1]:
            step()
            world.by("project")
        assert world.by("project") == {"/work/shop": 303, "/work/secret": 54_030}
        events.merge(world, *told(), late)
        assert world.by("project") == {"/work/shop": 303, "/work/secret": 54_030}

    @pytest.mark.parametrize("has_ids", [True, False])
    @pytest.mark.parametrize("order", ["events, dump", "dump, events", "older, events, dump"])
    @pytest.mark.parametrize("style", [(), ("--team",)])
    def test_of_a_forgotten_part_never_count(self, world, mover, style, order, has_ids):
        files = {"older": mover.dump(*style, name="older"), "events": world.root / "events"}
        files["events"].write_bytes(body(*told(has_ids)))
        mover.run("forget", "--project", "/work/secret", "-y")
        files["dump"] = mover.dump(*style)
        for name in order.split(", "):
            world.run("merge", files[name])
        assert output(world) == 303
        world.run("merge", *files.values())
        assert output(world) == 303
        assert world.sql("SELECT count(*) FROM charges") == [(4,)]

    def test_of_the_part_that_stays_are_not_forgotten_with_it(self, mover):
        events.merge(mover, *told(), event("t", 4, o=4000, source=TITLE))
        assert "Forgot 2 responses" in mover.run("forget", "--project", "secret", "-y").stdout
        assert mover.by("project") == {"/work/shop": 4303}
        mover.run("merge", mover.dump())
        assert output(mover) == 4303

    def test_of_a_session_that_a_team_dump_calls_forgotten_go(self, world, mover):
        mover.run("forget", "--session", "s1", "-y")
        events.merge(world, *told())
        world.run("merge", mover.dump("--team"))
        assert events.merge(world, *told())["responses"] == 0

    @pytest.mark.parametrize("are_first", [True, False])
    def test_of_a_part_that_the_first_release_forgot_stay_out(self, mover, are_first):
        """That release marked only the response's key."""
        mover.data.mkdir()
        mover.ledger.write_bytes(gzip.decompress((DATA / "ef47db8/ledger.sqlite.gz").read_bytes()))
        mover.sql("UPDATE roots SET path = ? WHERE id = 1", os.fsencode(mover.claude))
        mover.sql("INSERT INTO forgotten_responses VALUES (1, 'msg_1')")
        log = mover.path().read_bytes().replace(b'"s1"', b'"s77"')
        told_here = body(*told()).replace(b'"s1"', b'"s77"')
        (mover.root / "events").write_bytes(told_here)
        mover.path().write_bytes(b"" if are_first else log)
        mover.run("merge", mover.root / "events")
        mover.path().write_bytes(log)
        assert output(mover, "--session", "s77") == 303

    def test_of_a_part_that_the_last_release_forgot_stay_out_for_its_lead(self, world):
        events.merge(
            world, event("open", 2, o=11, session="s5"), event("half", 4, o=8000, session="s5")
        )
        world.run("merge", DATA / "f8fe183/team.jsonl")
        assert output(world, "--session", "s5") == 11

    def test_of_a_forgotten_person_stay_out_of_a_collectors_file(self, world, shared):
        bob = event("b", o=4000, session="s2", **{"user.email": "bob@x.io"})
        (file := shared / "claude.jsonl").write_bytes(body(*told(), bob))
        world.run("merge", shared)
        world.run("forget", "--machine", "ann@x.io", "-y")
        for given in (shared, file):
            assert "--undo --machine ann@x.io" in world.run("merge", given).stdout
            assert world.by("person") == {"bob@x.io": 4000}
            assert b"ann@" not in world.stored_bytes()
        assert "1 unchanged" in world.run("merge", shared).stdout
        events.merge(world, event("new", AFTER_ANY_FORGET, o=7, **ANN))
        assert world.by("person") == {"bob@x.io": 4000, "ann@x.io": 7}


class TestForget:
    def test_shows_the_period_projects_and_cost_that_will_go(self, world):
        world.write(
            reply("a", "2026-03-01T12:00:00Z", o=100_000, cwd="/w/a"),
            reply("b", "2026-04-02T12:00:00Z", o=20_000, cwd="/w/a"),
        )
        world.write(reply("c", o=2000, stop=None, cwd="/w/a/api", session="s2"), name="s2.jsonl")
        world.write(reply("d", cwd="/w/ab", session="s3"), name="s3.jsonl")
        asked = world.run("forget", "--project", "/w/a", stdin="n\n", code=1).stderr
        assert asked.splitlines()[:3] == [  # at $15 for a million
            "  /w/a: 2 responses, $1.80, 2026-03-01 to 2026-04-02",
            "  /w/a/api: 1 response, at least $0.03, 2026-12-20",
            "  In all: 3 responses, at least $1.83, 2026-03-01 to 2026-12-20",
        ]
        assert "Forget 3 responses of /w/a?" in asked

    @pytest.mark.parametrize("named", [(), ("--project", "secret"), ("--project", "/work/secret")])
    def test_is_undone_from_the_logs(self, mover, named):
        mover.run("forget", "--project", "/work/secret", "-y")
        assert "1 response came back" in mover.run("forget", "--undo", *named).stdout
        events.merge(mover, *told())
        assert output(mover) == 333
        assert "no forget" in mover.run("forget", "--undo", code=1).stderr

    def test_is_undone_alone(self, desk):
        for session in ("s1", "s2"):
            desk.run("forget", "--session", session, "-y")
        assert "no record" in desk.run("forget", "--undo", "--session", "s3", code=1).stderr
        desk.run("forget", "--undo", "--session", "s1")
        assert output(desk) == 1

    @pytest.mark.parametrize("style", [(), ("--team",)])
    def test_is_undone_from_a_backup_and_for_those_who_heard_of_it(self, world, desk, style):
        backup = desk.dump(name="backup")
        shutil.rmtree(desk.claude)
        desk.run("forget", "--session", "s2", "-y")
        world.run("merge", forgetful := desk.dump(*style, name="forgetful"))
        assert "merge a dump from before" in desk.run("forget", "--undo").stdout
        desk.run("merge", backup, forgetful)
        world.run("merge", desk.dump(*style))
        world.run("merge", forgetful)
        assert output(desk) == output(world) == 21

    def test_is_not_undone_by_a_colleague(self, world, desk):
        desk.run("forget", "--session", "s2", "-y")
        world.run("merge", desk.dump())
        world.run("forget", "--undo")
        desk.run("merge", world.dump())
        assert output(desk) == 1
